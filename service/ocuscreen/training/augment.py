"""Makes one photograph look as if another camera, codec or operator had produced it."""

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Pixels
from ocuscreen.imaging.geometry import Square, resize


def jitter(region: Square, rng: Generator, shift: float, zoom: float) -> Square:
    x, y = 0.5 + rng.normal(0, shift, 2)
    return region.part(x, y, float(np.exp(rng.uniform(-zoom, zoom))))


def turn(pixels: Pixels, degrees: float, *, mirror: bool, stretch: float = 1.0) -> Pixels:
    """Rotates a square picture about its centre, after stretching it from top to bottom."""
    size = len(pixels)
    centre = (size - 1) / 2
    linear = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * [-1 if mirror else 1, stretch]
    matrix = np.column_stack([linear, centre - linear @ [centre, centre]])
    return cv2.warpAffine(pixels, matrix, (size, size), flags=cv2.INTER_CUBIC)


def another_camera(pixels: Pixels, rng: Generator) -> Pixels:
    return _recode(_refocus(_relight(pixels, rng), rng), rng)


def _relight(pixels: Pixels, rng: Generator) -> Pixels:
    """White balance, tone curve, saturation, uneven light and haze."""
    size = len(pixels)
    light = (pixels.astype(np.float32) / 255) ** np.exp(
        rng.normal(0, 0.2) + rng.normal(0, 0.08, 3)
    ).astype(np.float32)
    grey = light.mean(axis=2, keepdims=True)
    light = grey + (light - grey) * rng.uniform(0.55, 1.25)
    light *= np.exp(rng.normal(-0.08, 0.2) + rng.normal(0, 0.1, 3)).astype(np.float32)
    if rng.random() < 0.5:
        shade = np.exp(rng.normal(0, rng.uniform(0, 0.3), (3, 3))).astype(np.float32)
        light *= resize(shade, size, size)[..., None]
    if rng.random() < 0.25:
        light += rng.uniform(0, 0.4) * (light.mean(axis=(0, 1)) - light) * (grey > 0.04)
    return np.asarray((light.clip(0, 1) * 255).round(), np.uint8)


def _refocus(pixels: Pixels, rng: Generator) -> Pixels:
    """Softer optics or in-camera sharpening, then sensor noise."""
    chance = rng.random()
    if chance < 0.45:
        soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.5))
        gain = rng.uniform(0.3, 1.5)
        pixels = soft if chance < 0.25 else cv2.addWeighted(pixels, 1 + gain, soft, -gain, 0)
    if rng.random() < 0.4:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0.5, 4)
        pixels = (pixels + noise).clip(0, 255).round().astype(np.uint8)
    return pixels


def _recode(pixels: Pixels, rng: Generator) -> Pixels:
    """A smaller or lossy copy, so that the answer does not depend on how a file was saved."""
    size = len(pixels)
    if rng.random() < 0.35:
        small = round(size * rng.uniform(0.4, 0.9))
        pixels = resize(pixels, small, small)
    if rng.random() < 0.5:
        suffix, setting = (
            (".jpg", cv2.IMWRITE_JPEG_QUALITY)
            if rng.random() < 0.75
            else (".webp", cv2.IMWRITE_WEBP_QUALITY)
        )
        _, data = cv2.imencode(suffix, pixels[..., ::-1], [setting, int(rng.integers(55, 96))])
        pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))
    return resize(pixels, size, size)
