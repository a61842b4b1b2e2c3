"""What the fundus bundle says of itself."""

from typing import Literal

from ocuscreen.domain.context import Value
from ocuscreen.inference.bundle import Bundle, Description


class Preprocessing(Value):
    whole_px: int
    crop_px: int
    crop_diameters: float


class FundusDescription(Description):
    kind: Literal["fundus"] = "fundus"
    preprocessing: Preprocessing


FundusBundle = Bundle[FundusDescription]
