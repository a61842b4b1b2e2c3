"""Executors: they run images through the pipelines, on the CPU's cores or with a GPU."""

import atexit
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Literal

import structlog

from ocuscreen.domain.errors import Busy
from ocuscreen.imaging.file import picture_of_series
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.gpu.cuda import Gpu, NoGpu
from ocuscreen.inference.oct import rules_of
from ocuscreen.inference.runtime import Device, Networks, cores, on_gpu
from ocuscreen.metrics import Metrics
from ocuscreen.screening.fundus.reader import FundusReader, FundusReading
from ocuscreen.screening.models import Models
from ocuscreen.screening.oct.reader import ScanReader, ScanReading
from ocuscreen.screening.pipeline import Examiner, Outcome, Task
from ocuscreen.screening.worker_pool import CHANNELS_PER_WORKER, WorkerPool

MOST_WORKERS = 24
"""More would outrun the one process that gathers their results."""
RETRY_SECONDS = 5
log = structlog.get_logger()


class CpuExecutor:
    """Safe to share between threads. Each core takes one picture at a time through the networks."""

    device: Literal["cpu"] = "cpu"
    works = True

    def __init__(self, models: Models, metrics: Metrics) -> None:
        self.rules, self._metrics, count = rules_of(models.oct), metrics, cores()
        self.capacity = 2 * count
        fundus, scans = models.fundus.description, models.oct.description
        self._examiner = Examiner(fundus, scans, self.rules)
        self._reader = FundusReader(Networks(models.fundus, "cpu"), fundus.preprocessing, metrics)
        self._scan_reader = ScanReader(Networks(models.oct, "cpu"), scans)
        self._waiting = metrics.queue_depth.labels("inference")
        self._orders = ThreadPoolExecutor(2 * self.capacity, "viewer")
        self._readers = ThreadPoolExecutor(count, "reader")
        # Their own pool, so that no photograph waits behind a volume's hundreds of frames.
        self._scanners = ThreadPoolExecutor(count, "scanner")

    def close(self) -> None:
        for pool in (self._orders, self._readers, self._scanners):
            pool.shutdown()

    def see(self, order: Task) -> Future[Outcome]:
        self._waiting.inc()
        return self._orders.submit(self._see, order)

    def _see(self, order: Task) -> Outcome:
        picture, reading = self._readers.submit(self._read, order).result()
        return self._examiner.examine(order, picture, reading, self._read_scan)

    def _read(self, order: Task) -> tuple[Picture, FundusReading]:
        self._waiting.dec()
        self._metrics.batch_size.observe(1)
        with self._metrics.timing("decode"):
            picture = picture_of_series(order.source)
        return picture, self._reader(picture, self._readers)

    def _read_scan(self, picture: Picture) -> ScanReading:
        with self._metrics.timing("oct"):
            return self._scan_reader(picture, self._scanners)


class GpuExecutor:
    """Safe to share between threads."""

    device: Literal["cuda"] = "cuda"

    def __init__(self, models: Models, metrics: Metrics, gpu: Gpu | None = None) -> None:
        self.rules, self._metrics = rules_of(models.oct), metrics
        workers = min(cores(), MOST_WORKERS)
        self.capacity = workers * CHANNELS_PER_WORKER
        examiner = Examiner(models.fundus.description, models.oct.description, self.rules)
        graphs = models.fundus.graphs | models.oct.graphs
        self._start = partial(WorkerPool, graphs, examiner, gpu or Gpu(), workers)
        self._crew: WorkerPool | None = self._start()
        self._orders = ThreadPoolExecutor(self.capacity, "viewer")
        self._waiting = metrics.queue_depth.labels("inference")
        metrics.gpu_lost.set_function(lambda: not self.works)
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="gpu", daemon=True)
        self._keeper.start()
        atexit.register(self.close)  # or multiprocessing would wait for the crew for ever

    @property
    def works(self) -> bool:
        return self._crew is not None

    def close(self) -> None:
        atexit.unregister(self.close)
        self._orders.shutdown()
        self._closed.set()
        if crew := self._crew:
            crew.stop()
        self._keeper.join()

    def see(self, order: Task) -> Future[Outcome]:
        self._waiting.inc()
        return self._orders.submit(self._see, order)

    def _see(self, order: Task) -> Outcome:
        self._waiting.dec()
        try:
            answer = crew.ask(order) if (crew := self._crew) else None
        except (EOFError, OSError):
            answer = None
        if not answer or not answer.outcome:
            raise Busy("the GPU is not answering; send it again later")
        for stage, seconds in answer.seconds.items():
            self._metrics.stage_seconds.labels(stage).observe(seconds)
        if isinstance(answer.outcome, Exception):
            raise answer.outcome
        self._metrics.batch_size.observe(answer.batch_size)
        return answer.outcome

    def _keep(self) -> None:
        while crew := self._crew:
            if not self._closed.is_set():
                cause = crew.until_fallen()
            self._crew = None
            crew.stop()
            while not (self._crew or self._closed.is_set()):
                log.error("the GPU is lost, and nothing is screened until it is back", cause=cause)
                try:
                    self._crew = None if self._closed.wait(RETRY_SECONDS) else self._start()
                except (NoGpu, OSError) as error:
                    cause = str(error)


def open_executor(models: Models, device: Device, metrics: Metrics) -> CpuExecutor | GpuExecutor:
    return on_gpu(device, lambda: GpuExecutor(models, metrics)) or CpuExecutor(models, metrics)
