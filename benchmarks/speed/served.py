"""The running service, through REST."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.client import post
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.timing import (
    ROUNDS,
    RUN_COLUMNS,
    cells,
    heading,
    load,
    megabytes,
    row,
    seconds_of,
    spread,
)
from demo.camera import file_of, volume
from demo.service import Service
from tests.scans import public_scans


@contextmanager
def serving(**settings: object) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), **settings) as service:
        yield service


def rest(inputs: Inputs) -> None:
    small, usual, large = inputs.jpegs("0.3"), inputs.jpegs("3"), inputs.jpegs("24", 2)
    with serving() as service:
        call = partial(post, service.url, service.key)
        load(call, usual, 8, 8)
        heading("REST", *RUN_COLUMNS)
        for name, jpegs, clients, count in (
            ("3 MP", usual, 1, 32),
            ("3 MP", usual, 8, 128),
            ("3 MP", usual, 64, 192),
            ("0.3 MP", small, 1, 16),
            ("0.3 MP", small, 8, 96),
            ("24 MP", large, 1, 6),
            ("24 MP", large, 8, 32),
        ):
            runs = [load(call, jpegs, clients, inputs.count(count)) for _ in range(ROUNDS)]
            row(f"{name}, {clients} at once", *cells(runs))
        images = [json.loads(call(jpeg))["images"][0] for jpeg in usual[:4]]
        paths = [path for image in images for path in image["overlays"].values()]
        runs = [load(service.fetch, paths, 1, inputs.count(16)) for _ in range(ROUNDS)]
        row("An overlay of a 3 MP image", *cells(runs))
        print(f"\nPeak memory: {megabytes(service.process.pid, 'VmHWM')} MB")


def volumes(inputs: Inputs) -> None:
    clean, rng = cv2.resize(public_scans("NORMAL")[0], (512, 1024)), np.random.default_rng(0)
    frames = [cv2.add(clean, rng.integers(0, 20, clean.shape, np.uint8)) for _ in range(8)]
    with serving() as service:
        heading("An OCT volume of 512 by 1024 pixels, by REST", "Seconds")
        for count in map(inputs.count, (25, 512)):
            content = file_of(volume([frames[n % len(frames)] for n in range(count)]))
            call = partial(post, service.url, service.key, content)
            assert json.loads(call())["images"][0]["findings"]
            row(f"{count} frames", spread((seconds_of(call) for _ in range(ROUNDS)), 2))
        print(f"\nPeak memory: {megabytes(service.process.pid, 'VmHWM')} MB")


def memory(inputs: Inputs) -> None:
    """Measures memory under load.

    To save time, nine in ten are grey, which the gate refuses. All are stored.
    """
    jpegs, step = [], inputs.count(2000)
    for jpeg in inputs.jpegs("0.3"):
        grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_2)
        jpegs += [jpeg, *[cv2.imencode(".jpg", grey)[1].tobytes()] * 9]
    with serving() as service:
        heading("Screenings", "Memory, MB", "Images a second")
        for done in range(step, 11 * step, step):
            run = load(partial(post, service.url, service.key), jpegs, 4, step)
            row(done, megabytes(service.process.pid, "VmRSS"), f"{run.rate:.0f}")
