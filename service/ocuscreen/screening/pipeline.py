"""The interface that each modality's pipeline has, and what goes into and comes out of one."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ocuscreen.domain.results import ImageResult
from ocuscreen.imaging.file import File
from ocuscreen.imaging.picture import Picture

Reading = TypeVar("Reading")


class Clock(Protocol):
    def timing(self, stage: str) -> AbstractContextManager[object]: ...


@dataclass(frozen=True)
class Task:
    """One image to be screened."""

    source: Sequence[File]
    """One of the groups that `series_of` gives."""
    grade_all: bool = False
    group: str | None = None
    """The patient's, for a bundle with thresholds by group."""


@dataclass(frozen=True)
class Outcome:
    """One image's result."""

    served: ImageResult
    shown: ImageResult
    """The same, unless every finding was asked for. No decision rests on it."""
    error: str | None = None
    """Why the image could not be decoded."""

    def map(self, change: Callable[[ImageResult], ImageResult]) -> "Outcome":
        served = change(self.served)
        shown = served if self.shown is self.served else change(self.shown)
        return Outcome(served, shown, self.error)


Evidence = dict[str, Outcome]
"""Pictures that have been read, each by a digest of its pixels and of the bundles that read it."""


class Pipeline(Protocol[Reading]):
    """Takes a picture of one modality to its result, in a slow step and a cheap one."""

    def read(self, picture: Picture, workers: Executor | None = None) -> Reading:
        """Runs the networks, and gives raw evidence that no finding's threshold has cut."""

    def result(self, reading: Reading, task: Task, *, grade_all: bool) -> ImageResult:
        """Applies the bundle's thresholds."""


@dataclass(frozen=True)
class Routed(Generic[Reading]):
    """A picture's reading, with the pipeline that can judge it."""

    pipeline: Pipeline[Reading]
    reading: Reading

    def outcome(self, task: Task) -> Outcome:
        served = self.pipeline.result(self.reading, task, grade_all=False)
        if not task.grade_all:
            return Outcome(served, served)
        return Outcome(served, self.pipeline.result(self.reading, task, grade_all=True))
