"""What a DICOM object says about its patient, its eye and its kind."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from pydantic import ValidationError
from pydicom import Dataset, uid
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, DT

from ocuscreen.domain.context import EARLIEST_BIRTH, PLAUSIBLE_YEARS, Patient
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.domain.results import DicomSource
from ocuscreen.domain.vocabulary import Eye

MANUFACTURER = "ocuscreen"
PHOTOGRAPH_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
NOT_COLOUR = {"REDFREE", "RED", "BLUE", "FA", "ICG", "INFRARED", "AUTOFLUORESCENCE"}
"""Image Type value 4 (PS3.3 C.8.17.2.1.4), and two more that devices write there."""
EYE_WORDS = {"R": Eye.RIGHT, "OD": Eye.RIGHT, "L": Eye.LEFT, "OS": Eye.LEFT}
EYE_CODES = {"24028007": "R", "G-A100": "R", "7771000": "L", "G-A101": "L"}
"""SNOMED CT, and the older SRT codes that devices still send."""


@dataclass(frozen=True)
class Header:
    source: DicomSource
    patient: Patient
    accession_number: str | None
    captured_at: datetime | None
    eye: Eye | None
    not_colour: bool
    """The tags rule out a colour photograph. They can never rule one in."""
    is_localiser: bool
    """A grey or infrared ophthalmic image, as OCT scanners and field analysers send."""
    is_ours: bool

    @property
    def why_not_screened(self) -> str | None:
        if self.is_ours:
            return "it is one of ocuscreen's own reports"
        if self.source.sop_class_uid not in PHOTOGRAPH_CLASSES:
            kind = uid.UID(self.source.sop_class_uid).name.removesuffix(" Storage")
            return f"objects of the class '{kind}' are not screened"
        return None


def read_header(dataset: Dataset) -> Header:
    uids = {}
    for field, keyword in {
        "study_uid": "StudyInstanceUID",
        "series_uid": "SeriesInstanceUID",
        "sop_class_uid": "SOPClassUID",
        "sop_instance_uid": "SOPInstanceUID",
    }.items():
        uids[field] = text(dataset, keyword)
        if not uids[field] or "\\" in uids[field]:
            raise UnreadableImage(f"the DICOM file is truncated or has no valid {keyword}")
    image_type = text(dataset, "ImageType").upper().split("\\")
    return Header(
        source=DicomSource(**uids),
        patient=_patient(dataset),
        accession_number=text(dataset, "AccessionNumber") or None,
        captured_at=_captured_at(dataset),
        eye=_eye(dataset),
        not_colour=bool(NOT_COLOUR.intersection(image_type[3:4])),
        is_localiser=text(dataset, "Modality") == "OP"
        and ("INFRARED" in image_type or dataset.get("SamplesPerPixel") == 1)
        and text(dataset, "PhotometricInterpretation") != "PALETTE COLOR",
        is_ours=text(dataset, "Manufacturer") == MANUFACTURER,
    )


def text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword) or ""
    return ("\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)).strip()


def _patient(dataset: Dataset) -> Patient:
    """A malformed date or sex is dropped. A malformed id is an error: it decides whose chart."""
    birth_date = None
    with suppress(ValueError):
        birth_date = DA(text(dataset, "PatientBirthDate").replace("-", ""))
    born = birth_date.isoformat() if birth_date and birth_date >= EARLIEST_BIRTH else None
    sex = text(dataset, "PatientSex").upper()[:1]
    try:
        return Patient.model_validate(
            {
                "id": text(dataset, "PatientID"),
                "issuer": text(dataset, "IssuerOfPatientID"),
                "name": text(dataset, "PatientName")[:200] or None,
                "birth_date": born,
                "sex": sex if sex in {"F", "M", "O"} else None,
            }
        )
    except ValidationError as error:
        raise UnreadableImage("the Patient ID or its issuer is not a valid DICOM value") from error


def _captured_at(dataset: Dataset) -> datetime | None:
    stamps = [text(dataset, "AcquisitionDateTime")] + [
        text(dataset, f"{kind}Date") + text(dataset, f"{kind}Time")
        for kind in ("Acquisition", "Content", "Study")
        if text(dataset, f"{kind}Date")
    ]
    for stamp in stamps:
        with suppress(ValueError):
            moment = DT(re.sub(r"^(\d{4})-(\d\d)-", r"\1\2", stamp).replace(":", ""))
            if moment and moment.year in PLAUSIBLE_YEARS:
                offset = "" if moment.tzinfo else text(dataset, "TimezoneOffsetFromUTC")
                is_offset = re.fullmatch(r"[+-][01]\d[0-5]\d", offset)
                return datetime.fromisoformat(moment.isoformat() + (offset if is_offset else ""))
    return None


def _eye(dataset: Dataset) -> Eye | None:
    """Unknown where the tags disagree or say "both". Descriptions count only if no tag speaks."""
    said = {word.upper() for word in _lateralities(dataset) if word}
    if not said:
        keywords = ("SeriesDescription", "ImageComments", "ProtocolName")
        descriptions = " ".join(text(dataset, keyword) for keyword in keywords)
        said = {"OD", "OS", "OU"}.intersection(re.split(r"[\W_]+", descriptions))
    eyes = {EYE_WORDS.get(word) for word in said}
    return eyes.pop() if len(eyes) == 1 else None


def _lateralities(dataset: Dataset) -> Iterator[str]:
    yield text(dataset, "ImageLaterality")
    yield text(dataset, "Laterality")
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in dataset.get(groups) or []:
            for anatomy in group.get("FrameAnatomySequence") or []:
                yield text(anatomy, "FrameLaterality")
    for region in dataset.get("AnatomicRegionSequence") or []:
        for modifier in region.get("AnatomicRegionModifierSequence") or []:
            yield EYE_CODES.get(text(modifier, "CodeValue"), "")
