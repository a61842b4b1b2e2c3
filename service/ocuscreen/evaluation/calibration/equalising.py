"""Fits thresholds by group. A worse-served group's is lowered; no other's is ever raised.

Equalised odds would also raise thresholds, and decide some eyes at random.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, logit

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cases import FindingArrays, cases_of
from ocuscreen.evaluation.report.fairness import by_column, gaps
from ocuscreen.evaluation.scoring import Scored
from ocuscreen.inference.fundus import Equalised, FundusBundle
from ocuscreen.screening.fundus.timeline import LEAST_PROBABILITY

LEAST_DISEASED_PATIENTS = 5
"""A smaller group neither sets the aim nor is moved towards it."""
MOST_ADDED_FALSE_ALARMS = 0.15
"""The share of a group's other eyes that equalising one finding may newly refer."""
LEAST_SHORTFALL = 0.01
"""In logits: a smaller one is not worth a threshold of its own."""


def equalised(bundle: FundusBundle, scored: Sequence[Scored], column: str) -> FundusBundle:
    bundle = bundle.described(equalised=None)
    cases, thresholds = cases_of(scored, bundle), {}
    for finding, calibration in bundle.description.findings.items():
        counted = [case for case in cases if finding in case.served.findings]
        groups = {
            name: FindingArrays(own, finding) for name, own in by_column(counted, column).items()
        }
        probabilities = {
            name: (c.probability[c.diseased], c.probability[~c.diseased])
            for name, c in groups.items()
            if len(set(c.patients[c.diseased])) >= LEAST_DISEASED_PATIENTS and not c.diseased.all()
        }
        if lowered := lower_thresholds(probabilities, calibration.threshold):
            thresholds[finding] = lowered
    return bundle.described(equalised=Equalised(column=column, thresholds=thresholds))


def lower_thresholds(
    groups: Mapping[str, tuple[Floats, Floats]], threshold: float
) -> dict[str, float]:
    """Returns a lower threshold for each group that gains by one.

    A group is its diseased eyes' probabilities, and the rest's. A threshold falls towards the best
    group's miss rate, but only as far as the group's scores lie below the best's beyond chance.
    Matching a few misses exactly opens gaps where there were none.
    """
    if len(groups) < 2:
        return {}
    aim = min(float(np.mean(diseased < threshold)) for diseased, _ in groups.values())
    means = _pooled_means([_logits(diseased) for diseased, _ in groups.values()])
    lowered = {}
    for (name, (diseased, negative)), shortfall in zip(
        groups.items(), means.max() - means, strict=True
    ):
        matching = _matching_cut(diseased, negative, threshold, aim)
        if matching < threshold and shortfall > LEAST_SHORTFALL:
            lowered[name] = max(matching, float(expit(logit(threshold) - shortfall)))
    return lowered


def _logits(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))


def _pooled_means(groups: Sequence[Floats]) -> Floats:
    """Shrinks each mean towards the common one, as far as chance explains their differences.

    This is the one-way random-effects model, with its variances by the method of moments.
    """
    sizes, means = np.array([(len(values), values.mean()) for values in groups]).T
    total, common = sizes.sum(), np.average(means, weights=sizes)
    within = sum(len(values) * values.var() for values in groups) / (total - len(groups)) + 1e-9
    excess = sizes @ (means - common) ** 2 - (len(groups) - 1) * within
    between = max(0, excess) / (total - sizes @ sizes / total)
    return np.asarray(common + (means - common) * between / (between + within / sizes))


def _matching_cut(diseased: Floats, negative: Floats, threshold: float, aim: float) -> float:
    # Each is just low enough to find one more eye, whose probability may have been rounded up.
    cuts = np.r_[threshold, np.unique(diseased[diseased < threshold])[::-1] - LEAST_PROBABILITY]
    missed, passed = (
        np.asarray(np.sort(c).searchsorted(cuts) / len(c)) for c in (diseased, negative)
    )
    allowed = (cuts > 0) & (passed[0] - passed <= MOST_ADDED_FALSE_ALARMS)
    return float(cuts[np.where(allowed, np.abs(missed - aim), np.inf).argmin()])


def gap_changes(
    bundle: FundusBundle, scored: Sequence[Scored]
) -> dict[Finding, tuple[float | None, float | None]]:
    """Returns the largest gap in miss rates without the groups' thresholds, and with them."""
    assert bundle.description.equalised
    before, after = (
        by_column(cases_of(scored, each), bundle.description.equalised.column)
        for each in (bundle.described(equalised=None), bundle)
    )
    return {
        finding: (gaps(before, finding).miss_rate, gaps(after, finding).miss_rate)
        for finding in bundle.description.findings
    }
