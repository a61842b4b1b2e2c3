"""Places a new DICOM object in its source's study, under its patient."""

import re

from pydicom import Dataset

from ocuscreen import __version__
from ocuscreen.domain.context import Patient
from ocuscreen.domain.results import DicomSource, Exclusion, ImageResult, Screening
from ocuscreen.domain.vocabulary import Sex
from ocuscreen.imaging.header import MANUFACTURER
from ocuscreen.imaging.tags import text
from ocuscreen.reports.identifiers import dicom_uid

EQUIPMENT = {
    "manufacturer": MANUFACTURER,
    "manufacturer_model_name": MANUFACTURER,
    "software_versions": __version__,
    "specific_character_set": "ISO_IR 192",
}
_STUDY_FORMS = {
    "StudyDate": r"[12]\d{3}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
    "StudyTime": r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?",
    "StudyID": r"[^\\]{1,16}",
    "AccessionNumber": r"[^\\]{1,16}",
    "StudyDescription": r"[^\\]{1,64}",
    "ReferringPhysicianName": r"[^\\]{1,64}",
}


def study_uid(screening: Screening) -> str:
    return screening.study_uid or dicom_uid(screening, "study")


def referenced_source(screening: Screening, image: ImageResult) -> DicomSource | None:
    """Returns the DICOM object that a report may reference for this image.

    A reassigned image has none: the PACS has it under the wrong patient. Nor has a removed one.
    """
    is_stray = screening.reassigned_from or image.excluded == Exclusion.REMOVED
    return None if is_stray else image.dicom


def set_patient_and_study(dataset: Dataset, screening: Screening, source: Dataset | None) -> None:
    """Sets the patient, the study and the times.

    highdicom raises on values that real devices write, so objects are built blank and get these
    afterwards. A malformed study attribute is left empty rather than passed on.
    """
    patient = screening.patient or Patient()
    dataset.PatientID = patient.id or ""
    scripts = re.sub(r"[\\\x00-\x1f]", " ", patient.name or "").split("=")[:3]
    dataset.PatientName = "=".join("^".join(s.split("^")[:5])[:64] for s in scripts)  # PS3.5 6.2.1
    dataset.PatientBirthDate = patient.birth_date or ""
    dataset.PatientSex = patient.sex[0].upper() if patient.sex not in (None, Sex.UNKNOWN) else ""
    if patient.issuer:
        dataset.IssuerOfPatientID = patient.issuer

    known = {"AccessionNumber": screening.accession_number or ""}
    for keyword, form in _STUDY_FORMS.items():
        value = (text(source, keyword) if source else "") or known.get(keyword, "")
        if keyword.endswith(("Date", "Time")):
            value = re.sub("[-:]", "", value)
        setattr(dataset, keyword, value if re.fullmatch(form, value) else "")

    dataset.pop("ContributingEquipmentSequence", None)  # it holds the time of this very call
    made = screening.created_at.astimezone()
    for kind in ("Content", "InstanceCreation", "Series"):
        setattr(dataset, f"{kind}Date", f"{made:%Y%m%d}")
        setattr(dataset, f"{kind}Time", f"{made:%H%M%S}")
