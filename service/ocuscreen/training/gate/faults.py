"""Gives photographs and scans the faults that the gate must name, since real examples are few."""

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.geometry import lit, resize

COLOUR_MAPS = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_HOT, cv2.COLORMAP_VIRIDIS)


def _bytes(levels: Floats) -> Pixels:
    return levels.clip(0, 255).round().astype(np.uint8)


def log_uniform(rng: Generator, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def blurred(view: Pixels, spread: float, rng: Generator) -> Pixels:
    """Out of focus or shaken. `spread` is a defocus's standard deviation, over the side."""
    sigma = spread * len(view)
    kernel = _tremor(1.8 * sigma, rng) if rng.random() < 0.35 else _aberration(sigma, rng)
    kernel = (kernel / kernel.sum()).astype(np.float32)
    if rng.random() < 0.4:
        return cv2.filter2D(view, -1, kernel)
    # In a camera, the edge of the field stays sharp.
    field = lit(view)
    filled = np.where(field[..., None], view, np.array(cv2.mean(view, field.view(np.uint8))[:3]))
    return cv2.copyTo(cv2.filter2D(filled.astype(np.uint8), -1, kernel), field.view(np.uint8))


def _aberration(sigma: float, rng: Generator) -> Floats:
    """An oval spot, with anything from a long skirt to a steep edge."""
    ys, xs = np.mgrid[(np.s_[-int(3 * sigma) - 1 : int(3 * sigma) + 2],) * 2]
    angle, oval, power = rng.uniform(0, np.pi), rng.uniform(1, 1.25), log_uniform(rng, 1.5, 6)
    along, across = xs * np.cos(angle) + ys * np.sin(angle), ys * np.cos(angle) - xs * np.sin(angle)
    width = sigma * np.interp(power, [1.5, 2, 4, 6], [1.1, 1.41, 1.88, 1.98])
    return np.asarray(np.exp(-((np.hypot(along / oval, across * oval) / width) ** power)))


def _tremor(sigma: float, rng: Generator) -> Floats:
    """The wandering path of an eye that moved during the exposure."""
    headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, rng.uniform(0.01, 0.08), 200).cumsum()
    path = np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)
    path = (path - path.mean(axis=0)) * sigma / np.sqrt(path.var(axis=0).sum())
    edges = np.arange(-int(2 * sigma) - 1.5, int(2 * sigma) + 2)
    return np.asarray(np.histogram2d(path[:, 0], path[:, 1], [edges, edges])[0])


def hazed(view: Pixels, share: float, rng: Generator) -> Pixels:
    """Behind an uneven veil, which takes that share of the light."""
    field = lit(view).view(np.uint8)
    own, white = (
        np.array(cv2.mean(view, field)[:3]),
        rng.uniform(120, 240) * rng.uniform(0.85, 1, 3),
    )
    veil = (own + rng.random() * (white - own)) * np.exp(rng.normal(0, 0.06, (3, 3, 1)))
    cloud = resize(_bytes(veil), len(view), len(view))
    return cv2.copyTo(cv2.addWeighted(view, 1 - share, cloud, share, 0), field)


def grainy(view: Pixels, sigma: float, rng: Generator) -> Pixels:
    """With a sensor's noise of that many grey levels, in colour or grey and of any grain."""
    side, channels = round(len(view) * rng.uniform(0.6, 1)), rng.choice([1, 3])
    grain = rng.standard_normal((side, side, channels), np.float32) * np.float32(sigma)
    grain = np.atleast_3d(resize(grain, len(view), len(view)))
    return _bytes(view + (grain * lit(view)[..., None] if rng.random() < 0.7 else grain))


def miscoloured(view: Pixels, rng: Generator) -> Pixels:
    """With its channels swapped, or taken for those of another colour space."""
    match rng.integers(6):
        case 0:
            return cv2.cvtColor(view, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]].copy()
        case 1:
            return cv2.cvtColor(view[..., [0, 2, 1]].copy(), cv2.COLOR_YCrCb2RGB)
        case 2:
            return cv2.bitwise_not(view)
        case 3:
            return view[..., [[1, 0, 2], [1, 2, 0], [2, 0, 1]][rng.integers(3)]].copy()
    return view[..., ::-1].copy()


def in_false_colour(scan: Pixels, rng: Generator) -> Pixels:
    """A grey scan through a colour map, whose darkest levels may be black."""
    levels = cv2.convertScaleAbs(scan, alpha=rng.uniform(0.9, 1.5))
    if rng.random() < 0.5:
        coloured = cv2.applyColorMap(levels, rng.choice(COLOUR_MAPS))[..., ::-1]
    else:
        hues = np.interp(levels, [0, 255], [rng.uniform(110, 150), 0]).astype(np.uint8)
        full = np.full_like(hues, 255)
        coloured = cv2.cvtColor(np.dstack([hues, full, full]), cv2.COLOR_HSV2RGB)
    return _bytes(coloured * (levels[..., None] / rng.uniform(1, 100)).clip(0, 1))


def off_the_fovea(flat: Pixels, rng: Generator, *, round_the_disc: bool) -> Pixels:
    """A healthy flattened scan's outer part, repeated across its width.

    Round the disc, the nerve fibres swell above and below it, and every large vessel is crossed.
    """
    height, width = flat.shape
    part = flat[:, :: rng.choice([-1, 1])][:, : round(width * rng.uniform(0.22, 0.36))]
    strip = np.hstack([part[:, :: (-1) ** n] for n in range(rng.integers(2, 7))])
    scan = resize(strip, width, height).astype(np.float32)
    smooth = cv2.GaussianBlur(scan, (0, 0), sigmaX=6, sigmaY=1)
    surface = (smooth > 0.35 * smooth.max(axis=0)).argmax(axis=0).astype(np.float32)
    surface = cv2.GaussianBlur(surface[None], (0, 0), 4)[0]
    places = np.arange(width, dtype=np.float32)
    humps = (np.array([0.23, 0.77]) + rng.normal(0, 0.04, 2)) * width
    if round_the_disc:
        vessels = rng.choice(humps, count := rng.integers(8, 22)) + rng.normal(
            0, 0.13 * width, count
        )
        swell = sum(
            np.exp(-(((places - x) / (rng.uniform(0.08, 0.16) * width)) ** 2)) for x in humps
        )
        fibres = height * (rng.uniform(0.01, 0.05) + rng.uniform(0.02, 0.12) * swell)
    else:
        vessels, fibres = rng.uniform(0, width, rng.integers(5)), rng.uniform(0, 0.03) * height
    lumps = np.exp(-(((places - vessels[:, None]) / rng.uniform(0.7, 3, (len(vessels), 1))) ** 2))
    fibres = fibres + rng.uniform(0, 3) * cv2.GaussianBlur(lumps.sum(axis=0)[None], (0, 0), 2)[0]
    depth = np.arange(height)[:, None] - surface
    layer = cv2.GaussianBlur(((depth > -fibres) & (depth < 2)).astype(np.float32), (0, 0), 0.8)
    texture = resize(rng.normal(1, 0.1, (height // rng.integers(2, 8), width // 2)), width, height)
    scan = scan * (1 - layer) + layer * rng.uniform(130, 210) * texture
    shadows = (1 - lumps * rng.uniform(0.25, 0.8, (len(vessels), 1))).prod(axis=0)
    return _bytes(scan * np.where(depth > rng.uniform(-8, 6), shadows, 1))
