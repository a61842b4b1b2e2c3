"""What the whole-image network learns from: pictures framed in many ways, and where things lie."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Eye, Modality
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.geometry import Square, aperture, cut, field_of_view, lit
from ocuscreen.training.core.loop import TrainingSample
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus.augment import camera_augmentation, jitter, turn

SIZE_PX = 224
TYPICAL_DISC = 0.15
"""A disc's diameter as a share of a 45-degree field."""
FOVEA_DIAMETERS = 2.5
"""From the disc's centre to the fovea, in disc diameters."""


def whole_sample(
    sampler: Sampler, discs: Mapping[Row, Square], workspace: Workspace, rng: Generator
) -> TrainingSample:
    row = sampler(rng)
    sample = framed(row, workspace.pixels(row), discs.get(row), rng, own_field=0.5)
    return sample | {"pixels": camera_augmentation(sample["pixels"], rng)}


def framed(
    row: Row, pixels: Pixels, disc: Square | None, rng: Generator, own_field: float
) -> TrainingSample:
    """Frames a picture as some operator might have. `own_field` is the chance of its own field."""
    field = field_of_view(pixels)
    narrowed = disc is not None and rng.random() > own_field
    region = _narrower(field, disc, rng) if disc and narrowed else jitter(field, rng, 0.025, 0.15)
    degrees, mirror = rng.normal(0, 10), rng.random() < 0.5
    view = turn(cut(pixels, region, SIZE_PX), degrees, mirror=mirror)
    # A round black surround must not be what says "fundus", so anything may get one.
    is_round = (narrowed or row.modality != Modality.FUNDUS) and rng.random() < 0.6
    if is_round:
        view *= aperture(SIZE_PX)[..., None]
    if row.modality == Modality.FUNDUS and rng.random() < 0.05:
        view[~lit(view)] = rng.choice([128, 255])
    modality = row.modality
    if modality == Modality.FUNDUS and rng.random() < 0.03:
        view, modality = np.repeat(view[..., 1:2], 3, axis=2), Modality.OTHER  # red-free

    def placed(x: float, y: float) -> Floats:
        offset = np.array([x - region.x, y - region.y]) / region.side * [1 - 2 * mirror, 1]
        return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] @ offset)

    def reach(offset: Floats) -> float:
        return float(np.hypot(*offset) if is_round else np.abs(offset).max())

    place, present, known = np.array([0.5, 0.5, TYPICAL_DISC]), False, False
    # From the fovea to the edge of the view, in disc diameters. A graded retina was in view.
    graded = row.label(Finding.DIABETIC_RETINOPATHY) is not None
    macula_room = np.inf if graded and not narrowed else np.nan
    if disc:
        offset = placed(disc.x, disc.y)
        place = np.array([*(offset + 0.5), disc.side / region.side])
        present = reach(offset) < 0.5
        known = present or reach(offset) > 0.5 + place[2] / 3
        if np.isnan(macula_room) and (fovea := _fovea(row, disc, field)):
            in_field = field.side / 2 - np.hypot(fovea[0] - field.x, fovea[1] - field.y)
            macula_room = min((0.5 - reach(placed(*fovea))) * region.side, in_field) / disc.side
    return {
        "pixels": view,
        "modality": list(Modality).index(modality),
        "right_eye": np.float32((row.eye == Eye.RIGHT) != mirror),
        "eye_known": np.float32(row.eye is not None and (present or not disc)),
        "disc": place.astype(np.float32),
        "disc_present": np.float32(present),
        "disc_known": np.float32(known),
        "macula_room": np.float32(macula_room),
    }


def _fovea(row: Row, disc: Square, field: Square) -> tuple[float, float] | None:
    """Estimates the fovea's place, temporal to the disc. None where the eye cannot be told."""
    off_centre = (disc.x - field.x) / field.side
    if not row.eye and abs(off_centre) < 0.15:
        return None
    is_right = row.eye == Eye.RIGHT if row.eye else off_centre > 0
    return disc.x + FOVEA_DIAMETERS * disc.side * (-1 if is_right else 1), disc.y + 0.25 * disc.side


def _narrower(field: Square, disc: Square, rng: Generator) -> Square:
    """A field around the disc, or one that misses it."""
    if rng.random() < 0.7:
        side = np.exp(rng.uniform(np.log(1.6 * disc.side), np.log(max(field.side, 2 * disc.side))))
        return jitter(Square(disc.x, disc.y, side), rng, shift=0.09, zoom=0)
    away = np.array([field.x - disc.x, field.y - disc.y]) + rng.normal(0, field.side / 10, 2)
    x, y = 0.5 + away / np.hypot(*away) * rng.uniform(0.1, 0.25)
    return field.part(x, y, rng.uniform(0.45, 0.7))
