"""`ocuscreen train`."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ocuscreen.cli.shared import NewBundle, examples
from ocuscreen.domain.errors import InvalidSettings

app = typer.Typer()


@app.command(epilog=examples("ocuscreen train h-uq-mff --data images.csv --out trained/"))
def train(
    recipe: Annotated[str, typer.Argument(help="h-uq-mff, retina, oct-biomarkers, or another.")],
    data: Annotated[Path, typer.Option(metavar="MANIFEST", help="The labelled images.")],
    out: NewBundle = Path("trained"),
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For checkpoints; else the user's cache.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Learn nothing from this source.")
    ] = None,
    steps: Annotated[
        list[str] | None, typer.Option(metavar="STAGE=N", help="Change a stage's length.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    version: Annotated[str, typer.Option(help="The new bundle's version.")] = "1.0.0",
    weight_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give its groups equal weight.")
    ] = None,
) -> None:
    """Train a recipe and export it as a bundle. Run it again to resume."""
    from platformdirs import user_cache_path

    from ocuscreen.inference.bundle import refuse_to_overwrite
    from ocuscreen.settings import read_settings

    if not (find_spec("torch") and find_spec("timm")):
        raise InvalidSettings("training needs the 'train' extra: pip install '.[train]'")
    from ocuscreen.training.core.recipe import TrainingRun
    from ocuscreen.training.core.workspace import Workspace
    from ocuscreen.training.recipes import RECIPES

    if recipe not in RECIPES:
        raise InvalidSettings(f"there is no recipe '{recipe}'; use {', '.join(RECIPES)}")
    chosen = RECIPES[recipe].with_steps(dict(map(_stage_and_steps, steps or [])))
    workspace = Workspace(work or user_cache_path("ocuscreen") / "training", seed)
    refuse_to_overwrite(out, chosen.kind)
    models_dir = read_settings().models_dir
    run = TrainingRun(recipe, data, workspace, version, leave_out or [], models_dir, weight_by)
    bundle, card = chosen.train(run)
    print(f"Wrote the bundle {bundle.label} to {bundle.write(out, card)}")


def _stage_and_steps(option: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(\w+)=([1-9]\d*)", option)):
        raise InvalidSettings(f"--steps {option}: write a stage and a number, such as backbone=300")
    return match[1], int(match[2])
