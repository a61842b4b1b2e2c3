"""What the OCT bundle says of itself."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from ocuscreen.domain.amd import Biomarker
from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Value
from ocuscreen.inference.bundle import Bundle, Calibration, Description, Signature, read_bundle
from ocuscreen.inference.rules import Rules, parse_rules

GRAPH, RULES_FILE = "scan", "rules.csv"
RETINA, OPTIC_DISC = "retina", "optic_disc"
"""The network's outputs for the gate."""
OCT_FINDINGS = (Finding.AMD, Finding.MACULAR_OEDEMA)


class Labelling(Value):
    """How far a model-labelled biomarker met the conditions for having a detector."""

    scans: int
    positives: int
    kappa: float
    validation_positives: int
    validation_auc: float | None


class OctGate(Value):
    """The quality gate's cut-offs."""

    min_contrast: PositiveFloat
    """In grey levels, between the vitreous and the brightest layer."""
    min_contrast_to_noise: PositiveFloat
    """Noise added to validation scans changed few answers at 7, and a fifth of them at 5."""
    min_coverage: PositiveFloat
    min_thickness_px: PositiveFloat
    min_width_px: PositiveFloat
    disc_logit: float
    """Above this, a B-scan crosses the optic disc."""
    disc_frames: PositiveFloat
    """The share that must. A 1.5 mm disc crosses a quarter of a 6 mm cube."""
    min_graded_frames: float = Field(gt=0, le=1)


class OctDescription(Description):
    format: int = 2
    kind: Literal["oct"] = "oct"
    width_px: int = Field(gt=0)
    height_px: int = Field(gt=0)
    outputs: list[str]
    """The order of the graph's logits and maps."""
    gate: OctGate
    biomarkers: dict[Biomarker, Calibration] = {}
    """Those that have a detector."""
    volume_allowances: dict[Finding | Biomarker, float] = {}
    """In calibrated logits: how far chance alone may lift the highest of 128 healthy frames."""
    youden: dict[Biomarker, float] = {}
    """Each detector's sensitivity + specificity - 1, on the scans that it was fitted to."""
    labelling: dict[Biomarker, Labelling] = {}

    @property
    def calibrations(self) -> dict[Finding | Biomarker, Calibration]:
        return dict([*self.findings.items(), *self.biomarkers.items()])

    def signatures(self) -> dict[str, Signature]:
        rows = len(self.outputs)
        outputs = {"logits": (rows, None), "maps": (rows, None, None), "novelty": ()}
        return {GRAPH: Signature({"scans": (self.height_px, self.width_px)}, outputs)}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if missing := {RETINA, OPTIC_DISC, *self.calibrations} - set(self.outputs):
            raise ValueError(f"outputs lacks {min(missing)}")
        if set(self.findings) != set(OCT_FINDINGS):
            raise ValueError(f"findings must be {' and '.join(OCT_FINDINGS)}")
        return self


OctBundle = Bundle[OctDescription]


def rules_of(bundle: OctBundle) -> Rules:
    if RULES_FILE not in bundle.files:
        raise InvalidBundle(f"the OCT bundle has no {RULES_FILE}")
    return parse_rules(bundle.files[RULES_FILE], f"the OCT bundle's {RULES_FILE}")


def read_oct_bundle(models_dir: Path | None = None) -> OctBundle:
    """Reads the bundle and checks its rule table, so that a bad one stops the start."""
    bundle = read_bundle(OctDescription, models_dir)
    rules_of(bundle)
    return bundle
