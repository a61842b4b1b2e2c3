"""From a finding's raw logits to its probability, uncertainty and colour.

Serving, evaluation and threshold fitting all go through these functions.
"""

import math

import numpy as np

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.results import FindingResult
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.inference.bundle import Calibration

GREEN_BELOW, RED_ABOVE = 0.20, 0.50
"""The bands of U (H-UQ-MFF, section 4)."""
LEAST_SPREAD = 0.5
"""In logits: dropout in a head sees only part of what a network is unsure of."""


def probability(logits: Floats, calibration: Calibration) -> float:
    logit = float(logits.mean()) / calibration.temperature + calibration.offset
    return (1 + math.tanh(logit / 2)) / 2


def margin(logits: Floats, novelty: float, calibration: Calibration) -> float:
    """How many of its own spreads the answer lies above (+) or below (-) the threshold.

    The spread is that of the dropout passes, widened for an image unlike the training data.
    """
    scaled = logits.astype(np.float64) / calibration.temperature + calibration.offset
    threshold = math.log(calibration.threshold / (1 - calibration.threshold))
    spread = math.hypot(scaled.std(), LEAST_SPREAD) * max(1, novelty / calibration.usual_novelty)
    return float(scaled.mean() - threshold) / spread


def uncertainty(distance: float, calibration: Calibration) -> float:
    """U: 1 at the threshold, and at each band's edge where validation data put that edge."""
    red, green = calibration.red_margin, calibration.green_margin
    if green is None:
        return float(np.interp(distance, [0, red, 3 * red], [1, RED_ABOVE, GREEN_BELOW]))
    if distance > green:
        return GREEN_BELOW * (green / distance) ** 2
    return float(np.interp(distance, [0, red, green], [1, RED_ABOVE, GREEN_BELOW]))


def judge(logits: Floats, novelty: float, calibration: Calibration) -> FindingResult:
    signed = margin(logits, novelty, calibration)
    u, positive = round(uncertainty(abs(signed), calibration), 3), signed >= 0
    if u > RED_ABOVE:
        triage = Triage.RED
    else:
        triage = Triage.YELLOW if positive or u >= GREEN_BELOW else Triage.GREEN
    return FindingResult(
        probability=round(probability(logits, calibration), 4),
        uncertainty=u,
        positive=positive,
        triage=triage,
    )
