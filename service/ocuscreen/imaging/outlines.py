"""Closed outlines: tracing one from a map of logits, and filling one in."""

import cv2
import numpy as np
from skimage.draw import polygon2mask
from skimage.measure import find_contours

from ocuscreen.domain.arrays import Flags, Floats

POINTS = 48


def trace(logits: Floats) -> Floats:
    """The largest region above zero, as evenly spaced (x, y) shares of the map's side.

    Where nothing is above zero, the likeliest spot is outlined instead.
    """
    level = min(0.0, float(logits.max()) - 0.5)
    closed = np.pad(logits, 1, constant_values=level - 100)
    contour = max(find_contours(closed, level), key=area)
    along = np.concatenate([[0], np.hypot(*np.diff(contour, axis=0).T).cumsum()])
    stops = np.linspace(0, along[-1], POINTS, endpoint=False)
    points: Floats = np.column_stack([np.interp(stops, along, contour[:, axis]) for axis in (1, 0)])
    return (points - 0.5) / len(logits)


def area(outline: Floats) -> float:
    return float(cv2.contourArea(outline.astype(np.float32)))


def fill(outline: Floats, width: int, height: int) -> Flags:
    """The pixels inside an outline that is given in pixels."""
    return np.asarray(polygon2mask((height, width), outline[:, ::-1] - 0.5), bool)
