"""Makes the pictures that the gate must stop, since real ones are few."""

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.geometry import Square, aperture, cut, lit, resize
from ocuscreen.training.fundus.augment import defocused, turn


def ungradable(view: Pixels, rng: Generator) -> Pixels:
    """Defocuses a view, or hides most of its retina in a shadow or in glare."""
    fault = rng.random()
    if fault < 0.5:
        return defocused(view, float(np.exp(rng.uniform(np.log(0.006), np.log(0.025)))))
    field = lit(view)
    level = _clouds(len(view), 3, rng)
    edge = np.quantile(level[field] if field.any() else level, rng.uniform(0.1, 0.4))
    hidden = (field * np.clip(0.7 + 2.5 * (level - edge), 0, rng.uniform(0.93, 1)))[..., None]
    if fault < 0.75:
        veil = rng.uniform(8, 22) * np.array([1, rng.uniform(0.6, 1), rng.uniform(0.4, 1.1)])
    else:
        veil = rng.uniform(150, 255) * np.array([1, rng.uniform(0.6, 1), rng.uniform(0.4, 1)])
    return np.asarray(view * (1 - hidden) + veil * hidden, np.uint8)


def widened(view: Pixels, disc: Floats, rng: Generator) -> Pixels:
    """Makes a montage or a wide-field picture around this one. `disc` is x, y, diameter."""
    size, scale = len(view), rng.uniform(0.3, 0.48)
    side, canvas = round(size * scale), np.zeros_like(view)
    patch = np.zeros(view.shape[:2], np.uint8)
    cv2.circle(patch, (round(disc[0] * size), round(disc[1] * size)), round(disc[2] * size), 1, -1)
    periphery = np.where(patch[..., None], defocused(view, 0.15), view)

    def paste(tile: Pixels, x: float, y: float) -> None:
        left, top = (round((size - side) * (1 + offset) / 2) for offset in (x, y))
        tile, under = resize(tile, side, side), canvas[top : top + side, left : left + side]
        inside = cv2.erode((lit(tile) & aperture(side)).view(np.uint8), np.ones((5, 5), np.uint8))
        soft = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), side / 12) * inside
        weight = np.where(under.any(axis=2), soft**2, inside)[..., None]
        under[:] = tile * weight + under * (1 - weight)

    kind = rng.choice(["pair", "montage", "wide-field"], p=[0.15, 0.4, 0.45])
    if kind == "pair":
        side = size // 2
        paste(view, -0.98, 0)
        paste(view[:, ::-1].copy(), 0.98, 0)
        return canvas
    tiles = int(rng.integers(5, 10)) if kind == "montage" else 14
    for angle in np.linspace(0, 2 * np.pi, tiles, endpoint=False) + rng.uniform(0, 7):
        tile = turn(periphery, rng.uniform(0, 360), mirror=False)
        paste(tile, 0.85 * np.cos(angle), np.sin(angle) * rng.uniform(0.65, 0.85))
    paste(view, 0, 0)
    if kind == "wide-field":
        # Its edge is smooth, or is the picture's own.
        canvas = cut(canvas, Square(size / 2, size / 2, size * rng.uniform(0.62, 0.78)), size)
        canvas *= aperture(size, rng.uniform(1, 1.3))[..., None]
        lid = int(rng.integers(size // 7))
        canvas[:lid] = canvas[size - lid :] = 0
    if kind == "wide-field" and rng.random() < 0.6:
        # A scanning laser has no blue, and its green is as strong as its red.
        gain = canvas[..., 0].mean() / (canvas[..., 1].mean() + 1) * rng.uniform(0.7, 1.1)
        canvas = cv2.transform(canvas, np.diag([1, gain, rng.uniform(0, 0.3)]))
    return canvas


def non_retina(view: Pixels, rng: Generator) -> Pixels:
    """Makes a picture of no retina, often in a retina's colours, from some other picture."""
    size, kind = len(view), rng.random()
    if kind < 0.45:
        picture = _leaves(size, rng)
    elif kind < 0.7:
        roughness = rng.uniform(0.2, 1)
        level = sum(_clouds(size, 2**n, rng) / 2 ** (n * roughness) for n in range(2, 8))
        picture = _painted(np.asarray(level), rng)
    else:
        picture = _painted(view[..., rng.integers(3)].astype(np.float32), rng)
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.2))
    return picture * aperture(size)[..., None] if rng.random() < 0.5 else picture


def _clouds(size: int, cells: int, rng: Generator) -> Floats:
    return resize(rng.standard_normal((cells, cells), np.float32), size, size)


def _colour(rng: Generator, *, warm: bool) -> Floats:
    shares = np.cumprod(rng.uniform([1, 0.3, 0.2], [1, 0.8, 0.9]))
    return np.asarray(rng.uniform(60, 255) * shares if warm else rng.uniform(0, 255, 3))


def _painted(level: Floats, rng: Generator) -> Pixels:
    warm = rng.random() < 0.6
    level = ((level - level.min()) / (np.ptp(level) + 1e-6))[..., None]
    dark = _colour(rng, warm=warm) * rng.uniform(0, 0.4)
    return np.asarray(dark + level * (_colour(rng, warm=warm) - dark), np.uint8)


def _leaves(size: int, rng: Generator) -> Pixels:
    """Overlapping shapes of every size, which have the statistics of everyday photographs."""
    warm, picture = rng.random() < 0.5, _painted(_clouds(size, 4, rng), rng)
    for radius in sorted(size / 2 * rng.random(int(rng.integers(8, 150))) ** 4 + 2, reverse=True):
        centre, colour = rng.uniform(0, size, 2), _colour(rng, warm=warm).tolist()
        corners = centre + rng.normal(0, radius, (int(rng.integers(2, 7)), 2))
        if rng.random() < 0.4:
            cv2.circle(picture, centre.astype(int).tolist(), int(radius), colour, -1)
        else:
            cv2.fillPoly(picture, [corners.astype(np.int32)], colour)
    return np.asarray(
        (picture * np.exp(0.2 * _clouds(size, 5, rng))[..., None]).clip(0, 255), np.uint8
    )
