"""The service and three alternatives, in turn in each round, so that a ratio shares its noise."""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import onnxruntime
import timm
import torch

from benchmarks.speed.client import post
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.served import serving
from benchmarks.speed.timing import RUN_COLUMNS, cells, heading, load, row, spread
from demo.peers import LOOPBACK
from demo.service import free_port, wait_for
from ocuscreen.evaluation.scoring import installed_gate
from ocuscreen.imaging.decode import decode
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.runtime import Networks, cores
from ocuscreen.metrics import Metrics
from ocuscreen.screening.fundus.reader import FundusReader
from ocuscreen.training.core.export import export

OURS, LONE = "ocuscreen, 8 clients", "ocuscreen, 1 client"
RESNET, LITSERVE, BARE = "One ResNet-50 pass at 512 px", "LitServe, 8 clients", "Our networks alone"
RIVAL_ROUNDS = 5
RATIOS = [
    ("Throughput over ResNet-50's", OURS, RESNET, "rate", "at least 4"),
    ("A lone request's time over ResNet-50's", LONE, RESNET, "median_ms", "at most 0.6"),
    ("Throughput over LitServe's", OURS, LITSERVE, "rate", "at least 2"),
    ("95th percentile over LitServe's", OURS, LITSERVE, "p95_ms", "at most 0.5"),
    ("Throughput over our networks' alone", OURS, BARE, "rate", "at least 0.7"),
]


def compare(inputs: Inputs) -> None:
    jpegs, runs = inputs.jpegs("3"), defaultdict(list)
    with serving(device="cpu") as service, _litserve(jpegs[0]) as usual:
        ours = partial(post, service.url, service.key)
        loads = {
            OURS: (ours, jpegs, 8, 128),
            LONE: (ours, jpegs, 1, 32),
            RESNET: (_resnet(), [None], 1, 16),
            LITSERVE: (usual, jpegs, 8, 96),
            BARE: (*_networks(jpegs), cores(), 96),
        }
        for call, items, clients, _ in loads.values():
            load(call, items, clients, clients)
        for _ in range(RIVAL_ROUNDS):
            for name, (*arguments, count) in loads.items():
                runs[name].append(load(*arguments, inputs.count(count)))
    heading("3 MP", *RUN_COLUMNS)
    for name, each in runs.items():
        row(name, *cells(each))
    heading("Ratio", "Measured", "Target")
    for name, ours, theirs, figure, target in RATIOS:
        pairs = zip(runs[ours], runs[theirs], strict=True)
        row(name, spread((getattr(a, figure) / getattr(b, figure) for a, b in pairs), 2), target)


def _resnet() -> Callable[[None], object]:
    """Times the least that the H-UQ-MFF paper's own pipeline can cost, on every core."""
    images, options = torch.rand(2, 3, 512, 512), onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    graph = export(timm.create_model("resnet50"), {"x": images}, ["y"])
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda _: session.run(None, {"x": images[:1].numpy()})


def _networks(jpegs: list[bytes]) -> tuple[Callable[[Any], object], list[Any]]:
    """Times the networks alone, on the very tensors that the pipeline gives them."""
    bundle, calls = read_bundle(FundusDescription), []
    networks, gate = Networks(bundle, "cpu"), installed_gate("cpu")

    class Recorder:
        def run(self, graph: str, **inputs: Any) -> Any:
            calls[-1].append((graph, inputs))
            return networks.run(graph, **inputs)

    for jpeg in jpegs:
        calls.append([])
        FundusReader(Recorder(), bundle.description, gate, Metrics())(decode(jpeg))
    whole = sum(len(each) == len(bundle.graphs) for each in calls)
    print(f"\n{whole} of the {len(jpegs)} images go through every network.")
    return lambda each: [networks.run(graph, **inputs) for graph, inputs in each], calls


@contextmanager
def _litserve(jpeg: bytes) -> Iterator[Callable[[bytes], bytes]]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.speed.litserve_baseline", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    call = partial(post, f"http://{LOOPBACK}:{port}", "")

    def answer() -> bytes | None:
        with suppress(ConnectionError):
            return call(jpeg)

    try:
        assert b'"quality"' in wait_for(answer)
        yield call
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
