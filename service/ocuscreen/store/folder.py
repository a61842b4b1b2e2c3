"""The files as they were received, kept in a folder."""

import os
import uuid
from pathlib import Path


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        # Every subfolder is made now, so that storing a file has only one folder to sync.
        for shard in range(256):
            (root / f"{shard:02x}").mkdir(mode=0o700, parents=True, exist_ok=True)
        _sync(root)
        _sync(root.parent)

    def put(self, data: bytes) -> str:
        """The new file's key, once the file would survive a power cut."""
        key = uuid.uuid4().hex
        path = self._path(key)
        try:
            with path.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            self.remove(key)
            raise
        _sync(path.parent)
        return key

    def get(self, key: str) -> bytes:
        return self._path(key).read_bytes()

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._root / key[:2] / key


def _sync(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and NTFS journals its entries
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
