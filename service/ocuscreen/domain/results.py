"""A screening, as it is stored and as every way out reads it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from ocuscreen.domain.amd import Amd
from ocuscreen.domain.context import Clinical
from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.glaucoma import Disc, FieldEstimate, Streams
from ocuscreen.domain.quality import Features, Problem, Quality
from ocuscreen.domain.review import Proposal, Review
from ocuscreen.domain.revision import Revision
from ocuscreen.domain.value import Share, Value
from ocuscreen.domain.vocabulary import (
    Decision,
    Eye,
    EyeSource,
    EyeStatus,
    Modality,
    Triage,
    side_of,
)

DISCLAIMER = "Decision support that no regulator has cleared. It is not a diagnosis."
SIDE_CAVEAT = "Side judged from the picture"
OEDEMA_CAVEAT = "Macular oedema is not assessed from photographs."


class FindingResult(Value):
    probability: Share
    uncertainty: Share
    positive: bool
    triage: Triage
    grade: int | None = Field(default=None, ge=0, le=4, exclude_if=lambda grade: grade is None)
    """Of diabetic retinopathy, on the international scale."""
    urgent: bool = Field(default=False, exclude_if=lambda urgent: not urgent)
    streams: Streams | None = Field(default=None, exclude_if=lambda streams: streams is None)
    """Of glaucoma, where clinical values were given."""

    @model_validator(mode="after")
    def _a_referral_is_never_green(self) -> Self:
        if self.positive and self.triage == Triage.GREEN:
            raise ValueError("a positive finding cannot be green")
        return self

    def not_green(self) -> Self:
        return self.model_copy(update={"triage": Triage.worst(self.triage, Triage.YELLOW)})

    @property
    def concern(self) -> tuple[bool, bool, int, int, float]:
        """Orders results from the most reassuring to the least."""
        sureness = -self.uncertainty if self.positive else self.uncertainty
        colour = 0 if self.positive else list(Triage).index(self.triage)
        return self.urgent, self.positive, colour, self.grade or 0, sureness

    @property
    def wording(self) -> str:
        if self.positive:
            return "suspected"
        return "unlikely" if self.triage == Triage.GREEN else "not ruled out"


class HeatMap(Value):
    """Grad-CAM over a square of the image, given by its centre and side in pixels."""

    x: float
    y: float
    side: float
    rows: list[list[int]]
    """0 to 100."""


class DicomSource(Value):
    study_uid: str
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str


class Exclusion(StrEnum):
    """Why a picture does not count towards its visit's result."""

    SUPERSEDED = "superseded"
    """A good picture of the same view has taken its place."""
    REMOVED = "removed"


class ImageResult(Value):
    name: str
    modality: Modality
    eye: Eye | None = None
    eye_source: EyeSource | None = None
    eye_in_picture: Eye | None = None
    """The eye that the pixels plainly show, whatever the image is labelled."""
    quality: Quality
    findings: dict[Finding, FindingResult] = {}
    disc: Disc | None = None
    field_estimate: FieldEstimate | None = None
    amd: Amd | None = None
    overlays: dict[Finding, str] = {}
    heat_maps: dict[Finding, HeatMap] = {}
    width: int | None = None
    height: int | None = None
    dicom: DicomSource | None = None
    camera: str | None = None
    """As the caller or the tags name it."""
    features: Features | None = None
    captured_at: datetime | None = None
    added_in: int = 1
    """The first revision that could hold it."""
    excluded: Exclusion | None = None
    """An excluded picture keeps its position and its quality, and has no findings."""

    def excluding(self, why: Exclusion) -> Self:
        dropped = {"disc": None, "field_estimate": None, "amd": None}
        return self.model_copy(update={"excluded": why, "findings": {}, "heat_maps": {}, **dropped})

    @property
    def side(self) -> str:
        return side_of(self.eye)

    @property
    def deciding_frames(self) -> list[int]:
        """The B-scans that the result rests on, from 1. A photograph has none."""
        return self.amd.deciding_frames if self.amd else []

    @property
    def deciding_frame(self) -> int | None:
        return next(iter(self.deciding_frames), None)

    def place(self, position: int) -> str:
        return str(self.eye or f"image-{position}")

    @property
    def leading(self) -> Finding:
        """The finding of most concern, whose overlay stands for the image."""
        return max(self.findings, key=lambda finding: self.findings[finding].concern)


class EyeResult(Value):
    status: EyeStatus
    not_assessed: list[Finding]


class NotScreened(Value):
    name: str
    reason: str


