from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from benchmarks.progression import retest_series
from ocuscreen.domain.progression import FieldHistory
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.visual_field.backtest import confirming_visit, evaluate_forecasts, first_alert
from ocuscreen.visual_field.forecast import FieldDistribution, Forecaster, ProgressionDescription
from ocuscreen.visual_field.series import FieldSeries
from ocuscreen.visual_field.visits import read_cohort
from tests.tables import public_tables

START = date(2015, 1, 1)


@pytest.fixture(scope="module")
def forecaster():
    return Forecaster(read_bundle(ProgressionDescription))


def history(md_db, days_apart=183, **fields):
    visits = [{"date": START + timedelta(n * days_apart), "md_db": m} for n, m in enumerate(md_db)]
    return FieldHistory(visits=visits, **fields)


def test_the_slope_and_its_interval_are_those_of_least_squares(forecaster):
    md_db = [-2.0, -3.1, -2.6, -4.4, -4.1, -5.9]
    line = stats.linregress(np.arange(6) * 183 / 365.25, md_db)
    reach = 2.132 * line.stderr  # Student's t at 95%, with 4 degrees of freedom
    answer = forecaster.assess(history(md_db))
    assert answer.slope_db_per_year == pytest.approx(line.slope, abs=1e-3)
    assert answer.slope_interval == pytest.approx(
        [line.slope - reach, line.slope + reach], abs=1e-3
    )


@pytest.mark.parametrize(
    ("visits", "days_apart", "has_slope"),
    [(1, 0, False), (2, 900, False), (5, 91, False), (6, 73, True), (3, 183, True)],
)
def test_a_slope_takes_three_visits_over_a_year(forecaster, visits, days_apart, has_slope):
    answer = forecaster.assess(history([-3.0] * visits, days_apart))
    assert (answer.slope_db_per_year, answer.slope_interval) == (
        (0, (0, 0)) if has_slope else (None, None)
    )
    assert len(answer.forecast) == 3


@pytest.mark.parametrize(
    ("md_db", "severity"),
    [(-1, "minimal"), (-6, "early"), (-6.1, "moderate"), (-12, "moderate"), (-12.1, "advanced")],
)
def test_severity_is_that_of_the_last_field(forecaster, md_db, severity):
    assert forecaster.assess(history([-8, md_db])).severity == severity


def test_a_steady_fall_is_alerted_and_forecast_to_go_on(forecaster):
    wobble = 0.3 * (-1) ** np.arange(10)
    falling = forecaster.assess(history(-3 - np.arange(10) + wobble))
    stable = forecaster.assess(history(-3 + wobble))
    assert (falling.alert, falling.next_test_months) == (True, 3)
    assert (stable.alert, stable.next_test_months) == (False, 12)
    assert falling.progression_risk > 0.5 > 0.25 > stable.progression_risk
    three_years_on = falling.forecast[1]
    assert three_years_on.md_db < -14
    assert three_years_on.interval[0] < -18  # where the line leads


def test_one_bad_field_is_repeated_soon(forecaster):
    answer = forecaster.assess(history([-3, -3.2, -2.9, -3.1, -3, -5.5]))
    assert (answer.alert, answer.next_test_months) == (False, 3)
    assert answer.next_test_date == date(2017, 10, 3)


@pytest.mark.parametrize(
    ("fields", "alert"),
    [([-2.1, -4.1, -6.1], True), ([-2, -3, -6], False), ([-8, -8, -2, -4, -6], False)],
)
def test_two_steep_falls_in_a_row_alert_unless_the_eye_began_lower(forecaster, fields, alert):
    answer = forecaster.assess(history(fields))
    assert answer.alert == alert == ("each of the last two visits" in answer.reasons[0])


def test_losses_written_as_positive_are_questioned(forecaster):
    assert "sign" in forecaster.assess(history([3, 5, 8])).reasons[0]


VISIT = st.fixed_dictionaries(
    {
        "date": st.dates(date(1990, 1, 1), date(2030, 1, 1)),
        "md_db": st.floats(-40, 10),
        "psd_db": st.none() | st.floats(0, 25),
    }
)


@given(
    st.lists(VISIT, min_size=1, max_size=30, unique_by=lambda visit: visit["date"]),
    st.none() | st.floats(0, 125),
)
def test_any_visits_in_any_order_give_one_sound_answer(forecaster, visits, age):
    answer, backwards = (
        forecaster.assess(FieldHistory(visits=order, age_at_first_visit=age))
        for order in (visits, visits[::-1])
    )
    assert answer == backwards
    for ahead in answer.forecast:
        assert -35 <= ahead.interval[0] <= ahead.md_db <= ahead.interval[1] <= 10


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"md_db": [-1, -2], "days_apart": 0}, "2 visits are dated 2015-01-01"),
        ({"md_db": [-1, -2], "days_apart": 40_000}, "over 70 years apart"),
        ({"md_db": [-1], "forecast_dates": ["2014-12-31"]}, "forecast date 2014-12-31"),
        ({"md_db": [-1], "forecast_dates": ["2062-01-01"]}, "forecast date 2062-01-01"),
        ({"md_db": []}, "at least 1"),
        ({"md_db": [-1] * 501, "days_apart": 1}, "at most 500"),
    ],
)
def test_an_impossible_history_is_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        history(**fields)


def test_an_outlook_has_the_quantiles_of_its_distribution():
    outlook = FieldDistribution(np.ones((1, 1)), np.array([[-7.0]]), np.array([[1.5]]))
    expected = stats.logistic(-7, 1.5).ppf([0.05, 0.5, 0.95])
    assert outlook.quantiles([0.05, 0.5, 0.95])[:, 0] == pytest.approx(expected, abs=0.002)


def test_progression_is_confirmed_by_two_low_fields_in_a_row():
    md_db = np.array([-1, -3, -4.5, -3, -4, -4.2, -6])
    series = FieldSeries(np.arange(7.0), md_db, md_db * np.nan)
    assert (confirming_visit(series.first(5)), confirming_visit(series)) == (None, 5)


def test_the_forecast_meets_its_targets_on_unseen_patients(forecaster):
    eyes = read_cohort(public_tables() / "uwhvf-visits.csv")["test"]
    figures = evaluate_forecasts(forecaster, eyes)
    assert figures.error_db / figures.line_error_db <= 0.60
    assert figures.error_db / figures.last_value_error_db <= 0.98
    assert 0.86 <= figures.coverage <= 0.94
    assert figures.auc.value >= 0.70


def test_eyes_that_do_not_change_are_seldom_alerted(forecaster):
    eyes = retest_series(public_tables())
    assert len(eyes) == 30
    assert sum(first_alert(forecaster, eye) is not None for eye in eyes) <= 0.05 * len(eyes)
