"""Draws whole photographs for training: framed and degraded at random, with their targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import default_collate

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.data.manifest import Row, Split
from ocuscreen.imaging.geometry import Square, aperture, cut, field_of_view, resize
from ocuscreen.training.core.loop import TrainingSample
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.distillation.targets import (
    CATARACT,
    GRADABLE,
    LESIONS,
    Prediction,
    has_targets,
    lesion_planes,
    marked_kinds,
    mask_is_learnable,
    read_lesions,
    source_offsets,
    weighted_labels,
)
from ocuscreen.training.fundus import degrade
from ocuscreen.training.fundus.augment import camera_augmentation, defocused, jitter, turning

MAX_ENLARGEMENT = 1.55
DEGRADED_SHARE, SOFTENED_SHARE = 0.06, 0.04
MICROANEURYSM_AREA = 3 / 448**2
"""As a share of the view's. A cell that holds this much of a lesion counts in full."""
TEACHER_MAP_WEIGHT = 0.5


@dataclass(frozen=True)
class Framing:
    """A region of a photograph, and the affine map that then turns it."""

    region: Square
    size: int
    matrix: Floats

    @classmethod
    def random(cls, field: Square, size: int, rng: Generator) -> "Framing":
        narrowed = rng.random() < 0.15
        region = jitter(field, rng, 0.012, 0.05).grown(rng.uniform(0.78, 0.9) if narrowed else 0.97)
        upright = rng.random() < 0.6
        degrees = rng.normal(0, 15) + 180 * rng.integers(2) if upright else rng.uniform(0, 360)
        stretch = float(np.exp(rng.normal(0, 0.05)))
        return cls(region, size, turning(size, degrees, mirror=rng.random() < 0.5, stretch=stretch))

    def picture(self, pixels: Pixels) -> Pixels:
        view = cut(pixels, self.region, self.size)
        return cv2.warpAffine(view, self.matrix, view.shape[:2], flags=cv2.INTER_CUBIC)

    def point(self, x: float, y: float) -> Floats:
        """Where a pixel of the photograph lands, as shares of the side."""
        place = self.region.snapped().locate(np.array([x, y])) * self.size - 0.5
        return np.asarray((self.matrix @ [*place, 1] + 0.5) / self.size)


def fitting_size(field: Square, sizes: Sequence[int], wanted: int) -> int:
    """The size that is wanted, or a smaller of `sizes` where the field has few pixels."""
    most = min(wanted, MAX_ENLARGEMENT * field.side)
    return max((size for size in sizes if size <= most), default=min(sizes))


