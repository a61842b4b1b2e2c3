"""What the caller, or a DICOM header, says about the images."""

import re
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Eye, Sex

EARLIEST_BIRTH = date(1880, 1, 1)
PLAUSIBLE_YEARS = range(1971, 2200)
"""Devices with no clock write year 1, 1900 or 1970."""


def _sex(word: Any) -> Any:
    """Spells out DICOM's and HL7's initials for a sex."""
    if not isinstance(word, str):
        return word
    return {sex[0]: sex for sex in Sex}.get(word.lower(), word.lower()) or None


def _one_line(text: str | None) -> str | None:
    if text and ("\\" in text or any(character < " " for character in text)):
        raise ValueError("a backslash or a control character cannot go into a DICOM identifier")
    return text or None


def _not_a_number(value: Any) -> Any:
    """Refuses a bare number, such as HL7's 202701021015, which would be read as a Unix time."""
    if re.fullmatch(r"[\d.]+", str(value)):
        raise ValueError("write it as ISO 8601 does, such as 2027-01-02 or 2027-01-02T10:15")
    return value


def _in_living_memory(moment: datetime) -> datetime:
    if moment.year not in PLAUSIBLE_YEARS:
        raise ValueError("this cannot be when a photograph was taken")
    return moment


_IF_KNOWN = Field(exclude_if=lambda value: value is None)
IsoDate = Annotated[date, Field(ge=EARLIEST_BIRTH), BeforeValidator(_not_a_number)]
IsoTime = Annotated[datetime, BeforeValidator(_not_a_number), AfterValidator(_in_living_memory)]
Identifier = Annotated[str | None, Field(max_length=64), AfterValidator(_one_line)]


class Patient(Value):
    id: Identifier = None
    issuer: Annotated[Identifier, _IF_KNOWN] = None
    name: Annotated[str | None, Field(max_length=200), _IF_KNOWN] = None
    """In DICOM's order: family^given^middle^prefix^suffix."""
    birth_date: Annotated[IsoDate | None, _IF_KNOWN] = None
    sex: Annotated[Sex | None, BeforeValidator(_sex), _IF_KNOWN] = None
    ethnicity: Annotated[str | None, Field(max_length=64), _IF_KNOWN] = None

    def age_on(self, day: date) -> int | None:
        if not (born := self.birth_date):
            return None
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


class Clinical(Value):
    """One eye's measurements. The bounds are wider than any living eye, to catch wrong units."""

    iop_mmhg: float | None = Field(default=None, ge=0, le=90)
    cct_um: float | None = Field(default=None, ge=200, le=1200)
    rnfl_um: float | None = Field(default=None, ge=10, le=400)
    md_db: float | None = Field(default=None, ge=-40, le=10)


class Context(Value):
    patient: Patient | None = None
    accession_number: Identifier = None
    order_number: Identifier = None
    captured_at: IsoTime | None = None
    """With no offset, it is the clinic's own wall-clock time."""
    camera: Identifier = None
    """Names the device, so that its drift is watched apart from the others'."""
    eyes: dict[str, Eye] = {}
    """The eye of each file, by the file's name."""
    absent_eye: Eye | None = None
    clinical: dict[Eye, Clinical] = {}
    groups: dict[str, str] = Field(default={}, max_length=16)
    """The patient's value in a manifest's column, for a bundle that was equalised by it."""


AGE = "age"


def column_name(heading: str) -> str:
    """Lower-cases a heading, with underscores for spaces and brackets: 'MD (dB)' is md_db."""
    return re.sub(r"[\s()\[\]-]+", "_", heading.lower()).strip("_")


def age_band(age: float | None) -> str | None:
    if age is None:
        return None
    return "0 to 49" if age < 50 else "50 to 64" if age < 65 else "65 and over"


def group_name(text: str | None) -> str | None:
    return " ".join((text or "").casefold().split()) or None


def patient_group(column: str, context: Context, age: float | None) -> str | None:
    if column == AGE:
        return age_band(age)
    if column in ("sex", "ethnicity"):
        return group_name(getattr(context.patient, column, None))
    return group_name({column_name(k): v for k, v in context.groups.items()}.get(column))
