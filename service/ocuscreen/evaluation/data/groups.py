"""Divides a manifest's rows: by any column, or into those to fit to and those to check on."""

from collections import Counter
from collections.abc import Sequence

from ocuscreen.domain.context import AGE, age_band, column_name, group_name
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.data.manifest import Row

MOST_GROUPS = 50
MOST_WEIGHT = 10.0
"""Or a group of a few images would be learnt by heart."""
CHECKING_SHARE = 1 / 3


def group_of(row: Row, column: str) -> str | None:
    if column == AGE:
        return age_band(row.age)
    if column in ("sex", "eye", "source"):
        return group_name(getattr(row, column))
    return group_name(dict(row.cells).get(column))


def grouping(rows: Sequence[Row], asked: str) -> str:
    """Resolves the column that a user means, and checks that it divides these rows into groups."""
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
    """Weights the rows so that each group's training rows add up to the same."""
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


def fitting_and_checking(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Splits rows by patient into those to fit to and those to check on.

    Rows marked train are in neither: a network may have seen them.
    """
    trained = {row.person for row in rows if row.split == "train"}
    marked = {row.person: row.split for row in rows if row.split}
    usable = [row for row in rows if row.is_labelled and row.person not in trained]
    has_validation = any(row.split == "validation" for row in usable)
    has_others = any(row.split != "validation" for row in usable)

    def fits(row: Row) -> bool:
        if has_validation and has_others and row.person in marked:
            return marked[row.person] == "validation"
        return not row.falls_in(CHECKING_SHARE)

    fitting = [row for row in usable if fits(row)]
    checking = [row.model_copy(update={"split": "test"}) for row in usable if not fits(row)]
    if not (fitting and checking):
        raise InvalidManifest(
            f"there are too few labelled images outside the train split ({len(usable)}) "
            "to fit on some patients and check on others"
        )
    return fitting, checking
