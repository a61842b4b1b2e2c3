"""Chooses the pipeline for a picture. It is the one place that tells the modalities apart."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Self

from ocuscreen.domain.quality import Problem, refused
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.imaging.layout import scans_within
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.gate import GateDescription
from ocuscreen.inference.oct import OctDescription, rules_of
from ocuscreen.inference.rules import Rules
from ocuscreen.inference.runtime import Device, Networks, Runner
from ocuscreen.screening.fundus.pipeline import FundusPipeline
from ocuscreen.screening.fundus.reader import FundusReading
from ocuscreen.screening.gate import Gate
from ocuscreen.screening.models import Models
from ocuscreen.screening.oct.pipeline import OctPipeline
from ocuscreen.screening.pipeline import Clock, Outcome, Routed, Task


@dataclass(frozen=True)
class Descriptions:
    """All that the pipelines need besides their graphs. It can be sent to another process."""

    fundus: FundusDescription
    oct: OctDescription
    gate: GateDescription
    rules: Rules

    @classmethod
    def of(cls, models: Models) -> Self:
        return cls(
            models.fundus.description,
            models.oct.description,
            models.gate.description,
            rules_of(models.oct),
        )


class Router:
    """Every picture goes through `first`, whose gate also says what else it may be."""

    def __init__(
        self, described: Descriptions, fundus: Runner, oct: Runner, gate: Runner, clock: Clock
    ) -> None:
        judge = Gate(gate, described.gate)
        self.first = FundusPipeline(fundus, described.fundus, judge, clock)
        self.oct = OctPipeline(oct, described.oct, described.rules, judge, clock)
        self._possible_oct_chance = described.fundus.gate.possible_oct_chance

    @classmethod
    def of(cls, models: Models, device: Device, clock: Clock) -> Self:
        """Loads the networks in this process."""
        fundus, oct, gate = (Networks(bundle, device) for bundle in models.of_pictures)
        return cls(Descriptions.of(models), fundus, oct, gate, clock)

    def may_be_scan(self, picture: Picture, first: FundusReading) -> bool:
        """Any volume may: the gate saw only its middle frame, which can be a blink."""
        return first.oct_chance >= self._possible_oct_chance or bool(picture.frames)

    def route(
        self, picture: Picture, first: FundusReading, workers: Executor | None = None
    ) -> Routed[Any]:
        """Reads the picture further if its first reading says that another pipeline should."""
        panels = [] if picture.frames else scans_within(picture.pixels, self.first.may_be_scan)
        scans = [self.oct.read(replace(picture, panel=panel)) for panel in panels]
        scans = [scan for scan in scans if scan.shows_retina]
        if len(scans) > 1:
            several = refused(Problem.SEVERAL_PICTURES)
            return Routed(
                self.first, FundusReading(Modality.OCT, several, first.width, first.height)
            )
        if scans and not picture.has_others:
            return Routed(self.oct, scans[0])
        if self.may_be_scan(picture, first) and Problem.FALSE_COLOUR not in first.quality.problems:
            scan, looks_like_one = self.oct.read(picture, workers), first.modality == Modality.OCT
            if scan.shows_retina or (looks_like_one and picture.frames):
                return Routed(self.oct, scan)
            if looks_like_one:  # a form or noise can look like an empty scan
                first = replace(first, modality=Modality.OTHER)
        return Routed(self.first, first)

    def finish(
        self, task: Task, picture: Picture, first: FundusReading, workers: Executor | None = None
    ) -> Outcome:
        """Takes a picture from its first reading to its result."""
        outcome = self.route(picture, first, workers).outcome(task)
        return outcome.map(lambda image: image.model_copy(update={"features": first.features}))
