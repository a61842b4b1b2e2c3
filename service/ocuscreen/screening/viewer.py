"""Sends each picture to the networks for its modality, and gives its result."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from ocuscreen.domain.problems import Problem
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.batcher import Batcher
from ocuscreen.inference.oct import rules_of
from ocuscreen.inference.runtime import Device, Networks, cores
from ocuscreen.metrics import Metrics
from ocuscreen.screening.gate import POSSIBLE_OCT_CHANCE
from ocuscreen.screening.image import image_result
from ocuscreen.screening.models import Models
from ocuscreen.screening.oct.image import scan_result
from ocuscreen.screening.oct.reader import ScanReader
from ocuscreen.screening.reader import Reader, Reading

MAX_BATCH = {"cpu": 2, "cuda": 32}


@dataclass(frozen=True)
class Seen:
    served: ImageResult
    shown: ImageResult
    """The same, unless every finding was asked for. No decision rests on it."""


class Viewer:
    """Safe to share between threads, whose photographs it batches together."""

    def __init__(self, models: Models, device: Device, metrics: Metrics) -> None:
        self._models, self._metrics, self.rules = models, metrics, rules_of(models.oct)
        networks = Networks(models.fundus, device)
        self.device = networks.device
        self._batcher = Batcher(
            Reader(networks, models.fundus.description.preprocessing, metrics),
            workers=cores() if self.device == "cpu" else 2,
            max_size=MAX_BATCH[self.device],
        )
        metrics.queue_depth.labels("inference").set_function(lambda: self._batcher.depth)
        self._read_scan = ScanReader(Networks(models.oct, self.device), models.oct.description)
        self._scanners = ThreadPoolExecutor(cores(), "scanner")

    def close(self) -> None:
        self._batcher.close()
        self._scanners.shutdown()

    def read(self, picture: Picture) -> Future[Reading]:
        """Through the fundus bundle, whose gate also says what else a picture may be."""
        return self._batcher.submit(picture)

    def see(
        self,
        name: str,
        picture: Picture,
        reading: Reading,
        *,
        grade_all: bool,
        group: str | None = None,
    ) -> Seen:
        """`group` is the patient's, for a bundle with thresholds by group."""
        result: Callable[..., ImageResult]
        result = partial(
            image_result, name, reading, self._models.fundus.description.for_group(group)
        )
        # The gate saw only the middle frame of a volume, which may be a blink.
        if reading.oct_chance >= POSSIBLE_OCT_CHANCE or picture.frames:
            with self._metrics.timing("oct"):
                scan = self._read_scan(picture, self._scanners)
            as_scan = partial(scan_result, name, scan, self._models.oct.description, self.rules)
            is_tagged_scan = reading.modality == Modality.OCT and picture.frames
            if is_tagged_scan or Problem.NO_RETINA not in as_scan().quality.problems:
                result = as_scan
            elif reading.modality == Modality.OCT:  # a form or noise can look like an empty scan
                other = replace(reading, modality=Modality.OTHER)
                result = partial(image_result, name, other, self._models.fundus.description)
        served = result()
        return Seen(served, result(grade_all=True) if grade_all else served)
