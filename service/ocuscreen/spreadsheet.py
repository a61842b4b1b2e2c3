"""Reads CSV files as spreadsheets save them, and makes text safe to write into one."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ocuscreen.domain.context import column_name
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.vocabulary import Eye

DELIMITERS = ",;\t|"
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How .xlsx and .ods files start, and how .xls files do."""
NOT_MEASURED = {"-", "/", "na", "n/a", "#n/a", "nan"}
EYE_WORDS = {
    **dict.fromkeys(("right", "right eye", "r", "od", "re"), Eye.RIGHT),
    **dict.fromkeys(("left", "left eye", "l", "os", "le"), Eye.LEFT),
}
PATIENT_HEADINGS = ("patient", "patient_id", "patientid", "mrn")
M = TypeVar("M", bound=BaseModel)
DATE_ORDERS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
UNAMBIGUOUS_DATES = (
    "%Y %m %d",
    "%Y %b %d",
    *(f"{start} {year}" for start in ("%d %b", "%b %d") for year in ("%Y", "%y")),
)
TIME_OF_DAY = re.compile(r"[\st]\d\d?:\d\d.*")
DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d+")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_table(
    path: Path,
    *key_columns: str,
    synonyms: Mapping[str, str] | None = None,
    other_encoding: str = "utf-8",
) -> dict[int, dict[str, str]]:
    """Reads the filled cells of each row, by the row number that a spreadsheet shows.

    The header is the first row that names every one of `key_columns`; titles above it and empty
    rows are passed over. Columns go by their `column_name`, or by what `synonyms` gives for it.
    """
    text, lacking = _text(path, other_encoding), list(key_columns)
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = list(reader)
        except csv.Error as error:
            raise InvalidManifest(f"{path}, line {reader.line_num}: {error}") from error
        for number, row in enumerate(rows, 1):
            header = [(synonyms or {}).get(name, name) for name in map(column_name, row)]
            lacking = min(lacking, [key for key in key_columns if key not in header], key=len)
            if not lacking:
                return _records(header, dict(enumerate(rows[number:], number + 1)))
    raise InvalidManifest(f"{path} has no column named '{lacking[0]}'")


def measurement(cell: str) -> str | None:
    """Normalises a measurement for `float`, or returns None if the cell says that there is none."""
    plain = re.sub("[\u2212\u2013]", "-", cell.lower()).removesuffix("db")
    return None if plain in NOT_MEASURED else plain.replace(",", ".").strip()


def parsed(model: type[M], row_number: int, cells: Mapping[str, object]) -> M:
    """Validates a row as a typed value, or raises an error that names the cell."""
    try:
        return model.model_validate({k: v for k, v in cells.items() if k in model.model_fields})
    except ValidationError as error:
        fault = error.errors()[0]
        column = str(fault["loc"][0])
        cause = f"'{cells[column]}'; {fault['msg'].lower()}" if cells.get(column) else "blank"
        raise InvalidManifest(f"row {row_number}: {column} is {cause}") from error


def read_dates(cells: Mapping[int, str], order: str | None = None) -> dict[int, date]:
    """Reads a column of dates, by row number.

    The whole column has one order, which a day past the 12th gives away.
    """
    if order and order not in DATE_ORDERS:
        raise InvalidManifest(f"there is no date order '{order}'; use {', '.join(DATE_ORDERS)}")
    by_order: dict[str, dict[int, date]] = {
        name: {} for name in DATE_ORDERS if order in (None, name)
    }
    for row, cell in cells.items():
        days = {name: day for name in by_order if (day := _read_date(cell, name))}
        if not days:
            spelt = " in the same order as the others" if len(by_order) < len(DATE_ORDERS) else ""
            raise InvalidManifest(
                f"row {row}: '{cell}' is not a date{spelt}; write it like 2021-03-24"
            )
        by_order = {name: by_order[name] for name in days}
        for name, day in days.items():
            by_order[name][row] = day
    # Those who write dates with dots put the day first.
    if "dmy" in by_order and all(DOTTED_DATE.match(cell) for cell in cells.values()):
        return by_order["dmy"]
    for row, cell in cells.items():
        if len({reading[row] for reading in by_order.values()}) > 1:
            meanings = " or ".join(f"{days[row]} ({name})" for name, days in by_order.items())
            raise InvalidManifest(
                f"row {row}: the date '{cell}' is ambiguous: {meanings}. "
                "Say which with --date-order, or write dates like 2021-03-24"
            )
    return next(iter(by_order.values()))


def as_text(cell: object) -> object:
    """Escapes text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _text(path: Path, other_encoding: str) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InvalidManifest(f"cannot read {path}: {error.strerror}") from error
    if data.startswith(WORKBOOK_MARKS):
        raise InvalidManifest(f"{path} is a workbook; save its sheet as 'CSV UTF-8'")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # Excel's "Unicode text"
    for encoding in ["utf-16"] if is_wide else ["utf-8-sig", other_encoding]:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise InvalidManifest(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")


def _records(header: list[str], rows: dict[int, list[str]]) -> dict[int, dict[str, str]]:
    if repeated := sorted(name for name, count in Counter(header).items() if name and count > 1):
        raise InvalidManifest(f"the column '{repeated[0]}' appears twice")
    records = {}
    for row_number, row in rows.items():
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise InvalidManifest(f"row {row_number} has more cells than the header has columns")
        record = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        if record:
            records[row_number] = record
    return records


def _read_date(cell: str, order: str) -> date | None:
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", TIME_OF_DAY.sub("", cell.lower()))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = " ".join(
        part if part.isdigit() else part[:3] for part in re.findall(r"\d+|[a-z]+", text)
    )
    for form in (*UNAMBIGUOUS_DATES, *DATE_ORDERS[order]):
        with suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC).date()
    return None
