"""Turns a file into a picture, by its content and never by its name."""

from typing import TYPE_CHECKING

from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.colour import WORKING_SIDE_PX
from ocuscreen.imaging.content import Content, check_bytes, opened, size_of
from ocuscreen.imaging.picture import Picture
from ocuscreen.imaging.raster import read_raster

if TYPE_CHECKING:
    from ocuscreen.imaging.dicom import Instance


def peek(content: Content) -> "Instance | None":
    """The DICOM object without its pixels, if the file is one."""
    check_bytes(size_of(content))
    with opened(content) as stream:
        start = stream.read(132)
    # With a preamble, or starting at the file meta group or the first data set group.
    if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
        return None
    from ocuscreen.imaging.dicom import read_instance  # pydicom takes long to load

    return read_instance(content)


def picture_of(
    content: Content, instance: "Instance | None", side_px: int = WORKING_SIDE_PX
) -> Picture:
    """Decodes a file. `instance` is what `peek` gave for this content."""
    if instance:
        from ocuscreen.imaging.pixel_data import read_picture

        return read_picture(content, instance, side_px)
    if not size_of(content):
        raise UnreadableImage("the file is empty")
    with opened(content) as stream:
        return read_raster(stream, side_px)


def decode(content: Content) -> Picture:
    return picture_of(content, peek(content))
