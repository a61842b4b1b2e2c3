"""Holds a graph on the GPU to the CPU's answers, before it is given any patient's image."""

from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np

from ocuscreen.domain.arrays import Floats

Graph = Callable[[Mapping[str, Any]], dict[str, Floats]]
BATCHES, PICTURES_EACH = 2, 4
"""A second batch shows up bound buffers that still hold the first one."""
OF_SPREAD, OF_SIZE, LEAST = 0.2, 0.02, 0.01
"""An output may be off by these shares of its spread between pictures and of its size, and this."""
AGREEING_SHARE = 0.75
"""Rounding can move a picture's likeliest disc from one of two like places to the other."""


def excess(gpu: Graph, cpu: Graph, blanks: Mapping[str, Any]) -> float:
    """The worst output's error over the error allowed. `blanks` is one whole batch."""
    rng, size = np.random.default_rng(0), len(next(iter(blanks.values())))
    rows = np.arange(max(size, PICTURES_EACH)) % PICTURES_EACH
    found, expected = [], []
    for _ in range(BATCHES):
        given = {
            name: np.stack([_made_up(blank[0], rng) for _ in range(PICTURES_EACH)])
            for name, blank in blanks.items()
        }
        found.append(gpu({name: values[rows] for name, values in given.items()}))
        expected.append({name: values[rows] for name, values in cpu(given).items()})
    excesses = [
        _excess(*(np.concatenate([batch[name] for batch in side]) for side in (found, expected)))
        for name in expected[0]
    ]
    return float(np.max(excesses))


def _excess(found: Floats, expected: Floats) -> float:
    errors = np.abs(found - expected).reshape(len(found), -1).mean(axis=1)
    spread, size = np.abs(expected - expected.mean(axis=0)).mean(), np.abs(expected).mean()
    allowed = OF_SPREAD * spread + OF_SIZE * size + LEAST
    return float(np.quantile(errors, AGREEING_SHARE) / allowed)


def _made_up(blank: Any, rng: np.random.Generator) -> Any:
    """A picture of soft blotches, or measurements between 0 and 1."""
    if blank.dtype != np.uint8:
        return rng.random(blank.shape, np.float32)
    cells = rng.integers(4, 24)
    blotches = rng.integers(60, 200, (cells, cells, *blank.shape[2:]), np.uint8)
    return cv2.resize(blotches, blank.shape[1::-1], interpolation=cv2.INTER_CUBIC)
