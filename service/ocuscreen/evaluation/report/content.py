"""The validation report's content: what `report.json` holds and `report.html` shows."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import combinations

from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Modality, Triage
from ocuscreen.evaluation.cases import (
    POOLED,
    FindingArrays,
    LabelledResult,
    by_source,
    grouped,
    held_out,
    with_pool,
)
from ocuscreen.evaluation.report.classes import Classes, five_classes, grades
from ocuscreen.evaluation.report.comparison import Comparison, compare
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
from ocuscreen.evaluation.report.warnings import report_warnings
from ocuscreen.inference.bundle import Training
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.screening.uncertainty import GREEN_BELOW, RED_ABOVE
from ocuscreen.statistics import Rate

WORST_OF_EACH_KIND = 2
USUAL_COLUMNS = ("age", "sex", "ethnicity", "eye", "source")
"""Their groups are compared without being asked for."""
Run = tuple[FundusBundle, Sequence[LabelledResult]]


class ImagePrediction(BaseModel):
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
    worst_errors: list[ImagePrediction]
    predictions: list[ImagePrediction]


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


def build_report(manifest: str, runs: Sequence[Run], by: Sequence[str] = ()) -> ValidationReport:
    return ValidationReport(
        manifest=manifest,
        created_at=datetime.now(UTC),
        bundles=[_bundle_report(*run, [*USUAL_COLUMNS, *by]) for run in runs],
        comparisons=[
            each
            for (one, cases), (other, theirs) in combinations(runs, 2)
            for each in compare(one.label, cases, other.label, theirs)
        ],
    )


def _bundle_report(
    bundle: FundusBundle, cases: Sequence[LabelledResult], by: Sequence[str]
) -> BundleReport:
    description, unseen = bundle.description, held_out(cases)
    findings = {
        finding: _finding_report(labelled, finding, by)
        for finding in Finding
        if (labelled := [case for case in cases if case.row.label(finding) is not None])
        and FindingArrays(labelled, finding).cases
    }
    retinas = [case for case in unseen if case.row.modality == Modality.FUNDUS]
    eyes = {source: eye_outcomes(group) for source, group in with_pool(retinas).items()}
    measured = [(case, errors) for case in unseen if (errors := disc_errors(case))]
    sources = sorted({case.row.source for case, _ in measured})
    disc = {s: disc_figures([m for m in measured if m[0].row.source == s]) for s in sources}
    training = [description.training, description.retina_training]
    by_split = {finding: each.by_source_and_split for finding, each in findings.items()}
    return BundleReport(
        label=bundle.label,
        training=training,
        warnings=list(report_warnings(training, cases, eyes, by_split)),
        eyes=eyes,
        patients={
            s: outcomes
            for s, own in by_source(retinas).items()
            if (outcomes := patient_outcomes(own))
        },
        gate={source: gate_figures(group) for source, group in with_pool(unseen).items()},
        retinopathy_grades={
            s: table for s, own in by_source(unseen).items() if (table := grades(own))
        },
        five_classes=five_classes(unseen),
        findings=findings,
        disc={POOLED: disc_figures(measured), **disc} if len(disc) > 1 else disc,
    )


def _finding_report(
    everything: Sequence[LabelledResult], finding: Finding, by: Sequence[str]
) -> FindingReport:
    def each(
        cases: Sequence[LabelledResult], key: Callable[[LabelledResult], object]
    ) -> dict[str, Figures]:
        return {name: figures(group, finding) for name, group in grouped(cases, key).items()}

    cases = held_out(everything)
    columns = FindingArrays(cases, finding)
    u = columns.uncertainty
    bands = {
        f"below {GREEN_BELOW}": u < GREEN_BELOW,
        f"{GREEN_BELOW} to {RED_ABOVE}": (u >= GREEN_BELOW) & (u <= RED_ABOVE),
        f"above {RED_ABOVE}": u > RED_ABOVE,
    }
    once = FindingArrays({case.row.number: case for case in cases}.values(), finding)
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


def _prediction(case: LabelledResult, finding: Finding) -> ImagePrediction:
    result = case.image.findings[finding]
    return ImagePrediction(
        row=case.row.number,
        path=case.row.name,
        diseased=bool(case.row.label(finding)),
        probability=result.probability,
        uncertainty=result.uncertainty,
        triage=result.triage,
    )
