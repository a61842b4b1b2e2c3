"""Labels that a language model gave to public scans by looking at them, matched by file name.

No clinician has checked them. docs/reference/oct.md has the definitions that they follow.
"""

import csv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from ocuscreen.domain.amd import MODEL_LABELLED, Biomarker
from ocuscreen.evaluation.calibration.temperature import LEAST_OF_EACH_CLASS
from ocuscreen.evaluation.scoring import ScoredScan
from ocuscreen.inference.oct import (
    Labelling,
)

LOOKED_FOR = (*MODEL_LABELLED, Biomarker.SUBRETINAL_FLUID)
MIN_KAPPA, MIN_AUC = 0.7, 0.9
"""What a model-labelled biomarker must reach to be given a detector."""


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


def labelling_of(
    marker: Biomarker,
    scored: Sequence[ScoredScan],
    model_labelled: Mapping[str, Mapping[str, bool]],
) -> Labelling:
    """Measures the two passes' agreement on a biomarker, and the network's AUC against them."""
    first, second = np.array(list(passes(marker).values())).T
    cases = [case for case in scored if marker in model_labelled.get(case.row.name, {})]
    labels = [model_labelled[case.row.name][marker] for case in cases]
    auc = None
    if min(sum(labels), len(labels) - sum(labels)) >= LEAST_OF_EACH_CLASS:
        auc = round(
            roc_auc_score(labels, [case.strongest(marker).logits.mean() for case in cases]), 3
        )
    return Labelling(
        scans=len(first),
        positives=int((first & second).sum()),
        kappa=round(cohen_kappa_score(first, second), 2),
        validation_positives=sum(labels),
        validation_auc=auc,
    )


def is_reliable(labelling: Labelling) -> bool:
    """Whether a model-labelled biomarker is good enough to be given a detector."""
    return labelling.kappa >= MIN_KAPPA and (labelling.validation_auc or 0) >= MIN_AUC
