"""The worklist. Every query here reads a bounded number of rows, however many there are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
    update,
)

from ocuscreen.domain.identity import folded
from ocuscreen.domain.review import Awaiting, Rank, Standing
from ocuscreen.review.worklist import HIDDEN, Case
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import case_words, cases, screenings
from ocuscreen.store.visits import was_submitted_by

MOST_COUNTED, MOST_OTHERS = 1000, 20
MOST_WORDS, WORD_LENGTH = 24, 64
Cursor = tuple[int, int, str]
"""The rank, the time in microseconds and the id of the last case on a page."""
_READERS = cases.c.first_reader, cases.c.second_reader
_ORDER = cases.c.rank, cases.c.since_us, cases.c.screening_id


@dataclass(frozen=True)
class Filter:
    standing: Standing = Standing.WAITING
    rank: Rank | None = None
    colour: str | None = None
    reader: str | None = field(default=None, compare=False)
    """Leaves out the cases that this account has read, and that await someone else."""


def put(connection: Connection, case: Case, earlier: Case | None) -> None:
    row = vars(case) | {"standing": case.standing.value, "rank": case.rank.value}
    row["awaits"] = case.awaits and case.awaits.value
    row["since_us"] = microseconds(case.since)
    del row["since"]
    if earlier:
        connection.execute(update(cases).where(cases.c.screening_id == case.screening_id), row)
        connection.execute(delete(case_words).where(case_words.c.screening_id == case.screening_id))
    else:
        connection.execute(insert(cases), row)
    if words := words_of(case.patient_id, case.accession_number, case.patient_name):
        rows = [{"screening_id": case.screening_id, "word": word} for word in words]
        connection.execute(insert(case_words), rows)


def close(connection: Connection, screening_id: str, at: datetime) -> None:
    closed = {"standing": Standing.CLOSED.value, "rank": Rank.OTHER.value}
    asked = cases.c.screening_id == screening_id, cases.c.standing == Standing.RETAKE.value
    connection.execute(update(cases).where(*asked).values(**closed, since_us=microseconds(at)))


def find(connection: Connection, screening_id: str) -> Case | None:
    row = connection.execute(select(cases).where(cases.c.screening_id == screening_id)).first()
    return _case(row) if row else None


def hidden_among(connection: Connection, screening_ids: Sequence[str], key: str = "") -> set[str]:
    """The ids, among these, whose results are hidden for blind grading.

    A result is not hidden from the key that submitted it, which was answered with it, nor from
    the key that gave its first reading.
    """
    query = select(cases.c.screening_id).join_from(cases, screenings)
    query = query.where(cases.c.screening_id.in_(screening_ids), cases.c.colour == HIDDEN)
    query = query.where(cases.c.first_reader.is_distinct_from(key))
    return set(connection.scalars(query.where(~was_submitted_by(key))))


def among(connection: Connection, screening_ids: Sequence[str]) -> dict[str, Case]:
    rows = connection.execute(select(cases).where(cases.c.screening_id.in_(screening_ids)))
    return {row.screening_id: _case(row) for row in rows}


def others_of(connection: Connection, case: Case, standing: Standing | None = None) -> list[str]:
    """The latest of the other screenings under this patient id."""
    if not case.patient_id:
        return []
    query = select(cases.c.screening_id).where(
        cases.c.patient_id == case.patient_id,
        cases.c.screening_id != case.screening_id,
        *([cases.c.standing == standing.value] if standing else []),
    )
    return list(connection.scalars(query.order_by(cases.c.since_us.desc()).limit(MOST_OTHERS)))


def cursor_of(case: Case) -> Cursor:
    return case.rank.value, microseconds(case.since), case.screening_id


def listed(connection: Connection, chosen: Filter, after: Cursor | None, limit: int) -> list[Case]:
    """A page of cases: worst first, and oldest first within a rank. Closed ones newest first."""
    is_closed = chosen.standing == Standing.CLOSED
    query = select(cases).where(*_conditions(chosen))
    if after:
        # With the rank fixed, SQLite seeks only if the comparison leaves it out.
        start = int(chosen.rank is not None)
        place, cursor = tuple_(*_ORDER[start:]), after[start:]
        query = query.where(place < cursor if is_closed else place > cursor)
    query = query.order_by(*(column.desc() if is_closed else column for column in _ORDER))
    return [_case(row) for row in connection.execute(query.limit(limit))]


def count(connection: Connection, chosen: Filter) -> int:
    """Counts the matching cases, up to `MOST_COUNTED`."""
    some = select(cases.c.rank).where(*_conditions(chosen)).order_by(*_ORDER).limit(MOST_COUNTED)
    return connection.execute(select(func.count()).select_from(some.subquery())).scalar_one()


def search(connection: Connection, text: str, limit: int) -> list[Case]:
    """Cases of any standing in which each word starts a name, an id or an accession number.

    Where more than `limit` match, it gives the closest in spelling.
    """
    if not (words := sorted(words_of(text), key=lambda word: _commonness(connection, word))):
        return []
    rarest, *others = words
    matches = select(case_words.c.screening_id).where(*_starts(case_words, rarest))
    for word in others:
        also = case_words.alias()
        same = also.c.screening_id == case_words.c.screening_id
        matches = matches.where(exists().where(same, *_starts(also, word)))
    found = connection.scalars(matches.order_by(case_words.c.word).limit(limit)).all()
    return sorted(among(connection, found).values(), key=_open_first)


def words_of(*texts: str | None) -> list[str]:
    """Splits texts into search words without case or accents, so that muller finds Müller."""
    plain = folded(" ".join(filter(None, texts)))
    words = (word[:WORD_LENGTH] for word in re.split(r"[\s^=,\x00-\x1f-]+", plain) if word)
    return list(dict.fromkeys(words))[:MOST_WORDS]


def _commonness(connection: Connection, word: str) -> int:
    some = select(case_words.c.word).where(*_starts(case_words, word)).order_by(case_words.c.word)
    counted = select(func.count()).select_from(some.limit(20 * MOST_COUNTED).subquery())
    return connection.execute(counted).scalar_one()


def _starts(table: Any, prefix: str) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    return table.c.word >= prefix, table.c.word < f"{prefix}\U0010ffff"


def _open_first(case: Case) -> tuple[bool, int, float]:
    is_closed = case.standing == Standing.CLOSED
    return is_closed, case.rank, case.since.timestamp() * (-1 if is_closed else 1)


def _conditions(chosen: Filter) -> list[ColumnElement[bool]]:
    asked = {name: getattr(value, "value", value) for name, value in vars(chosen).items()}
    reader = asked.pop("reader")
    return [
        *(cases.c[name] == value for name, value in asked.items() if value is not None),
        *(column.is_distinct_from(reader) for column in _READERS if reader),
    ]


def _case(row: Row[Any]) -> Case:
    fields: dict[str, Any] = row._asdict()
    fields |= {"standing": Standing(row.standing), "rank": list(Rank)[row.rank]}
    fields["awaits"] = row.awaits and Awaiting(row.awaits)
    return Case(since=datetime.fromtimestamp(fields.pop("since_us") / 1e6, UTC), **fields)
