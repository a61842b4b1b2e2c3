"""The pipeline and the service on a GPU, and their results beside the CPU's."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.speed.client import post
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.served import serving
from benchmarks.speed.timing import ROUNDS, RUN_COLUMNS, cells, heading, load, row
from ocuscreen.domain.results import Screening
from ocuscreen.imaging.file import File
from ocuscreen.metrics import Metrics
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener


def screen(screener: Screener, jpeg: bytes) -> Screening:
    return screener.screen([File.of("x", jpeg)], None)


def compare(inputs: Inputs) -> None:
    jpegs, results, notes = inputs.jpegs("3", len(inputs.photographs) or 16), [], []
    heading("3 MP", *RUN_COLUMNS)
    for device, count in (("cuda", 3000), ("cpu", 400)):
        metrics, started = Metrics(), time.perf_counter()
        with Screener(read_models(), device, metrics) as screener:
            seconds = time.perf_counter() - started
            with ThreadPoolExecutor(screener.capacity) as pool:
                results.append(list(pool.map(partial(screen, screener), jpegs)))
            for clients, each in ((1, 20), (screener.capacity, count)):
                call = lambda jpeg: screen(screener, jpeg).model_dump_json()  # noqa: E731
                runs = [load(call, jpegs, clients, inputs.count(each)) for _ in range(ROUNDS)]
                row(f"{device}, to JSON, {clients} at once", *cells(runs))
        notes.append(f"On {device}: ready in {seconds:.1f} s, mean batch {_batch(metrics):.1f}.")
    _agreement(list(zip(*results, strict=True)))
    print("", *notes, sep="\n")


def served(inputs: Inputs) -> None:
    jpegs = inputs.jpegs("3")
    heading("3 MP, by REST and stored, on cuda", *RUN_COLUMNS)
    with serving(device="cuda") as service:
        for clients, each, count in ((1, 1, 20), (64, 1, 800), (32, 2, 500), (16, 8, 200)):
            groups = [jpegs[n : n + each] for n in range(0, len(jpegs), each)]
            call = lambda group: post(service.url, service.key, *group)  # noqa: E731
            runs = [load(call, groups, clients, inputs.count(count)) for _ in range(ROUNDS)]
            row(f"{clients} at once, {each} in a request", *cells(runs, each))


def _batch(metrics: Metrics) -> float:
    total, count = (
        metrics.registry.get_sample_value(f"ocuscreen_batch_size_{part}")
        for part in ("sum", "count")
    )
    return total / count


def _agreement(pairs: list[tuple[Screening, Screening]]) -> None:
    shifts = [
        abs(result.probability - cpu.images[0].findings[name].probability)
        for gpu, cpu in pairs
        for name, result in gpu.images[0].findings.items()
        if name in cpu.images[0].findings
    ]
    heading(f"Of {len(pairs)} images", "")
    row("Referred by the CPU", sum(cpu.decision == "refer" for _, cpu in pairs))
    row("Green on the GPU", sum(gpu.triage == "green" for gpu, _ in pairs))
    row("Same decision", sum(gpu.decision == cpu.decision for gpu, cpu in pairs))
    row("Same colour", sum(gpu.triage == cpu.triage for gpu, cpu in pairs))
    missed = sum(gpu.triage == "green" and cpu.decision == "refer" for gpu, cpu in pairs)
    row("Green on the GPU and referred by the CPU", missed)
    row("A probability's shift: mean, largest", f"{np.mean(shifts):.4f}, {max(shifts):.4f}")
