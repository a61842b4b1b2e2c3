"""The optic disc: its 22 structural features (H-UQ-MFF, section 4), and the glaucoma finding."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.glaucoma import Disc, Outline, RimWidths
from ocuscreen.domain.results import FindingResult
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.imaging.geometry import Square, area, resize, trace
from ocuscreen.inference.bundle import Calibration
from ocuscreen.screening.uncertainty import judge

TEXTURE_PX = 40
"""Texture is measured on a small copy of the disc, where codecs and sensor noise barely show."""
GREY_LEVELS = 16


@dataclass(frozen=True)
class Structure:
    """A disc's shape and texture.

    Outlines are in shares of the crop's side; rim widths in disc diameters.
    """

    disc: Floats
    cup: Floats
    vertical_cdr: float
    horizontal_cdr: float
    disc_area: float
    cup_area: float
    inferior: float
    superior: float
    nasal: float
    temporal: float
    texture: Floats

    @property
    def follows_isnt(self) -> bool:
        """Whether the rim is widest inferiorly, then superiorly, nasally and temporally."""
        return self.inferior >= self.superior >= self.nasal >= self.temporal

    @property
    def features(self) -> Floats:
        rims = [self.inferior, self.superior, self.nasal, self.temporal]
        ratios = [self.vertical_cdr, self.horizontal_cdr, self.cup_area / self.disc_area]
        areas = [self.disc_area, self.cup_area, self.disc_area - self.cup_area]
        return np.array(
            [*ratios, *areas, *rims, min(rims), self.follows_isnt, *self.texture], np.float32
        )


def measure_structure(crop: Pixels, logits: Floats, eye: Eye | None = None) -> Structure:
    """Measures a disc crop from its (disc, cup) logit maps."""
    disc, cup = trace(logits[0]), trace(np.minimum(logits[0], logits[1]))
    disc_size = np.ptp(disc, axis=0)
    horizontal_cdr, vertical_cdr = (np.ptp(cup, axis=0) / disc_size).clip(0, 1).tolist()
    left, superior = ((cup.min(axis=0) - disc.min(axis=0)) / disc_size.mean()).clip(0).tolist()
    right, inferior = ((disc.max(axis=0) - cup.max(axis=0)) / disc_size.mean()).clip(0).tolist()

    margin = len(crop) // 5
    green = np.ascontiguousarray(crop[margin:-margin, margin:-margin, 1])
    green = resize(green, TEXTURE_PX, TEXTURE_PX)
    # A right eye's temporal side is the picture's left. Where the eye is unknown, it is the
    # paler half, because the vessels leave the disc nasally.
    left_half, right_half = np.hsplit(green, 2)
    temporal_is_left = eye == Eye.RIGHT if eye else left_half.mean() > right_half.mean()
    return Structure(
        disc=disc,
        cup=cup,
        vertical_cdr=vertical_cdr,
        horizontal_cdr=horizontal_cdr,
        disc_area=area(disc),
        cup_area=min(area(cup), area(disc)),
        inferior=inferior,
        superior=superior,
        nasal=right if temporal_is_left else left,
        temporal=left if temporal_is_left else right,
        texture=_texture(green),
    )


def _texture(green: Pixels) -> Floats:
    """Six bins of local binary patterns, and four co-occurrence statistics."""
    stretched = cv2.normalize(green, np.empty_like(green), 0, 255, cv2.NORM_MINMAX)
    patterns = local_binary_pattern(stretched, P=4, R=1, method="uniform").astype(int)
    pairs = graycomatrix(
        stretched // (256 // GREY_LEVELS), [1], [0, np.pi / 2], GREY_LEVELS, symmetric=True
    )
    statistics = [
        graycoprops(pairs, name).mean()
        for name in ("contrast", "homogeneity", "energy", "correlation")
    ]
    return np.concatenate([np.bincount(patterns.ravel(), minlength=6) / patterns.size, statistics])


LARGE_CDR = 0.7
CDR_ASYMMETRY = 0.2
"""Both from H-UQ-MFF, section 3.1. They send an eye to a clinician, and do not refer it."""


@dataclass(frozen=True)
class DiscReading:
    region: Square
    """The crop, in the full-size image."""
    structure: Structure
    logits: Floats
    """One for each dropout pass."""
    novelty: float
    heat: Floats | None


def vertical_cdr(reading: DiscReading) -> float:
    """The ratio, rounded as it is reported, so that a shown 0.70 always meets the criterion."""
    return round(reading.structure.vertical_cdr, 2)


def glaucoma_finding(reading: DiscReading, calibration: Calibration) -> FindingResult:
    result = judge(reading.logits, reading.novelty, calibration)
    return result.not_green() if vertical_cdr(reading) >= LARGE_CDR else result


def disc_measurements(reading: DiscReading) -> Disc:
    structure, region = reading.structure, reading.region

    def placed(outline: Floats) -> Outline:
        return [(x, y) for x, y in region.place(outline).round(1).tolist()]

    return Disc(
        vertical_cdr=vertical_cdr(reading),
        horizontal_cdr=round(structure.horizontal_cdr, 2),
        area_cdr=round(structure.cup_area / structure.disc_area, 2),
        disc_area_px=round(structure.disc_area * region.side**2),
        rim_area_px=round((structure.disc_area - structure.cup_area) * region.side**2),
        rim_widths_dd=RimWidths(
            **{rim: round(getattr(structure, rim), 3) for rim in RimWidths.model_fields}
        ),
        follows_isnt=structure.follows_isnt,
        disc_outline=placed(structure.disc),
        cup_outline=placed(structure.cup),
    )
