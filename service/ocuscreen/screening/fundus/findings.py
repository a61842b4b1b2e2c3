"""The findings that are read from the whole photograph, and the grade of retinopathy."""

from collections.abc import Mapping
from dataclasses import dataclass

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.findings import (
    MILD_GRADE,
    PROLIFERATIVE_GRADE,
    REFERABLE_GRADE,
    SEVERE_GRADE,
    Finding,
)
from ocuscreen.domain.results import FindingResult
from ocuscreen.imaging.geometry import Square
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.screening.uncertainty import judge


@dataclass(frozen=True)
class RetinaReading:
    region: Square
    """The camera's field, in the full-size image."""
    logits: Mapping[str, Floats]
    """For each output, one for each dropout pass."""
    novelty: float
    heat: Mapping[Finding, Floats]

    def grade_logit(self, grade: int) -> float:
        return float(self.logits[f"grade_{grade}"].mean())


def retina_findings(
    reading: RetinaReading, description: FundusDescription
) -> dict[Finding, FindingResult]:
    results = {
        finding: judge(reading.logits[finding], reading.novelty, description.findings[finding])
        for finding in description.outputs.retina_findings
        if finding in description.findings
    }
    if retinopathy := results.get(Finding.DIABETIC_RETINOPATHY):
        grade = _grade(reading, description.grade_logits, referable=retinopathy.positive)
        results[Finding.DIABETIC_RETINOPATHY] = retinopathy.model_copy(
            update={"grade": grade, "urgent": grade == PROLIFERATIVE_GRADE}
        )
    return results


def _grade(reading: RetinaReading, cuts: Mapping[int, float], *, referable: bool) -> int:
    """The grade of retinopathy, always on the same side of "referable" as the finding itself."""
    least, higher = (
        (REFERABLE_GRADE, [SEVERE_GRADE, PROLIFERATIVE_GRADE]) if referable else (0, [MILD_GRADE])
    )
    reached = [
        grade for grade in higher if grade in cuts and reading.grade_logit(grade) >= cuts[grade]
    ]
    return max(reached, default=least)
