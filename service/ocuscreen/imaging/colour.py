"""Any bit depth, colour layout and colour space as 8-bit sRGB, at working size."""

import io
from contextlib import suppress
from itertools import product

import numpy as np
from PIL import Image, ImageCms

from ocuscreen.domain.arrays import Floats, Pixels

WORKING_SIDE_PX = 700
"""A disc spans about an eighth of the field, so this keeps its crop at the network's size."""
SENSOR_BITS = (8, 10, 12, 14, 16, 24, 32)
LINEAR_MEDIAN, LINEAR_BRIGHT_SHARE = 0.03, 0.45
"""A linear scan's median is under this share of its peak, and under this share of what can be seen
in it is bright. No display-scaled scan of the `validation` sample was under both."""


def working_pixels(image: Image.Image, side_px: int = WORKING_SIDE_PX) -> Pixels:
    """Shrinks an image by a whole factor, until the shorter side nears `side_px`."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        image = Image.fromarray((_fourth_root if _is_linear(samples) else to_eight_bits)(samples))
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
    if _is_linear(samples):
        return _fourth_root(samples)
    levels = samples.astype(np.float32) - min(0, int(samples.min()))
    levels *= 255 / max(1, float(levels.max()))
    return levels.round().astype(np.uint8)


def _is_linear(samples: Pixels) -> bool:
    """Whether deep grey samples are an OCT scan's raw intensities, of which few would be seen."""
    some = _finite(samples[::2, ::4])
    some = some[some < 0.85 * some.max()]  # without an export's white corners
    if not some.size:
        return False
    median, peak = np.quantile(some, [0.5, 0.995])
    bright, seen = (np.count_nonzero(some > share * peak) for share in (0.3, 0.06))
    return bool(median < LINEAR_MEDIAN * peak and bright < LINEAR_BRIGHT_SHARE * seen)


def _fourth_root(samples: Pixels) -> Pixels:
    """Linear intensities on the scale in which Heidelberg's scanners show them."""
    levels = _finite(samples)
    return np.asarray(255 * np.sqrt(np.sqrt(levels / levels.max())) + 0.5, np.uint8)


def _finite(samples: Pixels) -> Floats:
    """Heidelberg marks what was not scanned with the largest float."""
    levels = samples.astype(np.float32)
    return np.where((levels > 0) & (levels < 2**32), levels, np.float32(0))


def looks_like_ybr(samples: Pixels) -> bool:
    """Whether the samples are YCbCr, whatever the tags say.

    Where the first sample is darkest, green and blue are dark too, but chroma is near 128.
    """
    some = samples[::8, ::8]
    _, second, third = np.median(some[some[..., 0] <= np.percentile(some[..., 0], 10)], axis=0)
    return bool(third > 120 and abs(second + third - 256) < 40)
