"""Runs a manifest's images through the serving code."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2

from ocuscreen.domain.errors import InvalidManifest, TooLarge, UnreadableImage
from ocuscreen.domain.quality import Problem, Quality
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.calibration.temperature import RawOutput
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.inference.oct import OctBundle
from ocuscreen.inference.runtime import Device, Networks, cores
from ocuscreen.metrics import Metrics
from ocuscreen.progress import tracked
from ocuscreen.screening.fundus.reader import FundusReader, FundusReading
from ocuscreen.screening.models import Models
from ocuscreen.screening.oct.quality import grade_frame, grade_scan
from ocuscreen.screening.oct.reader import ScanReader, ScanReading
from ocuscreen.screening.pipeline import may_be_scan

Found = TypeVar("Found")


@dataclass(frozen=True)
class Scored:
    row: Row
    reading: FundusReading
    may_be_scan: bool = False


def picture_of(row: Row) -> Picture:
    try:
        return replace(decode(row.path.read_bytes()), is_disc_crop=row.view == "disc")
    except (UnreadableImage, TooLarge, OSError) as error:
        raise InvalidManifest(f"row {row.number}, '{row.name}': {error}") from error


def score(rows: Sequence[Row], bundle: FundusBundle, device: Device = "auto") -> list[Scored]:
    cv2.setNumThreads(1)  # the cores are already shared out between images
    read = FundusReader(Networks(bundle, device), bundle.description.preprocessing, Metrics())

    def scored_of(row: Row) -> Scored:
        picture = picture_of(row)
        reading = read(picture)
        return Scored(row, reading, may_be_scan(picture, reading))

    return for_each(rows, scored_of, "scoring")


def for_each(rows: Sequence[Row], work: Callable[[Row], Found], task: str) -> list[Found]:
    """A row is read once, and counted as often as it stands for. Its patient is still one."""
    rows = list(dict.fromkeys(rows))
    with ThreadPoolExecutor(cores()) as pool:
        answers = list(tracked(pool.map(work, rows), task, total=len(rows)))
    return [answer for row, answer in zip(rows, answers, strict=True) for _ in range(row.times)]


@dataclass(frozen=True)
class ScoredScan:
    row: Row
    reading: ScanReading
    passed_first_gate: bool = True
    """Whether the fundus bundle, which sees every picture first, would pass it on as a scan."""

    @property
    def quality(self) -> Quality:
        return grade_scan([grade_frame(frame) for frame in self.reading.frames])

    def strongest(self, output: str) -> RawOutput:
        frame = max(self.reading.frames, key=lambda frame: frame.logits[output].mean())
        return RawOutput(frame.logits[output], frame.novelty)


def score_scans(
    rows: Sequence[Row], bundle: OctBundle, device: Device = "auto"
) -> list[ScoredScan]:
    reader = ScanReader(Networks(bundle, device), bundle.description)
    return for_each(rows, lambda row: ScoredScan(row, reader(picture_of(row))), "scoring OCT")


def rescored(scans: Sequence[ScoredScan], bundle: OctBundle, device: Device) -> list[ScoredScan]:
    """The same scans, as another bundle reads them."""
    again = score_scans([scan.row for scan in scans], bundle, device)
    return [replace(scan, reading=new.reading) for scan, new in zip(scans, again, strict=True)]


def routed(
    rows: Sequence[Row], models: Models, device: Device
) -> tuple[list[Scored], list[ScoredScan]]:
    """A row marked as a scan stays among the scans, even if the first gate would turn it away."""

    def is_offered(each: Scored) -> bool:
        is_marked = "modality" in each.row.model_fields_set
        return each.row.modality == Modality.OCT if is_marked else each.may_be_scan

    glanced = score(rows, models.fundus, device)
    offered = list(filter(is_offered, glanced))
    read = score_scans([each.row for each in offered], models.oct, device) if offered else []
    scans = [
        replace(scan, passed_first_gate=each.may_be_scan)
        for each, scan in zip(offered, read, strict=True)
        if each.row.modality == Modality.OCT or Problem.NO_RETINA not in scan.quality.problems
    ]
    taken = {scan.row.number for scan in scans}
    return [each for each in glanced if each.row.number not in taken], scans
