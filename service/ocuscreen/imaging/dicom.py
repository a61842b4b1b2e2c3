"""Reads a DICOM file's attributes, and notes where its pixels lie without reading them."""

import errno
import hashlib
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, cast

import pydicom
from pydicom import Dataset, uid
from pydicom.datadict import keyword_dict
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.tag import BaseTag

from ocuscreen.domain.errors import OcuscreenError, TooLarge, UnreadableImage
from ocuscreen.imaging.content import Content, buffered, check_bytes, opened
from ocuscreen.imaging.header import Header, read_header

# pydicom's complaints quote the offending value, which may be a patient's name.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

PIXEL_DATA, CONTENT_SEQUENCE, UNDEFINED_LENGTH = 0x7FE00010, 0x0040A730, 0xFFFFFFFF
SERIES_UID = 0x0020000E
KEPT_TAGS = [tag for tag in keyword_dict.values() if tag < CONTENT_SEQUENCE or tag >> 16 == 0x5200]
"""Not documents, surfaces or vendors' private blobs, which can outweigh the pixels."""
MAX_ATTRIBUTE_BYTES = 4 * 2**20
MAX_HEADER_READS = 1_000_000
"""A volume at the limit of frames takes about a fifth as many."""
CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class PixelPlace:
    start: int
    """Of the value, in the stream that `open_dataset` gives."""
    length: int | None
    """None where the value is a run of fragments that a delimiter ends."""
    vr: str | None


@dataclass(frozen=True)
class Instance:
    dataset: Dataset
    """The standard attributes that describe the object, with no bulk data."""
    header: Header
    pixels: PixelPlace | None


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Turns a reader's errors into `UnreadableImage`.

    pydicom and its decoders raise nearly every built-in exception for a damaged file.
    """
    try:
        yield
    except (OcuscreenError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the disk is at fault, not the file
        cause = " ".join(str(error).split())[:160]
        raise UnreadableImage(f"the DICOM file is truncated or damaged ({cause})") from error


def read_instance(content: Content) -> Instance:
    with as_unreadable(), open_dataset(content) as stream:
        places = []

        def at_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
            if tag == PIXEL_DATA:
                known = None if length == UNDEFINED_LENGTH else length
                places.append(PixelPlace(stream.tell(), known, vr))
            return bool(places)

        rationed = cast(BinaryIO, _Rationed(stream))
        read = read_partial(rationed, at_pixels, force=True, specific_tags=KEPT_TAGS)
        if any(getattr(raw, "length", 0) > MAX_ATTRIBUTE_BYTES for raw in read.values()):
            raise TooLarge(f"a DICOM attribute is past {MAX_ATTRIBUTE_BYTES // 2**20} MiB")
        dataset = Dataset(read)  # without the stream, which `read` refers to
        dataset.file_meta = read.file_meta
        if not dataset.file_meta.get("TransferSyntaxUID"):
            is_implicit, _ = read.original_encoding
            dataset.file_meta.TransferSyntaxUID = (
                uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
            )
        is_whole = bool(places) or max(dataset.keys(), default=0) > SERIES_UID
        header = read_header(dataset, is_whole=is_whole)
        return Instance(dataset, header, places[0] if places else None)


def pixel_digest(content: Content, place: PixelPlace) -> str:
    """SHA-256 of the pixel data as it is encoded, however that is cut into fragments."""
    digest = hashlib.sha256()
    with as_unreadable(), open_dataset(content) as stream:
        stream.seek(place.start)
        if place.length is None:
            parse_basic_offsets(stream)
            for fragment in generate_fragments(stream):
                digest.update(fragment)
        else:
            for done in range(0, place.length, CHUNK_BYTES):
                digest.update(stream.read(min(CHUNK_BYTES, place.length - done)))
    return digest.hexdigest()


def open_dataset(content: Content) -> BinaryIO:
    """The file; or its data set, if that is deflated, which pydicom would inflate with no limit."""
    with opened(content) as stream:
        read_preamble(stream, force=True)
        meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            return _inflated(stream)
    return opened(content)


def _inflated(stream: BinaryIO) -> BinaryIO:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)  # PS3.5 A.5
    spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (the caller closes it)
    try:
        while not inflater.eof:
            packed = inflater.unconsumed_tail or stream.read(CHUNK_BYTES)
            plain = memoryview(inflater.decompress(packed, CHUNK_BYTES))
            if not packed and not plain:
                break
            check_bytes(spool.tell() + len(plain))
            while plain:
                plain = plain[spool.write(plain) :]
    except BaseException:
        spool.close()
        raise
    return buffered(spool)


class _Rationed:
    """Stops a header of millions of empty items, each of which would cost a kilobyte."""

    def __init__(self, stream: BinaryIO) -> None:
        self.seek, self.tell, self._read, self._reads = stream.seek, stream.tell, stream.read, 0

    def read(self, size: int = -1) -> bytes:
        self._reads += 1
        if self._reads > MAX_HEADER_READS:
            raise TooLarge("the DICOM header has far more attributes than any device writes")
        return self._read(size)
