"""Reads a multipart/related body to disk, which Starlette's form parser cannot."""

from pathlib import Path

from anyio import to_thread
from fastapi import HTTPException, Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from ocuscreen.domain.errors import TooLarge


async def read_parts(request: Request, folder: Path, most: int) -> list[Path]:
    """A file in the folder for each part, once the whole body has come."""
    kind, options = parse_options_header(request.headers.get("content-type", ""))
    if kind.lower() != b"multipart/related" or not options.get(b"boundary"):
        raise HTTPException(415, 'send multipart/related; type="application/dicom"; boundary=...')
    parts: list[Path] = []
    ends: list[None] = []

    def begin() -> None:
        if len(parts) == most:
            raise TooLarge(f"the request is past the limit of {most} objects")
        parts.append(folder / str(len(parts)))
        parts[-1].touch()

    def write(data: bytes, start: int, end: int) -> None:
        with parts[-1].open("ab") as file:
            file.write(data[start:end])

    try:
        parser = MultipartParser(
            options[b"boundary"],
            {"on_part_begin": begin, "on_part_data": write, "on_end": lambda: ends.append(None)},
        )
        async for chunk in request.stream():
            await to_thread.run_sync(parser.write, chunk)
    except FormParserError as error:
        raise HTTPException(400, "the body is not multipart with that boundary") from error
    if not (parts and ends):
        raise HTTPException(400, "the body has no part, or lacks its closing boundary")
    return parts
