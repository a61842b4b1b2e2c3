"""Where the files are kept as they were received: a folder, or a bucket.

A file and its row cannot be committed together. So a file is marked as in doubt while its row is
being added or deleted, and after a crash the database says which of the marked files to keep.
"""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import IO, Protocol

from filelock import FileLock, Timeout

from ocuscreen.settings import LOCK_FILE, Settings


class Storage(Protocol):
    """Keeps files by key. An outage raises `OSError`."""

    def put(self, stream: IO[bytes]) -> str:
        """Stores a file, in doubt, and gives its key once it would survive a power cut."""

    def copy_in(self, key: str, stream: IO[bytes]) -> None:
        """Stores a file that already has its key, as one from a backup does."""

    def fetched(self, keys: Sequence[str]) -> AbstractContextManager[list[Path]]:
        """The files' paths here, to be read only in the block. A missing one's does not exist."""

    def check_room(self) -> None: ...

    def describe(self) -> str: ...

    def doubt(self, *keys: str) -> None: ...

    def in_doubt(self, for_seconds: float = 0) -> Iterator[str]: ...

    def keep(self, *keys: str) -> None: ...

    def remove(self, *keys: str) -> None: ...


def open_storage(settings: Settings) -> Storage:
    if isinstance(settings.storage, Path):
        return Folder(settings.storage)
    from ocuscreen.store.bucket import Bucket

    return Bucket(settings.storage)


RESERVE_BYTES = 256 * 2**20
"""Left free, so that what was acknowledged can still be screened and sent."""
CHUNK_BYTES = 2**20


class Folder:
    """A `Storage` on a local disk."""

    def __init__(self, root: Path) -> None:
        self._root, self._marks = root, root / "in-doubt"
        # Every subfolder is made now, so that storing a file has only one folder to sync.
        for folder in (root, self._marks, *(root / f"{shard:02x}" for shard in range(256))):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _sync(root)
        _sync(root.parent)

    def put(self, stream: IO[bytes]) -> str:
        self.check_room()
        key = uuid.uuid4().hex
        path = self.path(key)
        try:
            self.doubt(key)
            _write(stream, path)
            _sync(path.parent)
        except OSError:
            self.remove(key)
            raise
        return key

    def copy_in(self, key: str, stream: IO[bytes]) -> None:
        place = self.path(key)
        # A site that moves only its database is restored onto its own files.
        if not (place.exists() and os.path.samestat(place.stat(), os.fstat(stream.fileno()))):
            _write(stream, place)
            _sync(place.parent)

    def fetched(self, keys: Sequence[str]) -> AbstractContextManager[list[Path]]:
        return nullcontext([self.path(key) for key in keys])

    def describe(self) -> str:
        return f"{shutil.disk_usage(self._root).free / 1e9:.1f} GB free in {self._root}"

    def check_room(self) -> None:
        disk = shutil.disk_usage(self._marks)
        if disk.free < min(RESERVE_BYTES, disk.total // 20):
            raise OSError(errno.ENOSPC, "the disk that holds the images is nearly full")

    def path(self, key: str) -> Path:
        return self._root / key[:2] / key

    def doubt(self, *keys: str) -> None:
        for key in keys:
            (self._marks / key).touch()

    def in_doubt(self, for_seconds: float = 0) -> Iterator[str]:
        for mark in self._marks.iterdir():
            with suppress(FileNotFoundError):
                if not for_seconds or time.time() - mark.stat().st_mtime > for_seconds:
                    yield mark.name

    def keep(self, *keys: str) -> None:
        for key in keys:
            (self._marks / key).unlink(missing_ok=True)

    def remove(self, *keys: str) -> None:
        for key in keys:
            self.path(key).unlink(missing_ok=True)
        self.keep(*keys)


def _write(stream: IO[bytes], path: Path) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file, CHUNK_BYTES)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and NTFS journals its entries
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def locked(data_dir: Path) -> AbstractContextManager[object]:
    """Locks a data folder, which is one process's at a time."""
    try:
        return FileLock(data_dir / LOCK_FILE, mode=0o600).acquire(0)
    except Timeout as error:
        raise OSError(f"{data_dir} is in use by another process") from error
