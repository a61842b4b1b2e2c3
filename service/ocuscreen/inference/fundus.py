"""What the fundus bundle says of itself."""

from typing import Literal

from ocuscreen.domain.context import Value
from ocuscreen.inference.bundle import Bundle, Description, Training

RetinaView = Literal["evened", "fluorescence", "plain"]


class Preprocessing(Value):
    whole_px: int
    crop_px: int
    crop_diameters: float
    retina_px: int
    retina_view: RetinaView


class FundusDescription(Description):
    kind: Literal["fundus"] = "fundus"
    preprocessing: Preprocessing
    retina_training: Training
    """Of `retina.onnx`. `training` is of the other networks."""
    grade_logits: dict[int, float] = {}
    """The logit from which retinopathy is called mild (1), severe (3) or proliferative (4)."""


FundusBundle = Bundle[FundusDescription]
