"""Estimates with intervals, and tests between two models on the same images."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy  # its `stats` loads on first use, which spares the service half a second at start
from pydantic import BaseModel

from ocuscreen.domain.arrays import Flags, Floats

RESAMPLES = 1000
LEVEL = 0.95
CALIBRATION_BINS = 15
FEW_EVENTS = 10


class Estimate(BaseModel):
    value: float
    low: float
    high: float


class Rate(Estimate):
    count: int
    of: int


def bootstrap(statistic: Callable[[Floats], float], patients: Sequence[str]) -> Estimate:
    """Estimates a percentile interval by resampling patients, whose images are not independent.

    `statistic` is given each image's weight, and may answer NaN for a resample that it cannot use.
    """
    _, owner = np.unique(patients, return_inverse=True)
    count, rng = int(owner.max()) + 1, np.random.default_rng(0)
    values = [
        statistic(
            np.bincount(rng.integers(count, size=count), minlength=count)[owner].astype(float)
        )
        for _ in range(RESAMPLES)
    ]
    low, high = np.nanquantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(value=statistic(np.ones(len(owner))), low=low, high=high)


def mean(values: Floats, patients: Sequence[str]) -> Estimate | None:
    if not len(values):
        return None
    return bootstrap(lambda weights: float(weights @ values / weights.sum()), patients)


def rate(flags: Flags, patients: Sequence[str]) -> Rate | None:
    if not (estimate := mean(flags.astype(float), patients)):
        return None
    count = int(flags.sum())
    if min(count, len(flags) - count) < FEW_EVENTS:
        estimate = _at_least_exact(estimate, len(set(patients)))
    return Rate(**dict(estimate), count=count, of=len(flags))


def auc(
    labels: Flags, scores: Floats, patients: Sequence[str], stands_for: Floats | float = 1.0
) -> Estimate | None:
    """Estimates the AUC.

    `stands_for` is how many images each one represents, where they were sampled unevenly.
    """
    if labels.all() or not labels.any():
        return None
    _, level = np.unique(scores, return_inverse=True)

    def weighted(weights: Floats) -> float:
        diseased, healthy = (np.bincount(level, weights * side) for side in (labels, ~labels))
        pairs = diseased.sum() * healthy.sum()
        return float(diseased @ (healthy.cumsum() - healthy / 2) / pairs) if pairs else np.nan

    estimate = bootstrap(lambda weights: weighted(weights * stands_for), patients)
    if estimate.high - estimate.low > 1e-9:
        return estimate
    independent_pairs = min(len(set(np.asarray(patients)[side])) for side in (labels, ~labels))
    return _at_least_exact(estimate, independent_pairs)


def _at_least_exact(share: Estimate, trials: int) -> Estimate:
    """Widens an interval to the exact binomial one: resamples of a few events agree too well."""
    exact = scipy.stats.binomtest(round(share.value * trials), trials).proportion_ci(LEVEL)
    low, high = min(share.low, exact.low), max(share.high, exact.high)
    return Estimate(value=share.value, low=low, high=high)


def reliability(
    labels: Flags,
    probabilities: Floats,
    weights: Floats | None = None,
    count: int = CALIBRATION_BINS,
) -> tuple[Floats, Floats, Floats]:
    """Returns each filled bin's size, mean probability and share of disease, at equal widths."""
    bins = np.minimum(probabilities * count, count - 1).astype(int)
    weights = np.ones(len(bins)) if weights is None else weights
    sizes = np.bincount(bins, weights).astype(float)
    filled = sizes > 0
    predicted, observed = (
        np.bincount(bins, weights * v)[filled] / sizes[filled] for v in (probabilities, labels)
    )
    return sizes[filled], predicted, observed


def calibration_error(labels: Flags, probabilities: Floats, weights: Floats | None = None) -> float:
    sizes, predicted, observed = reliability(labels, probabilities, weights)
    return float(np.average(np.abs(predicted - observed), weights=sizes))


def delong(labels: Flags, first: Floats, second: Floats) -> tuple[float, float] | None:
    """Returns the second AUC less the first, and its two-sided p-value (DeLong et al. 1988)."""
    if min(labels.sum(), (~labels).sum()) < 2:
        return None

    def placements(scores: Floats, side: Flags) -> Floats:
        """The share of the other class that each of this class's scores exceeds."""
        exceeded: Floats = scipy.stats.rankdata(scores)[side] - scipy.stats.rankdata(scores[side])
        return exceeded / int((~side).sum())

    diseased, healthy = (placements(second, s) - placements(first, s) for s in (labels, ~labels))
    difference = float(diseased.mean())
    variance = diseased.var(ddof=1) / len(diseased) + healthy.var(ddof=1) / len(healthy)
    if variance == 0:
        return difference, float(difference == 0)
    return difference, float(2 * scipy.stats.norm.sf(abs(difference) / np.sqrt(variance)))


def mcnemar(first_right: Flags, second_right: Flags) -> tuple[int, int, float]:
    """Counts what only the first and only the second got right, with the exact p-value."""
    first, second = (
        int((first_right & ~second_right).sum()),
        int((second_right & ~first_right).sum()),
    )
    return (
        first,
        second,
        scipy.stats.binomtest(first, first + second).pvalue if first + second else 1.0,
    )
