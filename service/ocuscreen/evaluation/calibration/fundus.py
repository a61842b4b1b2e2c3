"""Fits a bundle's temperatures, thresholds and bands of uncertainty to labelled images."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import (
    MILD_GRADE,
    PROGRAMME,
    PROLIFERATIVE_GRADE,
    REFERABLE_GRADE,
    SEVERE_GRADE,
    Finding,
)
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.evaluation.calibration.bands import Eyes, joint_margins, patients_needed
from ocuscreen.evaluation.calibration.temperature import (
    LEAST_OF_EACH_CLASS,
    RawOutput,
    fit_temperature,
)
from ocuscreen.evaluation.scoring import Scored
from ocuscreen.inference.bundle import Calibration, FittedPerformance, Fitting
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.screening.fundus.disc import vertical_cdr
from ocuscreen.screening.fundus.pipeline import image_result, may_be_cataract
from ocuscreen.screening.triage import alone
from ocuscreen.screening.uncertainty import judge, probability

FALSE_REFERRAL_RATES = {
    Finding.GLAUCOMA: 0.10,
    Finding.DIABETIC_RETINOPATHY: 0.03,
    Finding.HYPERTENSIVE_RETINOPATHY: 0.005,
    Finding.CATARACT: 0.01,
    Finding.AMD: 0.015,
    Finding.OTHER_ABNORMALITY: 0.03,
}
"""The share of eyes with no known disease that each finding refers."""
DOUBTED_PER_REFERRED = 2
"""Outside the programme, how many healthy eyes a finding keeps from green for each it refers."""
LEAST_THRESHOLD = 0.05
"""Where healthy eyes are easy to tell, there is no call to refer their share all the same."""
GRADE_CALLS = {MILD_GRADE: 1.0, SEVERE_GRADE: 1.0, PROLIFERATIVE_GRADE: 1.5}
"""How many eyes are given a grade or worse for each that has it. Grade 4 errs towards urgent."""


def calibrated(bundle: FundusBundle, scored: Sequence[Scored], *, at_site: bool) -> FundusBundle:
    """The same networks. A finding with too few labels keeps the calibration that it has."""
    fitted, worth = {}, {}
    for finding, rate in FALSE_REFERRAL_RATES.items():
        diseased, others, healthy = _by_label(scored, finding)
        if min(len(diseased), len(others), len(healthy)) >= LEAST_OF_EACH_CLASS:
            fitted[finding] = fit_threshold(diseased, others, healthy, rate)
            worth[finding] = worth_of(diseased, others, fitted[finding])
    if not fitted:
        raise InvalidManifest(
            f"there are too few gradable images to fit. It takes {LEAST_OF_EACH_CLASS} with a "
            f"disease and {LEAST_OF_EACH_CLASS} without, and {patients_needed()} diseased patients "
            "to promise the miss rate"
        )
    for finding in fitted.keys() - PROGRAMME:
        healthy = _by_label(scored, finding)[2]
        fitted[finding] = _with_narrow_bands(
            fitted[finding], healthy, FALSE_REFERRAL_RATES[finding]
        )
    known = bundle.description.findings | fitted
    bundle = bundle.described(findings={f: known[f] for f in Finding if f in known})

    shared = [finding for finding in PROGRAMME if finding in fitted]
    eyes = _eyes(scored, bundle, shared)
    margins = dict(zip(shared, joint_margins(eyes), strict=True)) if shared else {}
    findings = {
        finding: calibration.model_copy(update=margins.get(finding, {}))
        for finding, calibration in bundle.description.findings.items()
    }
    bundle = bundle.described(
        findings=findings, grade_logits=bundle.description.grade_logits | _grade_logits(scored)
    )
    fitting = Fitting(
        at_site=at_site,
        images=len({c.row for c in scored if c.reading.quality.gradable and c.row.labels}),
        diseased_patients=eyes.diseased_patients,
        worth=worth,
        deciles=_deciles(scored, bundle),
    )
    return bundle.described(fitting=fitting, equalised=None)


def fit_threshold(
    diseased: Sequence[RawOutput],
    others: Sequence[RawOutput],
    healthy: Sequence[RawOutput],
    rate: float,
) -> Calibration:
    """`others` lack this disease and set its probability; `healthy` set its threshold."""
    scaled = fit_temperature(diseased, others)
    chances = [probability(answer.logits, scaled) for answer in healthy]
    threshold = float(np.clip(np.quantile(chances, 1 - rate), LEAST_THRESHOLD, 1 - 1e-4))
    return scaled.model_copy(update={"threshold": threshold})


def worth_of(
    diseased: Sequence[RawOutput], others: Sequence[RawOutput], calibration: Calibration
) -> FittedPerformance:
    chances = np.array([probability(a.logits, calibration) for a in (*diseased, *others)])
    labels, referred = np.arange(len(chances)) < len(diseased), chances >= calibration.threshold
    return FittedPerformance(
        auc=round(roc_auc_score(labels, chances), 3),
        diseased=len(diseased),
        diseased_referred=int(referred[labels].sum()),
        others=len(others),
        others_referred=int(referred[~labels].sum()),
    )


def _answer(case: Scored, finding: Finding) -> RawOutput | None:
    """If the image is good enough for it to count."""
    reading = case.reading
    is_lens = finding == Finding.CATARACT and may_be_cataract(reading.quality)
    if not (is_lens or finding in reading.quality.gradable_for):
        return None
    disc, retina = reading.disc, reading.retina
    if finding == Finding.GLAUCOMA:
        return RawOutput(disc.logits, disc.novelty) if disc else None
    return RawOutput(retina.logits[finding], retina.novelty) if retina else None


def _by_label(
    scored: Sequence[Scored], finding: Finding
) -> tuple[list[RawOutput], list[RawOutput], list[RawOutput]]:
    """With the disease; without it; and with no known disease, whatever was looked for."""
    known = [
        (case.row, answer)
        for case in scored
        if case.row.labels and (answer := _answer(case, finding))
    ]
    return (
        [answer for row, answer in known if row.label(finding)],
        [answer for row, answer in known if row.label(finding) is False],
        [
            a
            for row, a in known
            if row.seems_healthy and (row.glaucoma is False or finding != Finding.GLAUCOMA)
        ],
    )


def _depth(answer: RawOutput | None, calibration: Calibration) -> float:
    return answer.depth(calibration) if answer else np.inf


def _with_narrow_bands(
    calibration: Calibration, healthy: Sequence[RawOutput], rate: float
) -> Calibration:
    depths = [_depth(answer, calibration) for answer in healthy]
    green = max(0.1, float(np.quantile(depths, rate * (1 + DOUBTED_PER_REFERRED))))
    return calibration.model_copy(update={"red_margin": green / 4, "green_margin": green})


def _eyes(scored: Sequence[Scored], bundle: FundusBundle, shared: Sequence[Finding]) -> Eyes:
    """Each labelled image, as it would fare if the findings in `shared` had no bands at all."""
    findings = bundle.description.findings
    hairline = {"red_margin": 1e-9, "green_margin": 2e-9}
    unbanded = bundle.described(
        findings=findings | {f: findings[f].model_copy(update=hairline) for f in shared}
    ).description
    cases = [case for case in scored if case.row.labels and case.reading.quality.gradable]
    return Eyes(
        depths=np.array([[_depth(_answer(c, f), findings[f]) for f in shared] for c in cases]),
        is_clear=np.array(
            [
                alone(image_result("", case.reading, unbanded)).triage == Triage.GREEN
                for case in cases
            ]
        ),
        diseased=np.array([[bool(case.row.label(f)) for f in shared] for case in cases], bool),
        is_severe=np.array([(case.row.dr_grade or 0) >= SEVERE_GRADE for case in cases]),
        is_healthy=np.array([case.row.seems_healthy for case in cases]),
        patients=[case.row.person for case in cases],
        stands_for=max((case.row.stands_for for case in cases), default=1),
    )


def _grade_logits(scored: Sequence[Scored]) -> dict[int, float]:
    """Each grade is told from its neighbours on the same side of "referable"."""
    cuts = {}
    for grade, calls in GRADE_CALLS.items():
        side = [
            (case.row.dr_grade >= grade, case.reading.retina.grade_logit(grade))
            for case in scored
            if case.row.dr_grade is not None
            and (case.row.dr_grade >= REFERABLE_GRADE) == (grade >= REFERABLE_GRADE)
            and case.reading.retina
            and case.reading.quality.gradable
        ]
        count = sum(reached for reached, _ in side)
        if min(count, len(side) - count) >= LEAST_OF_EACH_CLASS:
            share = min(1, calls * count / len(side))
            cuts[grade] = round(float(np.quantile([logit for _, logit in side], 1 - share)), 3)
    return cuts


def _deciles(scored: Sequence[Scored], bundle: FundusBundle) -> dict[str, list[float]]:
    readings = [case.reading for case in scored if case.reading.quality.gradable]
    discs = [reading.disc for reading in readings if reading.disc]
    references: dict[str, Sequence[float]] = {
        "quality": [reading.quality.score for reading in readings],
        "vertical_cdr": [vertical_cdr(disc) for disc in discs],
        "disc_novelty": [disc.novelty for disc in discs],
        "retina_novelty": [reading.retina.novelty for reading in readings if reading.retina],
    }
    looks = [dict(reading.looks) for reading in readings if reading.looks]
    for name in ("brightness", "contrast", "saturation", "sharpness", "disc_size"):
        references[name] = [each[name] for each in looks if each[name] is not None]
    for finding, calibration in bundle.description.findings.items():
        answers = filter(None, (_answer(case, finding) for case in scored))
        results = [judge(answer.logits, answer.novelty, calibration) for answer in answers]
        references[f"{finding}_probability"] = [result.probability for result in results]
        references[f"{finding}_uncertainty"] = [result.uncertainty for result in results]
    return {
        name: np.quantile(values, np.linspace(0.1, 0.9, 9)).round(4).tolist()
        for name, values in references.items()
        if values
    }
