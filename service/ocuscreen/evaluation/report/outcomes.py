"""What happens to eyes and to patients, with every finding and the gate taken together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.findings import PROGRAMME, SEVERE_GRADE, Finding
from ocuscreen.domain.results import Verdict
from ocuscreen.domain.vocabulary import Decision, Eye, Triage
from ocuscreen.evaluation.cases import LabelledResult, grouped
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.screening.triage import alone
from ocuscreen.statistics import Rate

PREVALENCE = 0.10
"""Of glaucoma, referable retinopathy or AMD, in the clinic whose workload is worked out."""


class Outcomes(BaseModel):
    """Rates of each outcome. Diseased means glaucoma, referable retinopathy or AMD."""

    diseased_green: Rate | None
    diseased_referred: Rate | None
    severe_green: Rate | None
    """Retinopathy of grade 3 or 4."""
    other_disease_green: Rate | None
    normal_green: Rate | None
    normal_red: Rate | None
    normal_referred: Rate | None
    retaken: Rate | None


class Workload(BaseModel):
    """The work for each 1,000 patients, if those who are not diseased are normal."""

    prevalence: float
    reviews: int
    referrals: int
    missed: float


class PatientOutcomes(BaseModel):
    outcomes: Outcomes
    workload: Workload | None


@dataclass(frozen=True)
class _EyeOrPatient:
    """An eye, or a patient's two."""

    rows: Sequence[Row]
    verdict: Verdict

    def has(self, *findings: Finding) -> bool:
        return any(row.label(finding) for row in self.rows for finding in findings)

    @property
    def is_diseased(self) -> bool:
        return self.has(*PROGRAMME)

    @property
    def is_normal(self) -> bool:
        """Whether it is normal: by that column, or without one, by all that was looked for."""
        return all(
            row.labels and row.seems_healthy and row.gradable is not False for row in self.rows
        )


def eye_outcomes(cases: Sequence[LabelledResult]) -> Outcomes:
    return _outcomes([_EyeOrPatient([case.row], alone(case.served)) for case in cases])


def patient_outcomes(cases: Sequence[LabelledResult]) -> PatientOutcomes | None:
    """Scores the patients who have a picture of each eye."""
    people = grouped(cases, lambda case: case.row.patient).values()
    pairs = [
        _EyeOrPatient([case.row for case in own], alone(*(case.served for case in own)))
        for own in people
        if {case.row.eye for case in own} == set(Eye)
    ]
    if not pairs:
        return None
    outcomes = _outcomes(pairs)
    return PatientOutcomes(outcomes=outcomes, workload=_workload(outcomes))


def _outcomes(subjects: Sequence[_EyeOrPatient]) -> Outcomes:
    def rate(happens: Callable[[Verdict], bool], among: Sequence[_EyeOrPatient]) -> Rate | None:
        flags = np.array([happens(subject.verdict) for subject in among], bool)
        return statistics.rate(flags, [subject.rows[0].person for subject in among])

    def is_green(verdict: Verdict) -> bool:
        return verdict.triage == Triage.GREEN

    def is_referred(verdict: Verdict) -> bool:
        return verdict.decision == Decision.REFER

    diseased = [subject for subject in subjects if subject.is_diseased]
    severe = [
        subject
        for subject in subjects
        if any((row.dr_grade or 0) >= SEVERE_GRADE for row in subject.rows)
    ]
    other_disease = [s for s in subjects if s.has(*Finding) and not s.is_diseased]
    normal = [subject for subject in subjects if subject.is_normal]
    return Outcomes(
        diseased_green=rate(is_green, diseased),
        diseased_referred=rate(is_referred, diseased),
        severe_green=rate(is_green, severe),
        other_disease_green=rate(is_green, other_disease),
        normal_green=rate(is_green, normal),
        normal_red=rate(lambda verdict: verdict.triage == Triage.RED, normal),
        normal_referred=rate(is_referred, normal),
        retaken=rate(lambda verdict: verdict.decision == Decision.RETAKE, subjects),
    )


def _workload(outcomes: Outcomes) -> Workload | None:
    if not (outcomes.diseased_green and outcomes.diseased_referred):
        return None
    if not (outcomes.normal_green and outcomes.normal_referred):
        return None

    def in_a_thousand(of_diseased: float, of_normal: float) -> float:
        return 1000 * (PREVALENCE * of_diseased + (1 - PREVALENCE) * of_normal)

    return Workload(
        prevalence=PREVALENCE,
        reviews=round(
            1000 - in_a_thousand(outcomes.diseased_green.value, outcomes.normal_green.value)
        ),
        referrals=round(
            in_a_thousand(outcomes.diseased_referred.value, outcomes.normal_referred.value)
        ),
        missed=round(in_a_thousand(outcomes.diseased_green.value, 0), 1),
    )
