"""Senders to the PACS and the EMR."""
