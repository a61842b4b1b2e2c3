"""What every recipe is: a way from labelled data to a bundle."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.inference.bundle import Bundle, StageRecord, Training
from ocuscreen.training.core.loop import Schedule
from ocuscreen.training.core.workspace import Workspace


@dataclass(frozen=True)
class TrainingRun:
    """One run of a recipe."""

    name: str
    data: Path
    workspace: Workspace
    version: str
    leave_out: Sequence[str] = ()
    models_dir: Path | None = None
    """Where the networks that the recipe does not train come from, if not the shipped bundles."""
    weight_by: str | None = None
    """A manifest's column, whose groups are then drawn equally often."""


@dataclass(frozen=True)
class Recipe(ABC):
    """A way from labelled data to a bundle. Each field that is a `Schedule` is a stage."""

    kind: ClassVar[str]
    """Of the bundle that it makes."""
    summary: str

    @abstractmethod
    def train(self, run: TrainingRun) -> tuple[Bundle[Any], str]:
        """Trains every stage, and gives the bundle and its model card."""

    def with_steps(self, steps: Mapping[str, int]) -> Self:
        """The recipe with other lengths for these stages."""
        recipe = self
        for stage, count in steps.items():
            schedule = getattr(recipe, stage, None)
            if not isinstance(schedule, Schedule):
                stages = [name for name, value in vars(self).items() if isinstance(value, Schedule)]
                raise InvalidSettings(f"there is no stage '{stage}'; use {', '.join(stages)}")
            recipe = replace(recipe, **{stage: replace(schedule, steps=count)})  # type: ignore[arg-type]
        return recipe


def record_of(
    recipe: Recipe, run: TrainingRun, used: Iterable[Row], stages: Sequence[StageRecord]
) -> Training:
    """The record of a run that its bundle keeps."""
    sources = Counter(row.source for row in used if row.split == "train")
    return Training(
        recipe=run.name,
        summary=recipe.summary,
        seed=run.workspace.seed,
        images_by_source=dict(sorted(sources.items())),
        left_out=list(run.leave_out),
        weighted_by=run.weight_by,
        stages=list(stages),
    )
