"""The quality gate: what a photograph is good enough for, and what the operator should fix.

Each physical measure is taken at a fixed scale of the eye, not of the sensor, and well below the
detail that compression removes. So one limit serves every camera and file size.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.quality import Problem, Quality, score_of
from ocuscreen.imaging.geometry import Square, aperture, lit
from ocuscreen.inference.fundus import FundusDescription, FundusGate
from ocuscreen.inference.gate import Sign
from ocuscreen.screening.gate import Signs

CLIPPED = 250
FOVEA_DIAMETERS = 2.5
"""From the disc's centre to the fovea."""
MIN_FALSE_COLOUR = 0.15
"""A picture with less colour than this is a grey one, whatever is drawn on it."""


@dataclass(frozen=True)
class Exposure:
    brightness: float
    """The median of the brightest channel, 0 to 255."""
    burnt_out: float
    """The share in which the green channel, which shows the cup and the lesions, is clipped."""
    shadowed: float
    """The share that is far darker than the best-lit part."""
    unlit: float
    """The share that is dark and has lost the retina's red, as behind too small a pupil."""
    variation: float
    """From the darkest twentieth to the brightest, in grey levels."""
    colour: float
    """The mean gap between a pixel's strongest and weakest channel, over the strongest."""
    is_two_colour: bool
    """With no blue, and green nearly as strong as red, as a wide-field laser scanner makes it."""


@dataclass(frozen=True)
class DiscMeasures:
    burnt_out: float
    sharpness: float
    """Vessel-scale contrast over disc-scale contrast."""
    in_view: float
    """The share of the disc that lies inside the camera's field."""
    diameter_px: float
    """In the full-size image."""


def measure_exposure(view: Pixels) -> Exposure:
    """Measures the middle of the field, which every camera's aperture leaves open."""
    coarse = view[::4, ::4]
    middle = np.ascontiguousarray(coarse[aperture(len(coarse), 0.7)].T)
    strongest = middle.max(axis=0).astype(np.float32)
    worst, median, well_lit, best = np.quantile(strongest, [0.05, 0.5, 0.8, 0.95])
    redness = middle[0].astype(np.float32) - middle[2]
    is_dark, is_grey = strongest < 0.6 * well_lit, redness < np.quantile(redness, 0.8) / 4
    red, green, blue = middle.mean(axis=1)
    return Exposure(
        brightness=float(median),
        burnt_out=float((middle[1] >= CLIPPED).mean()),
        shadowed=float((strongest < max(30, best / 3)).mean()),
        unlit=float((is_dark & is_grey).mean()),
        variation=float(best - worst),
        colour=float((strongest - middle.min(axis=0)).mean() / (strongest.mean() + 1)),
        is_two_colour=bool(blue < 0.25 * green and 0.7 * red < green),
    )


def measure_macula(view: Pixels, disc: Square | None, right_eye_chance: float) -> float:
    """The macula's brightness over the well-lit retina's. `disc` is in shares of the view."""
    strongest = view[::4, ::4].max(axis=2)
    macula = Square(0.5, 0.5, 0.2)
    if disc:
        towards = -1 if right_eye_chance > 0.5 else 1
        macula = Square(disc.x + towards * FOVEA_DIAMETERS * disc.side, disc.y, 1.5 * disc.side)
    places = (np.arange(len(strongest)) + 0.5) / len(strongest)
    inside = np.hypot(places - macula.x, places[:, None] - macula.y) < macula.side / 2
    inside &= aperture(len(strongest), 0.9)
    well_lit = np.quantile(strongest[aperture(len(strongest), 0.9)], 0.8)
    return float(np.median(strongest[inside]) / (well_lit + 1)) if inside.any() else 1.0


