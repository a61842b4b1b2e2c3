"""Shapes in a picture: the camera's field, square regions to cut out, and closed outlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from skimage.draw import polygon2mask
from skimage.measure import find_contours

from ocuscreen.domain.arrays import Flags, Floats, Pixels


@dataclass(frozen=True)
class Square:
    """A region by its centre and side, in pixels. It may reach past the picture's edge."""

    x: float
    y: float
    side: float

    @classmethod
    def around(cls, pixels: Pixels) -> "Square":
        height, width = pixels.shape[:2]
        return cls(width / 2, height / 2, max(width, height))

    def part(self, x: float, y: float, side: float) -> "Square":
        """The region at a place within this one, all three given as shares of its side."""
        return Square(
            self.x + (x - 0.5) * self.side, self.y + (y - 0.5) * self.side, side * self.side
        )

    def scaled(self, factor: float) -> "Square":
        """The same region in a copy of the picture that is `factor` times as large."""
        return Square(self.x * factor, self.y * factor, self.side * factor)

    def grown(self, factor: float) -> "Square":
        return Square(self.x, self.y, self.side * factor)

    def snapped(self) -> "Square":
        """The nearest region whose edges lie between pixels."""
        side = max(1, round(self.side))
        return Square(
            round(self.x - side / 2) + side / 2, round(self.y - side / 2) + side / 2, side
        )

    def place(self, points: Floats) -> Floats:
        """Points given as shares of the side, in the picture's pixels."""
        return np.asarray((points - 0.5) * self.side + (self.x, self.y))

    def locate(self, points: Floats) -> Floats:
        """Points given in the picture's pixels, as shares of the side."""
        return np.asarray((points - (self.x, self.y)) / self.side + 0.5)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    shrinking = pixels.shape[1] > width
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return cv2.resize(pixels, (width, height), interpolation=method)


def cut(pixels: Pixels, region: Square, size: int) -> Pixels:
    """The region at `size` x `size`, black where it leaves the picture."""
    region = region.snapped()
    side = int(region.side)
    left, top = round(region.x - side / 2), round(region.y - side / 2)
    inside = pixels[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    canvas = np.zeros((size, size, *pixels.shape[2:]), pixels.dtype)
    # Only the part inside is resized, so a long thin picture costs no more than its own pixels.
    x0, y0 = (round(max(-edge, 0) * size / side) for edge in (left, top))
    x1 = round((max(-left, 0) + inside.shape[1]) * size / side)
    y1 = round((max(-top, 0) + inside.shape[0]) * size / side)
    if x1 > x0 and y1 > y0:
        canvas[y0:y1, x0:x1] = resize(inside, x1 - x0, y1 - y0)
    return canvas


def aperture(size: int, diameter: float = 1.0) -> Flags:
    """A centred circle in a square, with its diameter as a share of the side."""
    return _aperture(size, diameter).copy()


@lru_cache(maxsize=16)
def _aperture(size: int, diameter: float) -> Flags:
    offsets = (np.arange(size) + 0.5) / size - 0.5
    inside: Flags = np.hypot(offsets[:, None], offsets) <= diameter / 2
    return inside


def lit(pixels: Pixels) -> Flags:
    """Which pixels hold picture, and not the black or white that surrounds a camera's field."""
    red, green, blue = cv2.split(pixels)
    brightest = cv2.max(cv2.max(red, green), blue)
    darkest = cv2.min(cv2.min(red, green), blue)
    picture: Flags = (brightest > max(8, 0.08 * float(brightest.max()))) & (darkest < 240)
    return picture


def lit_patches(pixels: Pixels) -> list[Pixels]:
    """The outline of each lit patch, largest first. Burned-in text is too thin to be one."""
    mask = lit(pixels).view(np.uint8)
    # Sampled from the picture's own corner, so that a margin around it changes nothing.
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    step = max(1, max(width, height) // 256)
    coarse = np.pad(mask[top : top + height : step, left : left + width : step], 2)
    opened = cv2.morphologyEx(coarse, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patches = sorted(contours, key=cv2.contourArea, reverse=True)
    return [(patch - 2) * step + np.array([left, top], np.int32) for patch in patches]


def field_of_view(pixels: Pixels) -> Square:
    """The square around the camera's field, leaving out margins and burned-in text."""
    return field_around(lit_patches(pixels), pixels)


def field_around(patches: Sequence[Pixels], pixels: Pixels) -> Square:
    if not patches:
        return Square.around(pixels)
    left, top, width, height = cv2.boundingRect(patches[0])
    return Square(left + width / 2, top + height / 2, max(width, height))


def field_mask(view: Pixels) -> Flags:
    """The camera's field, with its darkest and brightest lesions and without its rim."""
    mask = np.zeros(view.shape[:2], np.uint8)
    patches = lit_patches(view)
    if patches:
        hull = cv2.convexHull(patches[0])
        cv2.fillConvexPoly(mask, hull, 1)
        cv2.polylines(mask, [hull], True, 0, thickness=max(1, len(view) // 50))
    return mask.view(bool)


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
