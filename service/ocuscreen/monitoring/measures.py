"""The one table of what is watched in each image's result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Literal

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult


class Aspect(StrEnum):
    IMAGE = "image"
    QUALITY = "quality"
    UNCERTAINTY = "uncertainty"
    PREVALENCE = "prevalence"


@dataclass(frozen=True)
class Measure:
    name: str
    """As a bundle's reference names it."""
    label: str
    aspect: Aspect
    read: Callable[[ImageResult], float | None]
    is_share: bool = False
    is_physical: bool = False
    """It says the same under any bundle, so its baseline outlives an upgrade."""
    worse: Literal["lower", "higher"] | None = None
    """The side of the reference on which results cannot be trusted, if there is one."""


def _feature(name: str, image: ImageResult) -> float | None:
    return getattr(image.features, name, None)


def _result(finding: Finding, field: str, image: ImageResult) -> float | None:
    """Reads a field of a finding, if the image was gradable for it.

    A poor picture keeps only its worrying findings, which would pass for a shift.
    """
    counts = finding in image.findings and finding in image.quality.gradable_for
    return getattr(image.findings[finding], field) if counts else None


def _table() -> Iterator[Measure]:
    def feature(name: str, label: str) -> partial[Measure]:
        return partial(Measure, name, label, Aspect.IMAGE, partial(_feature, name))

    yield feature("brightness", "Brightness")(is_physical=True)
    yield feature("contrast", "Contrast")(is_physical=True)
    yield feature("saturation", "Saturation")(is_physical=True)
    yield feature("disc_size", "Size of the disc in the field")(is_physical=True)
    yield feature("sharpness", "Sharpness")(is_physical=True, worse="lower")
    yield feature("disc_novelty", "Novelty of the disc")(worse="higher")
    yield feature("retina_novelty", "Novelty of the retina")(worse="higher")
    yield Measure("quality", "Quality score", Aspect.QUALITY, lambda image: image.quality.score)
    yield Measure(
        "ungradable",
        "Ungradable",
        Aspect.QUALITY,
        lambda image: not image.quality.gradable,
        is_share=True,
        worse="higher",
    )
    for field, word, aspect in (
        ("uncertainty", "uncertainty", Aspect.UNCERTAINTY),
        ("positive", "suspected", Aspect.PREVALENCE),
        ("probability", "probability", Aspect.PREVALENCE),
    ):
        for finding in Finding:
            label = f"{finding.label[0].upper()}{finding.label[1:]}: {word}"
            read = partial(_result, finding, field)
            yield Measure(f"{finding}_{field}", label, aspect, read, is_share=field == "positive")
    yield Measure(
        "vertical_cdr",
        "Vertical cup-to-disc ratio",
        Aspect.PREVALENCE,
        lambda image: image.disc.vertical_cdr if image.disc else None,
    )


MEASURES = {measure.name: measure for measure in _table()}


def measured(image: ImageResult) -> dict[str, float]:
    values = ((name, measure.read(image)) for name, measure in MEASURES.items())
    return {name: float(value) for name, value in values if value is not None}
