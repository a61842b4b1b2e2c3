"""Runs the gate bundle's networks, and sets what they measure against its cut-offs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.detail import DETAIL_PX, measure_detail
from ocuscreen.imaging.geometry import Square, aperture, cut, lit, resize
from ocuscreen.inference.gate import (
    B_SCAN,
    ORIENTATION,
    ORIENTATION_DIAMETERS,
    ORIENTATION_PX,
    PHOTOGRAPH,
    PHOTOGRAPH_PX,
    PHOTOGRAPH_SIGNS,
    SCAN_SHAPE,
    SCAN_SIGNS,
    GateDescription,
    Sign,
)
from ocuscreen.inference.runtime import Runner

LOGITS_PER_HEADROOM = 6
"""Logits to each factor of e in headroom, which spreads qualities over the range of scores."""
DOUBT = 0.03
"""Limits the orientation network's say on the eye, since its disc may have been misplaced."""


@dataclass(frozen=True)
class Signs:
    """How far a picture is from each sign's cut-off. `sign in signs` where it is past it."""

    headroom: Mapping[Sign, float] = field(default_factory=dict)
    """1 at the cut-off, and less beyond it."""

    def __contains__(self, sign: Sign) -> bool:
        return self.shows(sign)

    def shows(self, sign: Sign, allowance: float = 0) -> bool:
        """Whether the picture is past the sign's cut-off, or within so many logits of it."""
        return self.headroom.get(sign, math.inf) < math.exp(allowance / LOGITS_PER_HEADROOM)


class Gate:
    def __init__(self, networks: Runner, description: GateDescription) -> None:
        self._networks, self.description = networks, description

    def photograph(self, view: Pixels) -> Signs:
        """`view` is the square round the camera's field."""
        small, circle = resize(view, PHOTOGRAPH_PX, PHOTOGRAPH_PX), aperture(PHOTOGRAPH_PX)
        if lit(small)[~circle].mean() > 0.25:  # a rectangular crop is not foreign for its frame
            small = small * circle[..., None]
        outputs = self._networks.run(
            PHOTOGRAPH,
            pixels=small[None],
            detail=measure_detail(resize(view, DETAIL_PX, DETAIL_PX))[None],
        )
        return _signs(outputs, PHOTOGRAPH_SIGNS, self.description.photograph_cut_offs)

    def scan(self, views: Sequence[Pixels]) -> Signs:
        """The signs that all of these flattened B-scans show. One alone may be a blink."""
        pixels = np.stack([resize(view, *SCAN_SHAPE[::-1]) for view in views])
        outputs = self._networks.run(B_SCAN, pixels=pixels)
        return _signs(outputs, SCAN_SIGNS, self.description.scan_cut_offs)

    def right_eye_chance(self, pixels: Pixels, disc: Square, if_upright: float) -> float:
        """The chance that it is a right eye, given another network's for an upright picture.

        It is a half for one that is upside down, which may have been turned or only flipped.
        """
        around = cut(pixels, disc.grown(ORIENTATION_DIAMETERS), ORIENTATION_PX)
        (chances,) = self._networks.run(ORIENTATION, pixels=around[None])["chances"]
        right, left, flipped, turned = chances.tolist()
        if flipped + turned > self.description.max_upside_down_chance:
            return 0.5
        agreeing = (right + flipped + DOUBT) * if_upright
        return float(agreeing / (agreeing + (left + turned + DOUBT) * (1 - if_upright)))


def _signs(
    outputs: Mapping[str, Floats], names: Sequence[Sign], cut_offs: Mapping[Sign, float]
) -> Signs:
    logits = zip(names, outputs["logits"].min(axis=0).tolist(), strict=True)
    headroom = {sign: math.exp((cut_offs[sign] - x) / LOGITS_PER_HEADROOM) for sign, x in logits}
    distance = float(outputs["distance"].min())
    return Signs(headroom | {Sign.FOREIGN: (cut_offs[Sign.FOREIGN] / distance) ** 2})
