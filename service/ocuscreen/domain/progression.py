"""One eye's visual fields over time, and what is said about their course."""

import datetime
from collections import Counter
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from ocuscreen.domain.context import IsoDate
from ocuscreen.domain.value import Value

DAYS_A_YEAR = 365.25
MAX_VISITS, MAX_FORECASTS = 500, 100
MAX_FOLLOW_UP_YEARS, MAX_FORECAST_YEARS = 70, 20
DEFECT_DB, MODERATE_DB, ADVANCED_DB = -2, -6, -12
"""The last two are the mean deviation criteria of Hodapp, Parrish and Anderson."""

MeanDeviation = Annotated[float, Field(ge=-40, le=10)]
PatternDeviation = Annotated[float, Field(ge=0, le=25)]
Age = Annotated[float, Field(ge=0, le=125)]
Day = Annotated[IsoDate, Field(lt=datetime.date(2200, 1, 1))]
Interval = tuple[float, float]


class Severity(StrEnum):
    """A field's severity by mean deviation alone, which a small deep defect barely moves."""

    MINIMAL = "minimal"
    EARLY = "early"
    MODERATE = "moderate"
    ADVANCED = "advanced"

    @classmethod
    def of(cls, md_db: float) -> "Severity":
        return list(cls)[sum(md_db < edge for edge in (DEFECT_DB, MODERATE_DB, ADVANCED_DB))]


class FieldVisit(Value):
    date: Day
    md_db: MeanDeviation
    """Mean deviation. Loss is negative, as a Humphrey analyser prints it."""
    psd_db: PatternDeviation | None = None


class FieldHistory(Value):
    """One eye's visits, in any order."""

    visits: list[FieldVisit] = Field(min_length=1, max_length=MAX_VISITS)
    age_at_first_visit: Age | None = None
    forecast_dates: list[Day] | None = Field(default=None, max_length=MAX_FORECASTS)
    """If absent: one, three and five years after the last visit."""

    @field_validator("visits")
    @classmethod
    def _in_order(cls, visits: list[FieldVisit]) -> list[FieldVisit]:
        day, count = Counter(visit.date for visit in visits).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} visits are dated {day}; give one field a day, of one eye")
        visits = sorted(visits, key=lambda visit: visit.date)
        first, last = visits[0].date, visits[-1].date
        if years_between(first, last) > MAX_FOLLOW_UP_YEARS:
            raise ValueError(f"{first} and {last} are over {MAX_FOLLOW_UP_YEARS} years apart")
        return visits

    @model_validator(mode="after")
    def _forecasts_lie_ahead(self) -> Self:
        last = self.visits[-1].date
        for day in self.forecast_dates or []:
            if not 0 <= years_between(last, day) <= MAX_FORECAST_YEARS:
                raise ValueError(
                    f"the forecast date {day} is not within {MAX_FORECAST_YEARS} years after "
                    f"the last visit, {last}"
                )
        return self


class Forecast(Value):
    date: datetime.date
    md_db: float
    interval: Interval


class Progression(Value):
    """The course of one eye's visual field. Intervals are 90%."""

    slope_db_per_year: float | None
    """By least squares. Null with fewer than three visits or under a year of follow-up."""
    slope_interval: Interval | None
    severity: Severity
    """Of the last visit."""
    progression_risk: float = Field(ge=0, le=1)
    """That MD, three years after the last visit, is 2 dB or more below the mean of the last two."""
    alert: bool
    """The eye has lost 2 dB since its first two visits, or is on course to within three years."""
    forecast: list[Forecast]
    next_test_months: int
    next_test_date: datetime.date
    reasons: list[str]
    model: str


def years_between(start: datetime.date, end: datetime.date) -> float:
    return (end - start).days / DAYS_A_YEAR


def years_after(start: datetime.date, years: float) -> datetime.date:
    return start + datetime.timedelta(round(years * DAYS_A_YEAR))
