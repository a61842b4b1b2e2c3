"""What a result says of glaucoma beyond the finding: the disc, the field, and change over time."""

from datetime import datetime
from typing import Literal

from ocuscreen.domain.context import Patient
from ocuscreen.domain.progression import Severity
from ocuscreen.domain.value import Share, Value
from ocuscreen.domain.vocabulary import (
    Eye,
)


class Streams(Value):
    """Each stream's own probability of glaucoma, and their weighted mean."""

    image: float
    clinical: float
    fused: float
    model: str


class FieldEstimate(Value):
    """A guess at the visual field from the disc's shape. No report carries it.

    An output is null where it did no better on unseen patients than one guess for all.
    """

    kind: Literal["estimate"] = "estimate"
    mean_loss_db: float | None = None
    """How far the mean sensitivity lies below normal for the age. It is not a measured MD."""
    defect_probability: float | None = None
    """That this loss is over 2 dB."""
    severity: Severity | None = None
    slope_db_per_year: float | None = None
    model: str


Outline = list[tuple[float, float]]


class RimWidths(Value):
    """The neuroretinal rim's width in each quadrant, in disc diameters."""

    inferior: float
    superior: float
    nasal: float
    temporal: float


class Disc(Value):
    """The optic disc's measurements.

    Areas and outlines are in pixels of the upright, full-size image.
    """

    vertical_cdr: Share
    horizontal_cdr: Share
    area_cdr: Share
    disc_area_px: int
    rim_area_px: int
    rim_widths_dd: RimWidths
    follows_isnt: bool
    disc_outline: Outline
    cup_outline: Outline


class Point(Value):
    """One eye at one screening: the means over its gradable photographs."""

    screening_id: str
    captured_at: datetime
    """When the screening was made, if nothing says when its photographs were taken."""
    glaucoma_probability: float
    """The photographs' own, with no clinical values."""
    vertical_cdr: float
    model: str
    """Probabilities from different bundles are not on one scale."""


class Timeline(Value):
    patient: Patient
    eyes: dict[Eye, list[Point]]
    """Oldest first."""
