"""The validation report's content: what `report.json` holds and `report.html` shows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import combinations

from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.findings import PROGRAMME, Finding, listed
from ocuscreen.domain.vocabulary import Modality, Triage
from ocuscreen.evaluation.calibration.bands import GREEN_MISS_RATE, patients_needed
from ocuscreen.evaluation.cases import (
    POOLED,
    Columns,
    LabelledResult,
    by_source,
    grouped,
    held_out,
    with_pool,
)
from ocuscreen.evaluation.report.classes import Classes, five_classes, grades
from ocuscreen.evaluation.report.fairness import Fairness, by_column, fairness
from ocuscreen.evaluation.report.figures import (
    DiscFigures,
    Figures,
    disc_errors,
    disc_figures,
    figures,
)
from ocuscreen.evaluation.report.gating import GateFigures, gate_figures
from ocuscreen.evaluation.report.outcomes import (
    Outcomes,
    PatientOutcomes,
    eye_outcomes,
    patient_outcomes,
)
from ocuscreen.inference.bundle import StageRecord, Training
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.screening.uncertainty import GREEN_BELOW, RED_ABOVE
from ocuscreen.statistics import Rate

LOSS_RISE = 1.15
AUC_GAP = 0.05


def overfitting_from_curve(stage: StageRecord) -> Iterator[str]:
    best, last = min(stage.curve, key=lambda point: point.validation_loss), stage.curve[-1]
    if last.validation_loss > LOSS_RISE * best.validation_loss and (
        last.training_loss < best.training_loss
    ):
        yield (
            f"Overfitting in the stage '{stage.name}': after step {best.step} its validation loss "
            f"rose from {best.validation_loss:.3f} to {last.validation_loss:.3f}, while its "
            "training loss fell."
        )


def overfitting_from_splits(source: str, by_split: Mapping[str, Figures]) -> Iterator[str]:
    """Compared within a source, since sources differ in difficulty. The gap must beat chance."""
    seen = by_split["train"].auc if "train" in by_split else None
    for split, measured in by_split.items():
        unseen = measured.auc
        if seen and unseen and seen.value - unseen.value > AUC_GAP and seen.value > unseen.high:
            yield (
                f"Overfitting on {source}: the AUC is {seen.value:.3f} on train, and "
                f"{unseen.value:.3f} on {split}."
            )


class Comparison(BaseModel):
    first: str
    second: str
    finding: Finding
    source: str
    images: int
    auc_difference: float | None
    delong_p: float | None
    only_first_right: int
    only_second_right: int
    mcnemar_p: float


def compare(
    first: str,
    first_cases: Sequence[LabelledResult],
    second: str,
    second_cases: Sequence[LabelledResult],
) -> Iterator[Comparison]:
    for finding in Finding:
        theirs = {case.row: case for case in Columns(held_out(second_cases), finding).cases}
        ours = Columns(held_out(first_cases), finding).cases
        for source, cases in with_pool([case for case in ours if case.row in theirs]).items():
            one = Columns(cases, finding)
            other = Columns((theirs[case.row] for case in cases), finding)
            delong = statistics.delong(one.diseased, one.probability, other.probability)
            difference, delong_p = delong or (None, None)
            only_first, only_second, mcnemar_p = statistics.mcnemar(one.correct, other.correct)
            yield Comparison(
                first=first,
                second=second,
                finding=finding,
                source=source,
                images=len(cases),
                auc_difference=difference,
                delong_p=delong_p,
                only_first_right=only_first,
                only_second_right=only_second,
                mcnemar_p=mcnemar_p,
            )


WORST_OF_EACH_KIND = 2
USUAL_COLUMNS = ("age", "sex", "ethnicity", "eye", "source")
"""Their groups are compared without being asked for."""


class Prediction(BaseModel):
    row: int
    path: str
    diseased: bool
    probability: float
    uncertainty: float
    triage: Triage


class FindingReport(BaseModel):
    pooled: Figures
    by_source: dict[str, Figures]
    by_source_and_split: dict[str, dict[str, Figures]]
    subgroups: dict[str, dict[str, Figures]]
    fairness: dict[str, Fairness]
    errors_by_uncertainty: dict[str, Rate | None]
    worst_errors: list[Prediction]
    predictions: list[Prediction]


class BundleReport(BaseModel):
    label: str
    training: list[Training]
    warnings: list[str]
    eyes: dict[str, Outcomes]
    patients: dict[str, PatientOutcomes]
    gate: dict[str, GateFigures]
    retinopathy_grades: dict[str, Classes]
    five_classes: Classes | None
    findings: dict[Finding, FindingReport]
    disc: dict[str, DiscFigures]


class ValidationReport(BaseModel):
    manifest: str
    created_at: datetime
    bundles: list[BundleReport]
    comparisons: list[Comparison]


Run = tuple[FundusBundle, Sequence[LabelledResult]]


def build_report(manifest: str, runs: Sequence[Run], by: Sequence[str] = ()) -> ValidationReport:
    return ValidationReport(
        manifest=manifest,
        created_at=datetime.now(UTC),
        bundles=[_of_bundle(*run, [*USUAL_COLUMNS, *by]) for run in runs],
        comparisons=[
            each
            for (one, cases), (other, theirs) in combinations(runs, 2)
            for each in compare(one.label, cases, other.label, theirs)
        ],
    )


def _of_bundle(
    bundle: FundusBundle, cases: Sequence[LabelledResult], by: Sequence[str]
) -> BundleReport:
    description, unseen = bundle.description, held_out(cases)
    findings = {
        finding: _of_finding(labelled, finding, by)
        for finding in Finding
        if (labelled := [case for case in cases if case.row.label(finding) is not None])
        and Columns(labelled, finding).cases
    }
    retinas = [case for case in unseen if case.row.modality == Modality.FUNDUS]
    eyes = {source: eye_outcomes(group) for source, group in with_pool(retinas).items()}
    measured = [(case, errors) for case in unseen if (errors := disc_errors(case))]
    sources = sorted({case.row.source for case, _ in measured})
    disc = {s: disc_figures([m for m in measured if m[0].row.source == s]) for s in sources}
    training = [description.training, description.retina_training]
    return BundleReport(
        label=bundle.label,
        training=training,
        warnings=list(_warnings(training, cases, eyes, findings)),
        eyes=eyes,
        patients={
            s: found for s, own in by_source(retinas).items() if (found := patient_outcomes(own))
        },
        gate={source: gate_figures(group) for source, group in with_pool(unseen).items()},
        retinopathy_grades={
            s: table for s, own in by_source(unseen).items() if (table := grades(own))
        },
        five_classes=five_classes(unseen),
        findings=findings,
        disc={POOLED: disc_figures(measured), **disc} if len(disc) > 1 else disc,
    )


def _of_finding(
    everything: Sequence[LabelledResult], finding: Finding, by: Sequence[str]
) -> FindingReport:
    def each(
        cases: Sequence[LabelledResult], key: Callable[[LabelledResult], object]
    ) -> dict[str, Figures]:
        return {name: figures(group, finding) for name, group in grouped(cases, key).items()}

    cases = held_out(everything)
    columns = Columns(cases, finding)
    u = columns.uncertainty
    bands = {
        f"below {GREEN_BELOW}": u < GREEN_BELOW,
        f"{GREEN_BELOW} to {RED_ABOVE}": (u >= GREEN_BELOW) & (u <= RED_ABOVE),
        f"above {RED_ABOVE}": u > RED_ABOVE,
    }
    once = Columns({case.row.number: case for case in cases}.values(), finding)
    predictions = [_prediction(case, finding) for case in once.cases]
    wrong = [each for each, right in zip(predictions, once.correct, strict=True) if not right]
    wrong.sort(key=lambda each: each.uncertainty)
    missed, false_alarms = ([each for each in wrong if each.diseased is x] for x in (True, False))
    divided = {column: groups for column in by if len(groups := by_column(cases, column)) > 1}
    divided["gate"] = grouped(cases, lambda c: "passed" if c.image.quality.gradable else "refused")
    subgroups = {
        column: {name: figures(group, finding) for name, group in groups.items()}
        for column, groups in divided.items()
    }
    return FindingReport(
        pooled=figures(cases, finding),
        by_source=each(cases, lambda case: case.row.source),
        by_source_and_split={
            source: each(group, lambda case: case.row.split)
            for source, group in by_source(everything).items()
            if len({case.row.split for case in group} - {None}) > 1
        },
        subgroups=subgroups,
        fairness={
            c: fairness(groups, subgroups[c], finding)
            for c, groups in divided.items()
            if len(groups) > 1
        },
        errors_by_uncertainty={
            name: statistics.rate(~columns.correct[band], columns.patients[band].tolist())
            for name, band in bands.items()
        },
        worst_errors=missed[:WORST_OF_EACH_KIND] + false_alarms[:WORST_OF_EACH_KIND],
        predictions=predictions,
    )


def _prediction(case: LabelledResult, finding: Finding) -> Prediction:
    result = case.image.findings[finding]
    return Prediction(
        row=case.row.number,
        path=case.row.name,
        diseased=bool(case.row.label(finding)),
        probability=result.probability,
        uncertainty=result.uncertainty,
        triage=result.triage,
    )


def _warnings(
    training: Sequence[Training],
    cases: Sequence[LabelledResult],
    eyes: Mapping[str, Outcomes],
    findings: Mapping[Finding, FindingReport],
) -> Iterator[str]:
    if not any(case.row.is_held_out for case in cases):
        yield "Every image is in train or validation, so these figures may be too good."
    if not any(case.row.patient for case in cases):
        yield "There is no 'patient' column, so each image counts as a patient of its own."
    most = max(case.row.stands_for for case in cases)
    if most > 1:
        yield f"Each image is counted as often as it stands for, which is up to {most:.3g} times."
    patients = len({c.row.person for c in held_out(cases) if any(map(c.row.label, PROGRAMME))})
    if patients < (needed := round(most * patients_needed())):
        yield (
            f"Only {patients} patients have {listed(PROGRAMME, 'or')}. It takes "
            f"{needed:,} to show that at most {GREEN_MISS_RATE:.0%} come out green."
        )
    for source, outcomes in eyes.items():
        if (missed := outcomes.diseased_green) and missed.value > GREEN_MISS_RATE:
            yield (
                f"{source}: {missed.count} of {missed.of} diseased eyes came out green, which is "
                f"over {GREEN_MISS_RATE:.0%}. Calibrate to such images before releasing greens."
            )
    for stage in (stage for each in training for stage in each.stages):
        yield from overfitting_from_curve(stage)
    for finding, report in findings.items():
        for source, by_split in report.by_source_and_split.items():
            yield from overfitting_from_splits(f"{source}, for {finding.label}", by_split)
