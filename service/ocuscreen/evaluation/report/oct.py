"""The figures for labelled OCT scans, within each source."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.amd import SEEN_FROM, Biomarker, Stage
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.quality import Problem, refused
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.data.oct_labels import stated
from ocuscreen.evaluation.scoring import ScoredScan
from ocuscreen.inference.oct import OctBundle, OctDescription, rules_of
from ocuscreen.inference.rules import Rules
from ocuscreen.screening.oct.findings import Assessment, assess
from ocuscreen.statistics import Estimate, Rate

ScanClass = Literal["normal", "drusen", "neovascular", "oedema"]


class OutputFigures(BaseModel):
    auc: Estimate | None
    sensitivity: Rate | None
    specificity: Rate | None
    f1: float | None
    calibration_error: float


class ScanFigures(BaseModel):
    images: int
    gate_refused: int
    """They are in each figure for which they could be scored, and are never green."""
    gate_problems: dict[Problem, int]
    outputs: dict[Finding | Biomarker, OutputFigures]
    mean_biomarker_f1: float | None
    four_classes: Rate | None
    confusion: dict[ScanClass, dict[ScanClass, int]]
    """By the label, then by the result."""
    wet_green: Rate | None
    """Of scans labelled neovascular or oedema."""
    amd_green: Rate | None
    normal_green: Rate | None


class OctReport(BaseModel):
    bundle: str
    pooled: ScanFigures
    by_source: dict[str, ScanFigures]
    warnings: list[str]


@dataclass(frozen=True)
class _Case:
    row: Row
    result: Assessment

    @property
    def is_green(self) -> bool:
        colours = {finding.triage for finding in self.result.findings.values()}
        return self.result.quality.gradable and colours == {Triage.GREEN}


def oct_report(scored: Sequence[ScoredScan], bundle: OctBundle) -> OctReport:
    rules = rules_of(bundle)
    cases = [_case(scan, bundle.description, rules) for scan in scored]
    caveats = {
        "are marked train or validation, so their figures may be too good": sum(
            not scan.row.is_held_out for scan in scored
        ),
        "are not taken for OCT by the first gate, so the service would refuse them": sum(
            not scan.passed_first_gate for scan in scored
        ),
    }
    return OctReport(
        bundle=bundle.label,
        pooled=_figures(cases),
        by_source={
            source: _figures([case for case in cases if case.row.source == source])
            for source in sorted({case.row.source for case in cases})
        },
        warnings=[f"{count} scans {caveat}." for caveat, count in caveats.items() if count],
    )


def _case(scan: ScoredScan, description: OctDescription, rules: Rules) -> _Case:
    result = assess(scan.reading, description, rules, grade_all=True)
    if not scan.passed_first_gate:
        result = replace(result, quality=refused(Problem.NOT_FUNDUS))
    return _Case(scan.row, result)


def _figures(cases: Sequence[_Case]) -> ScanFigures:
    def green(among: Callable[[Row], bool | None]) -> Rate | None:
        chosen = [case for case in cases if among(case.row)]
        flags = np.array([case.is_green for case in chosen], bool)
        return statistics.rate(flags, [case.row.person for case in chosen])

    names: list[Finding | Biomarker] = [*Finding, *Biomarker]
    outputs = {name: output for name in names if (output := _output(name, cases))}
    scores = [
        f.f1 for name, f in outputs.items() if isinstance(name, Biomarker) and f.f1 is not None
    ]
    kinds = [
        (case, kind, _predicted(case.result)) for case in cases if (kind := _labelled(case.row))
    ]
    return ScanFigures(
        images=len(cases),
        gate_refused=sum(not case.result.quality.gradable for case in cases),
        gate_problems=Counter(p for case in cases for p in case.result.quality.problems),
        outputs=outputs,
        mean_biomarker_f1=float(np.mean(scores)) if scores else None,
        four_classes=statistics.rate(
            np.array([kind == predicted for _, kind, predicted in kinds], bool),
            [case.row.person for case, _, _ in kinds],
        ),
        confusion={
            label: Counter(predicted for _, kind, predicted in kinds if kind == label and predicted)
            for _, label, _ in kinds
        },
        wet_green=green(lambda row: row.neovascular or row.macular_oedema),
        amd_green=green(lambda row: row.amd),
        normal_green=green(lambda row: row.normal),
    )


def _output(name: Finding | Biomarker, cases: Sequence[_Case]) -> OutputFigures | None:
    def answer(result: Assessment) -> tuple[float, bool] | None:
        if isinstance(name, Finding):
            output = result.findings.get(name)
            return (output.probability, output.positive) if output else None
        probability = result.amd.biomarkers.get(name) if result.amd else None
        return None if probability is None else (probability, probability >= SEEN_FROM)

    known = [
        (stated(case.row)[name], *predicted, case.row.person)
        for case in cases
        if name in stated(case.row) and (predicted := answer(case.result))
    ]
    if not known:
        return None
    labels, probabilities, positive, patients = map(np.array, zip(*known, strict=True))
    true_positives = (labels & positive).sum()
    return OutputFigures(
        auc=statistics.auc(labels, probabilities, patients.tolist()),
        sensitivity=statistics.rate(positive[labels], patients[labels].tolist()),
        specificity=statistics.rate(~positive[~labels], patients[~labels].tolist()),
        f1=2 * true_positives / (labels.sum() + positive.sum()) if labels.any() else None,
        calibration_error=statistics.calibration_error(labels, probabilities),
    )


def _labelled(row: Row) -> ScanClass | None:
    if row.neovascular:
        return "neovascular"
    if row.macular_oedema:
        return "oedema"
    if row.drusen:
        return "drusen"
    return "normal" if row.normal else None


def _predicted(result: Assessment) -> ScanClass | None:
    if not result.amd:
        return None
    if result.amd.stage in (Stage.NEOVASCULAR, Stage.FIBROTIC):
        return "neovascular"
    if result.findings[Finding.MACULAR_OEDEMA].positive:
        return "oedema"
    has_amd = result.amd.stage != Stage.NONE or result.findings[Finding.AMD].positive
    return "drusen" if has_amd else "normal"
