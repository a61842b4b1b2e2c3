"""Settles whose images these are, and of which eye. Two patients or visits are never merged."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Eye, EyeSource
from ocuscreen.imaging.file import File

if TYPE_CHECKING:
    from ocuscreen.imaging.header import Header


def conflict(one: Patient, other: Patient) -> str | None:
    """The field that shows two records to be of different people, if any does."""
    for field in ("id", "issuer", "birth_date"):
        if len({getattr(one, field), getattr(other, field)} - {None}) > 1:
            return field
    words, other_words = _words(one.name), _words(other.name)
    if words <= other_words or other_words <= words:
        return None
    # Under one id, a name may be shortened, or changed by marriage. With no id it is all we have.
    return None if one.id and other.id and words & other_words else "name"


def is_same_person(patient: Patient, records: Iterable[Patient]) -> bool:
    """Against every record: one with no birth date fits two people who differ in theirs."""
    return not any(conflict(patient, record) for record in records)


def _words(name: str | None) -> set[str]:
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name or ""))  # accents
    return set(re.findall(r"\w+", plain.casefold()))


def with_headers(context: Context, headers: Sequence["Header"]) -> Context:
    """The caller's context, with its gaps filled from the DICOM headers."""
    patients = [p for p in (context.patient, *(header.patient for header in headers)) if p]
    for pair in combinations(dict.fromkeys(patients), 2):
        if field := conflict(*pair):
            raise InvalidRequest(
                f"the files and the context give more than one patient {field}; "
                "send each patient in a request of their own"
            )
    days = {header.captured_at.date() for header in headers if header.captured_at}
    if len(days) > 1 and len({header.source.study_uid for header in headers}) > 1:
        raise InvalidRequest("the files are from studies on different days; send each on its own")
    details = {
        field: value
        for patient in reversed(patients)
        for field, value in patient
        if value is not None
    }
    told = {
        field: next(filter(None, (getattr(source, field) for source in (context, *headers))), None)
        for field in ("accession_number", "order_number", "captured_at")
    }
    return context.model_copy(update={"patient": Patient(**details) if details else None, **told})


def placed(image: ImageResult, source: Sequence[File], context: Context) -> ImageResult:
    """The image with its eye, from the caller, the tags or the pixels, in that order."""
    # Of a volume with an instance for each frame, reports point at the deciding one.
    header = source[(image.deciding_frame or 1) - 1 if len(source) > 1 else 0].header
    claims: list[tuple[Eye | None, EyeSource | None]] = [
        *((context.eyes.get(file.name), EyeSource.CALLER) for file in source),
        (header.eye if header and not _is_overruled(header, image) else None, EyeSource.TAGS),
    ]
    eye, told_by = next((claim for claim in claims if claim[0]), (image.eye, image.eye_source))
    dicom = header.source if header else None
    camera = context.camera or (header.camera if header else None)
    return image.model_copy(
        update={"eye": eye, "eye_source": told_by, "dicom": dicom, "camera": camera}
    )


def _is_overruled(header: "Header", image: ImageResult) -> bool:
    """Whether only free text names the eye, and the pixels show the other."""
    return header.is_eye_described and image.eye not in (None, header.eye)
