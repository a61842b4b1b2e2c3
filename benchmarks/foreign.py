"""Drawn pictures of kinds that the networks cannot read, and that the gate was not fitted on."""

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.geometry import resize

YS, XS = np.mgrid[0:1:496j, -1:1:768j].astype(np.float32)


def _speckled(tissue: Floats, rng: Generator) -> Pixels:
    """A map of reflectivity from 0 to 1, as a scanner shows it."""
    smooth = cv2.GaussianBlur(tissue.astype(np.float32), (0, 0), 1.2)
    speckle = rng.normal(0, rng.uniform(0.03, 0.1), tissue.shape) * (0.4 + smooth)
    return (255 * (smooth + rng.uniform(0, 0.12) + speckle).clip(0, 0.94)).astype(np.uint8)


def _cornea(depth: Floats, thickness: Floats | float, rng: Generator) -> Floats:
    stroma = rng.uniform(0.3, 0.55) * ((depth > 0) & (depth < thickness))
    lines = (0, 0.4), (0.1 * thickness, 0.15), (thickness, 0.2)
    faces = sum(level * np.exp(-(((depth - at) / 0.004) ** 2)) for at, level in lines)
    return (stroma + faces) * (1 - 0.4 * XS**2)


def cornea(rng: Generator) -> Pixels:
    """The middle of a cornea, as a retinal scanner takes it through an added lens."""
    depth = YS - rng.uniform(0.1, 0.3) - rng.uniform(0.15, 0.5) * (XS - rng.normal(0, 0.1)) ** 2
    return _speckled(_cornea(depth, rng.uniform(0.15, 0.3), rng), rng)


def anterior_chamber(rng: Generator) -> Pixels:
    """Cornea, iris and lens from angle to angle, or one angle alone."""
    top, rise, pupil = rng.uniform(0.05, 0.2), rng.uniform(0.4, 0.55), rng.uniform(0.15, 0.35)
    tissue = _cornea(YS - top - rise * XS**2, 0.06 + 0.06 * XS**2, rng)
    below = YS - top - 0.8 * rise - 0.02 * np.sin(rng.uniform(8, 20) * np.abs(XS))
    iris = (np.abs(XS) > pupil) * (below > 0) * 0.85 * np.exp(-below.clip(0) / 0.07)
    lens = (np.abs(XS) < pupil) * (below > 0.05 + 0.3 * XS**2) * rng.uniform(0.05, 0.3)
    scan = _speckled(np.maximum(tissue, iris + lens), rng)
    return scan if rng.random() < 0.6 else resize(scan[:, 400:], 768, 496)


def skin_scan(rng: Generator) -> Pixels:
    """A bright, uneven surface that fades with depth."""
    depth = YS - 0.3 - resize(rng.normal(0, 0.015, (1, 24)), 768, 1)
    mottle = resize(rng.normal(1, 0.15, (30, 30)), 768, 496)
    return _speckled(
        (depth > 0) * 0.8 * mottle * np.exp(-depth.clip(0) / rng.uniform(0.1, 0.3)), rng
    )


def wide_field(view: Pixels, rng: Generator, *, by_laser: bool) -> Pixels:
    """A square photograph in the middle of an oval three times as wide, between eyelids."""
    side, scale = len(view), rng.uniform(2.6, 3.6)
    ys, xs = np.mgrid[-0.8:0.8:640j, -1:1:800j].astype(np.float32)
    radius = np.hypot(xs, ys) + 1e-6
    # Past the photograph's edge, its outer ring is drawn out, so that vessels run on outwards.
    reach = np.interp(radius * scale, [0, 0.75, 1.3 * scale], [0, 0.75, 0.92]) / radius
    places = [(side / 2 * (1 + reach * along)).astype(np.float32) for along in (xs, ys)]
    wide = cv2.remap(view, *places, cv2.INTER_LINEAR) * (1 - 0.4 * radius[..., None] ** 2)
    wide *= resize(rng.normal(1, 0.05, (60, 75)), 800, 640)[..., None]
    if by_laser:
        wide *= [1, wide[..., 0].mean() / wide[..., 1].mean() * rng.uniform(0.75, 1.1), 0.05]
    is_open = np.hypot(xs, ys / rng.uniform(0.65, 0.9)) < 0.98
    return (
        np.where(is_open[..., None], wide, rng.uniform(0, 90) * by_laser).clip(0, 255).astype("u1")
    )
