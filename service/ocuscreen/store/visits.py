"""Each visit's row, its files and its requests, and how many of the files its result covers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, and_, exists, func, insert, select, update

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.visit import Identifiers, Receipt
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.store.audit import Action
from ocuscreen.store.database import insert_if_new, microseconds
from ocuscreen.store.tables import UNSETTLED, audit, files, requests, screenings


@dataclass(frozen=True)
class StoredFile:
    """A file's row. `tables.py` explains the fields."""

    key: str
    name: str
    why_not_screened: str | None
    sop_instance_uid: str | None = None
    patient: str | None = None
    patient_id: str | None = None
    fingerprint: str | None = None
    study_uid: str | None = None
    accession_number: str | None = None
    order_number: str | None = None
    captured_at: str | None = None
    eye: str | None = None
    camera: str | None = None
    added_in: int = 1
    removed: bool = False

    @property
    def receipt(self) -> Receipt:
        return Receipt(
            Eye(self.eye) if self.eye else None,
            self.camera,
            datetime.fromisoformat(self.captured_at) if self.captured_at else None,
            self.added_in,
            self.removed,
            self.fingerprint or self.key,
        )


@dataclass(frozen=True)
class VisitRow:
    """A visit's row, which is there before any result. `tables.py` explains the fields."""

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
    failure: str | None = None
    draft: str | None = None
    drafted_count: int = 0

    @property
    def has_images(self) -> bool:
        return self.images_at_us is not None

    @property
    def is_open(self) -> bool:
        """Whether it can take more files."""
        return self.has_images and not (self.withdrawn or self.failure)

    @property
    def told(self) -> Context:
        return Context.model_validate_json(self.context or "{}")


@dataclass(frozen=True)
class RequestRow:
    """One request that brought files to a visit. `tables.py` explains the fields."""

    id: str
    screening_id: str
    submitted_by: str
    idempotency_key: str | None = None
    digest: str | None = None
    queued_count: int = 0


_COLUMNS = [screenings.c[field.name] for field in fields(VisitRow)]


def find(connection: Connection, screening_id: str) -> VisitRow | None:
    return next(iter(where(connection, screenings.c.id == screening_id)), None)


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[VisitRow]:
    return [VisitRow(*row) for row in connection.execute(select(*_COLUMNS).where(*conditions))]


def lock(connection: Connection, screening_id: str) -> None:
    """Keeps other writers off the screening. It is a write, because SQLite has no FOR UPDATE."""
    change(connection, screening_id, revision=screenings.c.revision)


def locked(connection: Connection, screening_id: str) -> VisitRow | None:
    """Locks the visit, and gives its row as it then is."""
    own = update(screenings).where(screenings.c.id == screening_id)
    row = connection.execute(
        own.values(revision=screenings.c.revision).returning(*_COLUMNS)
    ).first()
    return VisitRow(*row) if row else None


def change(connection: Connection, screening_id: str, **values: object) -> None:
    connection.execute(update(screenings).where(screenings.c.id == screening_id).values(values))


def add(connection: Connection, visit: VisitRow, stored: Sequence[StoredFile]) -> VisitRow:
    """Adds a visit with its first files."""
    visit = replace(visit, file_count=len(stored), images_at_us=microseconds())
    connection.execute(insert(screenings), asdict(visit))
    _insert_files(connection, visit.id, stored, 0)
    return visit


def add_files(connection: Connection, visit: VisitRow, stored: Sequence[StoredFile]) -> VisitRow:
    """Adds files to a locked visit, for its next revision."""
    numbered = [replace(file, added_in=visit.revision + 1) for file in stored]
    _insert_files(connection, visit.id, numbered, visit.file_count)
    count = visit.file_count + len(stored)
    change(connection, visit.id, file_count=count, images_at_us=microseconds())
    return replace(visit, file_count=count)


def _insert_files(
    connection: Connection, screening_id: str, stored: Sequence[StoredFile], first: int
) -> None:
    rows = [
        {"screening_id": screening_id, "position": position, **asdict(file)}
        for position, file in enumerate(stored, first)
    ]
    connection.execute(insert(files), rows)


def replace_file(connection: Connection, visit: VisitRow, key: str, file: StoredFile) -> None:
    """Puts another row in a file's place, so that the whole visit must be screened again."""
    own = files.c.screening_id == visit.id, files.c.key == key
    connection.execute(update(files).where(*own).values(asdict(file)))
    change(connection, visit.id, settled_count=0, drafted_count=0)


def files_of(
    connection: Connection, screening_id: str, *conditions: ColumnElement[bool]
) -> list[StoredFile]:
    """A screening's files, in the order of their arrival."""
    query = select(*(files.c[field.name] for field in fields(StoredFile)))
    query = query.where(files.c.screening_id == screening_id, *conditions)
    return [StoredFile(*row) for row in connection.execute(query.order_by(files.c.position))]