def measure_disc(crop: Pixels, diameter_px: float) -> DiscMeasures:
    size = len(crop)
    disc, visible = aperture(size, 0.5), lit(crop) | (crop[..., 1] >= 240)
    usable = cv2.erode(visible.astype(np.uint8), np.ones((9, 9), np.uint8)).astype(bool)
    usable &= aperture(size, 0.9)
    if not usable.any():
        usable = disc
    green, weight = crop[..., 1].astype(np.float32), usable.astype(np.float32)

    def smoothed(sigma: float) -> Floats:
        """Blurs the usable pixels only, so that the field's black edge does not count as detail."""
        total, count = (cv2.GaussianBlur(x, (0, 0), size * sigma) for x in (green * weight, weight))
        values: Floats = total[usable] / count[usable]
        return values

    fine, medium, coarse = map(smoothed, (0.007, 0.014, 0.04))
    vessels = float(np.abs(fine - medium).mean())
    shapes = float(np.abs(medium - coarse).mean())
    return DiscMeasures(
        burnt_out=float((green[disc] >= CLIPPED).mean()),
        sharpness=vessels / (shapes + 1),
        in_view=float(visible[disc].mean()),
        diameter_px=diameter_px,
    )


@dataclass(frozen=True)
class FieldMeasures:
    """The whole picture: what the gate's network made of it, and its physical measures."""

    gradable_chance: float
    macula_chance: float
    exposure: Exposure
    side_px: float
    """In the full-size image."""
    is_glimpse: bool
    """The field is a small part of the picture, as when only a disc or a reflection is lit."""
    signs: Signs
    macula_headroom: float
    """Its light, over the least in which it can be graded."""


def may_be_fundus(chance: float, exposure: Exposure, gate: FundusGate) -> bool:
    """Whether it may be a fundus photograph. A grey or blank one is not, whatever its chance."""
    is_blank = (
        exposure.variation < gate.min_variation
        and gate.min_brightness <= exposure.brightness < CLIPPED
    )
    return chance >= gate.min_fundus_chance and exposure.colour >= gate.min_colour and not is_blank


def wrong_kind(signs: Signs, exposure: Exposure, gate: FundusGate) -> Problem | None:
    """Names a picture by its colours, which the fundus bundle may take for anything."""
    if exposure.colour < MIN_FALSE_COLOUR or exposure.brightness < gate.min_brightness:
        return None
    if exposure.is_two_colour and Sign.FOREIGN in signs:
        return Problem.WIDE_FIELD
    return Problem.FALSE_COLOUR if Sign.FALSE_COLOUR in signs else None


def why_not_fundus(exposure: Exposure, gate: FundusGate) -> Problem:
    """Names the cause. An unlit colour picture may be of anything, and needs more light."""
    is_unlit = max(exposure.brightness, exposure.variation) < gate.min_brightness
    return (
        Problem.TOO_DARK if is_unlit and exposure.colour >= gate.min_colour else Problem.NOT_FUNDUS
    )


def grade(field: FieldMeasures, disc: DiscMeasures | None, described: FundusDescription) -> Quality:
    """Says what a whole photograph is gradable for. `disc` is None where none was found."""
    gate = described.gate
    whole = _whole_headroom(field, gate)
    retina = {
        Problem.MACULA_OUT_OF_FRAME: field.macula_chance / gate.min_macula_chance,
        Problem.TOO_FEW_PIXELS: field.side_px / gate.min_field_px,
        Problem.SHADOW: min(gate.max_unlit / (field.exposure.unlit + 1e-9), field.macula_headroom),
    }
    if retina[Problem.MACULA_OUT_OF_FRAME] < 1:
        del retina[Problem.TOO_FEW_PIXELS], retina[Problem.SHADOW]  # the framing comes first
    if faults := _faults(whole):
        # What cannot be seen cannot be said to be out of frame.
        if field.is_glimpse:
            faults = [Problem.TOO_DARK]
        elif field.side_px < gate.min_field_px / 2 and Problem.TOO_DARK not in faults:
            faults = [Problem.TOO_FEW_PIXELS]
        return Quality(gradable=False, score=score_of(min(whole.values())), problems=faults)
    parts = {
        (Finding.GLAUCOMA,): _disc_headroom(disc, gate),
        described.outputs.retina_findings: retina,
    }
    return _of_parts(min(whole.values()), parts)


