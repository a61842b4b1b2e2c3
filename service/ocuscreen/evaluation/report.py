"""The validation report's content: what `report.json` holds and `report.html` shows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import combinations

from pydantic import BaseModel

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.evaluation import overfitting, statistics
from ocuscreen.evaluation.cases import Case, Columns, grouped
from ocuscreen.evaluation.figures import DiscFigures, Figures, disc_errors, disc_figures, figures
from ocuscreen.evaluation.fitting import GREEN_MISS_RATE, patients_needed
from ocuscreen.evaluation.statistics import Rate
from ocuscreen.inference.bundle import Training
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.screening.uncertainty import GREEN_BELOW, RED_ABOVE

POOLED = "all sources"
WORST_OF_EACH_KIND = 4


def _age_band(case: Case) -> str | None:
    if (age := case.row.age) is None:
        return None
    return "0 to 49" if age < 50 else "50 to 64" if age < 65 else "65 and over"


SUBGROUPS: dict[str, Callable[[Case], object]] = {
    "age": _age_band,
    "sex": lambda case: case.row.sex,
    "eye": lambda case: case.row.eye,
    "gate": lambda case: "passed" if case.image.quality.gradable else "refused",
}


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
    errors_by_uncertainty: dict[str, Rate | None]
    worst_errors: list[Prediction]
    predictions: list[Prediction]


class BundleReport(BaseModel):
    label: str
    training: Training
    warnings: list[str]
    findings: dict[Finding, FindingReport]
    disc: dict[str, DiscFigures]


class Comparison(BaseModel):
    first: str
    second: str
    source: str
    images: int
    auc_difference: float | None
    delong_p: float | None
    only_first_right: int
    only_second_right: int
    mcnemar_p: float


class Report(BaseModel):
    manifest: str
    created_at: datetime
    bundles: list[BundleReport]
    comparisons: list[Comparison]


Run = tuple[FundusBundle, Sequence[Case]]


def build_report(manifest: str, runs: Sequence[Run]) -> Report:
    return Report(
        manifest=manifest,
        created_at=datetime.now(UTC),
        bundles=[_of_bundle(*run) for run in runs],
        comparisons=[each for pair in combinations(runs, 2) for each in _compare(*pair)],
    )


def held_out(cases: Sequence[Case]) -> list[Case]:
    """The cases that headline figures rest on: those that nothing was fitted to, if any."""
    unseen = [case for case in cases if case.row.split not in ("train", "validation")]
    return unseen or list(cases)


def _by_source(cases: Sequence[Case]) -> dict[str, list[Case]]:
    return grouped(cases, lambda case: case.row.source)


def _of_bundle(bundle: FundusBundle, cases: Sequence[Case]) -> BundleReport:
    glaucoma = _of_finding([case for case in cases if case.row.glaucoma is not None])
    measured = [(case, errors) for case in held_out(cases) if (errors := disc_errors(case))]
    sources = sorted({case.row.source for case, _ in measured})
    disc = {s: disc_figures([m for m in measured if m[0].row.source == s]) for s in sources}
    return BundleReport(
        label=bundle.label,
        training=bundle.description.training,
        warnings=list(_warnings(bundle, cases, glaucoma)),
        findings={Finding.GLAUCOMA: glaucoma},
        disc={POOLED: disc_figures(measured), **disc} if len(disc) > 1 else disc,
    )


def _of_finding(everything: Sequence[Case]) -> FindingReport:
    def each(cases: Sequence[Case], key: Callable[[Case], object]) -> dict[str, Figures]:
        return {name: figures(group) for name, group in grouped(cases, key).items()}

    cases = held_out(everything)
    columns = Columns(cases)
    u = columns.uncertainty
    bands = {
        f"below {GREEN_BELOW}": u < GREEN_BELOW,
        f"{GREEN_BELOW} to {RED_ABOVE}": (u >= GREEN_BELOW) & (u <= RED_ABOVE),
        f"above {RED_ABOVE}": u > RED_ABOVE,
    }
    wrong = [case for case, right in zip(columns.cases, columns.correct, strict=True) if not right]
    wrong.sort(key=lambda case: case.result.uncertainty)
    missed, false_alarms = ([c for c in wrong if c.row.glaucoma is x] for x in (True, False))
    return FindingReport(
        pooled=figures(cases),
        by_source=each(cases, lambda case: case.row.source),
        by_source_and_split={
            source: each(group, lambda case: case.row.split)
            for source, group in _by_source(everything).items()
            if len({case.row.split for case in group} - {None}) > 1
        },
        subgroups={name: found for name, key in SUBGROUPS.items() if (found := each(cases, key))},
        errors_by_uncertainty={
            name: statistics.rate(~columns.correct[band], columns.patients[band].tolist())
            for name, band in bands.items()
        },
        worst_errors=_predictions(missed[:WORST_OF_EACH_KIND] + false_alarms[:WORST_OF_EACH_KIND]),
        predictions=_predictions(columns.cases),
    )


def _predictions(cases: Sequence[Case]) -> list[Prediction]:
    return [
        Prediction(
            row=case.row.number,
            path=case.row.name,
            diseased=bool(case.row.glaucoma),
            probability=case.result.probability,
            uncertainty=case.result.uncertainty,
            triage=case.result.triage,
        )
        for case in cases
    ]


def _warnings(bundle: FundusBundle, cases: Sequence[Case], report: FindingReport) -> Iterator[str]:
    if all(case.row.split in ("train", "validation") for case in cases):
        yield "Every image is in train or validation, so these figures may be too good."
    if not any(case.row.patient for case in cases):
        yield "There is no 'patient' column, so each image counts as a patient of its own."
    patients = len({case.row.person for case in held_out(cases) if case.row.glaucoma})
    if patients < patients_needed():
        yield (
            f"Only {patients} patients have glaucoma. It takes {patients_needed()} to show that "
            f"at most {GREEN_MISS_RATE:.0%} come out green."
        )
    if (missed := report.pooled.diseased_green) and missed.value > GREEN_MISS_RATE:
        yield (
            f"{missed.count} of {missed.of} glaucomatous eyes came out green, which is over "
            f"{GREEN_MISS_RATE:.0%}. Calibrate to this site before releasing greens."
        )
    for stage in bundle.description.training.stages:
        yield from overfitting.from_curve(stage)
    for source, by_split in report.by_source_and_split.items():
        yield from overfitting.from_splits(source, by_split)


def _compare(first: Run, second: Run) -> Iterator[Comparison]:
    theirs = {case.row: case for case in Columns(held_out(second[1])).cases}
    shared = [case for case in Columns(held_out(first[1])).cases if case.row in theirs]
    by_source = _by_source(shared)
    for source, cases in (
        {POOLED: shared} | by_source if len(by_source) > 1 else by_source
    ).items():
        one, other = Columns(cases), Columns(theirs[case.row] for case in cases)
        difference, p = statistics.delong(one.diseased, one.probability, other.probability) or (
            None,
            None,
        )
        only_first, only_second, mcnemar_p = statistics.mcnemar(one.correct, other.correct)
        yield Comparison(
            first=first[0].label,
            second=second[0].label,
            source=source,
            images=len(cases),
            auc_difference=difference,
            delong_p=p,
            only_first_right=only_first,
            only_second_right=only_second,
            mcnemar_p=mcnemar_p,
        )
