"""Runs a manifest's OCT scans through the serving code."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ocuscreen.domain.arrays import Floats
from ocuscreen.evaluation.manifest import Row
from ocuscreen.evaluation.scoring import picture_of
from ocuscreen.inference.oct import OctBundle
from ocuscreen.inference.runtime import Device, Networks, cores
from ocuscreen.progress import tracked
from ocuscreen.screening.oct.reader import ScanReader, ScanReading


@dataclass(frozen=True)
class Evidence:
    logits: Floats
    novelty: float


@dataclass(frozen=True)
class ScoredScan:
    row: Row
    reading: ScanReading

    def strongest(self, output: str) -> Evidence:
        frame = max(self.reading.frames, key=lambda frame: frame.logits[output].mean())
        return Evidence(frame.logits[output], frame.novelty)


def score_scans(
    rows: Sequence[Row], bundle: OctBundle, device: Device = "auto"
) -> list[ScoredScan]:
    reader = ScanReader(Networks(bundle, device), bundle.description)
    with ThreadPoolExecutor(cores()) as pool:
        scored = pool.map(lambda row: ScoredScan(row, reader(picture_of(row))), rows)
        return list(tracked(scored, "scoring OCT", total=len(rows)))
