"""Lets many processes share one GPU: each sends through a channel, and one batches for all."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from ctypes import Array, c_char, c_double
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np

from ocuscreen.domain.arrays import Floats
from ocuscreen.inference.gpu import cuda

IDLE_CHECK_SECONDS = 5
"""An idle GPU is tried this often, so that its loss is known before an image meets it."""
Layout = dict[str, tuple[tuple[int, ...], str, int]]
"""Each input's shape, type and offset in a channel's memory."""


@dataclass(frozen=True)
class Channel:
    """One end of a worker's link to the GPU process.

    Pixels go by shared memory: a full pipe would stall the GPU on a busy sender.
    """

    pipe: Connection
    memory: "Array[c_char]"

    def arrays(self, layout: Layout) -> dict[str, Any]:
        return {
            name: np.ndarray(shape, kind, memoryview(self.memory), offset)
            for name, (shape, kind, offset) in layout.items()
        }


class RemoteNetworks:
    """Runs graphs in the GPU process. Safe to call from several threads, one at a time."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._lock = channel, threading.Lock()
        self.batch_size = 0
        """Of the batch that the last call was part of."""

    def run(self, graph: str, **inputs: Any) -> dict[str, Floats]:
        layout, offset = Layout(), 0
        for name, values in inputs.items():
            layout[name] = values.shape, values.dtype.str, offset
            offset += values.nbytes
        with self._lock:
            for name, shared in self._channel.arrays(layout).items():
                shared[:] = inputs[name]
            self._channel.pipe.send((graph, layout))
            outputs, self.batch_size = self._channel.pipe.recv()
        return cuda.finite(outputs)


def serve(
    graphs: Mapping[str, cuda.GpuGraph], channels: Sequence[Channel], answered: c_double
) -> None:
    """Runs whatever is waiting, until a channel closes or the GPU fails. `answered` is the time."""
    by_pipe: dict[Any, Channel] = {channel.pipe: channel for channel in channels}
    while True:
        asked = defaultdict(list)
        for pipe in wait(list(by_pipe), IDLE_CHECK_SECONDS):
            channel = by_pipe[pipe]
            graph, layout = channel.pipe.recv()
            asked[graph].append((channel, channel.arrays(layout)))
        for graph, requests in asked.items():
            _answer(graphs[graph], requests)
        if not asked:
            next(iter(graphs.values()))(None)
        answered.value = time.monotonic()


def _answer(graph: cuda.GpuGraph, requests: Sequence[tuple[Channel, Mapping[str, Any]]]) -> None:
    names = list(requests[0][1])
    batch = {name: [row for _, inputs in requests for row in inputs[name]] for name in names}
    outputs, start = graph(batch), 0
    for channel, inputs in requests:
        rows = slice(start, start + len(inputs[names[0]]))
        share = {name: values[rows] for name, values in outputs.items()}
        channel.pipe.send((share, min(graph.batch, len(batch[names[0]]))))
        start = rows.stop
