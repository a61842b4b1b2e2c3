"""A manifest's rows beside the results that the service would give for them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.evaluation.data.groups import group_of
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.scoring import Scored, score
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusBundle, FundusDescription
from ocuscreen.screening.fundus.pipeline import image_result
from ocuscreen.settings import read_settings

POOLED = "all sources"


@dataclass(frozen=True)
class LabelledResult:
    row: Row
    served: ImageResult
    """As the service gives it, with the row's eye."""
    image: ImageResult
    """With every finding, whatever the gate said."""
    eye_seen: Eye | None = None


class FindingArrays:
    """The cases that have both a label and a result for one finding, as arrays."""

    def __init__(self, cases: Iterable[LabelledResult], finding: Finding) -> None:
        self.cases = [
            c for c in cases if c.row.label(finding) is not None and finding in c.image.findings
        ]
        results = [case.image.findings[finding] for case in self.cases]
        self.patients = np.array([case.row.person for case in self.cases], str)
        self.diseased: Flags = np.array([case.row.label(finding) for case in self.cases], bool)
        self.positive: Flags = np.array([result.positive for result in results], bool)
        self.probability: Floats = np.array([result.probability for result in results])
        self.uncertainty: Floats = np.array([result.uncertainty for result in results])
        self.triage = np.array([result.triage for result in results], str)
        self.correct: Flags = self.diseased == self.positive


def cases_of(scored: Iterable[Scored], bundle: FundusBundle) -> list[LabelledResult]:
    cases, equalised = [], bundle.description.equalised
    for each in scored:
        group = group_of(each.row, equalised.column) if equalised else None
        description = bundle.description.for_group(group)
        served, in_full = (
            image_result(each.row.name, each.reading, description, grade_all=grade_all)
            for grade_all in (False, True)
        )
        side = {"eye": each.row.eye or served.eye}
        served_eye, image = served.model_copy(update=side), in_full.model_copy(update=side)
        cases.append(LabelledResult(each.row, served_eye, image, served.eye))
    return cases


def graded_photographs(
    rows: Sequence[Row], models_dir: Path | None = None
) -> list[tuple[Row, ImageResult]]:
    """Screens rows with the installed bundle, leaving out those that it would not grade."""
    settings = read_settings(models_dir)
    bundle = read_bundle(FundusDescription, settings.models_dir)
    return [
        (case.row, case.served)
        for case in cases_of(score(rows, bundle, settings.device), bundle)
        if Finding.GLAUCOMA in case.served.findings
    ]


def grouped(
    cases: Iterable[LabelledResult], key: Callable[[LabelledResult], object]
) -> dict[str, list[LabelledResult]]:
    """Groups cases by a key, in order of name. A case whose key is None is in no group."""
    groups = defaultdict(list)
    for case in cases:
        if (name := key(case)) is not None:
            groups[str(name)].append(case)
    return dict(sorted(groups.items()))


def by_source(cases: Iterable[LabelledResult]) -> dict[str, list[LabelledResult]]:
    return grouped(cases, lambda case: case.row.source)


def with_pool(cases: Sequence[LabelledResult]) -> dict[str, list[LabelledResult]]:
    """Groups cases by source, after all of them together if there are several."""
    sources = by_source(cases)
    return {POOLED: list(cases)} | sources if len(sources) > 1 else sources


def held_out(cases: Sequence[LabelledResult]) -> list[LabelledResult]:
    """Keeps the cases that nothing was fitted to, if any. Headline figures rest on them."""
    unseen = [case for case in cases if case.row.is_held_out]
    return unseen or list(cases)


def patients_of(cases: Sequence[LabelledResult]) -> list[str]:
    return [case.row.person for case in cases]
