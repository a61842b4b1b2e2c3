"""A file's content, in memory or on disk, and the limits on what it may hold."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np

from ocuscreen.domain.errors import OcuscreenError, TooLarge

Content: TypeAlias = bytes | Path
"""A path is read a part at a time, so it must stay as it is while its picture is in use."""

OURS = "it is one of ocuscreen's own reports"
MAX_FILE_BYTES = 512 * 2**20
MAX_PIXELS = 64_000_000
MAX_SIDE_PX = 32_000
DECODING_BYTES_PER_PIXEL = 24
"""Enough for the hungriest decoder, OpenJPEG, with three channels."""
MAX_FRAMES = 1024
MAX_FRAME_PIXELS = 16_000_000
MAX_VOLUME_PIXELS = 1_100_000_000


class _Reader(io.BufferedReader):
    """Reads a file, never asking for more than it holds.

    A damaged length field cannot make this reserve more memory than the file has bytes.
    """

    def __init__(self, raw: io.RawIOBase) -> None:
        super().__init__(raw)
        self._size = self.seek(0, io.SEEK_END)
        self.seek(0)

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > io.DEFAULT_BUFFER_SIZE:
            size = min(size, max(0, self._size - self.tell()))
        return super().read(size)


def buffered(raw: io.RawIOBase) -> BinaryIO:
    return _Reader(raw)


def opened(content: Content) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else buffered(io.FileIO(content))


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


@contextmanager
def blaming_memory_first(pixels: int) -> Iterator[None]:
    """Raises `MemoryError` for a decoder's failure, if there is no room to decode so many pixels.

    The native decoders report a failed allocation just as they report a damaged file.
    """
    try:
        yield
    except (OcuscreenError, MemoryError):
        raise
    except Exception:
        np.empty(DECODING_BYTES_PER_PIXEL * pixels, np.uint8)  # reserved, and never touched
        raise


def check_bytes(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise TooLarge(f"the file is past the limit of {MAX_FILE_BYTES // 2**20} MiB")


def check_size(width: int, height: int, frames: int = 1) -> None:
    limit = MAX_PIXELS if frames == 1 else MAX_FRAME_PIXELS
    if width * height > limit or max(width, height) > MAX_SIDE_PX:
        what = "the image" if frames == 1 else "each frame"
        raise TooLarge(
            f"{what} is {width} x {height} pixels; the limits are {limit // 10**6} megapixels, "
            f"and {MAX_SIDE_PX} pixels a side"
        )
    if frames > MAX_FRAMES or frames * width * height > MAX_VOLUME_PIXELS:
        raise TooLarge(
            f"the volume has {frames} frames of {width} x {height} pixels; the limits are "
            f"{MAX_FRAMES} frames, and {MAX_VOLUME_PIXELS // 10**6} megapixels in all"
        )
