"""What a DICOM object says about its patient, its eye and its kind."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from pydantic import ValidationError
from pydicom import Dataset, uid
from pydicom.valuerep import DA, DT

from ocuscreen.domain.context import EARLIEST_BIRTH, PLAUSIBLE_YEARS, Patient
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.domain.results import DicomSource
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.imaging import acquisition
from ocuscreen.imaging.content import OURS
from ocuscreen.imaging.tags import codes, frame_groups, items, text, whole_number

MANUFACTURER = "ocuscreen"
OPHTHALMIC_PHOTOGRAPHS = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    *acquisition.WIDE_FIELD_CLASSES,
}
SCREENED_CLASSES = {
    *OPHTHALMIC_PHOTOGRAPHS,
    uid.OphthalmicTomographyImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
LOCALISER = "it is a grey, infrared or other special image, not a colour fundus photograph"
EYE_WORDS = {"R": Eye.RIGHT, "OD": Eye.RIGHT, "RIGHT": Eye.RIGHT}
EYE_WORDS |= {"L": Eye.LEFT, "OS": Eye.LEFT, "LEFT": Eye.LEFT}
EYE_CODES = {"24028007": "R", "G-A100": "R", "7771000": "L", "G-A101": "L"}
EYE_CODES |= {"51440002": "B", "G-A102": "B"}
"""SNOMED CT, and the older SRT codes that devices still send."""
NOT_AN_EYE = re.compile(
    r"\bIS\W*OS\b|\bOS\W*(IS|RPE|junction|layer|length|thickness|tips?)\b"
    r"|\bOD\W*(cent|margin|rim|cup)|\b(cent\w+|on|around|through) (the )?OD\b",
    re.IGNORECASE,
)
"""OS is also the photoreceptors' outer segments, and OD the optic disc."""
NO_UID = "the DICOM file has no valid {}, which every object needs; export it again with its UIDs"
CUT_SHORT = "the DICOM file is truncated within its header; send it again"
AGE_UNITS_IN_A_YEAR = {"D": 365, "W": 52, "M": 12, "Y": 1}


@dataclass(frozen=True)
class Header:
    source: DicomSource
    patient: Patient
    age_years: int | None
    """Patient's Age, in whole years. A birth date, where there is one, is the better source."""
    accession_number: str | None
    order_number: str | None
    captured_at: datetime | None
    camera: str | None
    eye: Eye | None
    is_eye_described: bool
    """`eye` is from free text alone, which the pixels outrank."""
    not_colour: bool
    """The tags rule out a colour photograph. They can never rule one in."""
    is_localiser: bool
    """A grey or special ophthalmic image, as OCT scanners, biometers and field analysers send."""
    is_wide_field: bool
    is_ours: bool
    is_tomography: bool
    is_disc_scan: bool
    is_called_disc_scan: bool
    spacing_um: tuple[float, float] | None
    frame_count: int
    instance_number: int | None

    @property
    def why_not_screened(self) -> str | None:
        if self.is_ours:
            return OURS
        if self.source.sop_class_uid not in SCREENED_CLASSES:
            kind = uid.UID(self.source.sop_class_uid).name.removesuffix(" Storage")
            return f"objects of the class '{kind}' are not screened"
        # If it counted as a failed photograph, it would ask for a retake that cannot help.
        return LOCALISER if self.is_localiser else None


