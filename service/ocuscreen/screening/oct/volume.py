"""Joins a volume's frames, so that one lesion counts and many healthy frames do not add up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ocuscreen.domain.results import FindingResult
from ocuscreen.inference.bundle import Calibration
from ocuscreen.screening.oct.reader import FrameReading
from ocuscreen.screening.uncertainty import judge, margin

REFERENCE_FRAMES = 128
RUN = 3
"""Neighbouring frames that agree are seldom wrong together, and share one allowance."""


@dataclass(frozen=True)
class Joined:
    result: FindingResult
    frame: int
    """The one that decided."""


def join(
    frames: Mapping[int, FrameReading], output: str, calibration: Calibration, allowance: float
) -> Joined:
    """The strongest frame, or run of frames, less what chance gives the highest of so many.

    `frames` are the graded ones, by their numbers.
    """
    handicap = allowance * calibration.temperature * math.log(len(frames), REFERENCE_FRAMES)
    means = {number: float(frame.logits[output].mean()) for number, frame in frames.items()}
    candidates = [(number, number, handicap) for number in frames]
    for first in frames:
        if all(number in frames for number in range(first, first + RUN)):
            weakest, *_, strongest = sorted(range(first, first + RUN), key=means.__getitem__)
            candidates.append((weakest, strongest, handicap / RUN))
    judged, shown, cost = max(candidates, key=lambda c: means[c[0]] - c[2])
    logits = frames[judged].logits[output] - np.float32(cost)
    result = judge(logits, frames[judged].novelty, calibration)
    # A frame that would refer if it came alone is worth a clinician's look.
    highest = max(means, key=means.__getitem__)
    if not result.positive:
        shown = highest
        if margin(frames[highest].logits[output], frames[highest].novelty, calibration) >= 0:
            result = result.not_green()
    return Joined(result, shown)