class Verdict(Proposal):
    """What one patient's images add up to."""

    eyes: dict[Eye, EyeResult]

    @model_validator(mode="after")
    def _only_no_referral_is_green(self) -> Self:
        if self.triage == Triage.GREEN and self.decision != Decision.NO_REFERRAL:
            raise ValueError(f"a screening whose decision is {self.decision} cannot be green")
        return self


class Screening(Verdict, Revision):
    images: list[ImageResult]
    not_screened: list[NotScreened]
    clinical: dict[Eye, Clinical]
    models: dict[Modality, str]
    gate: str | None = Field(default=None, exclude_if=lambda label: label is None)
    """The label of the gate bundle. Release 1.0.0 had none."""
    programme: list[Finding] = []
    """What each eye had to be cleared of. Release 1.0.0 did not record it."""
    threshold_group: str | None = None
    """The patient's group, such as "sex: female", if a site lowered a threshold for it."""

    @property
    def signed(self) -> Review | None:
        """The clinician's verdict, if it speaks for all of these images."""
        return self.review if self.review and not self.review.reopened else None

    @property
    def settled(self) -> Review | None:
        """The same, if it needs no other reader."""
        return self.signed if self.signed and not self.signed.provisional else None

    @property
    def proposal(self) -> Proposal:
        """The model's own decision and reasons, which a signature replaces in the screening."""
        if self.signed:
            return self.signed.model
        return Proposal(**{name: getattr(self, name) for name in Proposal.model_fields})

    @property
    def places(self) -> dict[str, list[ImageResult]]:
        """The images of each eye, under the name by which a verdict grades it."""
        return by_place(self.images)

    def image(self, position: int) -> ImageResult:
        if position >= len(self.images):
            raise NotFound(f"the screening has no image {position}")
        return self.images[position]

    def with_overlays(self, address: Callable[[int, Finding], str]) -> Self:
        """A copy that says where each image's overlays are, given the image's position."""
        images = [
            image.model_copy(update={"overlays": {f: address(n, f) for f in image.findings}})
            for n, image in enumerate(self.images)
        ]
        return self.model_copy(update={"images": images})


def by_place(images: Iterable[ImageResult]) -> dict[str, list[ImageResult]]:
    """The images that count for each eye, right first. One of unknown side is its own eye."""
    found: dict[str, list[ImageResult]] = {eye.value: [] for eye in Eye}
    for position, image in enumerate(images):
        if not image.excluded:
            found.setdefault(image.place(position), []).append(image)
    return {place: own for place, own in found.items() if own}


def by_eye(images: Iterable[ImageResult]) -> list[list[ImageResult]]:
    return list(by_place(images).values())


def is_side_judged(*images: ImageResult) -> bool:
    """Whether any of the images has its side from its pixels alone."""
    return any(image.eye_source == EyeSource.PIXELS for image in images)


def position_in(place: str) -> int | None:
    """The position of the image of unknown side that a place names; None for an eye."""
    return None if place in list(Eye) else int(place.removeprefix("image-"))


def evidence(images: Sequence[ImageResult]) -> dict[Finding, ImageResult]:
    """For each finding, the one of an eye's images whose result is of most concern.

    So any positive counts, except that a clear picture cancels a cataract seen in a blurred one.
    """
    found = {}
    for finding in Finding:
        showing = [image for image in images if finding in image.findings]
        if finding == Finding.CATARACT:
            clear = [image for image in showing if Problem.BLUR not in image.quality.problems]
            showing = clear or showing
        if showing:
            found[finding] = max(showing, key=lambda image: image.findings[finding].concern)
    return found


def not_assessed(images: Sequence[ImageResult]) -> list[Finding]:
    """What none of an eye's images either found or was good enough to rule out."""
    covered = {finding for image in images for finding in image.quality.gradable_for}
    covered |= {f for f, image in evidence(images).items() if image.findings[f].positive}
    return [finding for finding in Finding if finding not in covered]


def largest_cdr(images: Sequence[ImageResult]) -> float | None:
    return max((image.disc.vertical_cdr for image in images if image.disc), default=None)


def staged(images: Sequence[ImageResult]) -> Amd | None:
    """The staging of whichever of an eye's scans is of most concern."""
    scans = [image for image in images if image.amd]
    return evidence(scans)[Finding.AMD].amd if scans else None


def deciding(images: Sequence[ImageResult]) -> ImageResult:
    """The image that speaks for an eye: the one of most concern, or else the clearest."""
    if found := evidence(images):
        return found[max(found, key=lambda finding: found[finding].findings[finding].concern)]
    return max(images, key=lambda image: image.quality.score)
