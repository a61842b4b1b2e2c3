"""Compares a camera's images with its own baseline, and with the bundle's reference.

The reference pools many cameras and clinics, so every single camera differs from it. Against it,
only a camera that lies outside it on the harmful side alerts. Change is judged by the baseline.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from ocuscreen.domain.arrays import Floats
from ocuscreen.inference.bundle import Description
from ocuscreen.monitoring.measures import MEASURES, Measure
from ocuscreen.monitoring.reports import Position, Shift

BASELINE_IMAGES, WINDOW_IMAGES = 200, 150
MONTH_IMAGES = 5000
"""The most that are read of one camera's month: the latest."""
IMAGES_PER_SCREENING = 4
"""Of one camera. More would fill a window with a few patients."""
LEAST_PATIENTS = 25
FALSE_ALERT_CHANCE = 0.01
"""For one look at a camera, shared out between its measures (Bonferroni)."""
LEAST_DISTANCE, LEAST_CHANGE_OF_SHARE = 0.25, 0.10
"""Among a month's thousands of images, a shift too small to matter is still significant."""
MOST_OUTSIDE = 0.80
"""The share of patients beyond the reference's outer decile, where 10% are expected."""
MOST_UNGRADABLE = 0.40
Reference = Mapping[str, Sequence[float]]
"""Nine deciles for each measure."""


@dataclass(frozen=True)
class Sample:
    """One value for each patient, whose images are not independent evidence."""

    images: int
    values: Mapping[str, Floats]
    """Sorted, by measure."""

    @classmethod
    def of(cls, images: Sequence[tuple[Hashable, Mapping[str, float]]]) -> Self:
        """Builds a sample from each image's patient and measures."""
        numbers: dict[Hashable, int] = {}
        owners = np.array([numbers.setdefault(person, len(numbers)) for person, _ in images], int)
        values = {}
        for name in MEASURES:
            column = np.array([own.get(name, np.nan) for _, own in images])
            known = ~np.isnan(column)
            counts, sums = np.bincount(owners[known]), np.bincount(owners[known], column[known])
            values[name] = np.sort(sums[counts > 0] / counts[counts > 0])
        return cls(len(images), values)

    def enough(self, measure: Measure) -> Floats | None:
        values = self.values[measure.name]
        return values if len(values) >= LEAST_PATIENTS else None


def reference_of(description: Description) -> Reference:
    deciles = description.fitting.deciles if description.fitting else {}
    return {name.replace(".", "_"): values for name, values in deciles.items()}


def shifts(baseline: Sample, window: Sample, measures: Sequence[Measure]) -> list[Shift]:
    """Compares each measure for which both samples have enough patients."""
    results = []
    for measure in measures:
        before, now = baseline.enough(measure), window.enough(measure)
        if before is None or now is None:
            continue
        distance, p_value = (_z_test if measure.is_share else _ks_test)(before, now)
        least = LEAST_CHANGE_OF_SHARE if measure.is_share else LEAST_DISTANCE
        results.append(
            Shift(
                measure=measure.name,
                before=_typical(measure, before),
                now=_typical(measure, now),
                distance=round(distance, 3),
                alerts=distance >= least and p_value < FALSE_ALERT_CHANCE / len(MEASURES),
            )
        )
    return results


def positions(window: Sample, reference: Reference) -> list[Position]:
    """Places each measure that has enough patients against the reference."""
    results = []
    for measure in MEASURES.values():
        if (values := window.enough(measure)) is None:
            continue
        deciles = reference.get(measure.name)
        if measure.is_share:  # the reference holds gradable images only
            outside, limit = float(values.mean()), MOST_UNGRADABLE
        elif deciles:
            beyond = values < deciles[0] if measure.worse == "lower" else values > deciles[-1]
            outside, limit = float(beyond.mean()), MOST_OUTSIDE
        else:
            outside, limit = 0, 1
        # By its lower 95% limit, or a camera near the limit would go in and out of alert.
        lower_limit = outside - 1.645 * math.sqrt(limit * (1 - limit) / len(values))
        results.append(
            Position(
                measure=measure.name,
                now=_typical(measure, values),
                reference=(deciles[0], deciles[4], deciles[-1]) if deciles else None,
                alerts=bool(measure.worse) and lower_limit > limit,
            )
        )
    return results


def _typical(measure: Measure, values: Floats) -> float:
    return round(float(values.mean() if measure.is_share else values[len(values) // 2]), 4)


def _ks_test(first: Floats, second: Floats) -> tuple[float, float]:
    """Returns the Kolmogorov-Smirnov distance, and its asymptotic p-value."""
    test = scipy.stats.ks_2samp(first, second, method="asymp")
    return float(test.statistic), float(test.pvalue)


def _z_test(first: Floats, second: Floats) -> tuple[float, float]:
    """Returns the difference of two shares, and its p-value by the pooled z-test."""
    difference = abs(float(first.mean() - second.mean()))
    pooled = float(first.sum() + second.sum()) / (len(first) + len(second))
    error = math.sqrt(pooled * (1 - pooled) * (1 / len(first) + 1 / len(second)))
    return difference, float(2 * scipy.special.ndtr(-difference / error)) if difference else 1.0
