"""Any bit depth, colour layout and colour space as 8-bit sRGB, at working size."""

import io
from contextlib import suppress
from itertools import product

import numpy as np
from PIL import Image, ImageCms

from ocuscreen.domain.arrays import Pixels

WORKING_SIDE_PX = 700
"""A disc spans about an eighth of the field, so this keeps its crop at the network's size."""
SENSOR_BITS = (8, 10, 12, 14, 16, 24, 32)


def working_pixels(image: Image.Image, side_px: int = WORKING_SIDE_PX) -> Pixels:
    """Shrinks an image by a whole factor, until the shorter side nears `side_px`."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_eight_bits(np.asarray(image)))
    elif image.has_transparency_data:
        # On black, since dropping the alpha channel would expose whatever colour it hides.
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", layer.size)
        image.paste(layer, mask=layer)
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    if (factor := min(image.size) // side_px) > 1:
        image = image.reduce(factor)
    if profile and image.mode != "L":
        image = _in_srgb(image, profile)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Converts an image to sRGB by its profile.

    Phones save in Display P3, and editors in Adobe RGB or ProPhoto, where red is far duller.
    """
    with suppress(OSError, TypeError, ImageCms.PyCMSError):  # viewers ignore a damaged profile too
        source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(source, srgb, image.mode, "RGB")
        # By its effect, since names mislead: Android calls one of its P3 profiles "sRGB EOTF".
        if image.mode != "RGB" or _moves_colours(transform):
            return transform.apply(image)
    return image


def _moves_colours(transform: ImageCms.ImageCmsTransform) -> bool:
    swatches = np.array([list(product((40, 120, 220), repeat=3))], np.uint8)
    moved = np.asarray(transform.apply(Image.fromarray(swatches)), int)
    return bool(np.abs(moved - swatches).max() > 2)


def to_eight_bits(samples: Pixels) -> Pixels:
    """Deep samples, scaled by the least depth that holds them: headers often overstate theirs."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples, posinf=0).clip(0, 2**31)
        if samples.max() < 2:  # white is 1, which resampling can overshoot
            samples = np.rint(samples.clip(0, 1) * 255)
        samples = samples.astype(np.uint32)
    elif samples.dtype.kind == "i":
        samples = (samples - min(0, samples.min())).view(samples.dtype.str.replace("i", "u"))
    bits = next(bits for bits in SENSOR_BITS if samples.max() < 2**bits)
    return (samples >> (bits - 8)).astype(np.uint8)


def stretched(samples: Pixels) -> Pixels:
    """Deep samples on a scale of their own, such as an OCT scanner's 0 to 100, in 8 bits."""
    if samples.dtype == np.uint8:
        return samples
    levels = samples.astype(np.float32) - min(0, int(samples.min()))
    levels *= 255 / max(1, float(levels.max()))
    return levels.round().astype(np.uint8)


def looks_like_ybr(samples: Pixels) -> bool:
    """Whether the samples are YCbCr, whatever the tags say.

    Where the first sample is darkest, green and blue are dark too, but chroma is near 128.
    """
    some = samples[::8, ::8]
    _, second, third = np.median(some[some[..., 0] <= np.percentile(some[..., 0], 10)], axis=0)
    return bool(third > 120 and abs(second + third - 256) < 40)
