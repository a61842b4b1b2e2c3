"""One scan's or one volume's result, in the shape that a photograph's has."""

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Modality, Urgency
from ocuscreen.inference.oct import OctDescription
from ocuscreen.inference.rules import Rules
from ocuscreen.screening.oct.findings import assess
from ocuscreen.screening.oct.reader import ScanReading


def scan_result(
    name: str,
    reading: ScanReading,
    description: OctDescription,
    rules: Rules,
    *,
    grade_all: bool = False,
) -> ImageResult:
    """A few B-scans can show disease, but they see too little of the macula to rule it out."""
    found = assess(reading, description, rules, grade_all=grade_all)
    findings, amd = dict(found.findings), found.amd
    if amd and amd.urgency == Urgency.URGENT:
        findings[Finding.AMD] = findings[Finding.AMD].model_copy(update={"urgent": True})
    covers = found.quality.gradable and amd and amd.covers_macula
    return ImageResult(
        name=name,
        modality=Modality.OCT,
        quality=found.quality.model_copy(update={"gradable_for": list(findings) if covers else []}),
        findings=findings,
        amd=amd,
        width=reading.width,
        height=reading.height,
    )
