"""Erases a patient, and deletes images at the end of their retention."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from ocuscreen.domain.value import Value
from ocuscreen.store import audit, deletion, visits
from ocuscreen.store.audit import Action
from ocuscreen.store.database import flush_deleted
from ocuscreen.workflows.archive import Archive

SCREENINGS_AT_ONCE = 100
ABANDONED_SECONDS = 3600
FLUSH_SECONDS = 5
FLUSH_SCHEDULE = "* * * * *"
"""When the service finishes an erasure that a backup held up."""


class Erasure(Value):
    erased: list[str]
    """The ids of the screenings."""
    other_issuers: list[str | None]
    """Those under which the same patient id is still stored, since they may be other people."""
    complete: bool = True
    """False while a backup still reads the old rows, and so keeps them in SQLite's files."""


def erase_patient(archive: Archive, patient_id: str, issuer: str | None, actor: str) -> Erasure:
    """Deletes every screening and file of the patient with this id and issuer."""
    with archive.engine.begin() as connection:
        found = deletion.of_patient(connection, patient_id)
        erased = [screening_id for screening_id, theirs in found.items() if theirs == issuer]
        keys = _doubt_files(archive, connection, erased)
        for screening_id in erased:
            deletion.erase(connection, screening_id)
        audit.record(connection, actor, Action.ERASE, [(each, None) for each in erased])
    archive.storage.remove(*keys)
    others = sorted(set(found.values()) - {issuer}, key=str)
    return Erasure(
        erased=erased, other_issuers=others, complete=await_flush(archive, FLUSH_SECONDS)
    )


def await_flush(archive: Archive, seconds: float) -> bool:
    """Waits up to so long for erased rows to leave the database's files, and says if they have."""
    deadline = time.monotonic() + seconds
    while not flush_deleted(archive.engine):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.2)
    return True


def delete_old_images(archive: Archive, days: float) -> None:
    """Deletes the images that are older than `days`. 0 keeps them for ever."""
    before = datetime.now(UTC) - timedelta(days)
    while days:
        with archive.engine.begin() as connection:
            expired = deletion.expire_images(connection, before, SCREENINGS_AT_ONCE)
            keys = _doubt_files(archive, connection, expired)
            subjects = [(each, None) for each in expired]
            audit.record(connection, audit.SERVICE, Action.DELETE_IMAGES, subjects)
        archive.storage.remove(*keys)
        if not expired:
            return


def remove_abandoned(archive: Archive, after_seconds: float = ABANDONED_SECONDS) -> None:
    """Removes files that a crash or an outage left with no row, which no erasure would find."""
    for key in archive.storage.in_doubt(after_seconds):
        archive.resolve([key])


def _doubt_files(archive: Archive, connection: Connection, screenings: Sequence[str]) -> list[str]:
    keys = []
    for screening_id in screenings:
        theirs = [file.key for file in visits.files_of(connection, screening_id)]
        archive.storage.doubt(*theirs)
        keys += theirs
    return keys
