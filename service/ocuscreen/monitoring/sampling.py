"""Makes the signed cases stand for all cases. Clinicians see every referral, and few greens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.monitoring.observing import Stratum
from ocuscreen.monitoring.reports import GroupOutcomes, Interval
from ocuscreen.store import observations
from ocuscreen.store.observations import MonitoredRevision, Span

NEARLY_ALL = 0.9
"""Where fewer of the greens were signed, only those drawn by lot count: the rest were chosen."""
LEAST_OF_A_STRATUM = 10
MOST_OF_A_STRATUM = 5000
Z = 1.96


@dataclass(frozen=True)
class Signed:
    person: str
    observation: MonitoredRevision
    weight: float
    """How many screenings it stands for."""


@dataclass(frozen=True)
class Verdicts:
    signed: Sequence[Signed]
    outcomes: GroupOutcomes
    lacking: str | None
    """Why they cannot stand for all the screenings, if they cannot."""


def verdicts_in(connection: Connection, span: Span) -> Verdicts:
    tally = observations.tally(connection, span)
    signed, short = [], []
    for _, stratum, count, signed_count in sorted(tally, key=lambda row: row[1]):
        by_lot = _only_by_lot(stratum, count, signed_count)
        rows = observations.signed(connection, span, stratum, MOST_OF_A_STRATUM, at_random=by_lot)
        signed += [Signed(person, each, count / len(rows)) for person, each in rows]
        # A handful that wait unsigned cannot move a figure, and must not hold every figure back.
        if len(rows) < LEAST_OF_A_STRATUM <= count - len(rows):
            how = "audited" if by_lot else "signed"
            short.append(f"{len(rows)} of {count:,} '{stratum}' results are {how}")
    lacking = f"Only {' and '.join(short)}; it takes {LEAST_OF_A_STRATUM}." if short else None
    return Verdicts(signed, outcomes_of(tally), lacking)


def every_verdict(connection: Connection, span: Span, most_weight: float) -> dict[str, float]:
    """How many screenings each signed one stands for, by id. A chosen green stands for itself."""
    weights: dict[str, float] = {}
    for _, stratum, count, signed_count in observations.tally(connection, span):
        rows = [each for _, each in observations.signed(connection, span, stratum, None)]
        by_lot = _only_by_lot(stratum, count, signed_count)
        sample = [each for each in rows if each.at_random and by_lot] or rows
        unseen = count - len(rows)
        if unseen >= max(LEAST_OF_A_STRATUM, (most_weight - 1) * len(sample)):
            raise InvalidRequest(
                f"only {len(sample)} of {count:,} '{stratum}' results have a verdict, so the "
                "verdicts would misjudge any model; have more signed, or give a later --since"
            )
        weights |= {each.screening_id: 1.0 for each in rows}
        weights |= {each.screening_id: 1 + unseen / len(sample) for each in sample}
    return weights


def _only_by_lot(stratum: str, count: int, signed_count: int) -> bool:
    return stratum == Stratum.GREEN and signed_count < NEARLY_ALL * count


def outcomes_of(tally: Iterable[tuple[str | None, str, int, int]]) -> GroupOutcomes:
    rows = list(tally)
    counts = {stratum: count for _, stratum, count, _ in rows}
    return GroupOutcomes(
        screenings=sum(counts.values()),
        referred=counts.get(Stratum.REFER, 0),
        retaken=counts.get(Stratum.RETAKE, 0),
        green=counts.get(Stratum.GREEN, 0),
        signed=sum(row[3] for row in rows),
    )


def rate(flags: Flags, weights: Floats, patients: Sequence[str]) -> Interval:
    """Wilson's interval, at the effective number of patients (Kish 1965)."""
    share = float(np.average(flags, weights=weights))
    theirs = np.bincount(np.unique(patients, return_inverse=True)[1], weights)
    count = theirs.sum() ** 2 / (theirs**2).sum()
    middle = (share + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half = Z * np.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)
    return Interval(value=share, low=max(0, middle - half), high=min(1, middle + half))
