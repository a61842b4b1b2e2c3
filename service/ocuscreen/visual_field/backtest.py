"""Fits the progression alert, and judges forecasts against what the same eyes later measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from ocuscreen import statistics
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.progression import FieldHistory, FieldVisit, years_after
from ocuscreen.statistics import Estimate
from ocuscreen.visual_field.forecast import HORIZON_YEARS, LEAST_VISITS, LOSS_DB, Forecaster
from ocuscreen.visual_field.series import FieldSeries
from ocuscreen.visual_field.visits import FollowedEye

FALSE_ALERT_RATE = 0.05
START = date(2000, 1, 1)
"""A cohort's visits are timed by age, so any first date will do."""
SLACK_YEARS = 1


@dataclass(frozen=True)
class ForecastFigures:
    forecasts: int
    error_db: float
    line_error_db: float
    last_value_error_db: float
    coverage: float
    auc: Estimate | None
    mean_risk: float
    progressed: float


@dataclass(frozen=True)
class AlertFigures:
    confirmed: int
    lead_months: list[float]
    """For each confirmed eye that had been alerted by the confirming visit."""
    unconfirmed: int
    unconfirmed_alerted: int


def confirming_visit(series: FieldSeries) -> int | None:
    """Finds the visit that confirms progression.

    It is the second of the first two fields in a row that are LOSS_DB or more below the baseline.
    """
    lost = series.md_db <= series.baseline_db - LOSS_DB
    return next((n for n in range(3, len(series)) if lost[n - 1] and lost[n]), None)


def fit_alert(forecaster: Forecaster, eyes: Sequence[FieldSeries]) -> float:
    """Fits the threshold that FALSE_ALERT_RATE of the eyes with no progression ever reach."""
    peaks = [
        max(
            forecaster.loss_probabilities(eye.first(n))[1]
            for n in range(LEAST_VISITS, len(eye) + 1)
        )
        for eye in eyes
        if len(eye) >= LEAST_VISITS and confirming_visit(eye) is None
    ]
    if not peaks:
        raise InvalidManifest(f"no validation eye has {LEAST_VISITS} visits and no progression")
    return round(float(np.quantile(peaks, 1 - FALSE_ALERT_RATE)), 3)


def as_request(series: FieldSeries, forecast_years: Sequence[float] = ()) -> FieldHistory:
    return FieldHistory(
        visits=[
            FieldVisit(
                date=years_after(START, years), md_db=md, psd_db=None if np.isnan(psd) else psd
            )
            for years, md, psd in zip(series.years, series.md_db, series.psd_db, strict=True)
        ],
        age_at_first_visit=series.age_at_first_visit,
        forecast_dates=[years_after(START, years) for years in forecast_years],
    )


def evaluate_forecasts(forecaster: Forecaster, eyes: Sequence[FollowedEye]) -> ForecastFigures:
    """Scores the forecast from each run of an eye's first three or more visits.

    The target is the visit nearest three years on.
    """
    rows, patients = [], []
    for eye in eyes:
        years = eye.series.years
        for count in range(LEAST_VISITS, len(years)):
            off = np.abs(years[count:] - years[count - 1] - HORIZON_YEARS)
            if off.min() > SLACK_YEARS:
                continue
            known, later = eye.series.first(count), count + int(off.argmin())
            answer = forecaster.assess(as_request(known, [years[later]]))
            (forecast,), measured = answer.forecast, eye.series.md_db[later]
            line = np.polyval(np.polyfit(known.years, known.md_db, 1), years[later])
            errors = np.abs(np.array([forecast.md_db, line, known.md_db[-1]]) - measured)
            covered = forecast.interval[0] <= measured <= forecast.interval[1]
            progressed = measured <= known.current_db - LOSS_DB
            rows.append([*errors, covered, answer.progression_risk, progressed])
            patients.append(eye.patient)
    table = np.array(rows, float)
    error, line_error, last_error, coverage, risk, share = table.mean(0).tolist()
    auc = statistics.auc(table[:, -1] > 0, table[:, -2], patients)
    return ForecastFigures(len(rows), error, line_error, last_error, coverage, auc, risk, share)


def first_alert(forecaster: Forecaster, series: FieldSeries) -> int | None:
    """Finds the visit at which the alert first comes, if it is asked for after every visit."""
    visits = range(len(series))
    return next(
        (n for n in visits if forecaster.assess(as_request(series.first(n + 1))).alert), None
    )


def evaluate_alerts(forecaster: Forecaster, eyes: Sequence[FieldSeries]) -> AlertFigures:
    leads, confirmed, false_alerts = [], 0, []
    for series in eyes:
        alerted, confirming = first_alert(forecaster, series), confirming_visit(series)
        if confirming is None:
            false_alerts.append(alerted is not None)
            continue
        confirmed += 1
        if alerted is not None and alerted <= confirming:
            leads.append(12 * float(series.years[confirming] - series.years[alerted]))
    return AlertFigures(confirmed, leads, len(false_alerts), sum(false_alerts))