class Photographs:
    """Draws one split's photographs, each at one of `sizes`, with all that is known of them.

    So that they stack, the picture and its lesion map fill the top left of the largest size.
    With a teacher's `predictions`, a photograph needs no label of its own.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        split: Split,
        workspace: Workspace,
        sizes: Sequence[int],
        cell_px: int,
        predictions: Mapping[Row, Prediction] | None = None,
    ) -> None:
        self._workspace, self._sizes, self._cell_px = workspace, sizes, cell_px
        self._predictions = predictions or {}
        self._field = cache(lambda row: field_of_view(workspace.pixels(row)))
        self.sampler = Sampler(
            [row for row in rows if has_targets(row) or row in self._predictions],
            split,
            _group,
            _boost,
            needs="a labelled photograph",
            balance=0.3,
        )
        self._offsets = source_offsets(self.sampler)
        self._marked = marked_kinds(self.sampler.rows)

    def plain(self, rng: Generator) -> TrainingSample:
        row = self.sampler(rng)
        size = fitting_size(self._field(row), self._sizes, max(self._sizes))
        framing = Framing(self._field(row), size, np.eye(2, 3))
        view = framing.picture(self._workspace.pixels(row))
        return self._sample(row, framing, view, *self._labels(row), is_clear=True)

    def augmented(self, rng: Generator) -> TrainingSample:
        return self._augmented(self.sampler(rng), rng)

    def pair(self, rng: Generator) -> TrainingSample:
        """Two copies of one photograph, augmented apart, and stacked."""
        row = self.sampler(rng)
        pair: TrainingSample = default_collate([self._augmented(row, rng) for _ in range(2)])
        return pair

    def _augmented(self, row: Row, rng: Generator) -> TrainingSample:
        size = fitting_size(self._field(row), self._sizes, int(rng.choice(self._sizes)))
        framing = Framing.random(self._field(row), size, rng)
        view = _in_random_frame(framing.picture(self._workspace.pixels(row)), rng)
        view, targets, weights, is_clear = _sometimes_degraded(view, *self._labels(row), rng)
        view = camera_augmentation(view, rng, loss=0.4)
        return self._sample(row, framing, view, targets, weights, is_clear=is_clear)

    def _labels(self, row: Row) -> tuple[Floats, Floats]:
        if prediction := self._predictions.get(row):
            return weighted_labels(row, prediction.logits + self._offsets[row.source])
        return weighted_labels(row)

    def _sample(
        self,
        row: Row,
        framing: Framing,
        view: Pixels,
        targets: Floats,
        weights: Floats,
        *,
        is_clear: bool,
    ) -> TrainingSample:
        lesions, known = self._lesions(row, framing, view)
        landmarks = self._landmarks(row, framing)
        return {
            "pixels": _padded(view, max(self._sizes)),
            "size": framing.size,
            "is_clear": is_clear,
            "targets": targets,
            "weights": weights,
            "offsets": self._offsets[row.source],
            "lesions": _padded(lesions, max(self._sizes) // self._cell_px),
            "lesions_known": known * is_clear,
            "landmarks": landmarks if is_clear else landmarks * np.nan,
        }

    def _lesions(self, row: Row, framing: Framing, view: Pixels) -> tuple[Floats, Floats]:
        """Each cell's target for each kind of lesion, and each kind's weight."""
        cells = framing.size // self._cell_px

        def by_cell(planes: Pixels) -> Floats:
            shown = planes * view.any(axis=2, keepdims=True)
            return resize(shown.astype(np.float32) / 255, cells, cells)

        if row.lesion_mask and mask_is_learnable(row):
            height, width = self._workspace.pixels(row).shape[:2]
            planes = resize(lesion_planes(read_lesions(row.lesion_mask)), width, height)
            areas = by_cell(framing.picture(planes)) / cells**2
            return (areas / MICROANEURYSM_AREA).clip(0, 1), self._marked[row.source]
        if prediction := self._predictions.get(row):
            field, side = self._field(row), framing.size
            x, y = field.locate(np.array([framing.region.x, framing.region.y])) * side
            within = replace(framing, region=Square(x, y, framing.region.side / field.side * side))
            planes = within.picture(cv2.resize(prediction.lesions, (side, side)))
            return by_cell(planes), np.full(len(LESIONS), TEACHER_MAP_WEIGHT, np.float32)
        nothing = np.zeros((cells, cells, len(LESIONS)), np.float32)
        return nothing, np.zeros(len(LESIONS), np.float32)

    def _landmarks(self, row: Row, framing: Framing) -> Floats:
        """Each landmark's place in the view. NaN where it is not known, or out of view."""
        height, width = self._workspace.pixels(row).shape[:2]
        shares = np.array([[row.fovea_x, row.fovea_y], [row.disc_x, row.disc_y]], float)
        places = shares * (width, height)
        if prediction := self._predictions.get(row):
            places = np.where(
                np.isnan(places), self._field(row).place(prediction.landmarks), places
            )
        landmarks = np.array([framing.point(*place) for place in places], np.float32)
        landmarks[np.hypot(*(landmarks - 0.5).T) > 0.48] = np.nan
        return landmarks


def _padded(square: Pixels, side: int) -> Pixels:
    return np.pad(square, ((0, side - len(square)), (0, side - len(square)), (0, 0)))


def _in_random_frame(view: Pixels, rng: Generator) -> Pixels:
    """The view in a round aperture, at times with two sides cut off as a sensor would.

    In some sources the shape of the frame goes with the grade.
    """
    view = view * aperture(len(view))[..., None]
    if rng.random() < 0.3:
        bar = int(len(view) * rng.uniform(0.02, 0.13))
        sides = view if rng.random() < 0.7 else view.swapaxes(0, 1)
        sides[:bar] = sides[len(view) - bar :] = 0
    return view


def _sometimes_degraded(
    view: Pixels, targets: Floats, weights: Floats, rng: Generator
) -> tuple[Pixels, Floats, Floats, bool]:
    """The view, at times blurred or obscured; its labels; and whether it was left as it was.

    Degrading may hide a disease but never causes one, so only the negative labels still hold.
    Without them the outputs would be free, and blur could come to mean disease.
    """
    chance = rng.random()
    if chance > DEGRADED_SHARE + SOFTENED_SHARE or targets[CATARACT] > 0.5:
        return view, targets, weights, True
    targets, weights = targets.copy(), weights * (targets < 0.5)
    if chance < DEGRADED_SHARE:
        view, targets[GRADABLE], weights[GRADABLE] = degrade.ungradable(view, rng), 0, 1
    else:
        view = defocused(view, rng.uniform(0.002, 0.006))
    return view, targets, weights, False


def _group(row: Row) -> tuple[str, object]:
    """A row's source and its rarest disease."""
    rarest_first = (Finding.HYPERTENSIVE_RETINOPATHY, Finding.AMD, Finding.CATARACT)
    diseases = [finding for finding in rarest_first if row.label(finding)]
    rest = row.other_abnormality, row.normal, row.glaucoma, row.gradable is False
    return row.source, (*diseases, row.dr_grade or rest)[0]


def _boost(row: Row) -> float:
    """Lesion masks are few and teach much. Glaucoma is read from the disc crop instead."""
    if mask_is_learnable(row):
        return 2.5 if row.dr_grade is not None else 1.3
    return 0.2 if row.labels.keys() == {Finding.GLAUCOMA} else 1.0
