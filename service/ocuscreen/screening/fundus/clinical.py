"""The clinical stream: glaucoma from one eye's measurements (Fair-Eye Net, section III-A).

Fused with the photograph's result, it can raise that result and never lower it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.context import Clinical, Context
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.glaucoma import Streams
from ocuscreen.domain.reasons import Reason, ReasonCode
from ocuscreen.domain.results import FindingResult, ImageResult
from ocuscreen.domain.vocabulary import Decision, Eye, Sex
from ocuscreen.inference.bundle import Bundle, Description
from ocuscreen.inference.runtime import Networks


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


MEASUREMENTS = ("iop_mmhg", "cct_um", "rnfl_um", "md_db")
INPUTS = (*MEASUREMENTS, "age", "sex")


@dataclass(frozen=True)
class ClinicalRisk:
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

    def opinion(self, values: Floats) -> ClinicalRisk | None:
        """None without a measurement: age and sex alone say nothing of one eye."""
        if np.isnan(values[: len(MEASUREMENTS)]).all():
            return None
        chance = float(self._networks.run("clinical", values=values[None])["probability"][0])
        return ClinicalRisk(
            probability=round(chance, 4),
            doubts=chance >= self._rules.doubt_from,
            refers=chance >= self._rules.refer_from,
            image_weight=self._rules.image_weight,
            model=self._label,
        )

    def opinions(self, context: Context, age: float | None) -> dict[Eye, ClinicalRisk]:
        sex = context.patient.sex if context.patient else None
        return {
            eye: opinion
            for eye, clinical in context.clinical.items()
            if (opinion := self.opinion(inputs(clinical, age, sex)))
        }


def fused(image: Floats | float, clinical: Floats | float, image_weight: float) -> Floats:
    """Fair-Eye Net, equation 1."""
    return np.asarray(image_weight * image + (1 - image_weight) * clinical)


def joined(result: FindingResult, opinion: ClinicalRisk, threshold: float) -> FindingResult:
    """`threshold` is the one that the image was judged by."""
    both = round(float(fused(result.probability, opinion.probability, opinion.image_weight)), 4)
    positive = result.positive or opinion.refers or both >= threshold
    streams = Streams(
        image=result.probability, clinical=opinion.probability, fused=both, model=opinion.model
    )
    raised = result.not_green() if positive or opinion.doubts else result
    changes = {"probability": max(result.probability, both), "positive": positive}
    return raised.model_copy(update=changes | {"streams": streams})


def with_clinical(
    image: ImageResult, opinions: Mapping[Eye, ClinicalRisk], threshold: float
) -> ImageResult:
    if not image.eye or image.eye not in opinions or Finding.GLAUCOMA not in image.findings:
        return image
    glaucoma = joined(image.findings[Finding.GLAUCOMA], opinions[image.eye], threshold)
    return image.model_copy(update={"findings": image.findings | {Finding.GLAUCOMA: glaucoma}})


def clinical_reasons(risks: Mapping[Eye, ClinicalRisk]) -> Iterator[Reason]:
    """A reason for each eye whose values raise a doubt, whether or not it has a photograph."""
    for eye, risk in risks.items():
        if risk.doubts:
            yield Reason(
                code=ReasonCode.CLINICAL_REFERRAL if risk.refers else ReasonCode.CLINICAL_RISK,
                eye=eye,
                values={"probability": risk.probability},
                decision=Decision.REFER if risk.refers else Decision.NO_REFERRAL,
            )
