"""Finds the retina in an OCT B-scan, and lays it flat at a fixed size.

The scale comes from the retina's own thickness, so neither the device's pixel spacing nor how a
picture was cropped or stretched changes what a network sees.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial import Polynomial

from ocuscreen.domain.arrays import Flags, Floats, Pixels
from ocuscreen.imaging.geometry import resize

COLUMNS, ROWS = 64, 256
"""The grid on which the retina is looked for."""
WHITE, RINGING_WHITE = 245, 200
"""Compression darkens white beside a sharp edge."""
TISSUE = 0.22
"""The share of a column's brightest level from which a place counts as tissue."""
CURVE_DEGREE = 3
"""Enough for the eye's own curve, and too little to iron out a lesion."""
ABOVE, BELOW = 1.25, 1.15
"""The least room on each side of the centre line, in thicknesses of the retina."""


@dataclass(frozen=True)
class Band:
    """The strip of a scan that holds the retina. Lengths are in the scan's pixels."""

    left: float
    right: float
    top: Floats
    """The strip's upper edge, at evenly spaced places from `left` to `right`."""
    depth: float

    def top_at(self, columns: int) -> Floats:
        """The upper edge above the middle of each of so many columns."""
        known = (np.arange(len(self.top)) + 0.5) / len(self.top)
        return np.interp((np.arange(columns) + 0.5) / columns, known, self.top)

    def scaled(self, by: float) -> "Band":
        return Band(self.left * by, self.right * by, self.top * by, self.depth * by)

    def moved(self, across: float, down: float) -> "Band":
        return Band(self.left + across, self.right + across, self.top + down, self.depth)


@dataclass(frozen=True)
class Retina:
    band: Band
    thickness_px: float
    background: float
    peak: float
    """The grey levels of the vitreous and of the brightest layer."""
    coverage: float
    """The share of the scan's width in which there is tissue."""


def clean(pixels: Pixels) -> Pixels:
    """Makes a scan grey and light on dark, and blackens the white in an export's corners."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    sample = grey[::4, ::4]
    scanned = sample[sample < WHITE]
    if scanned.size and np.median(scanned) > 140:
        grey = cv2.bitwise_not(grey)
    if not (grey[[0, -1]] >= WHITE).any():
        return grey
    # Filler runs straight up or down to the edge. A saturated layer that touches it does not.
    filler = _white_from_top(grey) | _white_from_top(grey[::-1])[::-1]
    widened = cv2.dilate(filler.astype(np.uint8), np.ones((5, 5), np.uint8))
    return np.where(widened, np.uint8(0), grey)


def _white_from_top(grey: Pixels) -> Flags:
    run: Flags = np.logical_and.accumulate(grey >= RINGING_WHITE) & (grey[0] >= WHITE)
    return run


def find_retina(grey: Pixels) -> Retina:
    """Finds the likeliest band. Whether it holds a retina is for the gate to say."""
    height, width = grey.shape
    small = cv2.resize(grey, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).astype(np.float32)
    smooth = cv2.GaussianBlur(small, (0, 0), sigmaX=0.7, sigmaY=1.5)
    # Blank margins are darker than the vitreous of a noisy scan, and must not stand for it.
    scanned = smooth[small > 0.5]
    background = float(np.percentile(scanned, 12)) if scanned.size else 0.0
    peaks = smooth.max(axis=0) - background
    peak = max(float(np.percentile(peaks, 70)), 1.0)
    has_tissue = peaks > 0.4 * peak
    # Each column is judged by its own brightness, so a shadow does not thin the retina.
    level = (smooth - background) / np.maximum(peaks, 0.4 * peak)
    upper, middle, lower = _depths(level, TISSUE, 0.04, 0.5, 0.9)
    # Under a clear vitreous, inner layers that are far dimmer than the rest can still be made out.
    vitreous = level[(np.arange(ROWS)[:, None] < upper / 2) & (small > 0.5)]
    if vitreous.size:
        upper = _depths(level, min(TISSUE, float(np.percentile(vitreous, 98)) + 0.05), 0.04)[0]

    usable = has_tissue if has_tissue.sum() > 2 * CURVE_DEGREE else np.ones(COLUMNS, bool)
    centre = _curve((upper + middle + lower) / 3, usable)
    thickness = max(float(np.percentile((lower - upper)[usable], 35)), 4.0)
    swelling = float(np.percentile((centre - upper)[usable], 97)) + 0.2 * thickness
    above = float(np.clip(swelling, ABOVE * thickness, 2.5 * thickness))
    scanned_columns = np.flatnonzero(peaks > 0.1 * peak)
    first, last = scanned_columns[[0, -1]] if len(scanned_columns) > 1 else (0, COLUMNS - 1)
    rows_px, columns_px = height / ROWS, width / COLUMNS
    band = Band(
        left=int(first) * columns_px,
        right=int(last + 1) * columns_px,
        top=(centre[first : last + 1] + 0.5 - above) * rows_px,
        depth=(above + BELOW * thickness) * rows_px,
    )
    coverage = float(has_tissue[first : last + 1].mean())
    return Retina(band, thickness * rows_px, background, background + peak, coverage)


def _depths(level: Floats, least: float, *shares: float) -> list[Floats]:
    """The rows above which those shares of each column's tissue lie."""
    tissue = np.cumsum((level - least).clip(0, max(least, 0.05)) + 1e-6, axis=0)
    return [(tissue < share * tissue[-1]).sum(axis=0) for share in shares]


def _curve(depths: Floats, usable: Flags) -> Floats:
    """A polynomial that gives little weight to columns far from it, such as the optic disc's."""
    places = np.arange(COLUMNS)
    weights = usable + 0.01
    for _ in range(3):
        fitted: Floats = Polynomial.fit(places, depths, CURVE_DEGREE, w=weights)(places)
        misses = np.abs(depths - fitted) * np.where(depths < fitted, 1.5, 1)  # lesions only lift
        weights = (usable + 0.01) / np.hypot(1, misses / (np.median(misses[usable]) + 0.5))
    return fitted


def flatten(grey: Pixels, band: Band, width: int, height: int) -> Pixels:
    """The band as a rectangle. What lies outside the scan is black."""
    top = band.top_at(width)
    first = int(np.clip(top.min() - 2, 0, len(grey) - 1))
    last = int(np.clip(top.max() + band.depth + 2, first + 1, len(grey)))
    part = grey[first:last, round(band.left) : max(round(band.right), round(band.left) + 1)]
    # Averaging down first keeps speckle from aliasing.
    rows = max(1, min(len(part), round(len(part) * height / band.depth)))
    scale = rows / len(part)
    part = cv2.resize(resize(part, width, len(part)), (width, rows), interpolation=cv2.INTER_AREA)
    depths = (np.arange(height)[:, None] + 0.5) * band.depth / height
    ys = ((top - first + depths) * scale - 0.5).astype(np.float32)
    xs = np.tile(np.arange(width, dtype=np.float32), (height, 1))
    return cv2.remap(part, xs, ys, cv2.INTER_LINEAR)


def levelled(flat: Pixels, retina: Retina) -> Pixels:
    """Makes the vitreous black, and the brightest layer three quarters of white."""
    levels = (np.arange(256) - retina.background) / (retina.peak - retina.background)
    return cv2.LUT(flat, (190 * levels).clip(0, 255).round().astype(np.uint8))
