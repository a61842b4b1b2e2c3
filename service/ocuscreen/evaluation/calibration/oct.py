"""Fits the OCT bundle's temperatures, bands of uncertainty and volume allowances."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ocuscreen.domain.amd import Biomarker
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.calibration.temperature import LEAST_OF_EACH_CLASS, fit_temperature
from ocuscreen.evaluation.data.oct_labels import known
from ocuscreen.evaluation.scoring import ScoredScan
from ocuscreen.inference.bundle import Calibration, Fitting
from ocuscreen.inference.oct import OCT_FINDINGS, OctBundle
from ocuscreen.screening.oct.volume import REFERENCE_FRAMES
from ocuscreen.screening.uncertainty import judge

LEAST_PATIENTS_FOR_GREEN = 20
GREEN_MISS_RATE = 0.01
HEALTHY_NOT_GREEN = 0.08
"""Green is at least this strict for each finding, even where the classes lie far apart."""
RED_MARGIN = 1.0
ALLOWANCE_SLACK = 1.5
"""In logits, above the highest healthy scan seen: the next 128 may well hold a higher one."""


def calibrated_oct(
    bundle: OctBundle,
    scored: Sequence[ScoredScan],
    *,
    at_site: bool,
    detectors: Sequence[Biomarker] | None = None,
    more_labels: Mapping[str, Mapping[str, bool]] | None = None,
) -> OctBundle:
    """Fits the bundle's calibrations to the scans that pass the gate.

    What has too few labels keeps the calibration that it had; a biomarker that had none gets no
    detector. `more_labels` are by the scan's name.
    """
    before = bundle.description
    usable = [case for case in scored if case.passed_first_gate and case.quality.gradable]
    labels = [{**(more_labels or {}).get(c.row.name, {}), **known(c.row)} for c in usable]
    markers = before.biomarkers if detectors is None else detectors
    calibrations, allowances = before.calibrations, dict(before.volume_allowances)
    youden, fitted = dict(before.youden), []
    names: list[Finding | Biomarker] = [*OCT_FINDINGS, *markers]
    for name in names:
        diseased, healthy = (
            [case for case, own in zip(usable, labels, strict=True) if own.get(name) is side]
            for side in (True, False)
        )
        if min(len(diseased), len(healthy)) < LEAST_OF_EACH_CLASS:
            continue
        answers = ([case.strongest(name) for case in side] for side in (diseased, healthy))
        calibration = fit_temperature(*answers).model_copy(update={"red_margin": RED_MARGIN})
        if isinstance(name, Finding):
            green = _green_margin(name, diseased, healthy, calibration)
            calibration = calibration.model_copy(update={"green_margin": green})
            fitted += diseased
        else:
            tpr, fpr = (_positive_rate(name, side, calibration) for side in (diseased, healthy))
            youden[name] = round(tpr - fpr, 3)
        calibrations[name], allowances[name] = calibration, _allowance(name, healthy, calibration)
    if not fitted:
        raise InvalidManifest(
            f"there are too few gradable OCT scans to fit: it takes {LEAST_OF_EACH_CLASS} with "
            f"and {LEAST_OF_EACH_CLASS} without AMD or macular oedema"
        )
    return bundle.described(
        findings={finding: calibrations[finding] for finding in OCT_FINDINGS},
        biomarkers={marker: calibrations[marker] for marker in markers if marker in calibrations},
        volume_allowances=allowances,
        youden=youden,
        fitting=Fitting(
            at_site=at_site,
            images=len(usable),
            diseased_patients=len({case.row.person for case in fitted}),
            deciles=_deciles(usable, calibrations),
        ),
    )


def _positive_rate(name: str, cases: Sequence[ScoredScan], calibration: Calibration) -> float:
    return float(np.mean([case.strongest(name).depth(calibration) <= 0 for case in cases]))


def _green_margin(
    finding: Finding,
    diseased: Sequence[ScoredScan],
    healthy: Sequence[ScoredScan],
    calibration: Calibration,
) -> float | None:
    def depths(cases: Sequence[ScoredScan]) -> list[float]:
        return [case.strongest(finding).depth(calibration) for case in cases]

    # Where a label is the eye's, many of its scans show nothing, and no margin could catch those.
    shown = [case for case in diseased if case.row.drusen or case.row.neovascular]
    if finding != Finding.AMD or not shown:
        shown = list(diseased)
    needed = LEAST_PATIENTS_FOR_GREEN * max(case.row.stands_for for case in (*diseased, *healthy))
    if len({case.row.person for case in shown}) < needed:
        return None
    return max(
        float(np.quantile(depths(shown), 1 - GREEN_MISS_RATE)),
        float(np.quantile(depths(healthy), HEALTHY_NOT_GREEN)),
        1.5 * RED_MARGIN,
    )


def _allowance(name: str, negative: Sequence[ScoredScan], calibration: Calibration) -> float:
    healthy = [case for case in negative if case.row.normal] or negative
    highest = max(float(case.strongest(name).logits.mean()) for case in healthy)
    needed = highest / calibration.temperature + calibration.offset + ALLOWANCE_SLACK
    # At the upper limit, one frame must outweigh all of the others' odds.
    return round(float(np.clip(needed, ALLOWANCE_SLACK, math.log(REFERENCE_FRAMES))), 2)


def _deciles(
    cases: Sequence[ScoredScan], calibrations: Mapping[Finding | Biomarker, Calibration]
) -> dict[str, list[float]]:
    references = {
        "novelty": [case.strongest(Finding.AMD).novelty for case in cases],
        "quality": [case.quality.score for case in cases],
    }
    for finding in OCT_FINDINGS:
        outputs = (case.strongest(finding) for case in cases)
        results = [judge(part.logits, part.novelty, calibrations[finding]) for part in outputs]
        references[f"{finding}.probability"] = [result.probability for result in results]
        references[f"{finding}.uncertainty"] = [result.uncertainty for result in results]
    return {
        name: np.quantile(values, np.linspace(0.1, 0.9, 9)).round(4).tolist()
        for name, values in references.items()
    }
