"""The quality gate: field of view, exposure and sharpness, as they bear on reading the disc.

Each measure is taken at a fixed scale of the eye, not of the sensor, and well below the detail
that compression removes. So one limit serves every camera and file size.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.problems import Problem
from ocuscreen.domain.results import Quality
from ocuscreen.imaging.geometry import aperture, lit

MIN_DISC_CHANCE = 0.5
MIN_DISC_IN_VIEW = 0.85
MIN_DISC_PX = 24
MIN_BRIGHTNESS = 40
MAX_BURNT_OUT = 0.5
MIN_SHARPNESS = 0.18
"""Vessel-scale contrast over disc-scale contrast. Below this the vessels on the disc are lost."""


@dataclass(frozen=True)
class Measures:
    brightness: float
    """The median of the red channel around the disc, 0 to 255."""
    burnt_out: float
    """The share of the disc in which the green channel, which shows the cup, is clipped."""
    sharpness: float
    in_view: float
    """The share of the disc that lies inside the camera's field."""


def measure_quality(crop: Pixels) -> Measures:
    """Measures a disc crop; or the whole field, where no disc was found."""
    size = len(crop)
    disc, visible = aperture(size, 0.5), lit(crop) | (crop[..., 1] >= 240)
    usable = cv2.erode(visible.astype(np.uint8), np.ones((9, 9), np.uint8)).astype(bool)
    usable &= aperture(size, 0.9)
    if not usable.any():
        usable = disc
    green, weight = crop[..., 1].astype(np.float32), usable.astype(np.float32)

    def smoothed(sigma: float) -> Floats:
        """Over usable pixels only, so that the field's black edge does not count as detail."""
        total, count = (cv2.GaussianBlur(x, (0, 0), size * sigma) for x in (green * weight, weight))
        values: Floats = total[usable] / count[usable]
        return values

    fine, medium, coarse = map(smoothed, (0.007, 0.014, 0.04))
    vessels = float(np.abs(fine - medium).mean())
    shapes = float(np.abs(medium - coarse).mean())
    return Measures(
        brightness=float(np.median(crop[..., 0][usable])),
        burnt_out=float((green[disc] >= 250).mean()),
        sharpness=vessels / (shapes + 1),
        in_view=float(visible[disc].mean()),
    )


def grade(measures: Measures, disc_px: float | None) -> Quality:
    """`disc_px` is the disc's diameter in the full-size image, if a disc was found."""
    # Each is 1 at its limit.
    headroom = {
        Problem.TOO_DARK: measures.brightness / MIN_BRIGHTNESS,
        Problem.TOO_BRIGHT: ((1 - measures.burnt_out) / (1 - MAX_BURNT_OUT)) ** 2,
        Problem.BLUR: measures.sharpness / MIN_SHARPNESS,
        Problem.DISC_OUT_OF_FRAME: (measures.in_view / MIN_DISC_IN_VIEW) ** 20 if disc_px else 0,
    }
    if disc_px:
        headroom[Problem.TOO_FEW_PIXELS] = disc_px / MIN_DISC_PX
    problems = [problem for problem, room in headroom.items() if room < 1]
    # A fault of exposure or size also hides detail, and refocusing would not cure it.
    if {Problem.TOO_DARK, Problem.TOO_BRIGHT, Problem.TOO_FEW_PIXELS}.intersection(problems):
        problems = [problem for problem in problems if problem != Problem.BLUR]
    least = min(headroom.values()) ** 3
    return Quality(gradable=not problems, score=round(least / (1 + least), 3), problems=problems)


def refused(problem: Problem) -> Quality:
    return Quality(gradable=False, score=0, problems=[problem])
