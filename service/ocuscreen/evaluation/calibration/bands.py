"""Sets the bands of several findings at once, so that one miss rate holds for them together.

An eye is green only if every finding is. So a diseased eye that one finding lets through is often
held by another, and separate thresholds would turn away far more healthy eyes than they need to.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.stats import binom

from ocuscreen.domain.arrays import Flags, Floats

GREEN_MISS_RATE = 0.03
"""The share of diseased eyes that may come out green."""
ONE_DISEASE_MISS_RATE = 0.04
"""So that a rare disease does not pay for the common ones."""
OWN_BAND_MISS_RATE = 0.10
"""The share of a disease's eyes that only another finding may hold. On a new camera it may not."""
YELLOW_MISS_RATE = 0.10
"""The share of diseased eyes that may be neither referred nor red."""
CONFIDENCE = 0.90
LEAST_MARGIN = 0.4
CANDIDATES = 40


@dataclass(frozen=True)
class Eyes:
    """The fitting set, with a row for each labelled image and a column for each finding."""

    depths: Floats
    """How many spreads below the threshold. Infinite where the finding was not assessed."""
    diseased: Flags
    is_clear: Flags
    """Nothing but the bands keeps it from green."""
    is_severe: Flags
    """It must not be green, whatever the rate."""
    is_healthy: Flags
    patients: Sequence[str]
    stands_for: float = 1
    """The most that a row does. Where one green in fifty is labelled, so is one miss in fifty."""

    @property
    def is_diseased(self) -> Flags:
        return np.asarray(self.diseased.any(axis=1))

    @property
    def diseased_patients(self) -> int:
        return int(len(set(compress(self.patients, self.is_diseased))) / self.stands_for)


def allowed_misses(patients: int, rate: float) -> int | None:
    """Returns the most misses among so many patients that still show a true rate under `rate`.

    None if even no miss would not show it: the one-sided binomial test at CONFIDENCE.
    """
    passing = binom.cdf(np.arange(patients + 1), patients, rate) <= 1 - CONFIDENCE
    return int(passing.sum()) - 1 if passing.any() else None


def patients_needed() -> int:
    return int(np.ceil(np.log(1 - CONFIDENCE) / np.log(1 - GREEN_MISS_RATE)))


def joint_margins(eyes: Eyes) -> list[dict[str, float | None]]:
    """Fits each finding's `red_margin` and `green_margin`.

    With too few patients nothing is green.
    """
    any_disease, findings = eyes.is_diseased, eyes.depths.shape[1]
    misses = allowed_misses(eyes.diseased_patients, GREEN_MISS_RATE)
    if misses is None:
        return [{"red_margin": 1.0, "green_margin": None}] * findings
    # Each further margin can be set just past one more eye, which new patients will not honour.
    misses = max(0, misses - (findings - 1)) * int(any_disease.sum()) // eyes.diseased_patients
    green = _most_healthy_green(eyes, misses)
    # Red reaches the same share of the way to green for every finding.
    reach = np.sort((eyes.depths[any_disease] / green).min(axis=1))[::-1]
    share = float(np.clip(reach[int(YELLOW_MISS_RATE * len(reach))], 0.15, 0.65))
    return [{"red_margin": share * margin, "green_margin": margin} for margin in green.tolist()]


def _most_healthy_green(eyes: Eyes, misses: int) -> Floats:
    """Searches every combination of margins for the one that leaves most healthy eyes green."""
    any_disease = eyes.is_diseased
    candidates = [
        _candidates(*own, any_disease) for own in zip(eyes.depths.T, eyes.diseased.T, strict=True)
    ]

    def green_among(rows: Flags) -> Floats:
        """How many of these eyes are green, on an axis for each finding."""
        depths = eyes.depths[rows & eyes.is_clear]
        operands: list[object] = []
        for n, margins in enumerate(candidates):
            operands += [(depths[:, n, None] > margins).astype(np.float32), [0, n + 1]]
        return np.asarray(np.einsum(*operands, list(range(1, len(candidates) + 1))))  # type: ignore[call-overload]

    missed = green_among(any_disease)
    allowed = (missed <= misses) & (green_among(eyes.is_severe & any_disease) == 0)
    for column in eyes.diseased.T:
        allowed &= green_among(column) <= ONE_DISEASE_MISS_RATE * column.sum()
    # Of equally good combinations, the one that misses fewest.
    objective = np.where(allowed, green_among(eyes.is_healthy) - missed / (misses + 1), -np.inf)
    best = np.unravel_index(objective.argmax(), objective.shape)
    return np.array([margins[n] for margins, n in zip(candidates, best, strict=True)])


def _candidates(depths: Floats, diseased: Flags, any_disease: Flags) -> Floats:
    """Lists margins to try. The last lets no diseased eye through, so some choice is allowed."""
    assessed = np.isfinite(depths)
    own = depths[diseased & assessed]
    least = max(LEAST_MARGIN, np.quantile(own, 1 - OWN_BAND_MISS_RATE) if own.size else 0)
    return np.linspace(least, max(least, depths[any_disease & assessed].max()), CANDIDATES)
