"""An overlay as a Secondary Capture image, in a new series of the source's study."""

import numpy as np
from highdicom import sc
from PIL import Image
from pydicom import Dataset

from ocuscreen.domain.results import Screening
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.reports.study import EQUIPMENT, cited, stamp, study_uid

SERIES_NUMBER = 9002


def secondary_capture(
    screening: Screening,
    position: int,
    overlay: Image.Image,
    source: Dataset | None,
    frame: int | None = None,
) -> Dataset:
    """Each image has its own series, because a Secondary Capture's eye belongs to the series."""
    image = screening.images[position]
    capture = sc.SCImage(
        pixel_array=np.asarray(overlay),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=study_uid(screening),
        series_instance_uid=dicom_uid(screening, "overlay", position),
        series_number=SERIES_NUMBER + position,
        series_description=f"ocuscreen overlay: {image.side.lower()}",
        sop_instance_uid=dicom_uid(screening, "overlay", position, screening.revision, frame or 0),
        instance_number=screening.revision if frame is None else 1000 * screening.revision + frame,
        **EQUIPMENT,  # type: ignore[arg-type]
    )
    capture.BodyPartExamined = "EYE"
    capture.Laterality = image.eye[0].upper() if image.eye else ""
    capture.BurnedInAnnotation = "NO"  # the caption names no patient and no date
    capture.ImageComments = f"{image.side}; {screening.status} report"
    del capture.DateOfSecondaryCapture, capture.TimeOfSecondaryCapture  # "now" differs each try
    if original := cited(screening, image):
        reference = Dataset()
        reference.ReferencedSOPClassUID = original.sop_class_uid
        reference.ReferencedSOPInstanceUID = original.sop_instance_uid
        capture.SourceImageSequence = [reference]
    stamp(capture, screening, source)
    return capture
