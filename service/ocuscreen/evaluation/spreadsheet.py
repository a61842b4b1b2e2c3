"""Reads a CSV file as spreadsheets save it."""

import csv
import io
import re
from pathlib import Path

from ocuscreen.domain.errors import InvalidManifest

DELIMITERS = ",;\t|"


def read_table(path: Path, key_column: str) -> dict[int, dict[str, str]]:
    """The filled cells of each row, by the row number that a spreadsheet shows.

    The header is the first row that names `key_column`; titles above it and empty rows are
    passed over. Column names are lower-cased, with underscores for spaces.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidManifest(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except OSError as error:
        raise InvalidManifest(f"cannot read {path}: {error.strerror}") from error
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = list(reader)
        except csv.Error as error:
            raise InvalidManifest(f"{path}, line {reader.line_num}: {error}") from error
        for number, row in enumerate(rows, 1):
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in row]
            if key_column in header:
                return _records(header, dict(enumerate(rows[number:], number + 1)))
    raise InvalidManifest(f"{path} has no column named '{key_column}'")


def _records(header: list[str], rows: dict[int, list[str]]) -> dict[int, dict[str, str]]:
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise InvalidManifest(f"the column '{repeated[0]}' appears twice")
    records = {}
    for number, row in rows.items():
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise InvalidManifest(f"row {number} has more cells than the header has columns")
        record = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        if record:
            records[number] = record
    return records