def files_like(
    connection: Connection, screening_id: str, new: Sequence[StoredFile]
) -> list[StoredFile]:
    """Those of a visit's files that have the UID or the pixels of one of the new ones."""
    uids = {file.sop_instance_uid for file in new} - {None}
    pixels = {file.fingerprint for file in new if not file.sop_instance_uid} - {None}
    alike = files.c.sop_instance_uid.in_(uids) | files.c.fingerprint.in_(pixels)
    return files_of(connection, screening_id, alike)


def screened_files(connection: Connection, screening_id: str) -> list[StoredFile]:
    """The files that the result covers. Empty once they are deleted."""
    visit = find(connection, screening_id)
    stored = files_of(connection, screening_id) if visit and visit.has_images else []
    return [file for file in stored if not file.why_not_screened]


def patients_of(connection: Connection, screening_id: str) -> list[Patient]:
    """Each way in which the screening's files name their patient."""
    query = select(files.c.patient).where(files.c.screening_id == screening_id).distinct()
    return [Patient.model_validate_json(known) for known in connection.scalars(query) if known]


NAMING = files.c.order_number, files.c.accession_number, files.c.study_uid


def identifiers_of(connection: Connection, screening_id: str, taken_at: datetime) -> Identifiers:
    """What a visit is known by. `taken_at` stands in where no file has a time."""
    query = select(*NAMING, files.c.captured_at).distinct()
    rows = connection.execute(query.where(files.c.screening_id == screening_id, ~files.c.removed))
    return _identifiers(list(map(tuple, rows)), taken_at)


def identifiers_in(stored: Sequence[StoredFile]) -> Identifiers:
    """What files that have just come are known by."""
    rows = [(f.order_number, f.accession_number, f.study_uid, f.captured_at) for f in stored]
    return _identifiers(rows, datetime.now(UTC))


def _identifiers(rows: Sequence[tuple[str | None, ...]], received_at: datetime) -> Identifiers:
    orders, accessions, uids, times = (
        frozenset(filter(None, (row[column] for row in rows))) for column in range(4)
    )
    captures = frozenset(map(datetime.fromisoformat, times))
    return Identifiers(orders, accessions, uids, captures, received_at)


def named_by(connection: Connection, patient_id: str | None, new: Identifiers) -> list[VisitRow]:
    """The visits under this patient id that have one of these identifiers, newest first."""
    ids: set[str] = set()
    for column, values in zip(NAMING, (new.orders, new.accessions, new.studies), strict=True):
        if values:
            query = select(files.c.screening_id).distinct()
            own = files.c.patient_id == patient_id
            ids.update(connection.scalars(query.where(column.in_(values), own)))
    found = where(connection, screenings.c.id.in_(ids)) if ids else []
    return sorted(found, key=lambda visit: visit.images_at_us or 0, reverse=True)


def holder_of(connection: Connection, key: str) -> str | None:
    """The screening whose images should include this stored file."""
    query = select(files.c.screening_id).join_from(files, screenings).where(files.c.key == key)
    holder: str | None = connection.scalar(query.where(screenings.c.images_at_us.is_not(None)))
    return holder


def keys_in_use(connection: Connection, keys: Sequence[str]) -> set[str]:
    query = select(files.c.key).join_from(files, screenings).where(files.c.key.in_(keys))
    return set(connection.scalars(query.where(screenings.c.images_at_us.is_not(None))))


def add_request(connection: Connection, request: RequestRow) -> bool:
    """False if its Idempotency-Key is taken."""
    return insert_if_new(connection, requests, **asdict(request))


def requests_of(connection: Connection, screening_id: str) -> list[RequestRow]:
    return _requests(connection, requests.c.screening_id == screening_id)


def request_with(connection: Connection, idempotency_key: str) -> RequestRow | None:
    return next(iter(_requests(connection, requests.c.idempotency_key == idempotency_key)), None)


def _requests(connection: Connection, condition: ColumnElement[bool]) -> list[RequestRow]:
    rows = connection.execute(select(requests).where(condition)).mappings()
    return [RequestRow(**row) for row in rows]


def was_submitted_by(key: str) -> ColumnElement[bool]:
    """The condition that this key sent some of a screening's files."""
    return exists().where(
        requests.c.screening_id == screenings.c.id, requests.c.submitted_by == key
    )


def settle(connection: Connection, visit: VisitRow, failure: str | None = None) -> None:
    """Records that all of a locked visit's files have been dealt with."""
    change(connection, visit.id, settled_count=visit.file_count, draft=None, failure=failure)


def count_all(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(screenings)).scalar_one()


def unsettled(connection: Connection) -> list[VisitRow]:
    return where(connection, and_(UNSETTLED))


def count_unsettled(connection: Connection) -> int:
    query = select(func.count()).select_from(screenings).where(UNSETTLED)
    return connection.execute(query).scalar_one()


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
    is_judged = (own.settled_count == own.file_count) | (own.drafted_count == own.file_count)
    query = select(
        own.id, sender.scalar_subquery(), own.images_at_us, own.file_count, own.revision, is_judged
    )
    query = query.where(own.images_at_us > microseconds(since), ~own.withdrawn, ~own.reassigned)
    rows = connection.execute(query.order_by(own.images_at_us.desc()).limit(limit))
    return [Arrival(*row) for row in rows]
