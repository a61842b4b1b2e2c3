"""The photograph's pipeline: from its reading and a bundle's thresholds to its result."""

from collections.abc import Mapping
from concurrent.futures import Executor

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.quality import FRAMING, Problem, Quality
from ocuscreen.domain.results import FindingResult, HeatMap, ImageResult
from ocuscreen.domain.vocabulary import EyeSource, Triage
from ocuscreen.imaging.geometry import Square
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.runtime import Runner
from ocuscreen.screening.fundus.disc import disc_measurements, glaucoma_finding
from ocuscreen.screening.fundus.findings import retina_findings
from ocuscreen.screening.fundus.reader import FundusReader, FundusReading
from ocuscreen.screening.gate import Gate
from ocuscreen.screening.pipeline import Clock, Task

SHOWN_DESPITE = {
    Finding.DIABETIC_RETINOPATHY: FRAMING | {Problem.TOO_FEW_PIXELS},
    Finding.HYPERTENSIVE_RETINOPATHY: FRAMING,
    Finding.OTHER_ABNORMALITY: FRAMING,
}


class FundusPipeline:
    def __init__(
        self, networks: Runner, description: FundusDescription, gate: Gate, clock: Clock
    ) -> None:
        self._reader = FundusReader(networks, description, gate, clock)
        self._description = description

    def read(self, picture: Picture, workers: Executor | None = None) -> FundusReading:
        return self._reader(picture, workers)

    def may_be_scan(self, pixels: Pixels) -> bool:
        return self._reader.may_be_scan(pixels)

    def result(self, reading: FundusReading, task: Task, *, grade_all: bool) -> ImageResult:
        description = self._description.for_group(task.group)
        return image_result(task.source[0].name, reading, description, grade_all=grade_all)


def image_result(
    name: str, reading: FundusReading, description: FundusDescription, *, grade_all: bool = False
) -> ImageResult:
    """Gives the findings that the picture is good enough for, or with `grade_all` every one."""
    disc, retina, eye = (
        reading.disc,
        reading.retina,
        reading.eye(description.gate.likely_eye_chance),
    )
    results: dict[Finding, FindingResult] = {}
    if disc and Finding.GLAUCOMA in description.findings:
        results[Finding.GLAUCOMA] = glaucoma_finding(disc, description.findings[Finding.GLAUCOMA])
    if retina:
        results |= retina_findings(retina, description)
    served = [finding for finding in reading.quality.gradable_for if finding in results]
    quality = reading.quality.model_copy(update={"gradable_for": served})
    if not grade_all:
        results = {f: result for f, result in results.items() if counts(f, result, quality)}
    return ImageResult(
        name=name,
        modality=reading.modality,
        eye=eye,
        eye_source=EyeSource.PIXELS if eye else None,
        eye_in_picture=reading.eye(description.gate.plain_eye_chance),
        quality=quality,
        findings=results,
        disc=disc_measurements(disc) if disc and Finding.GLAUCOMA in results else None,
        heat_maps=_heat_maps(reading, results, description),
        width=reading.width,
        height=reading.height,
    )


def counts(finding: Finding, result: FindingResult, quality: Quality) -> bool:
    """Whether the finding is given: only from a picture that can show it.

    A clear view without the macula can show a lesion elsewhere, and a small picture a large lesion
    of retinopathy. Neither can rule one out. Blur and shadow pass for disease, and show none.
    """
    if finding in quality.gradable_for:
        return True
    if finding == Finding.CATARACT:
        return result.positive and may_be_cataract(quality)
    harmless = SHOWN_DESPITE.get(finding, set())
    is_shown = quality.gradable and bool(harmless) and harmless.issuperset(quality.problems)
    return is_shown and result.triage != Triage.GREEN


def may_be_cataract(quality: Quality) -> bool:
    """Whether a cataract could explain the picture. A dense one looks like blur."""
    return quality.gradable or set(quality.problems) - {Problem.SHADOW} == {Problem.BLUR}


def _heat_maps(
    reading: FundusReading, results: Mapping[Finding, FindingResult], description: FundusDescription
) -> dict[Finding, HeatMap]:
    maps = {}
    for finding, result in results.items():
        if reading.retina and finding in reading.retina.heat:
            # A map scaled to its own peak would paint a lesion on every healthy eye.
            strength = min(1, result.probability / description.findings[finding].threshold)
            maps[finding] = _scaled(reading.retina.heat[finding], reading.retina.region, strength)
        elif finding == Finding.GLAUCOMA and reading.disc and reading.disc.heat is not None:
            maps[finding] = _scaled(reading.disc.heat, reading.disc.region, 1)
    return maps


def _scaled(heat: Floats, region: Square, strength: float) -> HeatMap:
    peak = max(float(heat.max()), 1e-9)
    return HeatMap(
        x=round(region.x, 1),
        y=round(region.y, 1),
        side=round(region.side, 1),
        rows=(100 * strength * heat / peak).round().astype(int).tolist(),
    )
