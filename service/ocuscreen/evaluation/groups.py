"""Divides a manifest's rows by any of its columns."""

from collections import Counter
from collections.abc import Sequence

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.groups import AGE, age_band, column_name, group_name
from ocuscreen.evaluation.manifest import Row

MOST_GROUPS = 50
MOST_WEIGHT = 10.0
"""Or a group of a few images would be learnt by heart."""


def group_of(row: Row, column: str) -> str | None:
    if column == AGE:
        return age_band(row.age)
    if column in ("sex", "eye", "source"):
        return group_name(getattr(row, column))
    return group_name(dict(row.cells).get(column))


def grouping(rows: Sequence[Row], asked: str) -> str:
    """The column that a user means, once it is known to divide these rows into groups."""
    column = column_name(asked)
    if column == "age_band" and not any(group_of(row, column) for row in rows):
        column = AGE
    count = len({group_of(row, column) for row in rows} - {None})
    if not 2 <= count <= MOST_GROUPS:
        raise InvalidManifest(
            f"the column '{asked}' has {count} different values in these rows; "
            f"it takes 2 to {MOST_GROUPS} to make groups"
        )
    return column


def weighted(rows: Sequence[Row], asked: str) -> list[Row]:
    """The rows, so weighted that each group's training rows add up to the same."""
    training = [row for row in rows if row.split == "train"]
    column = grouping(training, asked)
    sizes = Counter(filter(None, (group_of(row, column) for row in training)))
    weights = {g: min(MOST_WEIGHT, sizes.total() / len(sizes) / n) for g, n in sizes.items()}
    return [
        row.model_copy(update={"sampling_weight": weights[group] * (row.sampling_weight or 1)})
        if (group := group_of(row, column)) in weights
        else row
        for row in rows
    ]