def grade_crop(exposure: Exposure, disc: DiscMeasures, described: FundusDescription) -> Quality:
    """Grades a picture of the disc alone, as research sets hold."""
    gate = described.gate
    return _of_parts(
        float("inf"),
        {
            (Finding.GLAUCOMA,): _disc_headroom(disc, gate)
            | {Problem.TOO_DARK: exposure.brightness / gate.min_brightness},
            described.outputs.retina_findings: {Problem.MACULA_OUT_OF_FRAME: 0},
        },
    )


Headroom = dict[Problem, float]
"""How far a picture is from each problem: 1 at its limit, and less beyond it."""


def _whole_headroom(field: FieldMeasures, gate: FundusGate) -> Headroom:
    exposure = field.exposure
    odds = field.gradable_chance / (1 - field.gradable_chance + 1e-6)
    learned = (odds * (1 - gate.min_gradable_chance) / gate.min_gradable_chance) ** (1 / 6)
    signs = field.signs.headroom
    learned = (learned * signs[Sign.UNGRADABLE]) ** 0.5
    headroom = {
        Problem.BLUR: min(signs[Sign.BLUR], signs[Sign.HAZE]),
        Problem.NOISE: signs[Sign.NOISE],
        Problem.TOO_DARK: exposure.brightness / gate.min_brightness,
        Problem.TOO_BRIGHT: gate.max_burnt_out / (exposure.burnt_out + 1e-3),
    }
    # The networks say only that the picture is poor. The measures say why.
    if Sign.BLUR in field.signs:
        cause = Problem.BLUR
    elif exposure.shadowed > 0.3 or exposure.brightness < 1.6 * gate.min_brightness:
        cause = Problem.TOO_DARK
    else:
        cause = Problem.TOO_BRIGHT if exposure.burnt_out > 0.05 else Problem.BLUR
    if Sign.FOREIGN in field.signs and min(headroom.values()) >= 1:
        return headroom | {Problem.UNFAMILIAR: signs[Sign.FOREIGN]}
    if Sign.NOISE in field.signs:  # which passes for haze
        return headroom | {Problem.BLUR: 1}
    return headroom | {cause: min(learned, headroom[cause])}


def _disc_headroom(disc: DiscMeasures | None, gate: FundusGate) -> Headroom:
    if not disc:
        return {Problem.DISC_OUT_OF_FRAME: 0}
    return {
        Problem.DISC_OUT_OF_FRAME: (disc.in_view / gate.min_disc_in_view) ** 20,
        Problem.TOO_FEW_PIXELS: disc.diameter_px / gate.min_disc_px,
        Problem.TOO_BRIGHT: ((1 - disc.burnt_out) / (1 - gate.max_disc_burnt_out)) ** 2,
        Problem.BLUR: disc.sharpness / gate.min_disc_sharpness,
    }


def _of_parts(whole: float, parts: dict[tuple[Finding, ...], Headroom]) -> Quality:
    """Joins the parts' verdicts: a picture is gradable if any part of it is."""
    faults = {findings: _faults(headroom) for findings, headroom in parts.items()}
    served = [finding for findings, found in faults.items() if not found for finding in findings]
    rooms = [min(headroom.values()) for headroom in parts.values()]
    return Quality(
        gradable=bool(served),
        score=score_of(min(whole, max(rooms))),
        problems=list(dict.fromkeys(problem for found in faults.values() for problem in found)),
        gradable_for=served,
    )


def _faults(headroom: Headroom) -> list[Problem]:
    problems = [problem for problem, room in headroom.items() if room < 1]
    # A fault of exposure or size also hides detail, and refocusing would not cure it.
    if {Problem.TOO_DARK, Problem.TOO_BRIGHT, Problem.TOO_FEW_PIXELS}.intersection(problems):
        return [problem for problem in problems if problem != Problem.BLUR]
    return problems
