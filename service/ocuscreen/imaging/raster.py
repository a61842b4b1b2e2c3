"""Reads ordinary picture files, decoding no more pixels than the networks need."""

import struct
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.content import MAX_PIXELS, check_size

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF")
WORKING_SIDE_PX = 700
"""A disc spans about an eighth of the field, so this keeps its crop at the network's size."""


def read_raster(stream: BinaryIO) -> tuple[Pixels, tuple[int, int]]:
    """The upright picture at working size, and its full width and height."""
    try:
        image = Image.open(stream, formats=FORMATS)
        check_size(*image.size)
        _check_single(image)
        long, short = max(image.size), min(image.size)
        image.draft(None, (WORKING_SIDE_PX, WORKING_SIDE_PX))
        ImageOps.exif_transpose(image, in_place=True)
        size = (long, short) if image.width >= image.height else (short, long)
        return working_pixels(image), size
    except UnidentifiedImageError as error:
        raise UnreadableImage(
            "the file is not a JPEG, PNG, TIFF, BMP, WebP, AVIF or DICOM image, "
            "or its header is damaged"
        ) from error
    except Image.DecompressionBombError as error:
        raise TooLarge(f"the image is past {MAX_PIXELS // 10**6} megapixels") from error
    except (
        OSError,
        ValueError,
        SyntaxError,
        RuntimeError,
        TypeError,
        EOFError,
        struct.error,
    ) as error:
        raise UnreadableImage(f"the image is truncated or damaged ({error})") from error


def _check_single(image: Image.Image) -> None:
    """A second page would go unseen. A preview, as cameras and editors add, is not one."""
    if image.format != "MPO" and getattr(image, "is_animated", False):
        width = image.width
        image.seek(1)
        if image.width > width / 2:
            raise UnreadableImage("the file holds several pictures; save each as its own file")
        image.seek(0)


def working_pixels(image: Image.Image) -> Pixels:
    """Any colour layout as 8-bit RGB, shrunk by a whole factor towards the working size."""
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        # Dropping the alpha channel would expose whatever colour it hides.
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    factor = min(image.size) // WORKING_SIDE_PX
    return np.asarray(image.reduce(factor) if factor > 1 else image)


def to_eight_bits(samples: Pixels) -> Pixels:
    """Deep samples, scaled by the bits that they really use: headers often overstate those."""
    if samples.dtype == np.uint8:
        return samples
    bits = max(8, int(samples.max()).bit_length())
    return (samples.clip(0).astype(np.uint32) >> (bits - 8)).astype(np.uint8)
