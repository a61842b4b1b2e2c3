"""What every recipe is: a way from labelled data to a bundle."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.inference.bundle import Bundle
from ocuscreen.training.loop import Schedule
from ocuscreen.training.workspace import Workspace


@dataclass(frozen=True)
class Order:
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
    def train(self, order: Order) -> tuple[Bundle[Any], str]:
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
