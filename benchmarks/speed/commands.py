"""The commands, each with its start-up."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.timing import heading, megabytes, row, spread
from demo.service import Service


def _run(*arguments: object) -> tuple[float, int]:
    """Runs a command, and returns its seconds and its peak memory in MB."""
    command, started = (
        [sys.executable, "-m", "ocuscreen", *map(str, arguments)],
        time.perf_counter(),
    )
    process, peak = subprocess.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(OSError, IndexError):  # it has just ended
            peak = megabytes(process.pid, "VmHWM")
        time.sleep(0.01)
    assert process.returncode == 0
    return time.perf_counter() - started, peak


def _ready(service: Service) -> float:
    started = time.perf_counter()
    with service:
        return time.perf_counter() - started


def commands(inputs: Inputs) -> None:
    jpegs, labelled = inputs.jpegs("3"), min(inputs.files, inputs.count(300))
    with tempfile.TemporaryDirectory() as name:
        folder, photographs = Path(name), Path(name, "photographs")
        photographs.mkdir()
        paths = [photographs / f"{number}.jpg" for number in range(inputs.files)]
        for number, path in enumerate(paths):
            if number < len(jpegs):
                path.write_bytes(jpegs[number])
            else:
                path.hardlink_to(paths[number % len(jpegs)])
        # The labels are made up: only the time is of interest.
        rows = [f"{path},{number % 2}\n" for number, path in enumerate(paths[:labelled])]
        (folder / "labels.csv").write_text("".join(["path,glaucoma\n", *rows]))

        _run("screen", paths[0])
        heading("Command", "Seconds", "Images a second", "Peak memory, MB", "Target")
        times, peaks = zip(*(_run("screen", paths[0]) for _ in range(5)), strict=True)
        row("`screen`, 1 file", spread(times, 2), "", max(peaks), "1.5 s")
        for name, count, *arguments in (
            ("screen", len(paths), "--json", photographs),
            ("evaluate", labelled, folder / "labels.csv", "--out", folder / "report"),
        ):
            seconds, peak = _run(name, *arguments)
            row(f"`{name}`, {count:,} files", f"{seconds:.1f}", f"{count / seconds:.1f}", peak, "")
        service = Service(folder)
        row("`serve`, until ready, the first time", f"{_ready(service):.2f}", "", "", "3 s")
        row("`serve`, until ready", spread((_ready(service) for _ in range(5)), 2), "", "", "3 s")
