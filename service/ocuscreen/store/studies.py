"""Which files belong to which screening, and how many of them its result covers."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from itertools import count

from sqlalchemy import ColumnElement, Connection, and_, func, insert, select, update

from ocuscreen.domain.context import Patient
from ocuscreen.screening.identity import is_same_person
from ocuscreen.store.audit import Action
from ocuscreen.store.database import insert_if_new, microseconds
from ocuscreen.store.tables import UNSETTLED, audit, files, screenings


@dataclass(frozen=True)
class StoredFile:
    key: str
    name: str
    why_not_screened: str | None
    sop_instance_uid: str | None = None
    patient: str | None = None
    patient_id: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True)
class Study:
    """A screening's row, which is there before any result. `tables.py` explains the fields."""

    id: str
    file_count: int = 0
    settled_count: int = 0
    revision: int = 0
    push_key: str | None = None
    study_uid: str | None = None
    patient_id: str | None = None
    withdrawn: bool = False
    reassigned: bool = False
    images_at_us: int | None = None
    submitted_by: str | None = None
    context: str | None = None
    request_key: str | None = None
    request_digest: str | None = None
    failure: str | None = None
    draft: str | None = None

    @property
    def has_images(self) -> bool:
        return self.images_at_us is not None


def find(connection: Connection, screening_id: str) -> Study | None:
    return next(iter(where(connection, screenings.c.id == screening_id)), None)


def of_request(connection: Connection, request_key: str) -> Study | None:
    return next(iter(where(connection, screenings.c.request_key == request_key)), None)


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Study]:
    query = select(*(screenings.c[field.name] for field in fields(Study))).where(*conditions)
    return [Study(*row) for row in connection.execute(query)]


def lock(connection: Connection, screening_id: str) -> None:
    """Keeps other writers off the screening. It is a write, because SQLite has no FOR UPDATE."""
    _change(connection, screening_id, revision=screenings.c.revision)


def add_request(connection: Connection, study: Study, stored: Sequence[StoredFile]) -> bool:
    """Adds a screening whose files all came at once. False if its Idempotency-Key is taken."""
    row = asdict(study) | {"file_count": len(stored), "images_at_us": microseconds()}
    if not insert_if_new(connection, screenings, **row):
        return False
    connection.execute(
        insert(files),
        [{"screening_id": study.id, "position": n, **asdict(f)} for n, f in enumerate(stored)],
    )
    return True


def of_patient_in_study(
    connection: Connection, study_uid: str, patient: Patient
) -> Iterator[Study]:
    """This patient's screenings of a pushed study, each locked, and after them new ones.

    Another person under the same study UID, even with the same patient id, has their own.
    """
    for number in count():
        key = hashlib.sha256(json.dumps([study_uid, patient.id, number]).encode()).hexdigest()
        new = Study(
            str(uuid.uuid4()),
            push_key=key,
            study_uid=study_uid,
            patient_id=patient.id,
            images_at_us=microseconds(),
        )
        if insert_if_new(connection, screenings, **asdict(new)):
            yield new
            continue
        this = screenings.c.push_key == key
        connection.execute(select(screenings.c.id).where(this).with_for_update(key_share=True))
        (study,) = where(connection, this)
        if is_same_person(patient, patients_of(connection, study.id)):
            yield study


def patients_of(connection: Connection, screening_id: str) -> list[Patient]:
    """Each way in which the screening's files name their patient."""
    query = select(files.c.patient).where(files.c.screening_id == screening_id).distinct()
    return [Patient.model_validate_json(known) for known in connection.scalars(query) if known]


def add_file(connection: Connection, study: Study, file: StoredFile) -> None:
    row = {"screening_id": study.id, "position": study.file_count, **asdict(file)}
    connection.execute(insert(files), row)
    _change(
        connection,
        study.id,
        file_count=study.file_count + 1,
        images_at_us=microseconds(),
        draft=None,
    )


def files_of(
    connection: Connection, screening_id: str, sop_instance_uid: str | None = None
) -> list[StoredFile]:
    """A screening's files, in the order of their arrival."""
    query = select(*(files.c[field.name] for field in fields(StoredFile)))
    query = query.where(files.c.screening_id == screening_id).order_by(files.c.position)
    if sop_instance_uid:
        query = query.where(files.c.sop_instance_uid == sop_instance_uid)
    return [StoredFile(*row) for row in connection.execute(query)]


def screened_files(connection: Connection, screening_id: str) -> list[StoredFile]:
    """The files that the result covers. Empty once they are deleted."""
    study = find(connection, screening_id)
    stored = files_of(connection, screening_id) if study and study.has_images else []
    return [file for file in stored if not file.why_not_screened]


def keys_in_use(connection: Connection, keys: Sequence[str]) -> set[str]:
    query = select(files.c.key).join_from(files, screenings).where(files.c.key.in_(keys))
    return set(connection.scalars(query.where(screenings.c.images_at_us.is_not(None))))


def keep_draft(connection: Connection, study: Study, document: str) -> None:
    unchanged = screenings.c.id == study.id, screenings.c.file_count == study.file_count
    connection.execute(update(screenings).where(*unchanged).values(draft=document))


def settle(connection: Connection, study: Study, failure: str | None = None) -> bool:
    """Claims the right to report on the study's files: false if more have come, or it is taken."""
    claim = update(screenings).where(
        screenings.c.id == study.id, screenings.c.file_count == study.file_count, UNSETTLED
    )
    settled = claim.values(settled_count=study.file_count, draft=None, failure=failure)
    return connection.execute(settled).rowcount == 1


def count_all(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(screenings)).scalar_one()


def unsettled(connection: Connection) -> list[Study]:
    return where(connection, and_(UNSETTLED))


def count_unsettled(connection: Connection) -> int:
    query = select(func.count()).select_from(screenings).where(UNSETTLED)
    return connection.execute(query).scalar_one()


def _change(connection: Connection, screening_id: str, **values: object) -> None:
    connection.execute(update(screenings).where(screenings.c.id == screening_id).values(values))


@dataclass(frozen=True)
class Arrival:
    id: str
    sender: str
    """As the audit trail names whoever sent its first file."""
    at_us: int
    file_count: int
    revision: int
    is_judged: bool
    """A result, or the draft of one, covers all of its files."""


def latest_arrivals(connection: Connection, since: datetime, limit: int) -> list[Arrival]:
    """The screenings that have had a file since then, newest first."""
    own = screenings.c
    submissions = audit.c.screening_id == own.id, audit.c.action == Action.SUBMIT.value
    sender = select(audit.c.actor).where(*submissions).order_by(audit.c.id).limit(1)
    is_judged = (own.settled_count == own.file_count) | own.draft.is_not(None)
    query = select(
        own.id, sender.scalar_subquery(), own.images_at_us, own.file_count, own.revision, is_judged
    )
    query = query.where(own.images_at_us > microseconds(since), ~own.withdrawn, ~own.reassigned)
    rows = connection.execute(query.order_by(own.images_at_us.desc()).limit(limit))
    return [Arrival(*row) for row in rows]
