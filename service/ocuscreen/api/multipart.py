"""Reads a multipart body to disk.

Starlette's parser takes only forms, and keeps every file open and the small ones in memory, which
an OCT volume of a thousand files cannot afford.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from anyio import TemporaryDirectory, to_thread
from fastapi import HTTPException, Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from ocuscreen.domain.errors import TooLarge
from ocuscreen.domain.visit import MAX_VISIT_FILES


@dataclass
class Part:
    path: Path
    disposition: dict[bytes, bytes] = field(default_factory=dict)

    def option(self, name: str) -> str:
        """Returns the part's `name` or `filename`, or an empty string."""
        value = self.disposition.get(name.encode(), b"")
        try:
            return value.decode()
        except UnicodeDecodeError:  # older clients send their own code page
            return value.decode("latin-1")


def boundary_of(request: Request, media_type: str) -> bytes | None:
    """Returns the body's boundary, or None if the body is of another type."""
    kind, options = parse_options_header(request.headers.get("content-type", ""))
    return options.get(b"boundary") if kind.lower() == media_type.encode() else None


@asynccontextmanager
async def parts_of(request: Request, boundary: bytes) -> AsyncIterator[list[Part]]:
    """Reads the whole body into a file for each part. They are deleted on leaving."""
    async with TemporaryDirectory() as folder:
        try:
            writer = _Writer(Path(folder), boundary)
            async for chunk in request.stream():
                await to_thread.run_sync(writer.parser.write, chunk)
        except FormParserError as error:
            raise HTTPException(400, "the body is not multipart with that boundary") from error
        if not writer.is_whole:
            raise HTTPException(400, "the body lacks its closing boundary")
        yield writer.parts


class _Writer:
    def __init__(self, folder: Path, boundary: bytes) -> None:
        self.parts: list[Part] = []
        self.is_whole, self._folder = False, folder
        self._header, self._value = bytearray(), bytearray()
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin,
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _begin(self) -> None:
        if len(self.parts) == MAX_VISIT_FILES:
            raise TooLarge(f"the request is past the limit of {MAX_VISIT_FILES:,} files")
        self.parts.append(Part(self._folder / str(len(self.parts))))
        self.parts[-1].path.touch()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self.parts[-1].disposition = parse_options_header(bytes(self._value))[1]
        self._header.clear()
        self._value.clear()

    def _write(self, data: bytes, start: int, end: int) -> None:
        with self.parts[-1].path.open("ab") as file:
            file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.is_whole = True
