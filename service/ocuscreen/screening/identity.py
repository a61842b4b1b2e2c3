"""Settles whose images these are, and each one's eye, camera and time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.identity import combined, conflict
from ocuscreen.domain.results import Exclusion, ImageResult
from ocuscreen.domain.visit import Receipt
from ocuscreen.domain.vocabulary import Eye, EyeSource
from ocuscreen.imaging.file import File

if TYPE_CHECKING:
    from ocuscreen.imaging.header import Header


def labelled(files: Sequence[File], context: Context, *, can_refuse: bool) -> list[File]:
    """Gives each file what its request says of it. Refuses a request that is not one visit's."""
    headers = [file.header for file in files if file.header]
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
    names = Counter(file.name for file in files)
    for name in context.eyes:
        if names[name] != 1:
            raise InvalidRequest(
                f"context.eyes names '{name}', but {names[name]} files have that name"
            )

    def receipt(file: File) -> Receipt:
        taken = context.captured_at or file.captured_at
        return Receipt(context.eyes.get(file.name), context.camera, taken, can_refuse=can_refuse)

    return [replace(file, receipt=receipt(file)) for file in files]


def completed(context: Context, files: Sequence[File]) -> Context:
    """Fills the gaps in what the caller said from the files that are still part of the visit."""
    kept = [file for file in files if not file.receipt.removed]
    headers = [file.header for file in kept if file.header]
    told: dict[str, object] = {
        field: next(filter(None, (getattr(source, field) for source in (context, *headers))), None)
        for field in ("accession_number", "order_number")
    }
    # A visit is dated by its first pictures, even if only a later one has a time.
    first = min((file.receipt.added_in for file in kept), default=1)
    times = (file.captured_at for file in kept if file.receipt.added_in == first)
    told["captured_at"] = context.captured_at or next(filter(None, times), None)
    patient = combined(filter(None, [context.patient, *(header.patient for header in headers)]))
    return context.model_copy(update={"patient": patient, **told})


def placed(image: ImageResult, source: Sequence[File]) -> ImageResult:
    """Says where an image came from. Its eye is the caller's, else the tags', else the pixels'."""
    # Of a volume with an instance for each frame, reports point at the deciding one.
    header = source[(image.deciding_frame or 1) - 1 if len(source) > 1 else 0].header
    receipt = source[0].receipt
    claims: list[tuple[Eye | None, EyeSource | None]] = [
        *((file.receipt.eye, EyeSource.CALLER) for file in source),
        (header.eye if header and not _is_overruled(header, image) else None, EyeSource.TAGS),
    ]
    eye, told_by = next((claim for claim in claims if claim[0]), (image.eye, image.eye_source))
    if receipt.removed:
        image = image.excluding(Exclusion.REMOVED)
    return image.model_copy(
        update={
            "name": source[0].name,
            "eye": eye,
            "eye_source": told_by,
            "dicom": header.source if header else None,
            "camera": receipt.camera or (header.camera if header else None),
            "captured_at": source[0].captured_at,
            "added_in": max(file.receipt.added_in for file in source),
        }
    )


def _is_overruled(header: "Header", image: ImageResult) -> bool:
    """Whether only free text names the eye, and the pixels show the other."""
    return header.is_eye_described and image.eye not in (None, header.eye)
