"""The folder where training keeps decoded images and checkpoints between runs."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ocuscreen.domain.arrays import Pixels
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.scoring import picture_of


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def content_key(path: Path) -> tuple[str, int, int]:
    stat = path.stat()
    return str(path), stat.st_size, stat.st_mtime_ns


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A file to write, which takes `path`'s place only once it is whole."""
    partial = path.with_name(f"{os.getpid()}.partial{path.suffix}")
    yield partial
    partial.replace(path)


@dataclass(frozen=True)
class Workspace:
    """The folder of checkpoints and decoded images, and the seed of the run."""

    folder: Path
    seed: int

    def checkpoint(self, stage: str, rows: Iterable[Row], *inputs: object) -> Path:
        """The path of a stage's checkpoint, named for its inputs so that recipes can share it."""
        unlearned = {"number", "name", "cells"}
        data = [
            (content_key(row.path), row.model_dump_json(exclude=unlearned, exclude_none=True))
            for row in rows
        ]
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{stage}-{fingerprint(self.seed, data, inputs)}.pt"

    def pixels(self, row: Row) -> Pixels:
        """The row's image as the service would decode it."""
        cached = self.folder / "pixels" / f"{fingerprint(content_key(row.path))}.npy"
        if not cached.exists():
            cached.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(cached) as partial:
                np.save(partial, picture_of(row).pixels)
        return np.asarray(np.load(cached, mmap_mode="r"))
