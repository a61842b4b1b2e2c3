"""Senders to the PACS, the EMR and a FHIR server."""
