"""Turns a file's bytes into a picture, by its content and never by its name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.raster import read_raster

if TYPE_CHECKING:
    from ocuscreen.imaging.header import Header

MAX_FILE_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    """Upright, at working size."""
    width: int
    height: int
    """Of the full-size image, in which results give their coordinates."""
    not_colour: bool = False
    """The file's tags rule out a colour photograph."""
    is_disc_crop: bool = False

    @property
    def shrink(self) -> float:
        """Full-size pixels for each working pixel."""
        return self.width / int(self.pixels.shape[1])


def is_dicom(data: bytes) -> bool:
    """With a preamble, or starting at the file meta group or the first data set group."""
    return data[128:132] == b"DICM" or data[:2] in (b"\x02\x00", b"\x08\x00")


def peek(data: bytes) -> "Header | None":
    """The DICOM header, if the file has one. No pixel is decoded."""
    if not is_dicom(data):
        return None
    from ocuscreen.imaging.dicom import read_dicom  # pydicom takes long to load

    return read_dicom(data)[1]


def decode(data: bytes) -> Picture:
    if not data:
        raise UnreadableImage("the file is empty")
    if is_dicom(data):
        from ocuscreen.imaging.dicom import read_dicom, read_pixels

        dataset, header = read_dicom(data)
        pixels, size = read_pixels(dataset)
        return Picture(pixels, *size, not_colour=header.not_colour)
    pixels, size = read_raster(data)
    return Picture(pixels, *size)
