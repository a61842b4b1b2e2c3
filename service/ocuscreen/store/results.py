"""Results, their verdicts and a patient's history. A result is never edited, only revised."""

from dataclasses import dataclass
from itertools import islice

from sqlalchemy import (
    Connection,
    Engine,
    delete,
    exists,
    insert,
    select,
    tuple_,
    update,
)

from ocuscreen.domain.context import Patient
from ocuscreen.domain.identity import is_known_as
from ocuscreen.domain.results import Screening
from ocuscreen.domain.revision import FlagKind
from ocuscreen.domain.vocabulary import Status, Triage
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import files, flags, revisions, screenings, verdicts
from ocuscreen.store.visits import was_submitted_by

Cursor = tuple[int, str]
"""The time in microseconds and the id of the last screening on a page."""


@dataclass(frozen=True)
class Search:
    study_uid: str | None = None
    patient_id: str | None = None
    triage: Triage | None = None
    submitted_by: str | None = None
    held: bool | None = None
    flagged: bool | None = None


def cursor_of(screening: Screening) -> Cursor:
    return microseconds(screening.created_at), screening.id


def add_revision(connection: Connection, screening: Screening) -> None:
    connection.execute(
        insert(revisions),
        {
            "screening_id": screening.id,
            "revision": screening.revision,
            "document": screening.model_dump_json(exclude={"flags"}),
        },
    )
    is_withdrawn = screening.status == Status.WITHDRAWN
    latest = {
        "revision": screening.revision,
        "revised_at_us": cursor_of(screening)[0],
        "study_uid": screening.study_uid,
        "patient_id": screening.patient.id if screening.patient else None,
        "triage": None if is_withdrawn else screening.triage.value,
        "held": screening.held,
        "withdrawn": is_withdrawn,
    }
    connection.execute(update(screenings).where(screenings.c.id == screening.id).values(latest))


def find(
    connection: Connection, screening_id: str, revision: int | None = None
) -> Screening | None:
    """The given revision, or else the latest."""
    query = select(revisions.c.document).where(revisions.c.screening_id == screening_id)
    if revision is not None:
        query = query.where(revisions.c.revision == revision)
    document = connection.scalar(query.order_by(revisions.c.revision.desc()).limit(1))
    return Screening.model_validate_json(document) if document else None


def newest(
    connection: Connection, search: Search, after: Cursor | None, limit: int
) -> list[Screening]:
    order = screenings.c.revised_at_us, screenings.c.id
    asked = {name: value for name, value in vars(search).items() if value not in (None, "")}
    flagged, key = asked.pop("flagged", None), asked.pop("submitted_by", None)
    study_uid = asked.pop("study_uid", None)
    query = (
        select(revisions.c.document)
        .join_from(screenings, revisions)
        .where(revisions.c.revision == screenings.c.revision)
        .where(*(screenings.c[name] == value for name, value in asked.items()))
        .order_by(*(column.desc() for column in order))
        .limit(limit)
    )
    if study_uid:
        holders = select(files.c.screening_id).where(files.c.study_uid == study_uid)
        reported = (
            select(screenings.c.id).where(screenings.c.study_uid == study_uid).correlate(None)
        )
        query = query.where(screenings.c.id.in_(holders.union(reported)))
    if key:
        # Only a narrow search can afford to look at every request of each visit.
        is_narrow = study_uid or search.patient_id
        query = query.where(
            was_submitted_by(key) if is_narrow else screenings.c.submitted_by == key
        )
    if flagged is not None:
        has_flag = screenings.c.id.in_(select(flags.c.screening_id).where(~flags.c.dismissed))
        query = query.where(has_flag if flagged else ~has_flag)
    if after:
        query = query.where(tuple_(*order) < after)
    return [Screening.model_validate_json(document) for document in connection.scalars(query)]


def put_verdict(
    connection: Connection, screening: Screening, audit_probability: float | None
) -> None:
    """Records a signed revision's verdict beside the model's result, for monitoring."""
    review = screening.signed
    assert review, "only a signed revision has a verdict"
    connection.execute(delete(verdicts).where(verdicts.c.screening_id == screening.id))
    row = {
        "screening_id": screening.id,
        "revision": screening.revision,
        "signed_at_us": microseconds(screening.created_at),
        "reviewer": review.reviewer,
        "action": review.action.value,
        "decision": review.decision.value,
        "model_decision": review.model.decision.value,
        "model_triage": review.model.triage.value,
        "blind": review.blind,
        "audit_probability": audit_probability,
        "overturns_green": review.overturns_green,
    }
    connection.execute(insert(verdicts), row)


MOST_COMPARED = 20
"""A new screening looks back on no more, so that it costs the same for any patient."""


def history_of(engine: Engine, patient: Patient, most: int = MOST_COMPARED) -> list[Screening]:
    """A patient's screenings that stand, at their latest revisions, newest first.

    One that may be another person's is left out.
    """
    if not patient.id:
        return []
    maybe_anothers = exists().where(
        flags.c.screening_id == screenings.c.id,
        flags.c.kind.in_([FlagKind.OTHER_PATIENT.value, FlagKind.OTHER_IDENTITY.value]),
        ~flags.c.dismissed,
    )
    query = (
        select(revisions.c.document)
        .join_from(screenings, revisions)
        .where(revisions.c.revision == screenings.c.revision)
        .where(screenings.c.patient_id == patient.id, ~screenings.c.withdrawn)
        .where(~maybe_anothers)
        .order_by(screenings.c.revised_at_us.desc())
        .execution_options(yield_per=most)
    )
    with engine.connect() as connection, connection.scalars(query) as documents:
        found = map(Screening.model_validate_json, documents)
        own = (each for each in found if each.patient and is_known_as(patient, each.patient))
        return list(islice(own, most))
