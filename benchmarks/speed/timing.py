"""Running a load, and setting out what it showed."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 3


@dataclass(frozen=True)
class Run:
    rate: float
    median_ms: float
    p95_ms: float


def seconds_of(call: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def load(call: Callable[[Any], object], items: Iterable[Any], clients: int, count: int) -> Run:
    """Runs a closed-loop load. Each client makes its next call as soon as the last is answered."""
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        seconds = list(pool.map(lambda item: seconds_of(call, item), islice(cycle(items), count)))
    return Run(count / (time.perf_counter() - started), *1000 * np.quantile(seconds, [0.5, 0.95]))


def megabytes(process: int, figure: str) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return round(int(re.findall(rf"{figure}:\s+(\d+)", status)[0]) * 1024 / 1e6)


def spread(values: Iterable[float], digits: int = 1) -> str:
    """Formats the median and the range."""
    least, median, most = np.quantile(list(values), [0, 0.5, 1])
    return f"{median:.{digits}f} ({least:.{digits}f} to {most:.{digits}f})"


RUN_COLUMNS = "Images a second", "Median, ms", "95th percentile, ms"


def cells(runs: Sequence[Run], images_each: int = 1) -> list[str]:
    latencies = np.median([(run.median_ms, run.p95_ms) for run in runs], axis=0)
    return [spread(images_each * run.rate for run in runs), *(f"{ms:.0f}" for ms in latencies)]


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*values: object) -> None:
    print("|", " | ".join(map(str, values)), "|", flush=True)
