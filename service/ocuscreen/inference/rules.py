"""The rule table: how much each biomarker says of each stage of AMD, in a clinician's words."""

import csv
from collections.abc import Mapping
from enum import Enum
from typing import TypeAlias

from ocuscreen.domain.amd import Biomarker, Stage
from ocuscreen.domain.errors import InvalidBundle


class Significance(Enum):
    """The linguistic variables and their centres (AMD staging paper, section 3.3.2)."""

    ABSENT = 0.0
    RARE = 0.25
    PRESENT = 0.5
    COMMON = 0.75
    DEFINING = 1.0


Rules: TypeAlias = Mapping[Biomarker, Mapping[Stage, Significance]]


def defining(rules: Rules, stage: Stage) -> list[Biomarker]:
    return [marker for marker, row in rules.items() if row[stage] == Significance.DEFINING]


def parse_rules(content: bytes, name: str) -> Rules:
    """Reads a CSV with a row for each biomarker and a column for each stage.

    `#` starts a comment.
    """
    try:
        return _parse(content.decode("utf-8-sig"))
    except (ValueError, csv.Error) as error:
        raise InvalidBundle(f"{name} cannot be used: {error}") from error


def _parse(text: str) -> Rules:
    # Spreadsheets in much of Europe save with semicolons.
    lines = csv.reader(text.replace(";", ",").splitlines())
    table = [[cell.strip().lower() for cell in line if cell.strip()] for line in lines]
    header, *rows = [row for row in table if row and not row[0].startswith("#")] or [[]]
    if sorted(header[1:]) != sorted(Stage):
        raise ValueError(f"its columns must be biomarker, {', '.join(Stage)}")
    if sorted(row[0] for row in rows) != sorted(Biomarker):
        raise ValueError(f"it must have one row for each of {', '.join(Biomarker)}")
    words = {level.name.lower(): level for level in Significance}
    rules = {}
    for marker, *cells in rows:
        if len(cells) != len(Stage) or not set(cells) <= set(words):
            raise ValueError(f"the row {marker} needs six of the words {', '.join(words)}")
        rules[Biomarker[marker.upper()]] = {
            Stage(stage): words[cell] for stage, cell in zip(header[1:], cells, strict=True)
        }
    for stage in Stage:
        if bool(defining(rules, stage)) == (stage == Stage.NONE):
            raise ValueError(f"every stage but none needs a defining feature; see {stage}")
    return rules
