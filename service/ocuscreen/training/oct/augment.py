"""Makes one B-scan look as if another device had taken it, or gives it a lesion."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.bscan import Band
from ocuscreen.imaging.geometry import resize


def reframed(band: Band, rng: Generator, least_width: float) -> Band:
    """A part of the band, found a little differently: scaled, shifted, tilted and bent."""
    share = min(1.0, rng.uniform(least_width, 1.15))
    start = rng.uniform(0, 1 - share)
    places = np.linspace(0, 1, len(band.top))
    top = np.interp(start + share * places, places, band.top)
    depth = band.depth * float(np.exp(rng.normal(0, 0.14)))
    bend = np.polynomial.Legendre(rng.normal(0, [0.05, 0.04, 0.04, 0.02]))(2 * places - 1)
    left = band.left + start * (band.right - band.left)
    return replace(
        band,
        left=left,
        right=left + share * (band.right - band.left),
        top=top + (band.depth - depth) / 2 + bend * band.depth,
        depth=depth,
    )


def device_augmentation(flat: Pixels, rng: Generator) -> Pixels:
    """Varies tone curve, fall-off with depth, shadows, resolution, speckle and compression."""
    height, width = flat.shape
    light: Pixels = (flat.astype(np.float32) / 190) ** np.float32(np.exp(rng.normal(0, 0.25)))
    light *= np.float32(np.exp(rng.normal(0, 0.13)))
    if rng.random() < 0.6:
        shade = np.exp(rng.normal(0, rng.uniform(0, 0.3), (3, 4))).astype(np.float32)
        light *= resize(shade, width, height)
    if rng.random() < 0.25:
        for _ in range(rng.integers(1, 5)):
            across = (np.arange(width) - rng.uniform(0, width)) / rng.uniform(1, 4)
            light[rng.integers(height // 2) :] *= 1 - rng.uniform(0.2, 0.7) * np.exp(-(across**2))
    if rng.random() < 0.35:
        light = cv2.GaussianBlur(
            light, (0, 0), sigmaX=rng.uniform(0.3, 1.5), sigmaY=rng.uniform(0.3, 1.3)
        )
    if rng.random() < 0.3:
        light += np.float32(rng.uniform(0, 0.2)) * (1 - light)
    if rng.random() < 0.55:
        grain = rng.standard_normal(
            (round(height * rng.uniform(0.5, 1)), round(width * rng.uniform(0.5, 1))), np.float32
        )
        floor = np.float32(rng.uniform(0.2, 1))
        strength = np.float32(rng.uniform(0.02, 0.2))
        light += resize(grain, width, height) * strength * (floor + (1 - floor) * light)
    flat = (190 * light).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _, data = cv2.imencode(".jpg", flat, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))])
        flat = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))
    return flat


def detached(flat: Pixels, rng: Generator) -> tuple[Pixels, Pixels] | None:
    """A scan with its retina lifted off the pigment epithelium, and the fluid's outline.

    Public outlines of subretinal fluid are few, and nearly all lie beside a neovascular membrane.
    None where the epithelium cannot be traced.
    """
    height, width = flat.shape
    floor = _epithelium(flat)
    if floor is None:
        return None
    floor = floor - rng.uniform(1.5, 3)
    across = (np.arange(width) - rng.uniform(0.2, 0.8) * width) / (rng.uniform(0.05, 0.3) * width)
    dome = (1 - across**2).clip(0) ** rng.uniform(0.8, 2)
    lift = dome * np.exp(rng.uniform(np.log(5), np.log(36)))
    ys, xs = np.mgrid[:height, :width].astype(np.float32)
    # The retina above thins a little, and takes up part of the lift.
    rise = lift * (1 - rng.uniform(0, 0.5) * ((floor - lift - ys) / 40).clip(0, 1))
    lifted = cv2.remap(flat, xs, (ys + rise * (ys < floor)).astype(np.float32), cv2.INTER_LINEAR)
    ragged = resize(rng.normal(0, rng.uniform(0, 1.2), (1, width // 4)), width, 1) * (lift > 3)
    inside = ((ys < floor) & (ys > floor - lift + ragged) & (lift > 1)).astype(np.float32)
    inside = cv2.GaussianBlur(inside, (0, 0), 0.8)
    vitreous = np.resize(flat[:6], flat.shape).clip(0, 50)
    fluid = vitreous + rng.uniform(0, 35) + rng.normal(0, 5, flat.shape)
    scan = (lifted * (1 - inside) + fluid * inside).clip(0, 255)
    return scan.astype(np.uint8), (255 * inside).astype(np.uint8)


def _epithelium(flat: Pixels) -> Floats | None:
    """The row of the deep bright line in each column, if it runs smoothly."""
    height, width = flat.shape
    smooth = cv2.GaussianBlur(flat.astype(np.float32), (0, 0), sigmaX=5, sigmaY=1.5)
    start = round(0.45 * height)
    rows = start + smooth[start:].argmax(axis=0)
    places = np.arange(width)
    curve: Floats = np.polynomial.Polynomial.fit(places, rows, 6)(places)
    return curve if np.abs(rows - curve).mean() < 1.2 else None
