"""Spreadsheets of visual fields, with a row for each visit: a clinic's own, or a cohort's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.progression import (
    Age,
    FieldHistory,
    FieldVisit,
    PatternDeviation,
    years_between,
)
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.spreadsheet import (
    EYE_WORDS,
    PATIENT_HEADINGS,
    measurement,
    parsed,
    read_dates,
    read_table,
)
from ocuscreen.visual_field.forecast import BEST_DB
from ocuscreen.visual_field.series import FieldSeries

HEADINGS = {
    "date": ("visit_date", "exam_date", "test_date", "date_of_visit", "date_of_test"),
    "md_db": ("md", "mean_deviation", "mean_deviation_db"),
    "psd_db": ("psd", "pattern_standard_deviation", "pattern_standard_deviation_db"),
    "age": ("age_years",),
    "eye": ("laterality", "side", "od/os"),
    "patient": (*PATIENT_HEADINGS, "subject"),
}
SYNONYMS = {other: name for name, others in HEADINGS.items() for other in others}
NUMBER_COLUMNS = ("md_db", "psd_db", "age", "age_at_first_visit")
Rows = dict[int, dict[str, str]]


@dataclass(frozen=True)
class PatientEye:
    """The patient and the eye of a series, as far as the file names them."""

    patient: str | None
    eye: Eye | None

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.patient, self.eye and f"{self.eye} eye")))


@dataclass(frozen=True)
class FollowedEye:
    patient: str
    series: FieldSeries


class _Ages(BaseModel):
    age: Age | None = None
    age_at_first_visit: Age | None = None


class _CohortRow(BaseModel):
    patient: str
    split: str
    age: Age
    md_db: FiniteFloat
    psd_db: PatternDeviation | None = None


def read_visits(
    path: Path, date_order: str | None = None, forecast_dates: Sequence[date] = ()
) -> dict[PatientEye, FieldHistory]:
    """Reads a clinic's visits as one history for each eye."""
    # A title in the code page of Windows must not stop the digits under it from being read.
    rows = read_table(path, "date", "md_db", synonyms=SYNONYMS, other_encoding="cp1252")
    if not rows:
        raise InvalidManifest(f"{path} has no visits under its header")
    days = read_dates({number: cells.get("date", "") for number, cells in rows.items()}, date_order)
    histories = {}
    for patient_eye, own in rows_by_eye(rows).items():
        try:
            histories[patient_eye] = _history(own, days, forecast_dates)
        except ValidationError as error:
            fault = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InvalidManifest(f"{str(patient_eye) or path}: {fault}") from error
    return histories


def read_cohort(path: Path) -> dict[str, list[FollowedEye]]:
    """Reads a cohort by split, which is that of a patient's first row.

    Fields too good to be true are left out.
    """
    rows = read_table(path, "patient", "eye", "split", "age", "md_db", synonyms=SYNONYMS)
    splits: dict[str, str] = {}
    cohort: dict[str, list[FollowedEye]] = {}
    for own in rows_by_eye(rows).values():
        fields = [
            parsed(_CohortRow, number, with_plain_numbers(cells)) for number, cells in own.items()
        ]
        patient = fields[0].patient
        split = splits.setdefault(patient, fields[0].split.lower())
        kept = {f.age: (f.age, f.md_db, f.psd_db) for f in fields if f.md_db <= BEST_DB}
        if kept:
            ages, md_db, psd_db = np.array([kept[age] for age in sorted(kept)], float).T
            series = FieldSeries(ages - ages[0], md_db, psd_db, float(ages[0]))
            cohort.setdefault(split, []).append(FollowedEye(patient, series))
    return cohort


def rows_by_eye(rows: Rows) -> dict[PatientEye, Rows]:
    """Groups rows by patient and eye: two eyes, or two patients, are never one series."""
    filled = {column for cells in rows.values() for column in cells}
    patient_column = next(
        (column for column in ("patient", "patient_name", "name") if column in filled), ""
    )
    groups: dict[PatientEye, Rows] = defaultdict(dict)
    for number, cells in rows.items():
        if blank := filled.intersection((patient_column, "eye")) - set(cells):
            raise InvalidManifest(f"row {number}: {min(blank)} is blank")
        eye = EYE_WORDS.get(cells.get("eye", "").lower())
        if "eye" in cells and not eye:
            raise InvalidManifest(f"row {number}: eye is '{cells['eye']}'; use right or left")
        groups[PatientEye(cells.get(patient_column), eye)][number] = cells
    return groups


def with_plain_numbers(cells: Mapping[str, str]) -> dict[str, object]:
    return {k: measurement(cell) if k in NUMBER_COLUMNS else cell for k, cell in cells.items()}


def _history(rows: Rows, days: Mapping[int, date], forecast_dates: Sequence[date]) -> FieldHistory:
    first = min(days[number] for number in rows)
    visits, ages = [], []
    for number in sorted(rows, key=days.__getitem__):
        cells = with_plain_numbers(rows[number]) | {"date": days[number]}
        visits.append(parsed(FieldVisit, number, cells))
        given = parsed(_Ages, number, cells)
        if given.age_at_first_visit is not None:
            ages.append(given.age_at_first_visit)
        elif given.age is not None:
            ages.append(given.age - years_between(first, days[number]))
    return FieldHistory(
        visits=visits,
        age_at_first_visit=ages[0] if ages else None,
        forecast_dates=list(forecast_dates) or None,
    )
