"""Measures how much detail a photograph holds at each scale and in each direction."""

import cv2
import numpy as np

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.geometry import aperture, lit

DETAIL_PX = 448
OCTAVES, QUANTILES = 4, (0.01, 0.1, 0.5, 0.9, 0.99)
DIRECTIONS = np.radians(np.arange(0, 180, 22.5))


def measure_detail(view: Pixels) -> Floats:
    """The logarithms of the green channel's curvatures, an octave at a time, and of the light.

    Vessels are dark lines, so they lengthen one tail of the curvature, and noise both. Defocus
    empties the finest octaves, shake one direction, and haze all of them alike.
    """
    small = np.ascontiguousarray(view[::4, ::4])
    field = (lit(small) & aperture(len(small), 0.9)).view(np.uint8)
    inside = cv2.erode(field, np.ones((7, 7), np.uint8)).view(bool)
    if inside[::2, ::2].sum() < 16:
        inside = aperture(len(small), 0.7)
    green: Pixels = view[..., 1].astype(np.float32)
    measures = [np.quantile(small[::2, ::2][inside[::2, ::2]], QUANTILES, axis=0).ravel()]
    for _ in range(OCTAVES):
        step, spacing = max(1, len(green) // len(inside)), max(1, len(inside) // len(green))
        across, down, mixed = (
            cv2.Sobel(green, -1, *order)[::step, ::step][inside[::spacing, ::spacing]]
            for order in ((2, 0), (0, 2), (1, 1))
        )
        cos, sin = np.cos(DIRECTIONS), np.sin(DIRECTIONS)
        along = np.column_stack([cos**2, sin**2, 2 * cos * sin]) @ np.stack([across, down, mixed])
        strengths = np.sqrt((along.clip(0) ** 2).mean(axis=1))
        measures += [
            np.abs(np.quantile(across + down, QUANTILES)),
            np.array([strengths.min(), strengths.mean(), strengths.max()]),
        ]
        green = cv2.pyrDown(green)
    return np.asarray(np.log1p(np.concatenate(measures)), np.float32)
