"""The processes that keep a GPU fed: one runs the networks, and the others do all the rest.

Threads alone cannot: the Python that runs for each image would hold them all to one core's pace.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from ctypes import c_char, c_double
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from types import ModuleType

import cv2

from ocuscreen.domain.errors import OcuscreenError
from ocuscreen.imaging.file import picture_of_series
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.gpu import cuda
from ocuscreen.inference.gpu.batcher import Channel, RemoteNetworks, serve
from ocuscreen.screening.fundus.reader import FundusReader
from ocuscreen.screening.oct.reader import FRAMES_AT_ONCE, ScanReader, ScanReading
from ocuscreen.screening.pipeline import Examiner, Outcome, Task

CHANNELS_PER_WORKER = 4
"""Images in hand in one worker. Most of them are waiting for the GPU, and fill its batches."""
HUNG_SECONDS, LOADING_SECONDS = 60, 300
_HIDING = threading.Lock()


@dataclass
class Reply:
    outcome: Outcome | Exception | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage."""
    batch_size: int = 0

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] = time.perf_counter() - started


class WorkerPool:
    """It stands or falls as one. Its processes end by themselves when this one does."""

    def __init__(
        self, graphs: Mapping[str, bytes], examiner: Examiner, gpu: cuda.Gpu, workers: int
    ) -> None:
        context = multiprocessing.get_context("spawn")  # neither CUDA nor threads survive a fork
        self._answered = context.RawValue(c_double)
        self._processes: list[BaseProcess] = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        count = workers * CHANNELS_PER_WORKER
        orders, requests = ([context.Pipe() for _ in range(count)] for _ in range(2))
        # Kept, since freed memory would be handed out again while the others still use it.
        self._memories = [context.RawArray(c_char, _lane_bytes(examiner)) for _ in range(count)]
        asking, serving = (
            [
                Channel(ends[n], memory)
                for ends, memory in zip(requests, self._memories, strict=True)
            ]
            for n in (0, 1)
        )
        self._news, telling = context.Pipe(duplex=False)
        desks = [(theirs, lane) for (_, theirs), lane in zip(orders, asking, strict=True)]
        for target, *arguments in [
            *((_work, examiner, desks[n::workers]) for n in range(workers)),
            (_drive, graphs, gpu, serving, self._answered, telling),
        ]:
            self._processes.append(context.Process(target=target, args=arguments, daemon=True))  # type: ignore[arg-type]
            with _script_hidden():
                self._processes[-1].start()
        for pipe in (telling, *(lane.pipe for lane in asking + serving), *(d[0] for d in desks)):
            pipe.close()
        for ours, _ in orders:
            self._idle.put(ours)
        if fault := self._fault(LOADING_SECONDS):
            self.stop()
            raise cuda.NoGpu(fault)

    def ask(self, order: Task) -> Reply:
        """Raises EOFError or OSError once the crew has fallen."""
        pipe = self._idle.get()
        try:
            pipe.send(order)
            answer: Reply = pipe.recv()
            return answer
        finally:
            self._idle.put(pipe)

    def until_fallen(self) -> str:
        """Waits, and gives the cause."""
        while not wait([process.sentinel for process in self._processes], timeout=1):
            if time.monotonic() - self._answered.value > HUNG_SECONDS:
                return "it has stopped answering"
        return self._fault(0) or ""

    def stop(self) -> None:
        for process in self._processes:
            process.kill()

    def _fault(self, seconds: float) -> str | None:
        with suppress(EOFError):
            if self._news.poll(seconds):
                fault: str | None = self._news.recv()
                return fault
        return "one of its processes ended or hung"


@contextmanager
def _script_hidden() -> Iterator[None]:
    """Or each new process would run the caller's script again, of which it needs nothing."""
    with _HIDING:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = script


def _lane_bytes(examiner: Examiner) -> int:
    sizes, scans = examiner.fundus.preprocessing, examiner.oct
    side = max(sizes.whole_px, sizes.crop_px + 8, sizes.retina_px)  # a crop comes with features
    return max(3 * side**2, FRAMES_AT_ONCE * scans.width_px * scans.height_px)


def _leave_signals_to_the_parent() -> None:
    """A terminal and systemd signal the whole group, while the parent has work to finish."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _drive(
    graphs: Mapping[str, bytes],
    gpu: cuda.Gpu,
    lanes: Sequence[Channel],
    answered: c_double,
    news: Connection,
) -> None:
    _leave_signals_to_the_parent()
    try:
        loaded = cuda.load(graphs, gpu)
        answered.value = time.monotonic()
        news.send(None)
        serve(loaded, lanes, answered)
    except Exception as error:  # after any CUDA error, only a new process can use the GPU
        with suppress(OSError):
            news.send(str(error) or "a worker ended")


def _work(examiner: Examiner, desks: Sequence[tuple[Connection, Channel]]) -> None:
    _leave_signals_to_the_parent()
    if sys.platform != "win32":
        os.nice(5)  # every image also passes through the two other processes, so they come first
    cv2.setNumThreads(1)
    decoding, scanners = threading.Lock(), ThreadPoolExecutor(CHANNELS_PER_WORKER)

    def see(order: Task, networks: RemoteNetworks, answer: Reply) -> Outcome:
        def read_scan(picture: Picture) -> ScanReading:
            with answer.timing("oct"):
                return ScanReader(networks, examiner.oct)(picture, scanners)

        with decoding, answer.timing("decode"):
            picture = picture_of_series(order.source)
        reading = FundusReader(networks, examiner.fundus.preprocessing, answer)(picture)
        answer.batch_size = networks.batch_size
        return examiner.examine(order, picture, reading, read_scan)

    def attend(orders: Connection, lane: Channel) -> None:
        networks = RemoteNetworks(lane)
        try:
            while True:
                order, answer = orders.recv(), Reply()
                try:
                    answer.outcome = see(order, networks, answer)
                except (EOFError, ConnectionError):
                    return
                except (OcuscreenError, OSError) as error:
                    answer.outcome = error
                except Exception:  # raised again in the caller's process
                    answer.outcome = RuntimeError(traceback.format_exc())
                orders.send(answer)
        finally:
            os._exit(0)  # the parent or the GPU has gone, and the other lanes must not wait

    for desk in desks[1:]:
        threading.Thread(target=attend, args=desk).start()
    attend(*desks[0])
