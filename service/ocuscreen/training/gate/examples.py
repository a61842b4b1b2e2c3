"""What the gate learns from: each labelled picture as it is, and with faults of known kind."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.arrays import Pixels
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.bscan import clean, find_retina, flatten, levelled
from ocuscreen.imaging.detail import DETAIL_PX
from ocuscreen.imaging.geometry import aperture, cut, field_of_view, resize
from ocuscreen.inference.gate import SCAN_SHAPE, Sign
from ocuscreen.training.fundus.augment import camera_augmentation
from ocuscreen.training.fundus.degrade import non_retina
from ocuscreen.training.gate import faults
from ocuscreen.training.oct.augment import device_augmentation, reframed

GRADED_FAULTS = {
    Sign.BLUR: (faults.blurred, (0.004, 0.016), (0.0005, 0.0016)),
    Sign.HAZE: (faults.hazed, (0.7, 0.92), (0.1, 0.35)),
    Sign.NOISE: (faults.grainy, (10, 35), (1, 4)),
}
"""How each is made, the strengths that ruin a photograph, and those that do not."""
SPOILS = (Sign.BLUR, Sign.BLUR, Sign.BLUR, Sign.BLUR, Sign.HAZE, Sign.NOISE)


@dataclass(frozen=True)
class Example:
    view: Pixels
    signs: Mapping[Sign, bool] = field(default_factory=dict)
    """Those that are known."""
    is_usual: bool = False
    """Of the kind that the networks were measured on, whatever its quality."""
    is_original: bool = False


def is_gradable(row: Row) -> bool:
    """Whether its graders said so, or could grade an eye with no cataract from it."""
    return not row.cataract if row.gradable is None else row.gradable


def photograph_examples(row: Row, pixels: Pixels, rng: Generator) -> Iterator[Example]:
    view, sound = _view(pixels), {Sign.FALSE_COLOUR: False}
    if not is_gradable(row):
        poor = {} if row.gradable is None else {Sign.UNGRADABLE: True}
        yield Example(view, sound | poor, is_usual=True, is_original=True)
        for _ in range(3):
            yield Example(_saved_otherwise(view, rng), sound | poor, is_usual=True)
        return
    sound |= dict.fromkeys([*GRADED_FAULTS, Sign.UNGRADABLE], False)
    yield Example(view, sound, is_usual=True, is_original=True)
    if rng.random() < 0.25:
        view = _view(_narrowed(pixels, rng))
    sign = SPOILS[rng.integers(len(SPOILS))]
    degrade, harmful, harmless = GRADED_FAULTS[sign]
    slightly = degrade(view, faults.log_uniform(rng, *harmless), rng)
    yield Example(_saved_otherwise(slightly, rng), sound, is_usual=True)
    degraded = degrade(view, faults.log_uniform(rng, *harmful), rng)
    known: dict[Sign, bool] = {name: name == sign for name in sound if name != Sign.UNGRADABLE}
    yield Example(_saved_otherwise(degraded, rng), known, is_usual=True)
    if (chance := rng.random()) < 0.15:
        yield Example(
            _saved_otherwise(faults.miscoloured(view, rng), rng), {Sign.FALSE_COLOUR: True}
        )
    elif chance < 0.22:
        yield Example(non_retina(view, rng), {Sign.FALSE_COLOUR: False})


def _view(pixels: Pixels) -> Pixels:
    return cut(pixels, field_of_view(pixels), DETAIL_PX)


def _narrowed(pixels: Pixels, rng: Generator) -> Pixels:
    """A round or rectangular part, as a narrower lens or an editor leaves."""
    share = rng.uniform(0.4, 0.9)
    x, y = 0.5 + rng.uniform(-0.5, 0.5, 2) * (1 - share) * [1, 0.4]
    part = cut(pixels, field_of_view(pixels).part(x, y, share), DETAIL_PX)
    if rng.random() < 0.4:
        return part * aperture(DETAIL_PX)[..., None]
    rows, columns = rng.permutation([DETAIL_PX, round(DETAIL_PX * rng.uniform(0.7, 1))])
    return np.ascontiguousarray(part[:rows, :columns])


def _saved_otherwise(view: Pixels, rng: Generator) -> Pixels:
    """With noise and compression after any fault, so that their absence is no sign of one."""
    view = np.ascontiguousarray(view[:, :: rng.choice([-1, 1])])
    if rng.random() < 0.4:
        return camera_augmentation(view, rng, loss=0.3)
    if rng.random() < 0.6:
        view = faults.grainy(view, rng.uniform(0.5, 3), rng)
    side = int(rng.choice([300, 400, 512, 512]))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))]
    _, data = cv2.imencode(".jpg", resize(view, side, side)[..., ::-1], quality)
    return resize(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)), len(view), len(view))


def false_colour_example(scan: Pixels, rng: Generator) -> Example:
    """A scan in colours comes to the gate as a photograph would."""
    return Example(_view(faults.in_false_colour(scan[..., 1], rng)), {Sign.FALSE_COLOUR: True})


def scan_examples(row: Row, pixels: Pixels, rng: Generator) -> Iterator[Example]:
    grey, sound = clean(pixels), {Sign.UPSIDE_DOWN: False, Sign.CIRCLE: False}
    plain = _flat(grey)
    yield Example(plain, sound, is_usual=True, is_original=True)
    yield Example(_flat(grey, rng), sound, is_usual=True)
    yield Example(_flat(grey[::-1].copy(), rng), sound | {Sign.UPSIDE_DOWN: True})
    if row.normal:
        for is_circle in (True, True, False):
            drawn = faults.off_the_fovea(plain, rng, round_the_disc=is_circle)
            padded = np.pad(drawn, ((32, 32), (0, 0)), "edge")
            yield Example(_flat(padded, rng), sound | {Sign.CIRCLE: is_circle})


def _flat(grey: Pixels, rng: Generator | None = None) -> Pixels:
    """As the OCT network sees it; with `rng`, perhaps as from another device."""
    retina, (height, width) = find_retina(grey), SCAN_SHAPE
    if not rng or rng.random() < 0.3:
        return levelled(flatten(grey, retina.band, width, height), retina)
    flat = levelled(flatten(grey, reframed(retina.band, rng, 0.7), width, height), retina)
    return device_augmentation(np.ascontiguousarray(flat[:, :: rng.choice([-1, 1])]), rng)
