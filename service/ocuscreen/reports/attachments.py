"""The DICOM objects that go with the SR: overlays as Secondary Captures, and the PDF."""

import numpy as np
from highdicom import sc
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from ocuscreen.domain.results import Screening
from ocuscreen.reports.identifiers import dicom_uid, revision_key
from ocuscreen.reports.pdf import MEDIA_TYPE
from ocuscreen.reports.study import EQUIPMENT, referenced_source, set_patient_and_study, study_uid

CAPTURE_SERIES = 9002
PDF_SERIES = 9000
FROM_SR = (
    "SpecificCharacterSet",
    "StudyInstanceUID",
    "Manufacturer",
    "ManufacturerModelName",
    "SoftwareVersions",
    "InstanceNumber",
    "VerificationFlag",
)


def secondary_capture(
    screening: Screening,
    position: int,
    overlay: Image.Image,
    source: Dataset | None,
    frame: int | None = None,
) -> Dataset:
    """Wraps an overlay as a Secondary Capture in the source's study.

    Each image has its own series, because a Secondary Capture's eye belongs to the series.
    """
    image = screening.images[position]
    capture = sc.SCImage(
        pixel_array=np.asarray(overlay),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=study_uid(screening),
        series_instance_uid=dicom_uid(screening, "overlay", position),
        series_number=CAPTURE_SERIES + position,
        series_description=f"ocuscreen overlay: {image.side.lower()}",
        sop_instance_uid=dicom_uid(
            screening, "overlay", position, revision_key(screening), frame or 0
        ),
        instance_number=screening.revision if frame is None else 1000 * screening.revision + frame,
        **EQUIPMENT,  # type: ignore[arg-type]
    )
    capture.BodyPartExamined = "EYE"
    capture.Laterality = image.eye[0].upper() if image.eye else ""
    capture.BurnedInAnnotation = "NO"  # the caption names no patient and no date
    capture.ImageComments = f"{image.side}; {screening.status} report"
    del capture.DateOfSecondaryCapture, capture.TimeOfSecondaryCapture  # "now" differs each try
    if original := referenced_source(screening, image):
        reference = Dataset()
        reference.ReferencedSOPClassUID = original.sop_class_uid
        reference.ReferencedSOPInstanceUID = original.sop_instance_uid
        capture.SourceImageSequence = [reference]
    set_patient_and_study(capture, screening, source)
    return capture


def encapsulated_pdf(screening: Screening, pdf: bytes, report: Dataset) -> Dataset:
    """Wraps the PDF as an Encapsulated PDF (PS3.3 A.45.1). `report` is the same revision's SR."""
    dataset, source = Dataset(), Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    source.ReferencedSOPClassUID = report.SOPClassUID
    source.ReferencedSOPInstanceUID = report.SOPInstanceUID
    attributes = {keyword: report.get(keyword) for keyword in FROM_SR} | {
        "SOPClassUID": uid.EncapsulatedPDFStorage,
        "SOPInstanceUID": dicom_uid(screening, "pdf", revision_key(screening)),
        "SeriesInstanceUID": dicom_uid(screening, "pdf"),
        "SeriesNumber": PDF_SERIES,
        "SeriesDescription": "ocuscreen report (PDF)",
        "Modality": "DOC",
        "ConversionType": "WSD",
        "AcquisitionDateTime": None,
        "BurnedInAnnotation": "YES",  # it names the patient
        "SourceInstanceSequence": [source],
        "DocumentTitle": f"Eye screening report ({screening.status})",
        "ConceptNameCodeSequence": [],
        "MIMETypeOfEncapsulatedDocument": MEDIA_TYPE,
        "EncapsulatedDocument": pdf + b"\0" * (len(pdf) % 2),
        "EncapsulatedDocumentLength": len(pdf),
    }
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    set_patient_and_study(dataset, screening, report)
    return dataset
