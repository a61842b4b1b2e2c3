"""What the fundus bundle says of itself."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.inference.bundle import Bundle, Description, Signature, Training

Chance = Annotated[float, Field(gt=0, lt=1)]
RetinaView = Literal["evened", "fluorescence", "plain"]
FEATURE_COUNT = 22
"""The structural features that the disc network takes beside its crop."""


class Preprocessing(Value):
    whole_px: int
    crop_px: int
    crop_diameters: float
    retina_px: int
    retina_view: RetinaView


class Outputs(Value):
    """Names the rows of those outputs that have several."""

    modality: list[Modality]
    """Of the gate's `modality`."""
    retina: list[str]
    """Of the retina network's `logits`: findings, then `grade_n` for that grade of retinopathy or
    worse. Any other row only teaches. `heat` has a row for each finding, in the same order."""

    @property
    def retina_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for name in self.retina for finding in Finding if finding == name)


class FundusGate(Value):
    """The quality gate's cut-offs. A chance is an output of `whole.onnx`."""

    min_fundus_chance: Chance
    possible_oct_chance: Chance
    """From this, the OCT network looks for a retina."""
    sure_oct_chance: Chance
    """From this, a volume is a scan even if it shows no retina."""
    min_gradable_chance: Chance
    min_disc_chance: Chance
    min_macula_chance: Chance
    max_wide_field_chance: Chance
    likely_eye_chance: Chance
    """From this, the picture names the eye where no label does."""
    plain_eye_chance: Chance
    """From this, the picture contradicts a label."""
    min_colour: PositiveFloat
    min_variation: PositiveFloat
    min_brightness: PositiveFloat
    max_burnt_out: Chance
    max_unlit: Chance
    """Of the middle of the field. A tenth is about the area of the macula."""
    min_field_px: PositiveFloat
    """Across the field. With too few, a haemorrhage is smaller than a pixel."""
    min_field_diameters: PositiveFloat
    """In disc diameters. A narrower field holds too little retina to say anything of."""
    min_disc_in_view: Chance
    min_disc_px: PositiveFloat
    max_disc_burnt_out: Chance
    min_disc_sharpness: PositiveFloat
    """Below this the vessels on the disc are lost."""


class Equalised(Value):
    """A site's thresholds for the groups of one column of its manifest."""

    column: str
    thresholds: dict[Finding, dict[str, Chance]]
    """Only those that were lowered."""

    def of(self, group: str | None) -> dict[Finding, float]:
        return {f: groups[group] for f, groups in self.thresholds.items() if group in groups}


class FundusDescription(Description):
    format: int = 2
    kind: Literal["fundus"] = "fundus"
    preprocessing: Preprocessing
    outputs: Outputs
    gate: FundusGate
    retina_training: Training
    """Of `retina.onnx`. `training` is of the other networks."""
    grade_logits: dict[int, float] = {}
    """The logit from which retinopathy is called mild (1), severe (3) or proliferative (4)."""
    equalised: Equalised | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if Finding.GLAUCOMA not in self.findings:
            raise ValueError("findings lacks glaucoma")
        if missing := set(Modality) - set(self.outputs.modality):
            raise ValueError(f"outputs.modality lacks {min(missing)}")
        needed = {*self.findings, *(f"grade_{grade}" for grade in self.grade_logits)}
        if unserved := needed - {Finding.GLAUCOMA, *self.outputs.retina}:
            raise ValueError(f"outputs.retina lacks {min(unserved)}")
        if self.equalised and (unknown := self.equalised.thresholds.keys() - self.findings.keys()):
            raise ValueError(f"equalised has thresholds for {min(unknown)}, which findings lacks")
        return self

    def signatures(self) -> dict[str, Signature]:
        sizes, named = self.preprocessing, self.outputs
        whole, crop, retina = (
            (px, px, 3) for px in (sizes.whole_px, sizes.crop_px, sizes.retina_px)
        )
        chances = ("right_eye", "disc_found", "gradable", "macula_in_view", "wide_field")
        return {
            "whole": Signature(
                {"pixels": whole},
                {"modality": (len(named.modality),), "disc": (3,), **dict.fromkeys(chances, ())},
            ),
            "outline": Signature({"crops": crop}, {"regions": (2, None, None)}),
            "disc": Signature(
                {"crops": crop, "structure": (FEATURE_COUNT,)},
                {"logits": (None,), "novelty": ()},
                {"heat": (None, None)},
            ),
            "retina": Signature(
                {"pixels": retina},
                {"logits": (len(named.retina), None), "novelty": ()},
                {"heat": (len(named.retina_findings), None, None)},
            ),
        }

    def for_group(self, group: str | None) -> Self:
        """The description with that group's thresholds, where they are the lower."""
        lowered = {
            finding: self.findings[finding].model_copy(update={"threshold": threshold})
            for finding, threshold in (self.equalised.of(group) if self.equalised else {}).items()
            if threshold < self.findings[finding].threshold
        }
        return self.model_copy(update={"findings": self.findings | lowered})


FundusBundle = Bundle[FundusDescription]
