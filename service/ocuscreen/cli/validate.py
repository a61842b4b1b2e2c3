"""`ocuscreen evaluate` and `ocuscreen calibrate`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from ocuscreen.cli.shared import MODELS_HELP, Models, NewBundle, console, examples
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.vocabulary import Modality

if TYPE_CHECKING:
    from ocuscreen.evaluation.report.content import Run
    from ocuscreen.evaluation.scoring import ScoredScan
    from ocuscreen.inference.bundle import Bundle, D
    from ocuscreen.inference.oct import OctBundle

app = typer.Typer()

Manifest = Annotated[Path, typer.Argument(help="A CSV file with a row for each labelled image.")]


@app.command(
    epilog=examples(
        "ocuscreen evaluate site.csv --out report/",
        "ocuscreen evaluate site.csv --split test --by sex",
    )
)
def evaluate(
    manifest: Manifest,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for report.html and report.json.")
    ] = Path("evaluation"),
    models: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help=f"{MODELS_HELP} Repeat to compare.")
    ] = None,
    split: Annotated[list[str] | None, typer.Option(help="Score only this split.")] = None,
    source: Annotated[list[str] | None, typer.Option(help="Score only this source.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also compare this column's groups.")
    ] = None,
) -> None:
    """Write a validation report on labelled images."""
    from ocuscreen.evaluation.cases import cases_of
    from ocuscreen.evaluation.data.groups import grouping
    from ocuscreen.evaluation.data.manifest import read_manifest
    from ocuscreen.evaluation.scoring import rescored, routed, score
    from ocuscreen.screening.models import read_models
    from ocuscreen.settings import read_settings

    settings = read_settings()
    compared = list(map(read_models, models)) if models else [read_models(settings.models_dir)]
    rows = read_manifest(manifest)
    for column, wanted in (("split", split), ("source", source)):
        if unknown := set(wanted or []) - {getattr(row, column) for row in rows}:
            raise InvalidManifest(f"no row has the {column} '{min(unknown)}'")
        rows = [row for row in rows if not wanted or getattr(row, column) in wanted]
    by = [grouping(rows, column) for column in by or []]
    out.mkdir(parents=True, exist_ok=True)
    # The first bundle's gate routes for all, so that each is judged on the same rows.
    (pictures, scans), device = routed(rows, compared[0], settings.device), settings.device
    if pictures:
        first, *rest = _distinct(each.fundus for each in compared)
        rows = [each.row for each in pictures]
        runs = [(b, cases_of(score(rows, b, device), b)) for b in rest]
        _report_photographs(manifest, [(first, cases_of(pictures, first)), *runs], out, by)
    if scans:
        further = [(b, rescored(scans, b, device)) for b in _distinct(m.oct for m in compared)[1:]]
        _report_scans([(compared[0].oct, scans), *further], out)


@app.command(epilog=examples("ocuscreen calibrate site.csv --out site-models/"))
def calibrate(
    manifest: Manifest,
    out: NewBundle = Path("calibrated"),
    models: Models = None,
    equalise: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Even out its groups' miss rates.")
    ] = None,
) -> None:
    """Refit the temperature and thresholds to a site's labelled images, as a new bundle."""
    from ocuscreen.cli.report_tables import gap_table
    from ocuscreen.evaluation.calibration.equalising import equalised, gap_changes
    from ocuscreen.evaluation.calibration.fundus import calibrated
    from ocuscreen.evaluation.cards.fundus import describe_fit, model_card
    from ocuscreen.evaluation.cases import cases_of
    from ocuscreen.evaluation.data.groups import fitting_and_checking, grouping
    from ocuscreen.evaluation.data.manifest import read_manifest
    from ocuscreen.evaluation.scoring import routed
    from ocuscreen.inference.bundle import refuse_to_overwrite
    from ocuscreen.screening.models import read_models
    from ocuscreen.settings import read_settings

    settings = read_settings(models)
    before, device = read_models(settings.models_dir), settings.device
    for bundle in (before.fundus, before.oct):
        refuse_to_overwrite(out, bundle.description.kind)
    fitting, checking = fitting_and_checking(read_manifest(manifest))
    photographs = [row for row in fitting if row.modality != Modality.OCT]
    by = [grouping(photographs, equalise)] if equalise else []
    pictures, scans = routed(fitting, before, device)
    checked, checked_scans = routed(checking, before, device)
    if any(each.row.labels for each in pictures) or not scans:
        after = calibrated(before.fundus, pictures, at_site=True)
        if by:
            after = equalised(after, pictures, *by)
        console.print(
            f"{describe_fit(after)}\n\nBefore and after, on patients that were not fitted:"
        )
        folder = after.write(out, model_card(after))
        _report_photographs(
            manifest, [(b, cases_of(checked, b)) for b in (before.fundus, after)], out, by
        )
        if by:
            console.print(gap_table(by[0], gap_changes(after, checked)), soft_wrap=False)
        console.print(f"Wrote the bundle to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}")
    if scans:
        calibrate_scans(scans, checked_scans, before.oct, out)


def _distinct(bundles: Iterable[Bundle[D]]) -> list[Bundle[D]]:
    return list({bundle.label: bundle for bundle in bundles}.values())


def _report_photographs(manifest: Path, runs: Sequence[Run], out: Path, by: Sequence[str]) -> None:
    from ocuscreen.cli.report_tables import fundus_summary
    from ocuscreen.evaluation.report.content import build_report
    from ocuscreen.evaluation.report.page import write_report

    report = build_report(manifest.name, runs, by)
    page = write_report(report, runs, out)
    for bundle in report.bundles:
        for table in fundus_summary(bundle):
            console.print(table, soft_wrap=False)
        for warning in bundle.warnings:
            console.print(f"Warning: {warning}", style="yellow")
    console.print(f"Wrote the report to {page}, and its figures to {page.with_suffix('.json')}")


def _report_scans(runs: Iterable[tuple[OctBundle, Sequence[ScoredScan]]], out: Path) -> None:
    from pydantic import TypeAdapter

    from ocuscreen.cli.report_tables import oct_summary
    from ocuscreen.evaluation.report.oct import OctReport, oct_report

    reports = [oct_report(scored, bundle) for bundle, scored in runs]
    page = Console(markup=False, highlight=False, emoji=False, record=True, width=110)
    for report in reports:
        page.print(*oct_summary(report))
        for warning in report.warnings:
            page.print(f"Warning: {warning}", style="yellow")
    out.mkdir(parents=True, exist_ok=True)
    page.save_html(out / "oct.html")
    (out / "oct.json").write_bytes(TypeAdapter(list[OctReport]).dump_json(reports, indent=2))
    print(f"Wrote the OCT report to {out / 'oct.html'}, and its figures to {out / 'oct.json'}")


def calibrate_scans(
    fitting: Sequence[ScoredScan], checking: Sequence[ScoredScan], before: OctBundle, out: Path
) -> None:
    from ocuscreen.evaluation.calibration.oct import calibrated_oct
    from ocuscreen.evaluation.cards.oct import describe_oct_fit, oct_card

    after = calibrated_oct(before, fitting, at_site=True)
    folder = after.write(out, oct_card(after))
    print(f"{describe_oct_fit(after.description)}\n\nBefore and after, on other patients:")
    _report_scans([(before, checking), (after, checking)], out)
    print(f"Wrote the bundle to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}")
