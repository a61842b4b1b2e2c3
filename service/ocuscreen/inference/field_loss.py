"""The field-loss bundle: the visual field, estimated from the disc's shape."""

from typing import Literal

from ocuscreen.domain.context import Value
from ocuscreen.inference.bundle import Bundle, Description


class Errors(Value):
    """One output's error on unseen patients, beside that of giving every eye the same answer."""

    head: float
    always_the_mean: float
    always_the_median: float

    @property
    def beats_guessing(self) -> bool:
        return self.head < min(self.always_the_mean, self.always_the_median)


class FieldLossDescription(Description):
    kind: Literal["field-loss"] = "field-loss"
    cross_validated: dict[str, Errors]
    """By output. Only those that beat guessing are served."""


FieldLossBundle = Bundle[FieldLossDescription]
