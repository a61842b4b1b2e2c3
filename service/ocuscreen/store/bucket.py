"""The files in an S3 bucket. `storage.py` explains the methods."""

import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, TypeVar

from obstore.exceptions import BaseError
from obstore.store import S3Store

MARKS = "in-doubt"
REQUESTS_AT_ONCE = 8
CHUNK_BYTES = 2**20
Result = TypeVar("Result")


class Bucket:
    def __init__(self, url: str) -> None:
        """Opens the bucket. The keys, the region and the endpoint come from AWS_* variables."""
        self._url = url
        with _outages():
            self._store = S3Store.from_url(
                url,
                client_options={
                    # The whole of a volume may take long, but no silence may.
                    "timeout": "15m",
                    "read_timeout": "30s",
                    # obstore drops this variable once it is given any option.
                    "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() == "true",
                },
                # A sender waits meanwhile, and will try again itself.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
            )
        self.check_room()  # so that a wrong name or key shows now, and not at the first image

    def put(self, stream: IO[bytes]) -> str:
        key = uuid.uuid4().hex
        self.doubt(key)
        self.copy_in(key, stream)
        return key

    def copy_in(self, key: str, stream: IO[bytes]) -> None:
        with _outages():
            self._store.put(_place(key), stream, max_concurrency=4)

    @contextmanager
    def fetched(self, keys: Sequence[str]) -> Iterator[list[Path]]:
        # No cache: erasing a patient could not reach the other replicas' copies.
        with tempfile.TemporaryDirectory() as folder:
            yield _each(lambda key: self._download(key, Path(folder, key)), keys)

    def check_room(self) -> None:
        """Checks that the bucket can be reached. It is never full."""
        with _outages():
            self._store.list_with_delimiter(f"{MARKS}/none")

    def describe(self) -> str:
        return self._url

    def doubt(self, *keys: str) -> None:
        _each(lambda key: self._store.put(f"{MARKS}/{key}", b""), keys)

    def in_doubt(self, for_seconds: float = 0) -> Iterator[str]:
        with _outages():
            marks = self._store.list(MARKS).collect()
        for mark in marks:
            if not for_seconds or time.time() - mark["last_modified"].timestamp() > for_seconds:
                yield mark["path"].rpartition("/")[2]

    def keep(self, *keys: str) -> None:
        with _outages():
            self._store.delete([f"{MARKS}/{key}" for key in keys])

    def remove(self, *keys: str) -> None:
        with _outages():
            self._store.delete([_place(key) for key in keys])
        self.keep(*keys)

    def _download(self, key: str, path: Path) -> Path:
        try:
            found = self._store.get(_place(key))
        except FileNotFoundError:
            return path
        with path.open("wb") as file:
            file.writelines(found.stream(CHUNK_BYTES))
        return path


def _place(key: str) -> str:
    """The object's name. It is the same as in a folder, so any S3 tool can copy between them."""
    return f"{key[:2]}/{key}"


def _each(request: Callable[[str], Result], keys: Sequence[str]) -> list[Result]:
    with _outages(), ThreadPoolExecutor(REQUESTS_AT_ONCE, "bucket") as pool:
        return list(pool.map(request, keys))


@contextmanager
def _outages() -> Iterator[None]:
    """Raises the bucket's errors as `OSError`, like a disk's."""
    try:
        yield
    except BaseError as error:
        cause = str(error).splitlines()[0].rpartition(" - ")[2].partition(": <")[0]
        raise OSError(f"the bucket cannot be used: {cause}") from None
