"""Each eye as the case page shows it. A hidden result is left out here, and not by a template."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ocuscreen.domain.amd import Amd, Biomarker
from ocuscreen.domain.context import Clinical
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import (
    Exclusion,
    ImageResult,
    Screening,
    deciding,
    is_side_judged,
    staged,
)
from ocuscreen.domain.vocabulary import Eye, EyeStatus, Modality, Triage, side_of
from ocuscreen.reports.summary import FindingSummary, summarise
from ocuscreen.review.marks import (
    MACULOPATHY,
    RETINOPATHY,
    model_grades,
    model_marks,
    standing_grades,
    standing_marks,
)

SEEN_ON_OCT = (Finding.AMD, Finding.MACULAR_OEDEMA, Finding.OTHER_ABNORMALITY)


@dataclass(frozen=True)
class Heat:
    name: Finding | Biomarker
    box: tuple[float, float, float, float]
    """Left, top, width and height, in the image's pixels."""
    frame: int | None = None


@dataclass(frozen=True)
class View:
    position: int
    kind: str
    width: int | None
    height: int | None
    frames: int
    frame: int
    """The one that is shown first."""
    is_first: bool
    result: ImageResult | None
    heats: list[Heat]
    is_side_judged: bool
    """Said of a blind case too: it is no finding, and the reader may see that it is wrong."""
    is_superseded: bool


@dataclass(frozen=True)
class FindingRow:
    finding: Finding
    field: str
    """Its name in the form, after the eye's."""
    reading: FindingSummary | None = None
    model: bool | None = None
    """What agreeing signs."""
    standing: bool | None = None
    """What an override signs unless it is changed."""
    signed: bool | None = None
    model_grade: int | None = None
    standing_grade: int | None = None
    """The same two for retinopathy, which is marked by its grade."""


@dataclass(frozen=True)
class EyePanel:
    place: str
    title: str
    is_absent: bool
    clinical: Clinical | None
    views: list[View]
    rows: list[FindingRow]
    more_rows: list[FindingRow]
    amd: Amd | None


def panels(screening: Screening, frames: Sequence[int], *, is_hidden: bool) -> Iterator[EyePanel]:
    """Builds the eyes' panels: right, then left, as the clinician faces the patient.

    `frames` has each image's count.
    """
    places: dict[str, list[ImageResult]] = {eye.value: [] for eye in Eye} | screening.places
    if not places[Eye.RIGHT]:  # the left eye keeps its side of the page
        places[Eye.LEFT.value] = places.pop(Eye.LEFT)
    for place, images in places.items():
        eye = images[0].eye if images else Eye(place)
        if not images and screening.places.keys() - set(Eye):
            continue  # an image of unknown side takes its place
        first = images and (images[0] if is_hidden else deciding(images))
        rows = _rows(screening, place, images, is_hidden)
        usual = [row for row in rows if _is_usual(row, images, is_hidden)]
        yield EyePanel(
            place,
            side_of(eye),
            is_absent=bool(eye and screening.eyes[eye].status == EyeStatus.ABSENT),
            clinical=screening.clinical.get(eye) if eye else None,
            views=[
                _view(position, image, frames[position], image is first, is_hidden)
                for position, image in enumerate(screening.images)
                if image.place(position) == place and image.excluded != Exclusion.REMOVED
            ],
            rows=usual,
            more_rows=[row for row in rows if row not in usual],
            amd=None if is_hidden else staged(images),
        )


def _rows(
    screening: Screening, place: str, images: Sequence[ImageResult], is_hidden: bool
) -> list[FindingRow]:
    fields = {finding: finding.value for finding in Finding} | {RETINOPATHY: "retinopathy"}
    if any(image.modality != Modality.OCT for image in images):
        fields[MACULOPATHY] = "maculopathy"
    if is_hidden or not images:
        return [FindingRow(finding, field) for finding, field in fields.items() if images]
    signed = screening.review.findings if screening.review else {}
    marks = [
        each.get(place, {}) for each in (model_marks(screening), standing_marks(screening), signed)
    ]
    summaries = summarise(images)
    model, standing, signed_here = marks
    grades = model_grades(screening).get(place), standing_grades(screening).get(place)
    rows = [
        FindingRow(
            f,
            field,
            summaries.get(f),
            model.get(f),
            standing.get(f),
            signed_here.get(f),
            *(grades if f == RETINOPATHY else (None, None)),
        )
        for f, field in fields.items()
    ]
    return sorted(rows, key=_row_order)


def _row_order(row: FindingRow) -> tuple[bool, bool]:
    """Sorts what is suspected first, then what is in doubt. The rest keep their order."""
    is_in_doubt = row.reading and row.reading.result.triage != Triage.GREEN
    return not (row.model or row.signed), not is_in_doubt


def _is_usual(row: FindingRow, images: Sequence[ImageResult], is_hidden: bool) -> bool:
    if not is_hidden:
        return bool(row.reading) or row.signed is not None or row.field == "maculopathy"
    return any(
        row.finding in SEEN_ON_OCT
        if image.modality == Modality.OCT
        else row.finding != Finding.DISC_HAEMORRHAGE
        for image in images
    )


def _view(position: int, image: ImageResult, frames: int, is_first: bool, is_hidden: bool) -> View:
    result = None if is_hidden else image
    frame = (result and result.deciding_frame) or frames // 2 + 1
    heats = _heats(result) if result else []
    size = image.width, image.height
    return View(
        position,
        image.modality.heading,
        *size,
        frames,
        frame,
        is_first,
        result,
        heats,
        is_side_judged(image),
        image.excluded == Exclusion.SUPERSEDED,
    )


def _heats(image: ImageResult) -> list[Heat]:
    """Lists the heat maps, that of most concern first.

    On a B-scan, a biomarker that was seen places it best.
    """
    ranked = sorted(image.findings, key=lambda f: image.findings[f].concern, reverse=True)
    if amd := image.amd:
        whole = 0, 0, image.width or 0, image.height or 0
        names: list[Finding | Biomarker] = [*amd.seen, *ranked]
        return [Heat(n, whole, amd.heat_maps[n].frame) for n in names if n in amd.heat_maps]
    return [
        Heat(finding, (heat.x - heat.side / 2, heat.y - heat.side / 2, heat.side, heat.side))
        for finding in ranked
        if (heat := image.heat_maps.get(finding))
    ]
