"""Finds the visit that new files belong to."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from ocuscreen.domain.context import Patient
from ocuscreen.domain.identity import is_same_person, share_a_chart
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Standing
from ocuscreen.domain.visit import RECALL, Identifiers, joins
from ocuscreen.domain.vocabulary import Decision
from ocuscreen.review.retakes import still_wanted
from ocuscreen.store import results, visits
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import cases, verdicts
from ocuscreen.store.visits import VisitRow

MOST_COMPARED = 20
"""Of one patient's visits. A test patient may have thousands under one number."""


@dataclass(frozen=True)
class VisitMatch:
    """A stored visit, with what says whether new files are its own."""

    visit: VisitRow
    patients: list[Patient]
    identifiers: Identifiers
    latest: Screening | None

    @property
    def is_incomplete(self) -> bool:
        """Whether its result, or a clinician, has asked for more pictures."""
        latest = self.latest
        return bool(latest and (latest.decision == Decision.RETAKE or still_wanted(latest)))

    def expects(self, new: Identifiers) -> bool:
        return self.is_incomplete and self.identifiers.is_followed_by(new)


def candidate(connection: Connection, visit: VisitRow) -> VisitMatch:
    latest = results.find(connection, visit.id) if visit.revision else None
    taken_at = latest.taken_at if latest else datetime.now(UTC)
    identifiers = visits.identifiers_of(connection, visit.id, taken_at)
    return VisitMatch(visit, visits.patients_of(connection, visit.id), identifiers, latest)


def visits_for(
    connection: Connection, patient: Patient, new: Identifiers, *, pushed: bool
) -> list[VisitMatch]:
    """This patient's visits that the files belong to, the likeliest first. Some may be closed.

    With no patient id, only the objects of a pushed study belong together.
    """
    if not (patient.id or pushed):
        return []
    named = [
        each
        for visit in visits.named_by(connection, patient.id, new)[:MOST_COMPARED]
        if patient.id or (visit.push_key and visit.study_uid in new.studies)
        if is_same_person(patient, (each := candidate(connection, visit)).patients)
        and joins(each.identifiers, new, is_incomplete=each.is_incomplete)
    ]
    if not patient.id or any(each.visit.is_open for each in named):
        return named
    return named + [
        each
        for visit in _signed_and_open(connection, patient.id)
        if (latest := (each := candidate(connection, visit)).latest)
        and still_wanted(latest)
        and each.identifiers.is_followed_by(new)
        and share_a_chart(patient, latest.patient or Patient())
        and is_same_person(patient, each.patients)
    ]


def _signed_and_open(connection: Connection, patient_id: str) -> list[VisitRow]:
    """The recent visits under this id for which a clinician may have asked for a retake."""
    query = (
        select(cases.c.screening_id)
        .join(verdicts, verdicts.c.screening_id == cases.c.screening_id)
        .where(cases.c.patient_id == patient_id)
        .where(cases.c.standing.in_([Standing.RETAKE.value, Standing.WAITING.value]))
        .where(verdicts.c.signed_at_us > microseconds(datetime.now(UTC) - RECALL))
    )
    ids = connection.scalars(query.order_by(verdicts.c.signed_at_us.desc()).limit(MOST_COMPARED))
    return [visit for each in ids.all() if (visit := visits.find(connection, each))]
