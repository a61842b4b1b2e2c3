"""A file that was sent to be screened, and the series of files that make one OCT volume."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from io import BufferedIOBase
from typing import TYPE_CHECKING, BinaryIO, Self, cast

from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.domain.visit import Receipt
from ocuscreen.imaging.colour import WORKING_SIDE_PX
from ocuscreen.imaging.content import OURS, Content, check_size, opened
from ocuscreen.imaging.decode import peek, picture_of
from ocuscreen.imaging.picture import Frames, Picture
from ocuscreen.imaging.raster import is_overlay

if TYPE_CHECKING:
    from pydicom import Dataset

    from ocuscreen.imaging.dicom import Instance
    from ocuscreen.imaging.header import Header


@dataclass(frozen=True)
class File:
    name: str
    content: Content
    instance: "Instance | None"
    why_not_screened: str | None
    receipt: Receipt = Receipt()

    @classmethod
    def of(cls, name: str, content: Content) -> Self:
        """Reads the header, and no pixel."""
        try:
            instance = peek(content)
        except (UnreadableImage, TooLarge) as error:
            raise type(error)(f"{name}: {error}") from error
        if instance:
            return cls(name, content, instance, instance.header.why_not_screened)
        with opened(content) as stream:
            return cls(name, content, None, OURS if is_overlay(stream) else None)

    @property
    def header(self) -> "Header | None":
        return self.instance.header if self.instance else None

    @property
    def captured_at(self) -> datetime | None:
        """When it was taken, by its sender's word or else by its header."""
        return self.receipt.captured_at or (self.header.captured_at if self.header else None)

    @property
    def dataset(self) -> "Dataset | None":
        """The standard DICOM attributes, with no pixels or other bulk data."""
        return self.instance.dataset if self.instance else None

    def open(self) -> BinaryIO:
        return opened(self.content)

    def picture(self, side_px: int = WORKING_SIDE_PX) -> Picture:
        return picture_of(self.content, self.instance, side_px)

    def pixel_digest(self) -> str | None:
        """A digest of the encoded image, the same under any header.

        None for an object with no image.
        """
        if not self.instance:
            with self.open() as stream:
                return hashlib.file_digest(cast(BufferedIOBase, stream), "sha256").hexdigest()
        from ocuscreen.imaging.dicom import pixel_digest

        return pixel_digest(self.content, self.instance.pixels) if self.instance.pixels else None


FILE_MISSING = "the stored file is missing; send the image again"


class MissingFile(File):
    """Stands in for a stored file that has gone, so that the rest of its visit can be reported."""

    def picture(self, side_px: int = WORKING_SIDE_PX) -> Picture:
        raise UnreadableImage(FILE_MISSING)


def requested(files: Sequence[File]) -> list[File]:
    """Prepares the files of a caller who waits for an answer.

    A localiser with nothing to screen beside it is no companion, and is answered as an image.
    """
    if any(not file.why_not_screened for file in files):
        return list(files)
    return [
        replace(file, why_not_screened=None)
        if file.header and file.header.is_localiser and not file.header.is_ours
        else file
        for file in files
    ]


def series_of(files: Sequence[File]) -> list[list[File]]:
    """The files of each image, in order of first arrival, and a volume's by Instance Number."""
    groups: dict[object, list[File]] = {}
    for position, file in enumerate(files):
        key: object = position
        if (header := file.header) and header.is_tomography and header.frame_count == 1:
            place = header.eye, header.is_disc_scan, header.is_called_disc_scan
            key = header.source.series_uid, place, header.spacing_um
        groups.setdefault(key, []).append(file)
    return [sorted(group, key=_instance_number) for group in groups.values()]


def picture_of_series(files: Sequence[File]) -> Picture:
    """One of the groups that `series_of` gives, as one picture."""
    middle = files[len(files) // 2].picture()
    if len(files) == 1:
        return middle
    check_size(middle.width, middle.height, len(files))
    return replace(middle, frames=Frames(range(len(files)), lambda n: files[n].picture().frames[0]))


def _instance_number(file: File) -> int:
    return (file.header and file.header.instance_number) or 0


def images_of(files: Sequence[File]) -> list[list[File]]:
    """The file or files behind each of a screening's `images`."""
    return series_of([file for file in files if not file.why_not_screened])
