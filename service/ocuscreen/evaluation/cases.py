"""A manifest's rows beside the results that the service would give for them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import FindingResult, ImageResult
from ocuscreen.evaluation.manifest import Row
from ocuscreen.evaluation.scoring import Scored
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.screening.image import image_result


@dataclass(frozen=True)
class Case:
    row: Row
    image: ImageResult

    @property
    def result(self) -> FindingResult:
        return self.image.findings[Finding.GLAUCOMA]


def cases_of(scored: Iterable[Scored], bundle: FundusBundle) -> list[Case]:
    calibration = bundle.description.findings[Finding.GLAUCOMA]
    cases = []
    for each in scored:
        image = image_result(each.row.name, each.reading, calibration, grade_all=True)
        cases.append(Case(each.row, image.model_copy(update={"eye": each.row.eye})))
    return cases


def grouped(cases: Iterable[Case], key: Callable[[Case], object]) -> dict[str, list[Case]]:
    """In the order of the groups' names. A case whose key is None is in no group."""
    groups = defaultdict(list)
    for case in cases:
        if (name := key(case)) is not None:
            groups[str(name)].append(case)
    return dict(sorted(groups.items()))


class Columns:
    """The cases that have both a label and a finding, as arrays."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self.cases = [c for c in cases if c.row.glaucoma is not None and c.image.findings]
        self.patients = np.array([case.row.person for case in self.cases], str)
        self.diseased: Flags = np.array([case.row.glaucoma for case in self.cases], bool)
        self.positive: Flags = np.array([case.result.positive for case in self.cases], bool)
        self.probability: Floats = np.array([case.result.probability for case in self.cases])
        self.uncertainty: Floats = np.array([case.result.uncertainty for case in self.cases])
        self.triage = np.array([case.result.triage for case in self.cases], str)
        self.correct: Flags = self.diseased == self.positive


def patients_of(cases: Sequence[Case]) -> list[str]:
    return [case.row.person for case in cases]
