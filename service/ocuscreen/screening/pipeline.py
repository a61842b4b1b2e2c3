"""Takes one image from its files to its result, through the networks for its modality."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ocuscreen.domain.quality import Problem
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.imaging.file import File
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.oct import OctDescription
from ocuscreen.inference.rules import Rules
from ocuscreen.screening.fundus.pipeline import image_result
from ocuscreen.screening.fundus.quality import POSSIBLE_OCT_CHANCE
from ocuscreen.screening.fundus.reader import FundusReading
from ocuscreen.screening.oct.pipeline import scan_result
from ocuscreen.screening.oct.reader import ScanReading


@dataclass(frozen=True)
class Task:
    source: Sequence[File]
    """One of the groups that `series_of` gives."""
    grade_all: bool = False
    group: str | None = None
    """The patient's, for a bundle with thresholds by group."""


@dataclass(frozen=True)
class Outcome:
    served: ImageResult
    shown: ImageResult
    """The same, unless every finding was asked for. No decision rests on it."""

    def map(self, change: Callable[[ImageResult], ImageResult]) -> "Outcome":
        served = change(self.served)
        return Outcome(served, served if self.shown is self.served else change(self.shown))


def may_be_scan(picture: Picture, reading: FundusReading) -> bool:
    """The gate saw only the middle frame of a volume, which may be a blink."""
    return reading.oct_chance >= POSSIBLE_OCT_CHANCE or bool(picture.frames)


@dataclass(frozen=True)
class Examiner:
    fundus: FundusDescription
    oct: OctDescription
    rules: Rules

    def examine(
        self,
        order: Task,
        picture: Picture,
        reading: FundusReading,
        read_scan: Callable[[Picture], ScanReading],
    ) -> Outcome:
        """`reading` is the fundus bundle's, whose gate also says what else a picture may be."""
        seen, looks = self._judged(order, picture, reading, read_scan), reading.features
        return seen.map(lambda image: image.model_copy(update={"features": looks}))

    def _judged(
        self,
        order: Task,
        picture: Picture,
        reading: FundusReading,
        read_scan: Callable[[Picture], ScanReading],
    ) -> Outcome:
        name = order.source[0].name
        if may_be_scan(picture, reading):
            as_scan = partial(scan_result, name, read_scan(picture), self.oct, self.rules)
            served = as_scan()
            is_tagged_scan = reading.modality == Modality.OCT and picture.frames
            if is_tagged_scan or Problem.NO_RETINA not in served.quality.problems:
                return Outcome(served, as_scan(grade_all=True) if order.grade_all else served)
            if reading.modality == Modality.OCT:  # a form or noise can look like an empty scan
                reading = replace(reading, modality=Modality.OTHER)
        as_photograph = partial(image_result, name, reading, self.fundus.for_group(order.group))
        served = as_photograph()
        return Outcome(served, as_photograph(grade_all=True) if order.grade_all else served)
