"""Monitoring's reports, what people have acknowledged, and the counts that are read live."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import (
    Connection,
    func,
    select,
    true,
    update,
)

from ocuscreen.domain.review import Rank, Standing
from ocuscreen.store.cases import MOST_COUNTED
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import acknowledgements, cases, monitoring_reports, verdicts

_reports = monitoring_reports.c


@dataclass(frozen=True)
class Acknowledgement:
    kind: str
    subject: str
    at_us: int
    actor: str


def put_report(connection: Connection, name: str, made_at_us: int, document: str) -> None:
    """Stores a report. Of two runs that overlap, the one that started later stands."""
    row = {"made_at_us": made_at_us, "document": document}
    if not insert_if_new(connection, monitoring_reports, name=name, **row):
        older = _reports.name == name, _reports.made_at_us <= made_at_us
        connection.execute(update(monitoring_reports).where(*older).values(row))


def report(connection: Connection, name: str) -> str | None:
    found: str | None = connection.scalar(select(_reports.document).where(_reports.name == name))
    return found


def report_times(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(_reports.name, _reports.made_at_us).order_by(_reports.name))
    return {row.name: row.made_at_us for row in rows}


def acknowledge(connection: Connection, done: Acknowledgement) -> None:
    insert_if_new(connection, acknowledgements, **vars(done))


def acknowledged(connection: Connection, until_us: int) -> dict[tuple[str, str], Acknowledgement]:
    """The latest acknowledgement of each kind and subject."""
    at = acknowledgements.c.at_us
    rows = connection.execute(select(acknowledgements).where(at <= until_us).order_by(at))
    return {(row.kind, row.subject): Acknowledgement(*row) for row in rows}


def overdue(
    connection: Connection, standing: Standing, ranks: Sequence[Rank], before_us: int
) -> tuple[int, int | None]:
    """Counts the cases waiting since before then, up to `MOST_COUNTED`; and the oldest's time."""
    query = select(cases.c.since_us).where(
        cases.c.standing == standing.value,
        cases.c.rank.in_([rank.value for rank in ranks]),
        cases.c.since_us < before_us,
        ~cases.c.shadow,  # no patient waits on it
    )
    times = connection.scalars(query.order_by(cases.c.since_us).limit(MOST_COUNTED)).all()
    return len(times), times[0] if times else None


def overturned_greens(connection: Connection, after_us: int, limit: int) -> tuple[int, list[str]]:
    """Counts the greens that clinicians overturned since then, and gives the latest ids."""
    since = verdicts.c.overturns_green == true(), verdicts.c.signed_at_us > after_us
    ids = select(verdicts.c.screening_id).where(*since).order_by(verdicts.c.signed_at_us.desc())
    count = connection.execute(select(func.count()).where(*since)).scalar_one()
    return count, list(connection.scalars(ids.limit(limit)))
