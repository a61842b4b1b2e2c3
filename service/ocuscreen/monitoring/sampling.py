"""Weights the signed cases to stand for all: clinicians see every referral, and few greens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from sqlalchemy import Connection

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.monitoring.observing import AutomatedOutcome
from ocuscreen.monitoring.reports import GroupOutcomes, Interval
from ocuscreen.store import observations
from ocuscreen.store.observations import MonitoredRevision, Span

NEARLY_ALL = 0.9
"""Where fewer of the greens were signed, only those drawn at random count: the rest were chosen."""
LEAST_OF_A_STRATUM = 10
MOST_OF_A_STRATUM = 5000


@dataclass(frozen=True)
class WeightedVerdict:
    person: str
    observation: MonitoredRevision
    weight: float
    """How many screenings it stands for."""


@dataclass(frozen=True)
class VerdictSample:
    signed: Sequence[WeightedVerdict]
    outcomes: GroupOutcomes
    lacking: str | None
    """Why they cannot stand for all the screenings, if they cannot."""


def verdicts_in(connection: Connection, span: Span) -> VerdictSample:
    tally = observations.tally(connection, span)
    signed, short = [], []
    for _, stratum, count, signed_count in sorted(tally, key=lambda row: row[1]):
        only_audited = _only_audited(stratum, count, signed_count)
        rows = observations.signed(
            connection, span, stratum, MOST_OF_A_STRATUM, at_random=only_audited
        )
        signed += [WeightedVerdict(person, each, count / len(rows)) for person, each in rows]
        # A handful that wait unsigned cannot move a figure, and must not hold every figure back.
        if len(rows) < LEAST_OF_A_STRATUM <= count - len(rows):
            how = "audited" if only_audited else "signed"
            short.append(f"{len(rows)} of {count:,} '{stratum}' results are {how}")
    lacking = f"Only {' and '.join(short)}; it takes {LEAST_OF_A_STRATUM}." if short else None
    return VerdictSample(signed, outcomes_of(tally), lacking)


def verdict_weights(connection: Connection, span: Span, most_weight: float) -> dict[str, float]:
    """Returns how many screenings each signed one stands for, by id.

    A green that a clinician chose to open stands only for itself.
    """
    weights: dict[str, float] = {}
    for _, stratum, count, signed_count in observations.tally(connection, span):
        rows = [each for _, each in observations.signed(connection, span, stratum, None)]
        only_audited = _only_audited(stratum, count, signed_count)
        sample = [each for each in rows if each.at_random and only_audited] or rows
        unseen = count - len(rows)
        if unseen >= max(LEAST_OF_A_STRATUM, (most_weight - 1) * len(sample)):
            raise InvalidRequest(
                f"only {len(sample)} of {count:,} '{stratum}' results have a verdict, so the "
                "verdicts would misjudge any model; have more signed, or give a later --since"
            )
        weights |= {each.screening_id: 1.0 for each in rows}
        weights |= {each.screening_id: 1 + unseen / len(sample) for each in sample}
    return weights


def _only_audited(stratum: str, count: int, signed_count: int) -> bool:
    return stratum == AutomatedOutcome.GREEN and signed_count < NEARLY_ALL * count


def outcomes_of(tally: Iterable[tuple[str | None, str, int, int]]) -> GroupOutcomes:
    rows = list(tally)
    counts = {stratum: count for _, stratum, count, _ in rows}
    return GroupOutcomes(
        screenings=sum(counts.values()),
        referred=counts.get(AutomatedOutcome.REFER, 0),
        retaken=counts.get(AutomatedOutcome.RETAKE, 0),
        green=counts.get(AutomatedOutcome.GREEN, 0),
        signed=sum(row[3] for row in rows),
    )


def weighted_rate(flags: Flags, weights: Floats, patients: Sequence[str]) -> Interval:
    """Estimates a share, with Wilson's interval at the effective sample size (Kish 1965)."""
    share = float(np.average(flags, weights=weights))
    by_patient = np.bincount(np.unique(patients, return_inverse=True)[1], weights)
    count = round(by_patient.sum() ** 2 / (by_patient**2).sum())
    low, high = scipy.stats.binomtest(round(share * count), count).proportion_ci(method="wilson")
    return Interval(value=share, low=low, high=high)
