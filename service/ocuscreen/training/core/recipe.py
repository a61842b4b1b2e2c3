"""What every recipe is: a way from labelled data to a bundle."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ocuscreen.domain.errors import InvalidManifest, InvalidSettings
from ocuscreen.evaluation.data.groups import weighted
from ocuscreen.evaluation.data.manifest import Row, read_manifest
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
    """Each field that is a `Schedule` is a stage."""

    kind: ClassVar[str]
    """Of the bundle that it makes."""
    summary: str

    @abstractmethod
    def train(self, order: TrainingRun) -> tuple[Bundle[Any], str]:
        """The bundle and its model card."""

    def with_steps(self, steps: Mapping[str, int]) -> Self:
        recipe = self
        for stage, count in steps.items():
            schedule = getattr(recipe, stage, None)
            if not isinstance(schedule, Schedule):
                stages = [name for name, value in vars(self).items() if isinstance(value, Schedule)]
                raise InvalidSettings(f"there is no stage '{stage}'; use {', '.join(stages)}")
            recipe = replace(recipe, **{stage: replace(schedule, steps=count)})  # type: ignore[arg-type]
        return recipe


VALIDATION_SHARE = 0.2


def learnable(order: TrainingRun) -> list[Row]:
    """The train and validation rows. Those with no split are given one, by patient."""
    manifest, leave_out = read_manifest(order.data), order.leave_out
    if unknown := set(leave_out) - {row.source for row in manifest}:
        raise InvalidManifest(f"the manifest has no source named '{min(unknown)}'")
    rows = [
        row
        if row.split
        else row.model_copy(
            update={"split": "validation" if row.falls_in(VALIDATION_SHARE) else "train"}
        )
        for row in manifest
        if row.source not in leave_out and row.split not in ("test", "external")
    ]
    return weighted(rows, order.weight_by) if order.weight_by else rows


def record_of(
    recipe: Recipe, order: TrainingRun, used: Iterable[Row], stages: Sequence[StageRecord]
) -> Training:
    sources = Counter(row.source for row in used if row.split == "train")
    return Training(
        recipe=order.name,
        summary=recipe.summary,
        seed=order.workspace.seed,
        images_by_source=dict(sorted(sources.items())),
        left_out=list(order.leave_out),
        weighted_by=order.weight_by,
        stages=list(stages),
    )
