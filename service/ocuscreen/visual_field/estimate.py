"""The visual field of a glaucomatous eye, estimated from its disc (Fair-Eye Net, section III-C)."""

from typing import Any, Literal

import numpy as np

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.glaucoma import Disc, FieldEstimate
from ocuscreen.domain.progression import Severity
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.value import Value
from ocuscreen.inference.bundle import Bundle, Description, Signature
from ocuscreen.inference.runtime import Networks

OUTPUTS = ("mean_loss_db", "defect_probability", "slope_db_per_year")
"""The graph's. The severity is that of the loss, so the two cannot disagree."""


class CrossValidatedErrors(Value):
    """One output's error on unseen patients, beside that of giving every eye the same answer."""

    head: float
    always_the_mean: float
    always_the_median: float
    gain_interval: tuple[float, float]
    """The better guess's error less the head's: a 95% interval from resampling patients."""

    @property
    def beats_guessing(self) -> bool:
        return self.gain_interval[0] > 0


class FieldLossDescription(Description):
    kind: Literal["field-loss"] = "field-loss"
    cross_validated: dict[str, CrossValidatedErrors]
    """By output, on photographs found glaucomatous. Only those that beat guessing are served."""

    def signatures(self) -> dict[str, Signature]:
        return {"field": Signature({"ratios": (3,)}, dict.fromkeys(OUTPUTS, ()))}


FieldLossBundle = Bundle[FieldLossDescription]


def ratios(disc: Disc) -> Floats:
    return np.array([disc.vertical_cdr, disc.horizontal_cdr, disc.area_cdr], np.float32)


class FieldEstimator:
    def __init__(self, bundle: FieldLossBundle) -> None:
        self._networks, self._label = Networks(bundle, "cpu"), bundle.label
        errors = bundle.description.cross_validated
        self._served = [name for name in errors if errors[name].beats_guessing]

    def outputs(self, discs: Floats) -> dict[str, Floats]:
        return self._networks.run("field", ratios=discs)

    def with_estimate(self, image: ImageResult) -> ImageResult:
        """Adds the estimate if the photograph shows glaucoma: the head never saw a healthy eye."""
        glaucoma = image.findings.get(Finding.GLAUCOMA)
        if not (glaucoma and glaucoma.positive and image.disc and self._served):
            return image
        if Finding.GLAUCOMA not in image.quality.gradable_for:
            return image
        outputs = self.outputs(ratios(image.disc)[None])
        loss, defect, slope = (float(outputs[name][0]) for name in OUTPUTS)
        values: dict[str, Any] = {
            "mean_loss_db": round(loss, 1),
            "defect_probability": round(defect, 2),
            "severity": Severity.of(-round(loss, 1)),
            "slope_db_per_year": round(slope, 1),
        }
        served = FieldEstimate(model=self._label, **{name: values[name] for name in self._served})
        return image.model_copy(update={"field_estimate": served})
