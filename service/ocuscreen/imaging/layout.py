"""Finds the pictures in an export: on a page, in a viewer's window, or beside a localiser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ocuscreen.domain.arrays import Flags, Pixels

SEARCH_PX = 256
"""About the longer side of the copy in which pictures are looked for."""
BACKDROP_LEVELS = 6
"""How far compression moves a flat colour."""
BLACK = 12
LEAST_PANEL_SHARE = 0.15
"""Of the export's width. Smaller things are logos, scales and thumbnails."""
SEAM_STEP, SEAM_OVER_USUAL = 12, 3.5
"""The least mean step across a seam: in grey levels, and over that between other columns."""
MAX_TINT = 12
"""Median levels between the channels of a grey panel."""
LEAST_THUMBNAIL = 0.15
"""Of the largest photograph's diameter."""
MAX_FIELD_ASPECT = 1.8
"""A field that a 16:9 sensor cuts at top and bottom is no longer than this."""


@dataclass(frozen=True)
class Panel:
    """A rectangle of a picture, in its pixels."""

    left: int
    top: int
    right: int
    bottom: int

    def of(self, pixels: Pixels) -> Pixels:
        return pixels[self.top : self.bottom, self.left : self.right]


def _coarse(pixels: Pixels) -> tuple[Pixels, int]:
    step = max(1, max(pixels.shape[:2]) // SEARCH_PX)
    return np.ascontiguousarray(pixels[::step, ::step]), step


def _backdrop(pixels: Pixels) -> Pixels | None:
    """The flat colour that fills most of the picture's border, if one does."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = np.median(border, axis=0).astype(int)
    return colour if _is_near(border[None], colour).mean() > 0.6 else None


def _is_near(pixels: Pixels, colour: Pixels) -> Flags:
    least, most = ((colour + sign * BACKDROP_LEVELS).tolist() for sign in (-1, 1))
    near: Flags = cv2.inRange(pixels, tuple(least), tuple(most)) > 0
    return near


def on_black(pixels: Pixels) -> Pixels:
    """Blackens a viewer's backdrop, which would otherwise pass for the camera's field."""
    colour = _backdrop(_coarse(pixels)[0])
    if colour is None or colour.max() <= 8 or colour.min() >= 240 or _is_warm(colour):
        return pixels
    flat = _is_near(pixels, colour).view(np.uint8)
    wide = cv2.morphologyEx(flat, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return pixels if wide.mean() > 0.98 else cv2.copyTo(pixels, 1 - wide)


def _is_warm(colour: Sequence[float] | Pixels) -> bool:
    """Whether it may be a lit retina's. The scraps that show in an unlit one are darker."""
    return bool(colour[0] > max(1.2 * colour[2], 1.5 * BLACK))


def shows_several_photographs(pixels: Pixels, patches: Sequence[Pixels]) -> bool:
    """Whether photographs lie side by side, of which one at most would be read.

    `patches` are the lit ones. A viewer's thumbnails count, as they may be of the other eye.
    """
    coarse, step = _coarse(pixels)
    filled = np.zeros(coarse.shape[:2], np.uint8)
    cv2.drawContours(filled, [patch // step for patch in patches], -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(np.pad(filled, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    if not depth.any():
        return False
    left, top, width, height = cv2.boundingRect(patches[0] // step)
    first = np.s_[top : top + height, left : left + width]
    is_long = max(width, height) > MAX_FIELD_ASPECT * min(width, height)
    if is_long and filled[first].mean() > 0.75 and _is_warm(cv2.mean(coarse[first])):
        return True
    # Photographs that touch come apart at their cores; those that do not, at their edges.
    return any(_round_patches(coarse, depth > share * depth.max()) > 1 for share in (0, 0.6))


def _round_patches(pixels: Pixels, mask: Flags) -> int:
    """Counts the round patches in a retina's colours, down to the size of a thumbnail."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    radii = []
    for contour in contours:
        _, radius = cv2.minEnclosingCircle(contour)
        left, top, width, height = cv2.boundingRect(contour)
        is_warm = _is_warm(cv2.mean(pixels[top : top + height, left : left + width]))
        if is_warm and cv2.contourArea(contour) > 0.6 * np.pi * radius**2:
            radii.append(radius)
    return sum(radius >= LEAST_THUMBNAIL * max(radii) for radius in radii)


def scans_within(pixels: Pixels, is_scan: Callable[[Pixels], bool]) -> list[Panel]:
    """Where the B-scans of an export lie. A picture that is all of a piece has none within it."""
    whole = Panel(0, 0, pixels.shape[1], pixels.shape[0])
    found = []
    for block in _blocks(pixels, whole):
        parts = [part for part in _split_at_seam(pixels, block) if part != whole]
        scans = [part for part in parts if _is_grey(part.of(pixels)) and is_scan(part.of(pixels))]
        # The edge of a lesion's shadow can pass for a seam.
        found += [block] if len(scans) > 1 else scans
    return [panel for panel in found if panel != whole]


def _blocks(pixels: Pixels, whole: Panel) -> list[Panel]:
    """What stands on a page or in a window."""
    coarse, step = _coarse(pixels)
    colour = _backdrop(coarse)
    if colour is None or colour.max() <= BLACK:
        return [whole]
    ink = (~_is_near(coarse, colour)).view(np.uint8)
    solid = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    boxes = cv2.connectedComponentsWithStats(solid)[2][1:].tolist()
    # A clear vitreous is a flat colour too, but the retina in it runs from side to side.
    if colour.max() < 128 and solid.any(axis=0).mean() > 0.95:
        return [whole]
    least = LEAST_PANEL_SHARE * coarse.shape[1]
    return [
        whole
        if area > 0.75 * solid.size
        else Panel(x * step, y * step, (x + width - 1) * step + 1, (y + height - 1) * step + 1)
        for x, y, width, height, area in boxes
        if width >= least and height >= least / 4 and area > 0.6 * width * height
    ]


def _split_at_seam(pixels: Pixels, block: Panel) -> list[Panel]:
    """Parts a block where one picture abuts another: a scan changes little between columns."""
    width, height = block.right - block.left, block.bottom - block.top
    if width < 1.25 * height or width < 128:
        return [block]
    rows = block.of(pixels)[:: max(1, height // SEARCH_PX), :, 1]
    bands = cv2.resize(rows, (width, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    reach = max(2, width // 200)
    smooth = cv2.blur(bands, (reach, 1))
    steps = np.abs(smooth[:, 2 * reach :] - smooth[:, : -2 * reach]).mean(axis=0)
    margin = max(2 * reach, min(width // 5, height // 2))
    at = margin + int(steps[margin:-margin].argmax())
    if steps[at] < max(SEAM_STEP, SEAM_OVER_USUAL * float(np.median(steps))):
        return [block]
    near = np.abs(np.diff(bands[:, at : at + 2 * reach + 1])).mean(axis=0)
    seam = block.left + at + int(near.argmax()) + 1
    return [
        Panel(block.left, block.top, seam, block.bottom),
        Panel(seam, block.top, block.right, block.bottom),
    ]


def _is_grey(pixels: Pixels) -> bool:
    return bool(np.quantile(np.ptp(pixels[::8, ::8], axis=2), 0.75) <= MAX_TINT)
