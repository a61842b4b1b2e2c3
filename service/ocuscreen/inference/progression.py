"""The progression bundle: the network that forecasts a visual field."""

from typing import Literal

from pydantic import Field

from ocuscreen.inference.bundle import Bundle, Description


class ProgressionDescription(Description):
    kind: Literal["progression"] = "progression"
    table: str
    training_eyes: int
    alert_from: float = Field(default=1.0, gt=0, le=1)
    """The probability of a loss from the baseline at which an eye is alerted."""


ProgressionBundle = Bundle[ProgressionDescription]
