"""The stages of age-related macular degeneration, and the signs on OCT that they rest on."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Urgency

LARGE_DRUSE_UM = 125
"""The width from which a druse makes AMD intermediate (AREDS)."""
SEEN_FROM = 0.5
"""The probability from which a biomarker counts as seen: the centre of the membership function."""
FRAMES_TO_COVER = 12
"""The fewest B-scans that cover a macula: a radial scan. Single lines and 5-line rasters do not."""

Probability = Annotated[float, Field(ge=0, le=1)]


class Biomarker(StrEnum):
    """A sign of AMD on OCT. Those with a column in the manifest carry its name."""

    label: str

    def __new__(cls, key: str, label: str) -> "Biomarker":
        member = str.__new__(cls, key)
        member._value_, member.label = key, label
        return member

    DRUSEN = "drusen", "drusen"
    LARGE_DRUSEN = "large_drusen", "large drusen"
    NEOVASCULAR = "neovascular", "neovascularisation"
    INTRARETINAL_FLUID = "intraretinal_fluid", "intraretinal fluid"
    SUBRETINAL_FLUID = "subretinal_fluid", "subretinal fluid"
    HYPERREFLECTIVE_MATERIAL = "hyperreflective_material", "subretinal hyperreflective material"
    GEOGRAPHIC_ATROPHY = "geographic_atrophy", "geographic atrophy"
    FIBROVASCULAR_DETACHMENT = "fibrovascular_detachment", "fibrovascular detachment"
    FIBROSIS = "fibrosis", "subretinal fibrosis"


FLUIDS = (Biomarker.INTRARETINAL_FLUID, Biomarker.SUBRETINAL_FLUID)
MODEL_LABELLED = (
    Biomarker.GEOGRAPHIC_ATROPHY,
    Biomarker.FIBROVASCULAR_DETACHMENT,
    Biomarker.FIBROSIS,
)
"""No clinician labelled these in the training data. They may raise a stage, and never reassure."""


class Stage(StrEnum):
    """A stage of AMD, from the least to the most advanced."""

    NONE = "none"
    EARLY = "early"
    INTERMEDIATE = "intermediate"
    ATROPHIC = "atrophic"
    NEOVASCULAR = "neovascular"
    FIBROTIC = "fibrotic"

    @property
    def refers(self) -> bool:
        return self not in (Stage.NONE, Stage.EARLY)


WET_STAGES = (Stage.NEOVASCULAR, Stage.FIBROTIC)


class Staging(Value):
    stage: Stage
    stages: dict[Stage, Probability]
    """Those that were assessed. They add up to 1."""
    biomarkers: dict[Biomarker, Probability]
    contributions: dict[Stage, dict[Biomarker, float]]
    """What each biomarker added to each stage's score, or took from it."""
    biomarkers_not_assessed: list[Biomarker]
    stages_not_assessed: list[Stage]
    """None of their defining features was assessed, so they are not ruled out."""
    unvalidated: list[Biomarker]
    """Their detectors learnt from model-labelled scans. A low value rules nothing out."""
    urgency: Urgency
    summary: str

    @property
    def seen(self) -> list[Biomarker]:
        return [marker for marker, chance in self.biomarkers.items() if chance >= SEEN_FROM]


class ScanHeat(Value):
    """Evidence over the strip of one B-scan that holds the retina, in that scan's pixels."""

    frame: int
    left: float
    right: float
    top: list[float]
    """The strip's upper edge, above the middle of each column of `rows`."""
    depth: float
    rows: list[list[int]]
    """0 to 100."""


class Amd(Staging):
    """What one B-scan or one volume shows. Frames count from 1, as in DICOM."""

    uncertainties: dict[Biomarker, Probability]
    frames: int
    frames_graded: int
    deciding_frames: list[int]
    """Those that show each positive finding and biomarker best; or else the most doubtful one."""
    heat_maps: dict[Finding | Biomarker, ScanHeat]

    @property
    def covers_macula(self) -> bool:
        return self.frames_graded >= FRAMES_TO_COVER
