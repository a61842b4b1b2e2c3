"""Runs a manifest's images through the serving code."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2

from ocuscreen.domain.errors import InvalidManifest, TooLarge, UnreadableImage
from ocuscreen.domain.quality import Quality
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.calibration.temperature import RawOutput
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.inference.gate import GateDescription
from ocuscreen.inference.oct import OctBundle, OctGate
from ocuscreen.inference.runtime import Device, Networks, cores
from ocuscreen.metrics import Metrics
from ocuscreen.progress import tracked
from ocuscreen.screening.fundus.reader import FundusReader, FundusReading
from ocuscreen.screening.gate import Gate
from ocuscreen.screening.models import Models
from ocuscreen.screening.oct.quality import grade_frame, grade_scan
from ocuscreen.screening.oct.reader import ScanReader, ScanReading
from ocuscreen.screening.router import Router
from ocuscreen.settings import read_settings

Found = TypeVar("Found")


@dataclass(frozen=True)
class Scored:
    row: Row
    reading: FundusReading


def picture_of(row: Row) -> Picture:
    try:
        return replace(decode(row.path.read_bytes()), is_disc_crop=row.view == "disc")
    except (UnreadableImage, TooLarge, OSError) as error:
        raise InvalidManifest(f"row {row.number}, '{row.name}': {error}") from error


def installed_gate(device: Device = "auto") -> Gate:
    bundle = read_bundle(GateDescription, read_settings().models_dir)
    return Gate(Networks(bundle, device), bundle.description)


def score(rows: Sequence[Row], bundle: FundusBundle, device: Device = "auto") -> list[Scored]:
    cv2.setNumThreads(1)  # the cores are already shared out between images
    read = FundusReader(
        Networks(bundle, device), bundle.description, installed_gate(device), Metrics()
    )
    return for_each(rows, lambda row: Scored(row, read(picture_of(row))), "scoring")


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
    gate: OctGate
    passed_first_gate: bool = True
    """Whether the fundus bundle, which sees every picture first, would pass it on as a scan."""

    @property
    def quality(self) -> Quality:
        grades = [grade_frame(frame, self.gate) for frame in self.reading.frames]
        return grade_scan(grades, self.gate)

    def strongest(self, output: str) -> RawOutput:
        frame = max(self.reading.frames, key=lambda frame: frame.logits[output].mean())
        return RawOutput(frame.logits[output], frame.novelty)


def score_scans(
    rows: Sequence[Row], bundle: OctBundle, device: Device = "auto"
) -> list[ScoredScan]:
    reader = ScanReader(Networks(bundle, device), bundle.description, installed_gate(device))
    gate = bundle.description.gate
    return for_each(rows, lambda row: ScoredScan(row, reader(picture_of(row)), gate), "scoring OCT")


def rescored(scans: Sequence[ScoredScan], bundle: OctBundle, device: Device) -> list[ScoredScan]:
    """The same scans, as another bundle reads them."""
    again = score_scans([scan.row for scan in scans], bundle, device)
    return [
        replace(new, passed_first_gate=scan.passed_first_gate)
        for scan, new in zip(scans, again, strict=True)
    ]


def routed(
    rows: Sequence[Row], models: Models, device: Device
) -> tuple[list[Scored], list[ScoredScan]]:
    """Scores each row by the pipeline that its `modality` names, or else as the service would."""
    cv2.setNumThreads(1)  # the cores are already shared out between images
    router, gate = Router.of(models, device, Metrics()), models.oct.description.gate

    def scored_of(row: Row) -> Scored | ScoredScan:
        first = router.first.read(picture := picture_of(row))
        if "modality" not in row.model_fields_set:
            reading = router.route(picture, first).reading
        else:
            reading = router.oct.read(picture) if row.modality == Modality.OCT else first
        if isinstance(reading, ScanReading):
            return ScoredScan(row, reading, gate, router.may_be_scan(picture, first))
        return Scored(row, reading)

    scored = for_each(rows, scored_of, "scoring")
    return (
        [each for each in scored if isinstance(each, Scored)],
        [each for each in scored if isinstance(each, ScoredScan)],
    )
