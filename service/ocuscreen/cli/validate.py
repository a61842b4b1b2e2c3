"""`ocuscreen evaluate` and `ocuscreen calibrate`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ocuscreen.cli.oct import calibrate_scans, report_scans
from ocuscreen.cli.summary import gap_table, summary
from ocuscreen.cli.terminal import console
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.calibration.equalising import equalised, gap_changes
from ocuscreen.evaluation.calibration.fundus import calibrated
from ocuscreen.evaluation.cards.fundus import describe_fit, model_card
from ocuscreen.evaluation.cases import cases_of
from ocuscreen.evaluation.data.groups import fitting_and_checking, grouping
from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.evaluation.report.content import Run, build_report
from ocuscreen.evaluation.report.page import write_report
from ocuscreen.evaluation.scoring import rescored, routed, score
from ocuscreen.inference.bundle import Bundle, D, refuse_to_overwrite
from ocuscreen.screening.models import read_models
from ocuscreen.settings import read_settings


def evaluate_manifest(
    manifest: Path,
    out: Path,
    models: Sequence[Path],
    splits: Sequence[str],
    sources: Sequence[str],
    by: Sequence[str],
) -> None:
    settings = read_settings()
    compared = [read_models(folder) for folder in models] or [read_models(settings.models_dir)]
    rows = read_manifest(manifest)
    for column, wanted in (("split", splits), ("source", sources)):
        if unknown := set(wanted) - {getattr(row, column) for row in rows}:
            raise InvalidManifest(f"no row has the {column} '{min(unknown)}'")
        rows = [row for row in rows if not wanted or getattr(row, column) in wanted]
    by = [grouping(rows, column) for column in by]
    out.mkdir(parents=True, exist_ok=True)
    # The first bundle's gate routes for all, so that each is judged on the same rows.
    (pictures, scans), device = routed(rows, compared[0], settings.device), settings.device
    if pictures:
        first, *others = _distinct(each.fundus for each in compared)
        rows = [each.row for each in pictures]
        runs = [(b, cases_of(score(rows, b, device), b)) for b in others]
        _report(manifest, [(first, cases_of(pictures, first)), *runs], out, by)
    if scans:
        rivals = [(b, rescored(scans, b, device)) for b in _distinct(m.oct for m in compared)[1:]]
        report_scans([(compared[0].oct, scans), *rivals], out)


def calibrate_manifest(
    manifest: Path, out: Path, models: Path | None, equalise: str | None
) -> None:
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
        _report(manifest, [(b, cases_of(checked, b)) for b in (before.fundus, after)], out, by)
        if by:
            console.print(gap_table(by[0], gap_changes(after, checked)), soft_wrap=False)
        console.print(f"Wrote the bundle to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}")
    if scans:
        calibrate_scans(scans, checked_scans, before.oct, out)


def _distinct(bundles: Iterable[Bundle[D]]) -> list[Bundle[D]]:
    return list({bundle.label: bundle for bundle in bundles}.values())


def _report(manifest: Path, runs: Sequence[Run], out: Path, by: Sequence[str]) -> None:
    report = build_report(manifest.name, runs, by)
    page = write_report(report, runs, out)
    for bundle in report.bundles:
        for table in summary(bundle):
            console.print(table, soft_wrap=False)
        for warning in bundle.warnings:
            console.print(f"Warning: {warning}", style="yellow")
    console.print(f"Wrote the report to {page}, and its figures to {page.with_suffix('.json')}")
