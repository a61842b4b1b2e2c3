"""Who read or changed which result. It names screenings by id, and never a patient."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import Connection, insert, select, update

from ocuscreen.domain.value import Value
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import audit

SERVICE = "(service)"
"""The actor for what no one asked for. No key can have this name."""
Subject = tuple[str | None, int | None]
"""A screening's id and revision."""


class Action(StrEnum):
    SUBMIT = "submit"
    SCREEN = "screen"
    READ = "read"
    SIGN = "sign"
    DELIVER = "deliver"
    REPLAY = "replay"
    RELEASE = "release"
    WITHDRAW = "withdraw"
    REASSIGN = "reassign"
    REMOVE_IMAGE = "remove_image"
    DELETE_IMAGES = "delete_images"
    ERASE = "erase"
    BACK_UP = "back_up"
    RESTORE = "restore"
    MAKE_KEY = "make_key"
    REVOKE_KEY = "revoke_key"
    MAKE_USER = "make_user"
    REMOVE_USER = "remove_user"
    SET_PASSWORD = "set_password"
    SIGN_IN = "sign_in"
    ACKNOWLEDGE = "acknowledge"
    EXPORT = "export"


class AuditEntry(Value):
    id: int
    at: datetime
    actor: str
    action: Action
    screening_id: str | None
    revision: int | None
    detail: str | None


def record(
    connection: Connection,
    actor: str,
    action: Action,
    subjects: Iterable[Subject] = ((None, None),),
    detail: str | None = None,
) -> None:
    """Adds an entry for each subject, in the caller's transaction."""
    shared = {"at_us": microseconds(), "actor": actor, "action": action.value, "detail": detail}
    if rows := [{**shared, "screening_id": id_, "revision": number} for id_, number in subjects]:
        connection.execute(insert(audit), rows)


def newest(
    connection: Connection,
    screening_id: str | None,
    actor: str | None,
    before: int | None,
    limit: int,
) -> list[AuditEntry]:
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    for column, value in ((audit.c.screening_id, screening_id), (audit.c.actor, actor)):
        query = query.where(column == value) if value else query
    if before is not None:
        query = query.where(audit.c.id < before)
    rows = map(dict, connection.execute(query).mappings())
    return [
        AuditEntry(at=datetime.fromtimestamp(row.pop("at_us") / 1e6, UTC), **row) for row in rows
    ]


def readers(
    connection: Connection, screening_ids: Iterable[str], how: str, since: datetime, but: str
) -> dict[str, str]:
    """Gives the last other actor to have read each screening in this way since then."""
    query = select(audit.c.screening_id, audit.c.actor).where(
        audit.c.screening_id.in_(screening_ids),
        audit.c.detail == how,
        audit.c.at_us > microseconds(since),
        audit.c.actor != but,
    )
    return {row.screening_id: row.actor for row in connection.execute(query.order_by(audit.c.id))}


def erased_after(connection: Connection, entry_id: int) -> list[str]:
    """The screenings that were erased after that entry."""
    erasures = audit.c.id > entry_id, audit.c.action == Action.ERASE.value
    return list(connection.scalars(select(audit.c.screening_id).where(*erasures)))


def forget_details(connection: Connection, screening_id: str) -> None:
    """Clears the details of a screening's entries: a reason is free text, and may name someone."""
    connection.execute(
        update(audit).where(audit.c.screening_id == screening_id).values(detail=None)
    )
