"""A validation report's main figures, for the terminal."""

from collections.abc import Iterator, Mapping

from rich.table import Table

from ocuscreen.cli.shared import fraction, titled_table
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cases import POOLED
from ocuscreen.evaluation.report.content import BundleReport
from ocuscreen.evaluation.report.oct import OctReport


def fundus_summary(bundle: BundleReport) -> Iterator[Table]:
    findings = titled_table(
        f"Bundle {bundle.label}", "Finding", "Source", "AUC", "Sensitivity", "Specificity"
    )
    for finding, report in bundle.findings.items():
        measured = [(source, f) for source, f in report.by_source.items() if f.auc]
        for number, (source, f) in enumerate(measured or report.by_source.items()):
            auc = f"{f.auc.value:.3f}" if f.auc else ""
            name = "" if number else finding.code.meaning
            findings.add_row(name, source, auc, fraction(f.sensitivity), fraction(f.specificity))
    yield findings

    columns = "Diseased green", "Other disease green", "Normal green", "Normal referred", "Retaken"
    eyes = titled_table("The screening as a whole", "Source", *columns)
    for source, o in bundle.eyes.items():
        rates = o.diseased_green, o.other_disease_green, o.normal_green, o.normal_referred
        eyes.add_row(source, *map(fraction, (*rates, o.retaken)))
    yield eyes

    gaps = titled_table(
        "Largest gap between groups", "Finding", "By", "Miss rate", "False-alarm rate"
    )
    for finding, report in bundle.findings.items():
        for number, (column, fair) in enumerate(report.fairness.items()):
            name = "" if number else finding.code.meaning
            gaps.add_row(name, column, *(_points(gap) for _, gap in fair.largest_gap))
    if gaps.rows:
        yield gaps


def gap_table(column: str, changes: Mapping[Finding, tuple[float | None, float | None]]) -> Table:
    table = titled_table(f"Gap in miss rates by {column}", "Finding", "One threshold", "By group")
    for finding, gaps in changes.items():
        if gaps[0] is not None:
            table.add_row(finding.code.meaning, *map(_points, gaps))
    return table


def _points(gap: float | None) -> str:
    return "" if gap is None else f"{100 * gap:.1f} points"


def _score(f1: float | None) -> str:
    return "" if f1 is None else f"{f1:.3f}"


def oct_summary(report: OctReport) -> tuple[Table, Table]:
    outputs = titled_table(
        f"OCT, bundle {report.bundle}",
        *("Source", "Output", "AUC (95% interval)", "Sensitivity", "Specificity", "F1"),
    )
    triage = titled_table(
        "OCT classes and triage",
        *("Source", "Four classes", "Biomarker F1", "Neovascular or oedema green", "AMD green"),
        *("Normal green", "Gate refused"),
    )
    pooled = {POOLED: report.pooled} if len(report.by_source) > 1 else {}
    for source, figures in [*report.by_source.items(), *pooled.items()]:
        for name, f in figures.outputs.items():
            auc = f"{f.auc.value:.3f} ({f.auc.low:.2f}-{f.auc.high:.2f})" if f.auc else ""
            rates = fraction(f.sensitivity), fraction(f.specificity)
            outputs.add_row(source, name, auc, *rates, _score(f.f1))
        triage.add_row(
            source,
            fraction(figures.four_classes),
            _score(figures.mean_biomarker_f1),
            *map(fraction, (figures.wet_green, figures.amd_green, figures.normal_green)),
            f"{figures.gate_refused}/{figures.images}",
        )
    return outputs, triage
