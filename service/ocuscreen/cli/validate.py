"""`ocuscreen evaluate` and `ocuscreen calibrate`."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.card import model_card
from ocuscreen.evaluation.cases import cases_of
from ocuscreen.evaluation.fitting import calibrated, describe_fit
from ocuscreen.evaluation.manifest import Row, read_manifest
from ocuscreen.evaluation.page import write_report
from ocuscreen.evaluation.report import POOLED, BundleReport, Run, build_report
from ocuscreen.evaluation.scoring import score
from ocuscreen.evaluation.site import fitting_and_checking
from ocuscreen.evaluation.statistics import Rate
from ocuscreen.inference.bundle import read_bundle, refuse_to_overwrite
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.settings import read_settings

console = Console(markup=False, highlight=False, soft_wrap=True)


def evaluate_manifest(
    manifest: Path, out: Path, models: Sequence[Path], splits: Sequence[str], sources: Sequence[str]
) -> None:
    settings = read_settings()
    bundles = [read_bundle(FundusDescription, folder) for folder in models] or [
        read_bundle(FundusDescription, settings.models_dir)
    ]
    rows = _photographs(manifest)
    for column, wanted in (("split", splits), ("source", sources)):
        if unknown := set(wanted) - {getattr(row, column) for row in rows}:
            raise InvalidManifest(f"no labelled photograph has the {column} '{min(unknown)}'")
        rows = [row for row in rows if not wanted or getattr(row, column) in wanted]
    out.mkdir(parents=True, exist_ok=True)
    runs = [(b, cases_of(score(rows, b, settings.device), b)) for b in bundles]
    _report(manifest, runs, out)


def calibrate_manifest(manifest: Path, out: Path, models: Path | None) -> None:
    settings = read_settings(models)
    refuse_to_overwrite(out, "fundus")
    before = read_bundle(FundusDescription, settings.models_dir)
    fitting, checking = fitting_and_checking(_photographs(manifest))
    after = calibrated(before, score(fitting, before, settings.device), at_site=True)
    console.print(f"{describe_fit(after)}\n\nBefore and after, on patients that were not fitted:")
    checked = score(checking, before, settings.device)
    folder = after.write(out, model_card(after))
    _report(manifest, [(bundle, cases_of(checked, bundle)) for bundle in (before, after)], out)
    console.print(f"Wrote the bundle to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}")


def _photographs(manifest: Path) -> list[Row]:
    return [
        row
        for row in read_manifest(manifest)
        if row.modality == Modality.FUNDUS and (row.glaucoma is not None or row.has_disc_reference)
    ]


def _report(manifest: Path, runs: Sequence[Run], out: Path) -> None:
    report = build_report(manifest.name, runs)
    page = write_report(report, runs, out)
    for bundle in report.bundles:
        console.print(_summary(bundle), soft_wrap=False)
        for warning in bundle.warnings:
            console.print(f"Warning: {warning}", style="yellow")
    console.print(f"Wrote the report to {page}, and its figures to {page.with_suffix('.json')}")


def _summary(bundle: BundleReport) -> Table:
    def counted(rate: Rate | None) -> str:
        return f"{rate.count}/{rate.of}" if rate else ""

    found = bundle.findings[Finding.GLAUCOMA]
    table = Table(
        *("Source", "AUC", "Diseased referred", "Healthy not", "Diseased green", "Healthy green"),
        "Gate refused",
        title=f"Glaucoma, bundle {bundle.label}",
        box=box.SIMPLE_HEAD,
    )
    pooled = {POOLED: found.pooled} if len(found.by_source) > 1 else {}
    for source, f in (found.by_source | pooled).items():
        rates = map(counted, (f.sensitivity, f.specificity, f.diseased_green, f.healthy_green))
        auc = f"{f.auc.value:.3f}" if f.auc else ""
        table.add_row(source, auc, *rates, f"{f.gate_refused}/{f.images}")
    return table
