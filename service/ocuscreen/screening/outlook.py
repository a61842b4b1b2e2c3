"""What an eye's next fields may measure: for each date, a mixture of logistic distributions.

The forecast, its interval, the risk and the alert all come from this, so they cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ocuscreen.domain.arrays import Floats

BLIND_DB, BEST_DB = -35.0, 10.0
"""About the mean deviation of an eye that sees no stimulus; and the most that is accepted."""
HALVINGS = 16


@dataclass(frozen=True)
class Outlook:
    """Each array is dates x components."""

    weights: Floats
    centres_db: Floats
    scales_db: Floats

    def chance_below(self, md_db: float | Floats) -> Floats:
        """For each date; `md_db` is one level, or has the dates as its last axis."""
        distances = (np.asarray(md_db)[..., None] - self.centres_db) / self.scales_db
        chances: Floats = (self.weights * expit(distances)).sum(-1).clip(0, 1)
        return chances

    def quantiles(self, shares: Sequence[float]) -> Floats:
        """Shares x dates, by bisection."""
        step = (BEST_DB - BLIND_DB) / 2
        levels = np.full((len(shares), len(self.weights)), BLIND_DB + step)
        for _ in range(HALVINGS):
            step /= 2
            levels += np.where(self.chance_below(levels) < np.array(shares)[:, None], step, -step)
        return levels
