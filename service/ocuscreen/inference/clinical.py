"""The clinical bundle: glaucoma from one eye's measurements, and how it joins the image."""

from typing import Literal

from pydantic import Field

from ocuscreen.inference.bundle import Bundle, Description


class ClinicalDescription(Description):
    kind: Literal["clinical"] = "clinical"
    image_weight: float = Field(ge=0, le=1)
    """The image's share of the fused probability."""
    doubt_from: float = Field(gt=0, le=1)
    """The stream's own probability at which an eye is no longer green."""
    refer_from: float = Field(gt=0, le=1)
    """And at which it is referred, whatever its photograph shows."""
    eyes: int
    unused_inputs: list[str]
    cross_validated_auc: dict[str, float]
    """By the measurements that were given."""


ClinicalBundle = Bundle[ClinicalDescription]
