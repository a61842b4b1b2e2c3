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
from ocuscreen.inference.bundle import Bundle, Description, Signature
from ocuscreen.inference.runtime import Networks

MEASUREMENTS = ("iop_mmhg", "cct_um", "rnfl_um", "md_db")
INPUTS = (*MEASUREMENTS, "age", "sex")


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

    def signatures(self) -> dict[str, Signature]:
        return {"clinical": Signature({"values": (len(INPUTS),)}, {"probability": ()})}


ClinicalBundle = Bundle[ClinicalDescription]


@dataclass(frozen=True)
class ClinicalRisk:
    """What one eye's measurements say by themselves."""

    probability: float
    doubts: bool
    refers: bool
    image_weight: float
    model: str


def inputs(clinical: Clinical, age: float | None, sex: str | None) -> Floats:
    """The network's inputs in the order of INPUTS, with NaN for what is not given."""
    is_male = sex == Sex.MALE if sex in (Sex.FEMALE, Sex.MALE) else None
    return np.array([*(getattr(clinical, name) for name in MEASUREMENTS), age, is_male], np.float32)


class ClinicalStream:
    def __init__(self, bundle: ClinicalBundle) -> None:
        self._networks, self._rules = Networks(bundle, "cpu"), bundle.description
        self._label = bundle.label

    def risk(self, values: Floats) -> ClinicalRisk | None:
        """The risk from one eye's values.

        None without a measurement: age and sex say nothing of an eye.
        """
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

    def risks(self, context: Context, age: float | None) -> dict[Eye, ClinicalRisk]:
        sex = context.patient.sex if context.patient else None
        return {
            eye: risk
            for eye, clinical in context.clinical.items()
            if (risk := self.risk(inputs(clinical, age, sex)))
        }


def fused(image: Floats | float, clinical: Floats | float, image_weight: float) -> Floats:
    """The weighted mean of the two streams (Fair-Eye Net, equation 1)."""
    return np.asarray(image_weight * image + (1 - image_weight) * clinical)


def joined(result: FindingResult, risk: ClinicalRisk, threshold: float) -> FindingResult:
    """Raises a glaucoma result by the clinical values.

    `threshold` is the one that the image was judged by.
    """
    both = round(float(fused(result.probability, risk.probability, risk.image_weight)), 4)
    positive = result.positive or risk.refers or both >= threshold
    streams = Streams(
        image=result.probability, clinical=risk.probability, fused=both, model=risk.model
    )
    raised = result.not_green() if positive or risk.doubts else result
    changes = {"probability": max(result.probability, both), "positive": positive}
    return raised.model_copy(update=changes | {"streams": streams})


def with_clinical(
    image: ImageResult, risks: Mapping[Eye, ClinicalRisk], threshold: float
) -> ImageResult:
    if not image.eye or image.eye not in risks or Finding.GLAUCOMA not in image.findings:
        return image
    glaucoma = joined(image.findings[Finding.GLAUCOMA], risks[image.eye], threshold)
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
