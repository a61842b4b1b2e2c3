"""`ocuscreen select` and `ocuscreen rules`."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ocuscreen.cli.shared import Models, NewBundle, console, examples, titled_table
from ocuscreen.domain.errors import InvalidManifest, InvalidSettings

app = typer.Typer()


@app.command(epilog=examples("ocuscreen select --plot front.png"))
def select(
    table: Annotated[
        Path | None, typer.Argument(help="A CSV of candidates; else the OCT bundle's detectors.")
    ] = None,
    plot: Annotated[Path, typer.Option(metavar="FILE", help="For the front, as a PNG.")] = Path(
        "front.png"
    ),
    models: Models = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Choose OCT biomarkers by NSGA-II, and plot the Pareto front."""
    from ocuscreen.inference.oct import read_oct_bundle
    from ocuscreen.settings import read_settings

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
        reached = {(choice.performance, choice.significance) for choice in front}
        hits = sum((choice.performance, choice.significance) in reached for choice in exact)
        print(f"NSGA-II found {hits} of the {len(exact)} points that brute force gives.")
    biomarker_selection.plot_front(front, exact).savefig(plot, format="png")
    print(f"Wrote the plot to {plot}")


@app.command(epilog=examples("ocuscreen rules rules.csv --out site-models/"))
def rules(
    table: Annotated[Path, typer.Argument(help="An edited copy of the OCT bundle's rules.csv.")],
    out: NewBundle = Path("edited"),
    models: Models = None,
) -> None:
    """Check an edited AMD rule table, and make a new bundle with it."""
    from ocuscreen.evaluation.cards.oct import oct_card
    from ocuscreen.inference.bundle import refuse_to_overwrite
    from ocuscreen.inference.oct import RULES_FILE, read_oct_bundle
    from ocuscreen.inference.rules import parse_rules
    from ocuscreen.settings import read_settings

    refuse_to_overwrite(out, "oct")
    before, content = read_oct_bundle(read_settings(models).models_dir), table.read_bytes()
    parse_rules(content, str(table))
    after = replace(before, files={**before.files, RULES_FILE: content})
    folder = after.write(out, oct_card(after))
    print(
        f"Wrote the bundle {after.label} to {folder}. To serve it, set OCUSCREEN_MODELS_DIR={out}"
    )
