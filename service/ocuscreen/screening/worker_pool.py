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
from ocuscreen.inference.gpu import cuda
from ocuscreen.inference.gpu.batcher import Channel, RemoteNetworks, serve
from ocuscreen.screening.oct.reader import FRAMES_AT_ONCE
from ocuscreen.screening.pipeline import Outcome, Task
from ocuscreen.screening.router import Descriptions, Router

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
    """Starts one GPU process and its workers. If any of them fails, the whole pool has failed.

    They end by themselves when this process does.
    """

    def __init__(
        self, graphs: Mapping[str, bytes], described: Descriptions, gpu: cuda.Gpu, workers: int
    ) -> None:
        context = multiprocessing.get_context("spawn")  # neither CUDA nor threads survive a fork
        self._answered = context.RawValue(c_double)
        self._processes: list[BaseProcess] = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        count = workers * CHANNELS_PER_WORKER
        tasks, requests = ([context.Pipe() for _ in range(count)] for _ in range(2))
        # Kept, since freed memory would be handed out again while the others still use it.
        self._memories = [context.RawArray(c_char, _channel_bytes(described)) for _ in range(count)]
        requesting, serving = (
            [
                Channel(ends[n], memory)
                for ends, memory in zip(requests, self._memories, strict=True)
            ]
            for n in (0, 1)
        )
        self._faults, reporting = context.Pipe(duplex=False)
        slots = [(theirs, channel) for (_, theirs), channel in zip(tasks, requesting, strict=True)]
        for target, *arguments in [
            *((_run_worker, described, slots[n::workers]) for n in range(workers)),
            (_run_gpu, graphs, gpu, serving, self._answered, reporting),
        ]:
            self._processes.append(context.Process(target=target, args=arguments, daemon=True))  # type: ignore[arg-type]
            with _script_hidden():
                self._processes[-1].start()
        for pipe in (
            reporting,
            *(channel.pipe for channel in requesting + serving),
            *(d[0] for d in slots),
        ):
            pipe.close()
        for ours, _ in tasks:
            self._idle.put(ours)
        if fault := self._fault(LOADING_SECONDS):
            self.stop()
            raise cuda.NoGpu(fault)

    def run(self, task: Task) -> Reply:
        """Has a worker run the task. Raises EOFError or OSError once the pool has failed."""
        pipe = self._idle.get()
        try:
            pipe.send(task)
            reply: Reply = pipe.recv()
            return reply
        finally:
            self._idle.put(pipe)

    def wait_for_failure(self) -> str:
        """Blocks until a process ends or the GPU hangs, and gives the cause."""
        while not wait([process.sentinel for process in self._processes], timeout=1):
            if time.monotonic() - self._answered.value > HUNG_SECONDS:
                return "it has stopped answering"
        return self._fault(0) or ""

    def stop(self) -> None:
        for process in self._processes:
            process.kill()

    def _fault(self, seconds: float) -> str | None:
        with suppress(EOFError):
            if self._faults.poll(seconds):
                fault: str | None = self._faults.recv()
                return fault
        return "one of its processes ended or hung"


@contextmanager
def _script_hidden() -> Iterator[None]:
    """Hides `__main__`, or each new process would run the caller's script again."""
    with _HIDING:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = script


def _channel_bytes(described: Descriptions) -> int:
    sizes, scans = described.fundus.preprocessing, described.oct
    side = max(sizes.whole_px, sizes.crop_px + 8, sizes.retina_px)  # a crop comes with features
    return max(3 * side**2, FRAMES_AT_ONCE * scans.width_px * scans.height_px)


def _leave_signals_to_the_parent() -> None:
    """Ignores SIGINT and SIGTERM, which reach the whole group while the parent is finishing."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _run_gpu(
    graphs: Mapping[str, bytes],
    gpu: cuda.Gpu,
    channels: Sequence[Channel],
    answered: c_double,
    faults: Connection,
) -> None:
    _leave_signals_to_the_parent()
    try:
        loaded = cuda.load(graphs, gpu)
        answered.value = time.monotonic()
        faults.send(None)
        serve(loaded, channels, answered)
    except Exception as error:  # after any CUDA error, only a new process can use the GPU
        with suppress(OSError):
            faults.send(str(error) or "a worker ended")


def _run_worker(described: Descriptions, slots: Sequence[tuple[Connection, Channel]]) -> None:
    _leave_signals_to_the_parent()
    if sys.platform != "win32":
        os.nice(5)  # every image also passes through the two other processes, so they come first
    cv2.setNumThreads(1)
    decoding, scanners = threading.Lock(), ThreadPoolExecutor(CHANNELS_PER_WORKER)

    def run(task: Task, networks: RemoteNetworks, reply: Reply) -> Outcome:
        router = Router(described, networks, networks, networks, reply)
        with decoding, reply.timing("decode"):
            picture = picture_of_series(task.source)
        first = router.first.read(picture)
        reply.batch_size = networks.batch_size
        return router.finish(task, picture, first, scanners)

    def serve_slot(tasks: Connection, channel: Channel) -> None:
        networks = RemoteNetworks(channel)
        try:
            while True:
                task, reply = tasks.recv(), Reply()
                try:
                    reply.outcome = run(task, networks, reply)
                except (EOFError, ConnectionError):
                    return
                except (OcuscreenError, OSError, MemoryError) as error:
                    reply.outcome = error
                except Exception:  # raised again in the caller's process
                    reply.outcome = RuntimeError(traceback.format_exc())
                tasks.send(reply)
        finally:
            os._exit(0)  # the parent or the GPU has gone, and the other channels must not wait

    for slot in slots[1:]:
        threading.Thread(target=serve_slot, args=slot).start()
    serve_slot(*slots[0])
