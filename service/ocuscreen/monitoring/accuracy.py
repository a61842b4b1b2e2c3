"""AUC and calibration against clinicians' verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ocuscreen import statistics
from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.inference.bundle import Description
from ocuscreen.monitoring.checks import Check, CheckKind, CheckState
from ocuscreen.monitoring.observing import GradedFinding
from ocuscreen.monitoring.reports import Accuracy, Interval
from ocuscreen.monitoring.sampling import VerdictSample, WeightedVerdict, weighted_rate

LEAST_OF_EACH = 20
"""Patients with the finding, and without."""
AUC_MARGIN = 0.05
"""A bundle's AUC pools its sources, which flatters it by about this much."""
LEAST_AUC = 0.80
"""For a bundle that records none."""
MOST_CALIBRATION_ERROR = 0.10
CHANCE_DRAWS, CHANCE_QUANTILE = 300, 0.99
GradedEyes = Sequence[tuple[WeightedVerdict, GradedFinding]]


def check_accuracy(
    verdicts: VerdictSample, descriptions: Mapping[Modality, Description]
) -> tuple[list[Accuracy], list[Check]]:
    """Checks each modality's latest bundle that has a verdict.

    Another bundle's probabilities differ, so they are never pooled.
    """
    eyes, latest = defaultdict(list), {}
    for signed in sorted(verdicts.signed, key=lambda each: each.observation.screened_at_us):
        for graded in map(GradedFinding.model_validate, signed.observation.graded):
            eyes[graded.modality, graded.finding, graded.bundle].append((signed, graded))
            latest[graded.modality] = graded.bundle
    figures, checks = [], []
    for modality, description in descriptions.items():
        fitted = description.fitting.worth if description.fitting else {}
        for finding in Finding:
            if own := eyes.get((modality, finding, latest.get(modality, ""))):
                expected = fitted[finding].auc if finding in fitted else None
                accuracy, own_checks = _check_finding(own, expected, verdicts.lacking)
                figures.append(accuracy)
                checks += own_checks
    if not checks:
        says = "No clinician has graded a finding in this period."
        checks = [
            Check(kind=k, state=CheckState.TOO_FEW, says=says)
            for k in (CheckKind.AUC, CheckKind.CALIBRATION)
        ]
    return figures, checks


def _check_finding(
    eyes: GradedEyes, expected: float | None, lacking: str | None
) -> tuple[Accuracy, list[Check]]:
    people = np.array([signed.person for signed, _ in eyes])
    weights = np.array([signed.weight for signed, _ in eyes])
    present = np.array([graded.present for _, graded in eyes])
    positive = np.array([graded.positive for _, graded in eyes])
    probabilities = np.array([graded.probability for _, graded in eyes])
    modality, finding = eyes[0][1].modality, eyes[0][1].finding
    counted = Accuracy(
        modality=modality,
        finding=finding,
        eyes=len(eyes),
        diseased=int(present.sum()),
        expected_auc=expected,
    )

    def check(kind: CheckKind, state: CheckState, says: str, value: float | None = None) -> Check:
        subject = finding.label
        return Check(
            kind=kind, subject=subject, modality=modality, state=state, says=says, value=value
        )

    diseased, healthy = len(set(people[present])), len(set(people[~present]))
    if lacking or min(diseased, healthy) < LEAST_OF_EACH:
        says = (
            lacking
            or f"It takes {LEAST_OF_EACH} patients with it and without, "
            f"not {diseased} and {healthy}."
        )
        return counted, [
            check(kind, CheckState.TOO_FEW, says) for kind in (CheckKind.AUC, CheckKind.CALIBRATION)
        ]

    auc = statistics.auc(present, probabilities, people.tolist(), weights)
    assert auc, "there are eyes of both kinds"
    floor = expected - AUC_MARGIN if expected else LEAST_AUC
    error = statistics.calibration_error(present, probabilities, weights)
    limit = max(MOST_CALIBRATION_ERROR, _error_by_chance(probabilities, weights))
    figures = {
        "auc": Interval(**dict(auc)),
        "sensitivity": weighted_rate(positive[present], weights[present], people[present].tolist()),
        "specificity": weighted_rate(
            ~positive[~present], weights[~present], people[~present].tolist()
        ),
        "calibration_error": error,
    }
    of_auc = (
        f"AUC is {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}); it should reach {floor:.2f}."
    )
    of_error = f"Probabilities are off by {error:.2f} on average; the limit is {limit:.2f}."
    return counted.model_copy(update=figures), [
        check(CheckKind.AUC, CheckState.of(auc.high < floor), of_auc, auc.value),
        check(CheckKind.CALIBRATION, CheckState.of(error > limit), of_error, error),
    ]


def _error_by_chance(probabilities: Floats, weights: Floats) -> float:
    """Simulates the error that perfect probabilities would rarely pass: large in a small sample."""
    rng = np.random.default_rng(0)
    errors = [
        statistics.calibration_error(
            rng.random(len(probabilities)) < probabilities, probabilities, weights
        )
        for _ in range(CHANCE_DRAWS)
    ]
    return float(np.quantile(errors, CHANCE_QUANTILE))
