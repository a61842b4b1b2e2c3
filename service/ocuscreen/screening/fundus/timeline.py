"""A patient's screenings in order of capture, and the rule that notices an eye getting worse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

import numpy as np

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.glaucoma import Point
from ocuscreen.domain.reasons import Reason, ReasonCode
from ocuscreen.domain.results import ImageResult, Screening
from ocuscreen.domain.vocabulary import Eye, Modality

REPEATABILITY_LOGITS, REPEATABILITY_CDR = 3.5, 0.10
"""Two photographs of one healthy eye seldom differ by more. Only such an eye is green.

The first is before the bundle's temperature. `benchmarks.followup` measures both.
"""
LEAST_PROBABILITY = 5e-5
"""Results are rounded to four places."""


@dataclass(frozen=True)
class DiscSummary:
    """What one screening saw of one eye."""

    probability: float
    vertical_cdr: float

    @classmethod
    def of(cls, images: Iterable[ImageResult], eye: Eye) -> "DiscSummary | None":
        seen = [
            (finding.streams.image if finding.streams else finding.probability, image.disc)
            for image in images
            if image.eye == eye and image.disc
            if (finding := image.findings.get(Finding.GLAUCOMA))
        ]
        if not seen:
            return None
        probability = fmean(probability for probability, _ in seen)
        return cls(round(probability, 4), round(fmean(disc.vertical_cdr for _, disc in seen), 2))


def points(screenings: Iterable[Screening], eye: Eye) -> list[Point]:
    found = [
        Point(
            screening_id=screening.id,
            captured_at=screening.taken_at,
            glaucoma_probability=look.probability,
            vertical_cdr=look.vertical_cdr,
            model=screening.models[Modality.FUNDUS],
        )
        for screening in screenings
        if (look := DiscSummary.of(screening.images, eye))
    ]
    # A time with no offset is the clinic's, which is taken to be this machine's too.
    return sorted(found, key=lambda point: point.captured_at.timestamp())


def rises(
    images: Sequence[ImageResult],
    captured_at: datetime,
    history: Sequence[Screening],
    model: str,
    temperature: float,
) -> Iterator[Reason]:
    """A reason for each measure that has risen by more than a second photograph would move it.

    It is compared with the eye's first screening, for a slow creep, and with its last, for a jump.
    """
    for eye in Eye:
        if not (now := DiscSummary.of(images, eye)):
            continue
        past = [
            p for p in points(history, eye) if p.captured_at.timestamp() <= captured_at.timestamp()
        ]
        if past:
            then = min(past[0], past[-1], key=lambda point: point.vertical_cdr)
            if round(now.vertical_cdr - then.vertical_cdr, 2) > REPEATABILITY_CDR:
                yield _risen(ReasonCode.CUP_GROWN, eye, then.vertical_cdr, now.vertical_cdr, then)
        if alike := [point for point in past if point.model == model]:
            then = min(alike[0], alike[-1], key=lambda point: point.glaucoma_probability)
            rise = raw_logit(now.probability, temperature) - raw_logit(
                then.glaucoma_probability, temperature
            )
            if rise > REPEATABILITY_LOGITS:
                yield _risen(
                    ReasonCode.RISK_RISEN, eye, then.glaucoma_probability, now.probability, then
                )


def raw_logit(probability: float, temperature: float) -> float:
    """Recovers the network's logit from a probability, but for an offset."""
    held = np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return temperature * float(np.log(held / (1 - held)))


def _risen(code: ReasonCode, eye: Eye, before: float, after: float, then: Point) -> Reason:
    date = then.captured_at.date().isoformat()
    values = {"before": before, "after": after, "date": date, "screening": then.screening_id}
    return Reason.model_validate({"code": code, "eye": eye, "values": values})
