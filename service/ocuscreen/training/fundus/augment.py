"""Makes one photograph look as if another camera, codec or operator had produced it."""

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.geometry import Square, lit, resize


def jitter(region: Square, rng: Generator, shift: float, zoom: float) -> Square:
    """Shifts and zooms a region at random."""
    x, y = 0.5 + rng.normal(0, shift, 2)
    return region.part(x, y, float(np.exp(rng.uniform(-zoom, zoom))))


def turn(pixels: Pixels, degrees: float, *, mirror: bool, stretch: float = 1.0) -> Pixels:
    """Rotates a square picture about its centre, after stretching it from top to bottom."""
    matrix = turning(len(pixels), degrees, mirror=mirror, stretch=stretch)
    return cv2.warpAffine(pixels, matrix, pixels.shape[:2], flags=cv2.INTER_CUBIC)


def turning(size: int, degrees: float, *, mirror: bool, stretch: float = 1.0) -> Floats:
    """The affine matrix that `turn` applies."""
    centre = (size - 1) / 2
    linear = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * [-1 if mirror else 1, stretch]
    return np.column_stack([linear, centre - linear @ [centre, centre]])


def camera_augmentation(pixels: Pixels, rng: Generator, loss: float = 1.0) -> Pixels:
    """Varies light, focus, noise and codec. `loss`, from 0 to 1, scales the detail that may go."""
    return _recode(_refocus(_relight(pixels, rng), rng, loss), rng, loss)


def _relight(pixels: Pixels, rng: Generator) -> Pixels:
    """Varies white balance, tone curve, saturation, evenness of light and haze."""
    height, width = pixels.shape[:2]
    curves = np.linspace(0, 1, 256)[:, None, None] ** np.exp(
        rng.normal(0, 0.2) + rng.normal(0, 0.08, 3)
    )
    saturation = rng.uniform(0.55, 1.25)
    balance = np.exp(rng.normal(-0.08, 0.2) + rng.normal(0, 0.1, (3, 1)))
    mixing = balance * (saturation * np.eye(3) + (1 - saturation) / 3)
    light = cv2.transform(cv2.LUT(pixels, curves.astype(np.float32)), mixing)
    if rng.random() < 0.5:
        shade = np.exp(rng.normal(0, rng.uniform(0, 0.3), (3, 3))).astype(np.float32)
        light = cv2.multiply(light, cv2.merge([resize(shade, width, height)] * 3))
    if rng.random() < 0.25:
        haze = rng.uniform(0, 0.4)
        veiled = cv2.transform(
            light, np.column_stack([(1 - haze) * np.eye(3), haze * np.array(cv2.mean(light)[:3])])
        )
        light = cv2.copyTo(veiled, lit(pixels).view(np.uint8), light)
    return cv2.convertScaleAbs(cv2.max(light, np.zeros_like(light)), alpha=255)


def _refocus(pixels: Pixels, rng: Generator, loss: float) -> Pixels:
    """Softens or sharpens, then adds sensor noise."""
    chance = rng.random()
    if chance < 0.45:
        soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 0.4 + 1.1 * loss))
        gain = rng.uniform(0.3, 1.5)
        pixels = soft if chance < 0.25 else cv2.addWeighted(pixels, 1 + gain, soft, -gain, 0)
    if rng.random() < 0.4:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0.5, 0.5 + 3.5 * loss)
        pixels = (pixels + noise).clip(0, 255).round().astype(np.uint8)
    return pixels


def _recode(pixels: Pixels, rng: Generator, loss: float) -> Pixels:
    """Makes a smaller or lossy copy, so that the answer does not depend on how a file was saved."""
    size = len(pixels)
    if rng.random() < 0.35:
        small = round(size * rng.uniform(0.9 - 0.5 * loss, 0.9))
        pixels = resize(pixels, small, small)
    if rng.random() < 0.5:
        suffix, setting = (
            (".jpg", cv2.IMWRITE_JPEG_QUALITY)
            if rng.random() > 0.25 * loss
            else (".webp", cv2.IMWRITE_WEBP_QUALITY)
        )
        quality = int(rng.integers(round(95 - 40 * loss), 96))
        _, data = cv2.imencode(suffix, pixels[..., ::-1], [setting, quality])
        pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))
    return resize(pixels, size, size)


def defocused(pixels: Pixels, sigma: float) -> Pixels:
    """Blurs inside the camera's field, whose edge stays sharp. `sigma` is a share of the side."""
    field = np.repeat(lit(pixels)[..., None], 3, axis=2).astype(np.float32)
    total, count = (
        cv2.GaussianBlur(x, (0, 0), sigma * len(pixels)) for x in (pixels * field, field)
    )
    return np.asarray(field * total / (count + 1e-3), np.uint8)
