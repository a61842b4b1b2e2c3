"""What the gate bundle says of itself.

It judges pictures and no disease, so it serves beside any fundus or OCT bundle, a site's included.
"""

from enum import StrEnum
from typing import Literal, Self

from pydantic import model_validator

from ocuscreen.inference.bundle import Bundle, Description, Signature
from ocuscreen.inference.fundus import Chance

PHOTOGRAPH, B_SCAN, ORIENTATION = "photograph", "b_scan", "orientation"
PHOTOGRAPH_PX, SCAN_SHAPE = 224, (128, 320)
DETAIL_COUNT = 47
"""The measures of detail that a photograph comes with."""
ORIENTATION_PX, ORIENTATION_DIAMETERS = 96, 8
"""The square round the disc from which a photograph's orientation is told."""


class Sign(StrEnum):
    """What the gate measures. A picture shows a sign where it is past the sign's cut-off."""

    FOREIGN = "foreign"
    """The distance from the tested pictures, in an untuned network's features."""
    BLUR = "blur"
    HAZE = "haze"
    NOISE = "noise"
    UNGRADABLE = "ungradable"
    """Like the photographs that graders would not grade."""
    FALSE_COLOUR = "false_colour"
    UPSIDE_DOWN = "upside_down"
    CIRCLE = "circle"
    """A B-scan round the optic disc."""


PHOTOGRAPH_SIGNS = (Sign.BLUR, Sign.HAZE, Sign.NOISE, Sign.UNGRADABLE, Sign.FALSE_COLOUR)
SCAN_SIGNS = (Sign.UPSIDE_DOWN, Sign.CIRCLE)
"""The logits of each graph, which also gives the distance."""


class GateDescription(Description):
    kind: Literal["gate"] = "gate"
    photograph_cut_offs: dict[Sign, float]
    scan_cut_offs: dict[Sign, float]
    max_upside_down_chance: Chance
    """Past this, a photograph's pixels do not say which eye it is of."""
    min_macula_light: Chance
    """The macula's brightness over that of the well-lit retina. Below this it is in shadow."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name, signs in ("photograph", PHOTOGRAPH_SIGNS), ("scan", SCAN_SIGNS):
            if missing := {Sign.FOREIGN, *signs} - getattr(self, f"{name}_cut_offs").keys():
                raise ValueError(f"{name}_cut_offs lacks {min(missing)}")
        return self

    def signatures(self) -> dict[str, Signature]:
        photograph, around_disc = ((px, px, 3) for px in (PHOTOGRAPH_PX, ORIENTATION_PX))
        return {
            PHOTOGRAPH: Signature(
                {"pixels": photograph, "detail": (DETAIL_COUNT,)},
                {"logits": (len(PHOTOGRAPH_SIGNS),), "distance": ()},
            ),
            B_SCAN: Signature(
                {"pixels": SCAN_SHAPE}, {"logits": (len(SCAN_SIGNS),), "distance": ()}
            ),
            ORIENTATION: Signature({"pixels": around_disc}, {"chances": (4,)}),
        }


GateBundle = Bundle[GateDescription]
