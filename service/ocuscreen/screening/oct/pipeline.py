"""The OCT pipeline: from a B-scan or a volume to a result of the same shape as a photograph's."""

from concurrent.futures import Executor

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Modality, Urgency
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.oct import OctDescription
from ocuscreen.inference.rules import Rules
from ocuscreen.inference.runtime import Runner
from ocuscreen.screening.gate import Gate
from ocuscreen.screening.oct.findings import assess
from ocuscreen.screening.oct.reader import ScanReader, ScanReading
from ocuscreen.screening.pipeline import Clock, Task


class OctPipeline:
    def __init__(
        self, networks: Runner, description: OctDescription, rules: Rules, gate: Gate, clock: Clock
    ) -> None:
        self._reader, self._clock = ScanReader(networks, description, gate), clock
        self._description, self._rules = description, rules

    def read(self, picture: Picture, workers: Executor | None = None) -> ScanReading:
        with self._clock.timing("oct"):
            return self._reader(picture, workers)

    def result(self, reading: ScanReading, task: Task, *, grade_all: bool) -> ImageResult:
        name = task.source[0].name
        return scan_result(name, reading, self._description, self._rules, grade_all=grade_all)


def scan_result(
    name: str,
    reading: ScanReading,
    description: OctDescription,
    rules: Rules,
    *,
    grade_all: bool = False,
) -> ImageResult:
    """Gives a scan's result. A few B-scans can show disease, but too little to rule it out."""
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