def read_header(dataset: Dataset, *, is_whole: bool) -> Header:
    """`is_whole` says that the file goes on past the attributes that every object has."""
    uids = {}
    for field, keyword in {
        "study_uid": "StudyInstanceUID",
        "series_uid": "SeriesInstanceUID",
        "sop_class_uid": "SOPClassUID",
        "sop_instance_uid": "SOPInstanceUID",
    }.items():
        uids[field] = text(dataset, keyword)
        if not uids[field] or "\\" in uids[field]:
            raise UnreadableImage(NO_UID.format(keyword) if is_whole else CUT_SHORT)
    coded_eyes = {word.upper() for word in _lateralities(dataset) if word}
    is_tomography = uids["sop_class_uid"] == uid.OphthalmicTomographyImageStorage
    is_special = acquisition.is_other_technique(dataset)
    return Header(
        source=DicomSource(**uids),
        patient=_patient(dataset),
        age_years=_age_years(dataset),
        accession_number=text(dataset, "AccessionNumber") or None,
        order_number=_order_number(dataset),
        captured_at=_captured_at(dataset),
        camera=acquisition.camera(dataset),
        eye=_eye(coded_eyes or _described_eyes(dataset)),
        is_eye_described=not coded_eyes,
        not_colour=is_tomography or is_special or acquisition.is_two_colour(dataset),
        is_localiser=uids["sop_class_uid"] in OPHTHALMIC_PHOTOGRAPHS
        and (is_special or acquisition.is_grey(dataset)),
        is_wide_field=not is_tomography and acquisition.is_wide_field(dataset),
        is_ours=_is_ours(dataset),
        is_tomography=is_tomography,
        is_disc_scan=acquisition.is_disc_scan(dataset),
        is_called_disc_scan=acquisition.is_called_disc_scan(dataset),
        spacing_um=acquisition.spacing_um(dataset) if is_tomography else None,
        frame_count=whole_number(dataset, "NumberOfFrames") or 1,
        instance_number=whole_number(dataset, "InstanceNumber"),
    )


def _is_ours(dataset: Dataset) -> bool:
    """Whether this service made the object.

    Any one mark is enough, since a router may rewrite the others on the way back.
    """
    makers = {text(dataset, key).lower() for key in ("Manufacturer", "ManufacturerModelName")}
    description = text(dataset, "SeriesDescription").lower()
    return MANUFACTURER in makers or description.startswith(f"{MANUFACTURER} overlay")


def _order_number(dataset: Dataset) -> str | None:
    """The EMR's order number, from the worklist. None where the image answers several orders."""
    requests = [dataset, *items([dataset], "RequestAttributesSequence")]
    orders = {text(request, "PlacerOrderNumberImagingServiceRequest") for request in requests}
    valid = [order for order in orders if re.fullmatch(r"[^\\\x00-\x1f]{1,64}", order)]
    return valid[0] if len(valid) == 1 else None


def _age_years(dataset: Dataset) -> int | None:
    """The patient's age. Zero is what anonymisers write for an unknown one."""
    age = re.fullmatch(r"0*([1-9]\d{0,2}) ?([DWMY]?)", text(dataset, "PatientAge").upper())
    return int(age[1]) // AGE_UNITS_IN_A_YEAR[age[2] or "Y"] if age else None


def _patient(dataset: Dataset) -> Patient:
    """Reads the patient's details.

    A malformed date or sex is dropped. A malformed id is an error: it decides whose chart.
    """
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


def _described_eyes(dataset: Dataset) -> set[str]:
    keywords = "SeriesDescription", "ImageComments", "ProtocolName"
    said = " | ".join(text(dataset, keyword) for keyword in keywords).replace("_", " ")
    return set(re.findall(r"\bO[DSU]\b", NOT_AN_EYE.sub("", said)))


def _eye(said: set[str]) -> Eye | None:
    """The laterality. Unknown where the tags disagree or say "both"."""
    eyes = {EYE_WORDS.get(word) for word in said}
    return eyes.pop() if len(eyes) == 1 else None


def _lateralities(dataset: Dataset) -> Iterator[str]:
    yield text(dataset, "ImageLaterality")
    yield text(dataset, "Laterality")
    anatomy = list(items(frame_groups(dataset), "FrameAnatomySequence"))
    yield from (text(item, "FrameLaterality") for item in anatomy)
    for part in ("AnatomicRegion", "PrimaryAnatomicStructure"):
        parts = items([dataset, *anatomy], f"{part}Sequence")
        yield from (EYE_CODES.get(code, "") for code in codes(parts, f"{part}ModifierSequence"))
