"""The files that are known to crash a decoder, by their content. Nearly always there is none."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import quarantined_files


def add(connection: Connection, path: Path) -> None:
    insert_if_new(connection, quarantined_files, size=path.stat().st_size, digest=_digest(path))


def among(connection: Connection, paths: Sequence[Path]) -> set[Path]:
    """The paths that are quarantined. A file is read only if it has the size of one that is."""
    sizes = {path: path.stat().st_size for path in paths}
    query = select(quarantined_files).where(quarantined_files.c.size.in_(set(sizes.values())))
    return {
        path
        for size, digest in connection.execute(query).all()
        for path in paths
        if sizes[path] == size and _digest(path) == digest
    }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
