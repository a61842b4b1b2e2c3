"""The folder where training keeps decoded images and checkpoints between runs."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ocuscreen.domain.arrays import Pixels
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.scoring import picture_of


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def content_key(path: Path) -> str:
    """A digest of a file's content, which is the same wherever and whenever it was copied."""
    stat = path.stat()
    return _digest(path, stat.st_size, stat.st_mtime_ns)


@cache
def _digest(path: Path, size: int, modified_ns: int) -> str:
    """The size and the time are arguments so that an edited file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _content(row: Row) -> object:
    """What a row says, with its files by their content and not their names."""
    files = {"path": row.path, "mask": row.mask, "lesion_mask": row.lesion_mask}
    cells = sorted(cell for cell in row.cells if cell[0] not in files)
    keys = [file and content_key(file) for file in files.values()]
    return keys, cells, row.split, row.sampling_weight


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
        data = [_content(row) for row in rows]
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{stage}-{fingerprint(self.seed, data, inputs)}.pt"

    def pixels(self, row: Row) -> Pixels:
        """The row's image as the service would decode it."""
        cached = self.folder / "pixels" / f"{content_key(row.path)}.npy"
        if not cached.exists():
            cached.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(cached) as partial:
                np.save(partial, picture_of(row).pixels)
        return np.asarray(np.load(cached, mmap_mode="r"))
