"""From one eye's visual fields to their slope, a forecast, an alert and the next test."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit, stdtrit

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.progression import (
    DAYS_A_YEAR,
    FieldHistory,
    Forecast,
    Interval,
    Progression,
    Severity,
    years_after,
    years_between,
)
from ocuscreen.inference.bundle import Bundle, Description, Signature
from ocuscreen.inference.runtime import Networks
from ocuscreen.visual_field.series import FEATURE_COUNT, FieldSeries, features

BLIND_DB, BEST_DB = -35.0, 10.0
"""About the mean deviation of an eye that sees no stimulus; and the most that is accepted."""
BISECTIONS = 16
LOW, HIGH = 0.05, 0.95
LOSS_DB, HORIZON_YEARS = 2.0, 3.0
"""What counts as progression, and how far ahead it is looked for."""
LEAST_VISITS, LEAST_YEARS = 3, 365 / DAYS_A_YEAR
"""For a slope (Fair-Eye Net, section IV-A)."""
USUAL_FORECAST_YEARS = (1, 3, 5)
SETTLING_YEARS = 2
RAISED_RISK = 0.25
UNLIKELY_MD_DB = 3


class ProgressionDescription(Description):
    kind: Literal["progression"] = "progression"
    table: str
    training_eyes: int
    alert_from: float = Field(default=1.0, gt=0, le=1)
    """The probability of a loss from the baseline at which an eye is alerted."""

    def signatures(self) -> dict[str, Signature]:
        mixture = dict.fromkeys(("weights", "changes", "scales"), (None,))
        return {"forecast": Signature({"features": (FEATURE_COUNT,), "years": ()}, mixture)}


ProgressionBundle = Bundle[ProgressionDescription]


@dataclass(frozen=True)
class FieldDistribution:
    """A mixture of logistic distributions of MD. Each array is dates x components."""

    weights: Floats
    centres_db: Floats
    scales_db: Floats

    def probability_below(self, md_db: float | Floats) -> Floats:
        """Returns the CDF for each date.

        `md_db` is one level, or has the dates as its last axis.
        """
        distances = (np.asarray(md_db)[..., None] - self.centres_db) / self.scales_db
        probabilities: Floats = (self.weights * expit(distances)).sum(-1).clip(0, 1)
        return probabilities

    def quantiles(self, shares: Sequence[float]) -> Floats:
        """Finds quantiles by bisection, as shares x dates."""
        step = (BEST_DB - BLIND_DB) / 2
        levels = np.full((len(shares), len(self.weights)), BLIND_DB + step)
        for _ in range(BISECTIONS):
            step /= 2
            levels += np.where(
                self.probability_below(levels) < np.array(shares)[:, None], step, -step
            )
        return levels


class Forecaster:
    """Forecasts an eye's mean deviation with a progression bundle. Threads may share it."""

    def __init__(self, bundle: ProgressionBundle) -> None:
        self._networks = Networks(bundle, "cpu")
        self._alert_from, self._label = bundle.description.alert_from, bundle.label

    def distribution(self, series: FieldSeries, years_ahead: Sequence[float]) -> FieldDistribution:
        outputs = self._networks.run(
            "forecast",
            features=np.tile(features(series), (len(years_ahead), 1)),
            years=np.array(years_ahead, np.float32),
        )
        centres = series.current_db + outputs["changes"].astype(float)
        return FieldDistribution(outputs["weights"], centres, outputs["scales"])

    def loss_probabilities(self, series: FieldSeries) -> tuple[float, float]:
        """Returns the probability of losing LOSS_DB from the last two visits, and the first two."""
        levels = np.array([[series.current_db], [series.baseline_db]]) - LOSS_DB
        from_now, from_baseline = self.distribution(series, [HORIZON_YEARS]).probability_below(
            levels
        )[:, 0]
        return float(from_now), float(from_baseline)

    def assess(self, history: FieldHistory) -> Progression:
        series, last = FieldSeries.of(history), history.visits[-1].date
        risk, from_baseline = self.loss_probabilities(series)
        warning = self._warning(series, from_baseline) if len(series) >= LEAST_VISITS else None
        slope, interval = least_squares(series) or (None, None)
        months, why = _next_test(series, risk, bool(warning))
        remarks = [warning, _plausibility_warning(series), f"Test again in {months} months: {why}"]
        days = history.forecast_dates
        if days is None:
            days = [years_after(last, years) for years in USUAL_FORECAST_YEARS]
        return Progression(
            slope_db_per_year=slope,
            slope_interval=interval,
            severity=Severity.of(series.md_db[-1]),
            progression_risk=round(risk, 4),
            alert=bool(warning),
            forecast=self._forecast(series, last, days) if days else [],
            next_test_months=months,
            next_test_date=years_after(last, months / 12),
            reasons=list(filter(None, remarks)),
            model=self._label,
        )

    def _warning(self, series: FieldSeries, from_baseline: float) -> str | None:
        if from_baseline >= self._alert_from:
            return (
                f"Alert: in {HORIZON_YEARS:g} years MD is likely ({from_baseline:.2f}) to be "
                f"{LOSS_DB:g} dB or more below the {series.baseline_db:.1f} dB "
                "of the first two visits"
            )
        # The forecast takes so steep a fall for noise, which half of the time it is not.
        falls = -np.diff(series.md_db[-3:]), series.baseline_db - series.md_db[-1]
        if np.append(*falls).round(2).min() >= LOSS_DB:
            return f"Alert: MD has fallen by {LOSS_DB:g} dB or more at each of the last two visits"
        return None

    def _forecast(self, series: FieldSeries, last: date, days: Sequence[date]) -> list[Forecast]:
        distribution = self.distribution(series, [years_between(last, day) for day in days])
        levels = distribution.quantiles([LOW, 0.5, HIGH]).round(2).T.tolist()
        return [
            Forecast(date=day, md_db=median, interval=(low, high))
            for day, (low, median, high) in zip(days, levels, strict=True)
        ]


def least_squares(series: FieldSeries) -> tuple[float, Interval] | None:
    """Fits the slope in dB a year, with Student's interval."""
    if len(series) < LEAST_VISITS or series.years[-1] < LEAST_YEARS:
        return None
    (slope, _), covariance = np.polyfit(series.years, series.md_db, 1, cov=True)
    half_width = stdtrit(len(series) - 2, HIGH) * np.sqrt(covariance[0, 0])
    low, slope, high = (
        np.round([slope - half_width, slope, slope + half_width], 4) + 0.0
    ).tolist()  # no -0
    return slope, (low, high)


def _plausibility_warning(series: FieldSeries) -> str | None:
    if series.md_db.max() <= UNLIKELY_MD_DB:
        return None
    return (
        f"An MD of {series.md_db.max():+g} dB is unlikely. Check the field's false positives, "
        "and the sign: loss must be negative, and an Octopus prints it as positive"
    )


def _next_test(series: FieldSeries, risk: float, alert: bool) -> tuple[int, str]:
    if alert:
        return 3, "to confirm the loss"
    if len(series) > 1 and series.first(len(series) - 1).current_db - series.md_db[-1] >= LOSS_DB:
        return 3, f"the last field fell by {LOSS_DB:g} dB or more, which may be chance"
    if len(series) < LEAST_VISITS or series.years[-1] < SETTLING_YEARS:
        return 4, "there are too few fields, or too recent ones, to know the rate"
    if risk >= RAISED_RISK:
        return 6, "the risk of progression is raised"
    if Severity.of(series.md_db[-1]) == Severity.ADVANCED:
        return 6, "the loss is advanced"
    return 12, "the risk of progression is low"
