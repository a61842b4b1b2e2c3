"""Reads ordinary picture files, decoding no more pixels than the networks need."""

import errno
import struct
import zlib
from contextlib import suppress
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np
from pi_heif import register_heif_opener
from PIL import (
    Image,
    ImageOps,
    MpoImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
)

from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.colour import to_eight_bits, working_pixels
from ocuscreen.imaging.content import MAX_PIXELS, blaming_memory_first, check_size
from ocuscreen.imaging.jpeg import decode_jpeg
from ocuscreen.imaging.picture import Picture

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF")
EXPORT = "export the image as DICOM, JPEG, PNG or TIFF"
OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"GIF8": "a GIF",
    b"8BPS": "a Photoshop document",
    b"PK\x03\x04": "a ZIP archive",
    b"CMDb": "a Heidelberg E2E export",
    b"HSF-OCT": "a Heidelberg VOL export",
    b"FOCT": "a Topcon FDA or FDS export",
}
NEW_SUBFILE_TYPE, IS_REDUCED = 254, 1  # TIFF 6.0, section 8
MP_ENTRIES = 0xB002
PILLOWS_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    RuntimeError,
    TypeError,
    LookupError,
    OverflowError,
    EOFError,
    struct.error,
)
MARK = "Software", "ocuscreen"
MARK_WITHIN_BYTES = 128


def save_overlay(overlay: Image.Image, stream: BinaryIO) -> None:
    """Saves an overlay as a PNG that `is_overlay` knows again."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text(*MARK)
    overlay.save(stream, "PNG", pnginfo=notes, compress_type=zlib.Z_RLE)


def is_overlay(stream: BinaryIO) -> bool:
    return b"tEXt" + "\0".join(MARK).encode() in stream.read(MARK_WITHIN_BYTES)


def read_raster(stream: BinaryIO, side_px: int) -> Picture:
    """The upright picture at working size."""
    start = stream.read(32)
    for signature, kind in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise UnreadableImage(f"the file is {kind}; {EXPORT}")
    try:
        check_size(*_webp_size(start))
        opened = Image.open(stream, formats=FORMATS)
        check_size(*opened.size)
        _check_single(opened)
        long, short = max(opened.size), min(opened.size)
        is_deep_colour = opened.mode == "RGB" and any(";16" in str(t.args) for t in opened.tile)
        has_others = _has_second_photograph(opened)
        with blaming_memory_first(long * short):
            image = _decoded(opened, stream, side_px)
        with suppress(*PILLOWS_ERRORS):  # editors leave broken EXIF in sound pictures
            ImageOps.exif_transpose(image, in_place=True)
        size = (long, short) if image.width >= image.height else (short, long)
        pixels = working_pixels(image, side_px)
        if is_deep_colour and pixels.max() < 64:
            pixels = working_pixels(_from_low_bits(stream), side_px)
        return Picture(pixels, *size, has_others=has_others)
    except UnidentifiedImageError as error:
        raise UnreadableImage(
            "the file is not a JPEG, PNG, TIFF, BMP, WebP, AVIF, HEIC or DICOM image, "
            "or its header is damaged"
        ) from error
    except Image.DecompressionBombError as error:
        raise TooLarge(f"the image is past {MAX_PIXELS // 10**6} megapixels") from error
    except (*PILLOWS_ERRORS, cv2.error) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the machine is at fault, not the file
        raise UnreadableImage(f"the image is truncated or damaged ({error})") from error


def _decoded(image: Image.Image, stream: BinaryIO, side_px: int) -> Image.Image:
    """Decodes an opened file, by another decoder where Pillow's would go wrong in silence."""
    if image.format in ("JPEG", "MPO"):
        stream.seek(0)
        image = decode_jpeg(stream.read(), side_px)
    elif isinstance(image, TiffImagePlugin.TiffImageFile) and _is_deep_planar(image):
        stream.seek(0)
        planes = to_eight_bits(imagecodecs.tiff_decode(stream.read())[:3])
        info = image.info | {"exif": image.getexif().tobytes()}
        image = Image.fromarray(np.dstack(list(planes)))
        image.info = info
    image.load()
    return image


def _is_deep_planar(image: TiffImagePlugin.TiffImageFile) -> bool:
    """Whether each colour is a plane of over 8 bits, which Pillow reads as 8."""
    tags = image.tag_v2
    is_planar = tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2 and image.mode[:3] == "RGB"
    return is_planar and max(tags[TiffImagePlugin.BITSPERSAMPLE]) > 8


def _has_second_photograph(image: Image.Image) -> bool:
    """Whether a JPEG holds a second picture (CIPA DC-007) that is no preview or grey depth map."""
    if not isinstance(image, MpoImagePlugin.MpoImageFile) or not image.mpinfo:
        return False
    width = image.width
    for number, entry in enumerate(image.mpinfo[MP_ENTRIES][1:], 1):
        if "Thumbnail" not in entry["Attribute"]["MPType"]:
            with suppress(*PILLOWS_ERRORS):  # editors keep the list, and drop the pictures
                image.seek(number)
                if image.mode == "RGB" and image.width > width / 2:
                    return True
    return False


def _webp_size(start: bytes) -> tuple[int, int]:
    """A WebP file's size, from its header.

    Nothing for another format. Pillow reserves a WebP's canvas before it tells the size.
    """
    match start[8:16]:  # RFC 9649, 2.5 to 2.7
        case b"WEBPVP8 ":
            width, height = struct.unpack_from("<2H", start, 26)
            return width & 0x3FFF, height & 0x3FFF
        case b"WEBPVP8L":
            (bits,) = struct.unpack_from("<I", start, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case b"WEBPVP8X":
            width, height = (int.from_bytes(start[at : at + 3], "little") for at in (24, 27))
            return width + 1, height + 1
    return 0, 0


def _check_single(image: Image.Image) -> None:
    """Refuses a file with several pictures.

    A second page would go unseen. A preview, as cameras and editors add, is not one.
    """
    is_tiff = isinstance(image, TiffImagePlugin.TiffImageFile)
    if is_tiff and image.getexif().get(NEW_SUBFILE_TYPE, 0) & IS_REDUCED:
        raise UnreadableImage(f"the file is a camera's raw file, or only a preview; {EXPORT}")
    if image.format != "MPO" and getattr(image, "is_animated", False):
        width, first = image.width, image.tell()
        image.seek(0 if first else 1)
        if image.width > width / 2:
            raise UnreadableImage("the file holds several pictures; save each as its own file")
        image.seek(first)


def _from_low_bits(stream: BinaryIO) -> Image.Image:
    """Decodes 16-bit colour at its full depth.

    Pillow keeps the top 8 of 16 bits of colour, in which a 12-bit sensor's picture is black.
    """
    stream.seek(0)
    encoded = np.frombuffer(stream.read(), np.uint8)
    samples = cv2.imdecode(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if samples is None:
        raise ValueError("its 16-bit samples cannot be decoded")
    return Image.fromarray(to_eight_bits(samples)[..., ::-1])
