"""Decodes an 8-bit JPEG, and heeds the decoder's warnings.

Where the data ends early, libjpeg fills the rest with grey and only warns. Pillow drops the
warning, and simplejpeg raises it.
"""

import io

import simplejpeg
from PIL import Image

from ocuscreen.domain.errors import UnreadableImage

END = b"\xff\xd9"
LOST_DATA = ("premature end", "bad huffman", "bad arithmetic", "instead of rst", "progression")
"""From libjpeg's jerror.h. Its other warnings are of quirks that cost no pixel."""


def decode_jpeg(data: bytes, side_px: int | None = None) -> Image.Image:
    """The picture with its metadata, at the least power-of-two scale that leaves `side_px`."""
    data += END  # a file that lacks only this is whole, and a second one is never read
    image = Image.open(io.BytesIO(data), formats=("JPEG",))
    if side_px:
        image.draft(None, (side_px, side_px))
    space = {"L": "GRAY", "RGB": "RGB", "CMYK": "CMYK"}[image.mode]
    try:
        samples = simplejpeg.decode_jpeg(
            data, space, min_width=image.width, min_height=image.height, strict=True
        )
    except ValueError as warning:
        if any(words in str(warning).lower() for words in LOST_DATA):
            raise UnreadableImage(
                f"the image is truncated or damaged ({warning}); export or send it again"
            ) from warning
        return image
    if image.mode == "CMYK":  # Pillow knows which writers invert it
        return image
    decoded = Image.fromarray(samples[..., 0] if image.mode == "L" else samples)
    decoded.info = image.info
    return decoded
