"""What is known of a whole photograph, as targets: labels, lesion masks and landmarks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.special import logit

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import MILD_GRADE, PROLIFERATIVE_GRADE, SEVERE_GRADE, Finding
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.training.core.loop import (
    soft_labels,
)
from ocuscreen.training.core.sampling import Sampler

FINDINGS = (
    Finding.DIABETIC_RETINOPATHY,
    Finding.HYPERTENSIVE_RETINOPATHY,
    Finding.CATARACT,
    Finding.AMD,
    Finding.OTHER_ABNORMALITY,
    Finding.MACULAR_OEDEMA,
    Finding.GLAUCOMA,
)
GRADES = {f"grade_{n}": n for n in (MILD_GRADE, SEVERE_GRADE, PROLIFERATIVE_GRADE)}
"""Each means that grade of retinopathy or worse."""
NOTED_CONDITIONS = {
    "myopia": re.compile("myopi", re.IGNORECASE),
    "drusen": re.compile("drusen|yellow-white spots", re.IGNORECASE),
    "membrane": re.compile(r"epiretinal|\bERM\b", re.IGNORECASE),
    "occlusion": re.compile(r"vein occlusion|\b[BC]RVO\b", re.IGNORECASE),
}
"""The commonest other abnormalities, by the words for them in a row's `note`. They only teach."""
OUTPUTS = (*map(str, FINDINGS), *GRADES, "abnormal", *NOTED_CONDITIONS, "gradable")
CATARACT, GRADABLE = OUTPUTS.index(Finding.CATARACT), OUTPUTS.index("gradable")
LESIONS = ("microaneurysm", "haemorrhage", "hard_exudate", "soft_exudate")
"""In the order of a lesion mask's bits."""
LANDMARKS = ("fovea", "disc")

PRESUMED_GRADABLE, PRESUMED_WEIGHT = 0.97, 0.3
UNGRADABLE_WEIGHT = 0.5
"""Of a diagnosis that was made from an ungradable picture."""
TEACHER_WEIGHT = 0.7
"""Of a target that only a teacher gives."""
MAX_OFFSET = 3.0
HELD_OUT_MASK_SHARE = 0.2
"""Of the training split's lesion masks. The validation split alone has too few to measure on."""


@dataclass(frozen=True)
class Prediction:
    """What a network says of one photograph. Places are in the square around the camera's field."""

    logits: Floats
    """One for each of `OUTPUTS`."""
    lesions: Pixels
    """Rows x columns x kind of lesion: the chance of one in each cell, out of 255."""
    landmarks: Floats
    """Landmark x (x, y), as shares of the side. NaN where the network is unsure."""


def is_photograph(row: Row) -> bool:
    return row.modality == Modality.FUNDUS and row.view == "whole"


def has_targets(row: Row) -> bool:
    return is_photograph(row) and (row.is_labelled or mask_is_learnable(row))


def mask_is_learnable(row: Row) -> bool:
    """Whether the row has a lesion mask that is not kept back for measuring."""
    held_out = row.split == "train" and row.falls_in(HELD_OUT_MASK_SHARE)
    return row.lesion_mask is not None and not held_out


def stated_labels(row: Row) -> Floats:
    """1, 0 or NaN for each output: what the row says, and what follows from that."""
    known: dict[str, bool | None] = {finding: row.label(finding) for finding in FINDINGS}
    known |= {"gradable": row.gradable, "abnormal": None if row.normal is None else not row.normal}
    if row.dr_grade is not None:
        known |= {name: row.dr_grade >= grade for name, grade in GRADES.items()}
    elif row.diabetic_retinopathy:
        known["grade_1"] = True
    elif row.diabetic_retinopathy is False:
        known |= {"grade_3": False, "grade_4": False}
    if known.get("grade_1"):
        known["abnormal"] = True
    if (note := dict(row.cells).get("note")) and row.other_abnormality is not None:
        known |= {name: bool(words.search(note)) for name, words in NOTED_CONDITIONS.items()}
    return np.array([known.get(name) for name in OUTPUTS], np.float32)


def weighted_labels(row: Row, teacher_logits: Floats | None = None) -> tuple[Floats, Floats]:
    """A target and a weight for each output. Only a teacher fills in what was not assessed."""
    labels = stated_labels(row)
    weights = np.isfinite(labels).astype(np.float32)
    if teacher_logits is not None:
        labels, weights = soft_labels(labels, teacher_logits), weights.clip(TEACHER_WEIGHT)
    if row.gradable is False:
        weights[:GRADABLE] *= UNGRADABLE_WEIGHT
    elif np.isnan(labels[GRADABLE]) and not row.cataract:
        # Otherwise its camera would only ever be seen as ungradable, in the degraded copies.
        labels[GRADABLE], weights[GRADABLE] = PRESUMED_GRADABLE, PRESUMED_WEIGHT
    return np.nan_to_num(labels), weights


def source_offsets(sampler: Sampler) -> dict[str, Floats]:
    """Each source's log odds of each disease as it is drawn, less those of all sources together.

    The loss adds them to the logits. What a camera says about prevalence is then already
    explained, and recognising it gains a network nothing.
    """
    labels = np.stack([stated_labels(row) for row in sampler.rows])
    known = np.isfinite(labels) * sampler.chances[:, None]
    positive = np.nan_to_num(labels) * known
    sources = np.array([row.source for row in sampler.rows])
    overall = ((positive.sum(0) + 1e-9) / (known.sum(0) + 2e-9)).clip(1e-4, 1 - 1e-4)
    offsets = {}
    for source in np.unique(sources):
        own = sources == source
        share = (positive[own].sum(0) + 1e-9 * overall) / (known[own].sum(0) + 1e-9)
        offset = (logit(share) - logit(overall)).clip(-MAX_OFFSET, MAX_OFFSET)
        offset[GRADABLE] = 0
        offsets[str(source)] = offset.astype(np.float32)
    return offsets


@lru_cache(maxsize=512)
def read_lesions(path: Path) -> Pixels:
    """A lesion mask: a bit for each of `LESIONS`."""
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def lesion_planes(bits: Pixels) -> Pixels:
    """Rows x columns x kind of lesion, 255 inside."""
    return cv2.merge([(bits >> n & 1) * np.uint8(255) for n in range(len(LESIONS))])


def marked_kinds(rows: Sequence[Row]) -> dict[str, Floats]:
    """For each source, 1 for each kind of lesion that any of its masks marks."""
    bits: dict[str, int] = defaultdict(int)
    for row in rows:
        if row.lesion_mask:
            bits[row.source] |= int(np.bitwise_or.reduce(read_lesions(row.lesion_mask), None))
    shifts = np.arange(len(LESIONS))
    return {source: (seen >> shifts & 1).astype(np.float32) for source, seen in bits.items()}
