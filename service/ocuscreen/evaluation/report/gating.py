"""How well the gate tells good pictures from poor, retinas from the rest, and right from left."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.quality import Problem
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.cases import LabelledResult, patients_of
from ocuscreen.statistics import Estimate, Rate


class GateFigures(BaseModel):
    images: int
    problems: dict[Problem, int]
    ungradable_auc: Estimate | None
    ungradable_refused: Rate | None
    gradable_refused: Rate | None
    """Of those labelled gradable, or if not labelled, graded for a disease and free of cataract."""
    not_retina_given_findings: Rate | None
    eye_told: Rate | None
    """Rightly, from the pixels. An eye that is not told counts as wrong."""
    eye_told_if_gradable: Rate | None
    eye_mistaken: Rate | None


def gate_figures(cases: Sequence[LabelledResult]) -> GateFigures:
    def rate(
        happens: Callable[[LabelledResult], object], among: Sequence[LabelledResult]
    ) -> Rate | None:
        return statistics.rate(
            np.array([bool(happens(c)) for c in among], bool), patients_of(among)
        )

    def is_refused(case: LabelledResult) -> bool:
        return not case.served.quality.gradable

    def is_told(case: LabelledResult) -> bool:
        return case.eye_seen == case.row.eye

    retinas = [case for case in cases if case.row.modality != Modality.OTHER]
    judged = [case for case in retinas if case.row.gradable is not None]
    graded = [
        case
        for case in retinas
        if case.row.gradable or (case.row.gradable is None and not case.row.cataract)
    ]
    sided = [case for case in retinas if case.row.eye and case.row.modality == Modality.FUNDUS]
    return GateFigures(
        images=len(cases),
        problems=Counter(problem for case in cases for problem in case.served.quality.problems),
        ungradable_auc=statistics.auc(
            np.array([not case.row.gradable for case in judged], bool),
            np.array([-case.served.quality.score for case in judged]),
            patients_of(judged),
        ),
        ungradable_refused=rate(is_refused, [case for case in judged if not case.row.gradable]),
        gradable_refused=rate(is_refused, graded),
        not_retina_given_findings=rate(
            lambda case: case.served.findings,
            [case for case in cases if case.row.modality == Modality.OTHER],
        ),
        eye_told=rate(is_told, sided),
        eye_told_if_gradable=rate(is_told, [case for case in sided if not is_refused(case)]),
        eye_mistaken=rate(lambda case: case.eye_seen and not is_told(case), sided),
    )
