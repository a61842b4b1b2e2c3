"""A screening as a report: DICOM SR, PDF, overlays, HL7 v2 and FHIR."""
