"""Labels that a language model gave to public scans by looking at them, matched by file name.

No clinician has checked them. docs/reference/oct.md has the definitions that they follow.
"""

import csv
from collections import defaultdict
from pathlib import Path

from ocuscreen.domain.amd import MODEL_LABELLED, Biomarker

LOOKED_FOR = (*MODEL_LABELLED, Biomarker.SUBRETINAL_FLUID)


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text("utf-8").splitlines()))


def passes(marker: Biomarker) -> dict[str, tuple[bool, bool]]:
    """What the first and the second pass said of each scan."""
    return {
        row["name"]: (row[f"{marker}_1"] == "1", row[f"{marker}_2"] == "1")
        for row in _table("model_labels.csv")
    }


def agreed() -> dict[str, dict[str, bool]]:
    """Each scan's labels, where both passes agree."""
    labels: dict[str, dict[str, bool]] = defaultdict(dict)
    for marker in LOOKED_FOR:
        for name, (first, second) in passes(marker).items():
            if first == second:
                labels[name][marker] = first
    return dict(labels)


def optic_discs() -> dict[str, float]:
    """Where the disc lies in scans that reach it, as a share of their width."""
    return {row["name"]: float(row["across"]) for row in _table("model_labelled_discs.csv")}
