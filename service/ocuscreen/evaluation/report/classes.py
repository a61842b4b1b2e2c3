"""Figures that put each eye in one class: the retinopathy grade, and CAD-EYE's five classes."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from ocuscreen import statistics
from ocuscreen.domain.findings import RETINOPATHY_GRADES, Finding
from ocuscreen.evaluation.cases import LabelledResult, patients_of
from ocuscreen.statistics import Rate

CAD_EYE_DISEASES = (
    Finding.DIABETIC_RETINOPATHY,
    Finding.HYPERTENSIVE_RETINOPATHY,
    Finding.GLAUCOMA,
    Finding.CATARACT,
)


class Classes(BaseModel):
    names: list[str]
    confusion: list[list[int]]
    """A row for each label, and a column for each answer."""
    accuracy: Rate | None
    agreement: float
    """Quadratic kappa for grades; for classes, the mean of each one's sensitivity."""


def grades(cases: Sequence[LabelledResult]) -> Classes | None:
    graded = [
        (case, case.row.dr_grade, result.grade)
        for case in cases
        if case.row.dr_grade is not None
        and (result := case.image.findings.get(Finding.DIABETIC_RETINOPATHY))
    ]
    if len({label for _, label, _ in graded}) < 2:
        return None
    used, labels, answers = zip(*graded, strict=True)
    scale = list(range(len(RETINOPATHY_GRADES)))
    return Classes(
        names=[f"Grade {grade}" for grade in scale],
        confusion=confusion_matrix(labels, answers, labels=scale).tolist(),
        accuracy=statistics.rate(np.equal(labels, answers), patients_of(used)),
        agreement=cohen_kappa_score(labels, answers, labels=scale, weights="quadratic"),
    )


def five_classes(cases: Sequence[LabelledResult]) -> Classes | None:
    """Scores CAD-EYE's task, among eyes that are normal or have one of its four diseases.

    The answer is the likeliest positive finding, or normal.
    """

    def label(case: LabelledResult) -> int | None:
        diseases = [finding for finding, present in case.row.labels.items() if present]
        if len(diseases) == 1 and diseases[0] in CAD_EYE_DISEASES:
            return CAD_EYE_DISEASES.index(diseases[0]) + 1
        return 0 if case.row.seems_healthy else None

    def answer(case: LabelledResult) -> int:
        results = [case.image.findings.get(finding) for finding in CAD_EYE_DISEASES]
        return int(np.argmax([0, *(r.probability * r.positive if r else 0 for r in results)]))

    examined = [case for case in cases if case.row.labels.keys() >= set(CAD_EYE_DISEASES)]
    used = [case for case in examined if label(case) is not None]
    labels, answers = list(map(label, used)), list(map(answer, used))
    if len(set(labels)) <= len(CAD_EYE_DISEASES):
        return None
    confusion = confusion_matrix(labels, answers)
    return Classes(
        names=["Normal", *(finding.code.meaning for finding in CAD_EYE_DISEASES)],
        confusion=confusion.tolist(),
        accuracy=statistics.rate(np.array(labels) == answers, patients_of(used)),
        agreement=(confusion.diagonal() / confusion.sum(axis=1)).mean(),
    )
