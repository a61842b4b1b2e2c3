"""Results. One is never edited: a change adds a revision."""

from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, tuple_, update

from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Status, Triage
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import flags, revisions, screenings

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
    flagged = asked.pop("flagged", None)
    query = (
        select(revisions.c.document)
        .join_from(screenings, revisions)
        .where(revisions.c.revision == screenings.c.revision)
        .where(*(screenings.c[name] == value for name, value in asked.items()))
        .order_by(*(column.desc() for column in order))
        .limit(limit)
    )
    if flagged is not None:
        has_flag = screenings.c.id.in_(select(flags.c.screening_id).where(~flags.c.dismissed))
        query = query.where(has_flag if flagged else ~has_flag)
    if after:
        query = query.where(tuple_(*order) < after)
    return [Screening.model_validate_json(document) for document in connection.scalars(query)]
