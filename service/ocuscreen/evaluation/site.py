"""Divides a site's images into those that thresholds are fitted to and those that check them."""

from collections.abc import Sequence

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.manifest import Row

CHECKING_SHARE = 1 / 3


def fitting_and_checking(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """No patient is in both. Rows marked train are in neither: a network may have seen them."""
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
