"""The glaucoma finding and the disc's measurements, with the criteria that bear on them."""

from dataclasses import dataclass

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.results import Disc, FindingResult, Outline, RimWidths
from ocuscreen.imaging.geometry import Square
from ocuscreen.inference.bundle import Calibration
from ocuscreen.screening.structure import Structure
from ocuscreen.screening.uncertainty import judge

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
    """Rounded as it is reported, so that a shown 0.70 always meets the criterion."""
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
