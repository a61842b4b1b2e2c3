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
from ocuscreen.inference.cpu import load_checked
from ocuscreen.inference.gpu.cuda import Gpu, NoGpu
from ocuscreen.inference.runtime import Device, cores, on_gpu
from ocuscreen.metrics import Metrics
from ocuscreen.screening.fundus.reader import FundusReading
from ocuscreen.screening.models import Models
from ocuscreen.screening.pipeline import Outcome, Task
from ocuscreen.screening.router import Descriptions, Router
from ocuscreen.screening.worker_pool import CHANNELS_PER_WORKER, WorkerPool

MOST_WORKERS = 24
"""More would outrun the one process that gathers their results."""
RETRY_SECONDS = 5
log = structlog.get_logger()


class CpuExecutor:
    """Has each core take one picture at a time through the networks. Safe to share."""

    device: Literal["cpu"] = "cpu"
    works = True

    def __init__(self, models: Models, metrics: Metrics) -> None:
        self._metrics, count = metrics, cores()
        self.capacity = 2 * count
        self._router = Router.of(models, "cpu", metrics)
        self._waiting = metrics.queue_depth.labels("inference")
        self._tasks = ThreadPoolExecutor(2 * self.capacity, "executor")
        self._readers = ThreadPoolExecutor(count, "reader")
        # Their own pool, so that no photograph waits behind a volume's hundreds of frames.
        self._scanners = ThreadPoolExecutor(count, "scanner")

    def close(self) -> None:
        for pool in (self._tasks, self._readers, self._scanners):
            pool.shutdown()

    def submit(self, task: Task) -> Future[Outcome]:
        self._waiting.inc()
        return self._tasks.submit(self._run, task)

    def _run(self, task: Task) -> Outcome:
        picture, reading = self._readers.submit(self._read, task).result()
        return self._router.finish(task, picture, reading, self._scanners)

    def _read(self, task: Task) -> tuple[Picture, FundusReading]:
        self._waiting.dec()
        self._metrics.batch_size.observe(1)
        with self._metrics.timing("decode"):
            picture = picture_of_series(task.source)
        return picture, self._router.first.read(picture, self._readers)


class GpuExecutor:
    """Sends images to a GPU's worker pool. Safe to share between threads.

    When the GPU is lost it starts another pool, and never falls back to the CPU.
    """

    device: Literal["cuda"] = "cuda"

    def __init__(self, models: Models, metrics: Metrics, gpu: Gpu | None = None) -> None:
        for bundle in models.of_pictures:
            load_checked(bundle)
        self._metrics = metrics
        workers = min(cores(), MOST_WORKERS)
        self.capacity = workers * CHANNELS_PER_WORKER
        graphs = models.fundus.graphs | models.oct.graphs | models.gate.graphs
        self._start = partial(WorkerPool, graphs, Descriptions.of(models), gpu or Gpu(), workers)
        self._pool: WorkerPool | None = self._start()
        self._tasks = ThreadPoolExecutor(self.capacity, "executor")
        self._waiting = metrics.queue_depth.labels("inference")
        metrics.gpu_lost.set_function(lambda: not self.works)
        self._closed = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name="gpu", daemon=True)
        self._supervisor.start()
        atexit.register(self.close)  # or multiprocessing would wait for the pool for ever

    @property
    def works(self) -> bool:
        return self._pool is not None

    def close(self) -> None:
        atexit.unregister(self.close)
        self._tasks.shutdown()
        self._closed.set()
        if pool := self._pool:
            pool.stop()
        self._supervisor.join()

    def submit(self, task: Task) -> Future[Outcome]:
        self._waiting.inc()
        return self._tasks.submit(self._run, task)

    def _run(self, task: Task) -> Outcome:
        self._waiting.dec()
        try:
            reply = pool.run(task) if (pool := self._pool) else None
        except (EOFError, OSError):
            reply = None
        if not reply or not reply.outcome:
            raise Busy("the GPU is not answering; send it again later")
        for stage, seconds in reply.seconds.items():
            self._metrics.stage_seconds.labels(stage).observe(seconds)
        if isinstance(reply.outcome, Exception):
            raise reply.outcome
        self._metrics.batch_size.observe(reply.batch_size)
        return reply.outcome

    def _supervise(self) -> None:
        while pool := self._pool:
            if not self._closed.is_set():
                cause = pool.wait_for_failure()
            self._pool = None
            pool.stop()
            while not (self._pool or self._closed.is_set()):
                log.error("the GPU is lost, and nothing is screened until it is back", cause=cause)
                try:
                    self._pool = None if self._closed.wait(RETRY_SECONDS) else self._start()
                except (NoGpu, OSError) as error:
                    cause = str(error)


def open_executor(models: Models, device: Device, metrics: Metrics) -> CpuExecutor | GpuExecutor:
    return on_gpu(device, lambda: GpuExecutor(models, metrics)) or CpuExecutor(models, metrics)
