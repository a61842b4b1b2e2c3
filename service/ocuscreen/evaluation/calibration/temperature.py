"""Fits the temperature and the offset that turn a network's logits into probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from ocuscreen.domain.arrays import Floats
from ocuscreen.inference.bundle import Calibration
from ocuscreen.screening.uncertainty import margin

LEAST_OF_EACH_CLASS = 5
USUAL_NOVELTY_QUANTILE = 0.8


@dataclass(frozen=True)
class RawOutput:
    """A network's uncalibrated output for one image."""

    logits: Floats
    novelty: float

    def depth(self, calibration: Calibration) -> float:
        """Returns how many of its own spreads it lies below the threshold."""
        return -margin(self.logits, self.novelty, calibration)


def fit_temperature(diseased: Sequence[RawOutput], negative: Sequence[RawOutput]) -> Calibration:
    outputs = [*diseased, *negative]
    labels = np.arange(len(outputs)) < len(diseased)
    line = LogisticRegression(C=10).fit([[output.logits.mean()] for output in outputs], labels)
    return Calibration(
        # A slope at or below zero would turn the ranking over; it only means "no signal".
        temperature=1 / max(float(line.coef_[0, 0]), 0.05),
        offset=float(line.intercept_[0]),
        usual_novelty=float(np.quantile([a.novelty for a in outputs], USUAL_NOVELTY_QUANTILE)),
    )
