"""One eye's visual fields as arrays, and what the forecasting network is told about them."""

from dataclasses import dataclass

import numpy as np

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.progression import FieldHistory, years_between

RECENT_YEARS = (1.0, 3.0, 10.0)
"""Time constants over which older fields fade from a weighted line."""
LINE_RIDGE_YEARS2 = 2.0
"""Pulls the slope of a short series towards zero."""
USUAL_SCATTER_DB = 1.0
"""Counts as one more residual, since a few fields can lie on a line by chance."""
BELIEVED_ERRORS = 5.0
FEATURE_COUNT = 26
PSD_FEATURES, AGE_FEATURE = slice(-5, -1), -1
"""Those that are NaN where the caller gave no PSD, or no age."""


@dataclass(frozen=True)
class FieldSeries:
    """One eye's fields, in order of time."""

    years: Floats
    """Since the first visit."""
    md_db: Floats
    psd_db: Floats
    """NaN where it was not given."""
    age_at_first_visit: float | None = None

    @classmethod
    def of(cls, history: FieldHistory) -> "FieldSeries":
        visits = history.visits
        return cls(
            np.array([years_between(visits[0].date, visit.date) for visit in visits]),
            np.array([visit.md_db for visit in visits]),
            np.array([visit.psd_db for visit in visits], float),
            history.age_at_first_visit,
        )

    def __len__(self) -> int:
        return len(self.years)

    def first(self, count: int) -> "FieldSeries":
        years, md_db, psd_db = self.years[:count], self.md_db[:count], self.psd_db[:count]
        return FieldSeries(years, md_db, psd_db, self.age_at_first_visit)

    @property
    def baseline_db(self) -> float:
        return float(self.md_db[:2].mean())

    @property
    def current_db(self) -> float:
        return float(self.md_db[-2:].mean())


def features(series: FieldSeries) -> Floats:
    """Summarises any number of visits as a fixed number of values."""
    ago, change = series.years - series.years[-1], series.md_db - series.current_db
    steps = np.diff(change) if len(series) > 1 else np.zeros(1)
    lines = [term for years in RECENT_YEARS for term in _line(ago, change, years)]
    changes = [
        change[-1],
        change[:2].mean(),
        np.median(change[-3:]),
        np.median(change[-5:]),
        change[-5:].min(),
        change[-5:].max(),
        np.abs(steps[-5:]).mean(),
        *lines,
        *_trend(ago, change),
    ]
    known = ~np.isnan(series.psd_db)
    psd = [np.nan] * 4
    if known.any():
        values = series.psd_db[known]
        level, slope = _line(ago[known], values, RECENT_YEARS[1])
        psd = [np.log1p(values[-1]), np.log1p(values.mean()), level - values.mean(), slope]
    age = series.age_at_first_visit
    return np.array(
        [
            series.current_db,
            np.arcsinh(series.current_db),
            1 / len(series),
            np.log1p(series.years[-1]),
            np.log1p(-ago[-2:][0]),
            *np.arcsinh(np.array(changes)),  # tames the long tails, and keeps the sign
            *psd,
            np.nan if age is None else age + series.years[-1],
        ],
        np.float32,
    )


def _line(ago: Floats, values: Floats, fading_years: float) -> tuple[float, float]:
    """Returns the recency-weighted mean, and a shrunken slope."""
    weights = np.exp((ago - ago[-1]) / fading_years)
    centred = ago - np.average(ago, weights=weights)
    slope = (weights * centred) @ values / (weights @ centred**2 + LINE_RIDGE_YEARS2)
    return float(np.average(values, weights=weights)), float(slope)


def _trend(ago: Floats, values: Floats) -> tuple[float, float, float]:
    """Returns the scatter about the least-squares line, its t statistic, and a shrunken slope."""
    times, values = ago - ago.mean(), values - values.mean()
    leverage = times @ times + 1e-6
    slope = times @ values / leverage
    squares = ((values - slope * times) ** 2).sum()
    variance = (squares + USUAL_SCATTER_DB**2) / max(len(times) - 1, 1)
    errors = slope * np.sqrt(leverage / variance)
    return np.sqrt(variance), errors, slope * errors**2 / (errors**2 + BELIEVED_ERRORS**2)
