"""A screening as a DICOM SR, an overlay or an HL7 message."""
