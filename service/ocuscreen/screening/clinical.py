"""The clinical stream: glaucoma from one eye's measurements (Fair-Eye Net, section III-A)."""

from dataclasses import dataclass

import numpy as np

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.context import Clinical, Context
from ocuscreen.domain.vocabulary import Eye, Sex
from ocuscreen.inference.clinical import ClinicalBundle
from ocuscreen.inference.runtime import Networks

MEASUREMENTS = ("iop_mmhg", "cct_um", "rnfl_um", "md_db")
INPUTS = (*MEASUREMENTS, "age", "sex")


@dataclass(frozen=True)
class Opinion:
    """What one eye's measurements say by themselves."""

    probability: float
    doubts: bool
    refers: bool
    image_weight: float
    model: str


def inputs(clinical: Clinical, age: float | None, sex: str | None) -> Floats:
    """In the order of INPUTS, with NaN for what is not given."""
    is_male = sex == Sex.MALE if sex in (Sex.FEMALE, Sex.MALE) else None
    return np.array([*(getattr(clinical, name) for name in MEASUREMENTS), age, is_male], np.float32)


class ClinicalStream:
    def __init__(self, bundle: ClinicalBundle) -> None:
        self._networks, self._rules = Networks(bundle, "cpu"), bundle.description
        self._label = bundle.label

    def opinion(self, values: Floats) -> Opinion | None:
        """None without a measurement: age and sex alone say nothing of one eye."""
        if np.isnan(values[: len(MEASUREMENTS)]).all():
            return None
        chance = float(self._networks.run("clinical", values=values[None])["probability"][0])
        return Opinion(
            probability=round(chance, 4),
            doubts=chance >= self._rules.doubt_from,
            refers=chance >= self._rules.refer_from,
            image_weight=self._rules.image_weight,
            model=self._label,
        )

    def opinions(self, context: Context, age: float | None) -> dict[Eye, Opinion]:
        sex = context.patient.sex if context.patient else None
        return {
            eye: opinion
            for eye, clinical in context.clinical.items()
            if (opinion := self.opinion(inputs(clinical, age, sex)))
        }
