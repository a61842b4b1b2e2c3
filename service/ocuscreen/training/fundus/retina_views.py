"""What the retina network learns from: whole photographs, with whichever labels each one has."""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import PROLIFERATIVE_GRADE, REFERABLE_GRADE, SEVERE_GRADE, Finding
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.data.manifest import Row, Split
from ocuscreen.imaging.geometry import aperture, cut, field_of_view
from ocuscreen.training.core.loop import TrainingSample
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus.augment import camera_augmentation, defocused, jitter, turn

RETINA_FINDINGS = (
    Finding.DIABETIC_RETINOPATHY,
    Finding.HYPERTENSIVE_RETINOPATHY,
    Finding.CATARACT,
    Finding.AMD,
    Finding.OTHER_ABNORMALITY,
)
RETINA_OUTPUTS = (*RETINA_FINDINGS, "grade_1", "grade_3", "grade_4", "abnormal")
"""The rows of the logits. `grade_n` means that grade or worse; `abnormal` only teaches."""
DEFOCUSED_SHARE = 0.07
UNEXAMINED_CHANCE, UNEXAMINED_WEIGHT = 0.015, 0.5
"""What is presumed, and how firmly, of a disease that no one looked for.

With no presumption, a camera whose eyes were only ever graded for one disease is free to mean any
of the others.
"""


def has_retina_labels(row: Row) -> bool:
    photograph = row.modality == Modality.FUNDUS and row.view == "whole"
    return photograph and row.gradable is not False and bool(row.labels or row.normal is not None)


def targets(row: Row) -> tuple[Floats, Floats]:
    """A value and a weight for each of the network's outputs."""
    known: dict[str, bool | None] = {finding: row.label(finding) for finding in RETINA_FINDINGS}
    known["abnormal"] = None if row.normal is None else not row.normal
    if row.dr_grade is not None:
        known |= {f"grade_{n}": row.dr_grade >= n for n in (1, SEVERE_GRADE, PROLIFERATIVE_GRADE)}
    elif row.diabetic_retinopathy:
        known["grade_1"] = True
    elif row.diabetic_retinopathy is False:
        known |= {f"grade_{n}": False for n in range(REFERABLE_GRADE + 1, PROLIFERATIVE_GRADE + 1)}
    if known.get("grade_1"):
        known["abnormal"] = True
    # An eye that is abnormal for no stated reason may have any of them.
    explained = row.normal is not False or any(row.labels.values()) or bool(row.dr_grade)
    presumed = RETINA_FINDINGS if explained else (Finding.CATARACT,)
    pairs = [
        (UNEXAMINED_CHANCE, UNEXAMINED_WEIGHT * (name in presumed))
        if (label := known.get(name)) is None
        else (label, 1)
        for name in RETINA_OUTPUTS
    ]
    values, weights = np.array(pairs, np.float32).T
    return values.copy(), weights.copy()


class RetinaViews:
    """Draws one split's photographs, plain or augmented, with their targets."""

    def __init__(
        self,
        rows: Sequence[Row],
        split: Split,
        workspace: Workspace,
        size: int,
        enhance: Callable[[Pixels], Pixels],
    ) -> None:
        self._workspace, self._size, self._enhance = workspace, size, enhance
        self._field = cache(lambda row: field_of_view(workspace.pixels(row)))
        self.sampler = Sampler(
            [row for row in rows if has_retina_labels(row)],
            split,
            _group,
            lambda row: 0.2 if row.labels.keys() == {Finding.GLAUCOMA} else 1.0,
            needs="a label for retinopathy, cataract, AMD or another abnormality",
            balance=0.3,
        )

    def plain(self, rng: Generator) -> TrainingSample:
        return self.of(self.sampler(rng))

    def of(self, row: Row) -> TrainingSample:
        pixels = self._workspace.pixels(row)
        return self._sample(cut(pixels, self._field(row), self._size), *targets(row))

    def augmented(self, rng: Generator) -> TrainingSample:
        row = self.sampler(rng)
        pixels = self._workspace.pixels(row)
        region, narrowed = jitter(self._field(row), rng, 0.012, 0.06), rng.random() < 0.15
        view = cut(pixels, region.grown(rng.uniform(0.72, 0.9) if narrowed else 0.98), self._size)
        degrees = (
            rng.normal(0, 15) + 180 * rng.integers(2) if rng.random() < 0.6 else rng.uniform(0, 360)
        )
        view = turn(view, degrees, mirror=rng.random() < 0.5)
        if narrowed:
            view *= aperture(self._size)[..., None]
        values, weights = targets(row)
        if rng.random() < DEFOCUSED_SHARE and not row.cataract:
            # A lens out of focus is not a cataract, and it hides everything else.
            sigma = rng.uniform(0.003, 0.022)
            blurred = cv2.GaussianBlur(view, (0, 0), sigma * self._size)
            view = blurred if rng.random() < 0.5 else defocused(view, sigma)
            weights = np.array([name == Finding.CATARACT for name in RETINA_OUTPUTS], np.float32)
            values = np.zeros_like(values)
        return self._sample(camera_augmentation(view, rng, loss=0.4), values, weights)

    def _sample(self, view: Pixels, values: Floats, weights: Floats) -> TrainingSample:
        return {"pixels": self._enhance(view), "targets": values, "weights": weights}


def _group(row: Row) -> tuple[str, object]:
    """A row's sampling group: its source and its rarest disease."""
    rarest_first = (Finding.HYPERTENSIVE_RETINOPATHY, Finding.AMD, Finding.CATARACT)
    diseases = [finding for finding in rarest_first if row.label(finding)]
    return row.source, (*diseases, row.dr_grade or (row.other_abnormality, row.normal))[0]
