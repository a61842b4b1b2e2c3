"""`ocuscreen train`."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.inference.bundle import refuse_to_overwrite
from ocuscreen.settings import read_settings


def train_recipe(
    name: str,
    data: Path,
    out: Path,
    work: Path | None,
    leave_out: Sequence[str],
    steps: Sequence[str],
    seed: int,
    version: str,
    weight_by: str | None,
) -> None:
    if not (find_spec("torch") and find_spec("timm")):
        raise InvalidSettings("training needs the 'train' extra: pip install '.[train]'")
    from ocuscreen.training.core.recipe import TrainingRun
    from ocuscreen.training.core.workspace import Workspace
    from ocuscreen.training.recipes import RECIPES

    if name not in RECIPES:
        raise InvalidSettings(f"there is no recipe '{name}'; use {', '.join(RECIPES)}")
    recipe = RECIPES[name].with_steps(dict(map(_stage_and_steps, steps)))
    workspace = Workspace(work or user_cache_path("ocuscreen") / "training", seed)
    refuse_to_overwrite(out, recipe.kind)
    models_dir = read_settings().models_dir
    order = TrainingRun(name, data, workspace, version, leave_out, models_dir, weight_by)
    bundle, card = recipe.train(order)
    print(f"Wrote the bundle {bundle.label} to {bundle.write(out, card)}")


def _stage_and_steps(option: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(\w+)=([1-9]\d*)", option)):
        raise InvalidSettings(f"--steps {option}: write a stage and a number, such as backbone=300")
    return match[1], int(match[2])
