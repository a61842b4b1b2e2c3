"""The OCT side of `evaluate` and `calibrate`, and the commands `select` and `rules`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from pydantic import TypeAdapter
from rich.console import Console

from ocuscreen.cli.summary import oct_summary
from ocuscreen.cli.terminal import console, titled_table
from ocuscreen.domain.errors import InvalidManifest, InvalidSettings
from ocuscreen.evaluation.calibration.oct import calibrated_oct
from ocuscreen.evaluation.cards.oct import describe_oct_fit, oct_card
from ocuscreen.evaluation.report.oct import OctReport, oct_report
from ocuscreen.evaluation.scoring import ScoredScan
from ocuscreen.inference.bundle import refuse_to_overwrite
from ocuscreen.inference.oct import RULES_FILE, OctBundle, read_oct_bundle
from ocuscreen.inference.rules import parse_rules
from ocuscreen.settings import read_settings


def report_scans(runs: Iterable[tuple[OctBundle, Sequence[ScoredScan]]], out: Path) -> None:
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
    after = calibrated_oct(before, fitting, at_site=True)
    folder = after.write(out, oct_card(after))
    print(f"{describe_oct_fit(after.description)}\n\nBefore and after, on other patients:")
    report_scans([(before, checking), (after, checking)], out)
    print(f"Wrote the bundle to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}")


def replace_rules(table: Path, out: Path, models: Path | None) -> None:
    refuse_to_overwrite(out, "oct")
    before, content = read_oct_bundle(read_settings(models).models_dir), table.read_bytes()
    parse_rules(content, str(table))
    after = replace(before, files={**before.files, RULES_FILE: content})
    folder = after.write(out, oct_card(after))
    print(
        f"Wrote the bundle {after.label} to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}"
    )


def select_biomarkers(table: Path | None, plot: Path, models: Path | None, seed: int) -> None:
    if not find_spec("pymoo"):
        raise InvalidSettings("selection needs the 'train' extra: pip install '.[train]'")
    from ocuscreen.evaluation import biomarker_selection

    if table:
        candidates = biomarker_selection.read_candidates(table)
    else:
        candidates = biomarker_selection.bundle_candidates(
            read_oct_bundle(read_settings(models).models_dir)
        )
    front = biomarker_selection.nsga2_front(candidates, seed)
    if not front:
        raise InvalidManifest("no choice of these biomarkers performs well and covers every stage")
    shown = titled_table("Pareto front", "", "Performance", "Significance", "Biomarkers")
    balanced = biomarker_selection.most_balanced(front)
    for number, choice in enumerate(front, 1):
        scores = f"{choice.performance:.2f}", f"{choice.significance:.2f}"
        shown.add_row(f"{number}{'*' * (choice == balanced)}", *scores, ", ".join(choice.names))
    console.print(shown, "* The most balanced.", soft_wrap=False)
    exact = []
    if len(candidates) <= biomarker_selection.MAX_FOR_BRUTE_FORCE:
        exact = biomarker_selection.brute_force_front(candidates)
        found = {(choice.performance, choice.significance) for choice in front}
        hits = sum((choice.performance, choice.significance) in found for choice in exact)
        print(f"NSGA-II found {hits} of the {len(exact)} points that brute force gives.")
    biomarker_selection.plot_front(front, exact).savefig(plot, format="png")
    print(f"Wrote the plot to {plot}")
