"""Reads a spreadsheet's column of dates, however they are spelt, and never guesses."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime

from ocuscreen.domain.errors import InvalidManifest

ORDERS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
IN_ANY_ORDER = (
    "%Y %m %d",
    "%Y %b %d",
    *(f"{start} {year}" for start in ("%d %b", "%b %d") for year in ("%Y", "%y")),
)
TIME_OF_DAY = re.compile(r"[\st]\d\d?:\d\d.*")
DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d+")


def read_dates(cells: Mapping[int, str], order: str | None = None) -> dict[int, date]:
    """By row number. The whole column has one order, which a day past the 12th gives away."""
    if order and order not in ORDERS:
        raise InvalidManifest(f"there is no date order '{order}'; use {', '.join(ORDERS)}")
    readings: dict[str, dict[int, date]] = {name: {} for name in ORDERS if order in (None, name)}
    for row, cell in cells.items():
        days = {name: day for name in readings if (day := _read(cell, name))}
        if not days:
            spelt = " in the same order as the others" if len(readings) < len(ORDERS) else ""
            raise InvalidManifest(
                f"row {row}: '{cell}' is not a date{spelt}; write it like 2021-03-24"
            )
        readings = {name: readings[name] for name in days}
        for name, day in days.items():
            readings[name][row] = day
    # Those who write dates with dots put the day first.
    if "dmy" in readings and all(DOTTED.match(cell) for cell in cells.values()):
        return readings["dmy"]
    for row, cell in cells.items():
        if len({reading[row] for reading in readings.values()}) > 1:
            meanings = " or ".join(f"{days[row]} ({name})" for name, days in readings.items())
            raise InvalidManifest(
                f"row {row}: the date '{cell}' is ambiguous: {meanings}. "
                "Say which with --date-order, or write dates like 2021-03-24"
            )
    return next(iter(readings.values()))


def _read(cell: str, order: str) -> date | None:
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", TIME_OF_DAY.sub("", cell.lower()))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = " ".join(
        part if part.isdigit() else part[:3] for part in re.findall(r"\d+|[a-z]+", text)
    )
    for form in (*IN_ANY_ORDER, *ORDERS[order]):
        with suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC).date()
    return None
