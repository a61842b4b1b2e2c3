"""Sets the progression alert so that few eyes which do not progress ever raise it."""

from collections.abc import Sequence

import numpy as np

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.screening.fields import Series
from ocuscreen.screening.progression import LEAST_VISITS, LOSS_DB, Forecaster

FALSE_ALERT_RATE = 0.05


def confirming_visit(series: Series) -> int | None:
    """The second of the first two fields in a row that are LOSS_DB or more below the baseline."""
    lost = series.md_db <= series.baseline_db - LOSS_DB
    return next((n for n in range(3, len(series)) if lost[n - 1] and lost[n]), None)


def fit_alert(forecaster: Forecaster, eyes: Sequence[Series]) -> float:
    peaks = [
        max(forecaster.chances(eye.first(n))[1] for n in range(LEAST_VISITS, len(eye) + 1))
        for eye in eyes
        if len(eye) >= LEAST_VISITS and confirming_visit(eye) is None
    ]
    if not peaks:
        raise InvalidManifest(f"no validation eye has {LEAST_VISITS} visits and no progression")
    return round(float(np.quantile(peaks, 1 - FALSE_ALERT_RATE)), 3)
