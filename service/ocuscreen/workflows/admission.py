"""Puts stored files into their visit, and flags what is wrong with how they came."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import IO

from sqlalchemy import Connection

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import (
    Busy,
    ConflictingInstance,
    InvalidRequest,
    NotFound,
    TooLarge,
    UnreadableImage,
    WrongState,
)
from ocuscreen.domain.identity import conflict
from ocuscreen.domain.revision import Flag, FlagKind
from ocuscreen.domain.visit import MAX_VISIT_FILES, Identifiers, date_flags, merged
from ocuscreen.imaging.file import File
from ocuscreen.screening.identity import completed
from ocuscreen.store import audit, flags, matching, visits
from ocuscreen.store.database import lock_names
from ocuscreen.store.matching import VisitMatch
from ocuscreen.store.visits import StoredFile, VisitRow
from ocuscreen.workflows.archive import MISSING, Archive
from ocuscreen.workflows.publishing import Publisher
from ocuscreen.workflows.resends import Resend, compare, is_twin

QUEUE_SECONDS = 60


@dataclass(frozen=True)
class Consignment:
    """One patient's files that came together. They are in storage, and in no visit yet."""

    files: list[File]
    rows: list[StoredFile]
    context: Context
    patient: Patient
    sender: str
    pushed: bool
    screening_id: str | None
    """The visit, if the sender named it."""
    new_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    """For a visit of their own, if they join none."""

    @property
    def identifiers(self) -> Identifiers:
        return visits.identifiers_in(self.rows)


def consignment_of(
    files: Sequence[File],
    context: Context,
    put: Callable[[IO[bytes]], str],
    sender: str,
    *,
    pushed: bool = False,
    screening_id: str | None = None,
) -> Consignment:
    """Stores labelled files, and makes their rows."""
    whole, rows, uids = completed(context, files), [], set()
    for file in files:
        with file.open() as stream:
            row = _row(file, put(stream), completed(context, [file]), whole.patient)
        # A request may hold an object twice, and a visit knows a UID by one file.
        rows.append(replace(row, sop_instance_uid=None) if row.sop_instance_uid in uids else row)
        uids.add(row.sop_instance_uid)
    files = [
        replace(file, receipt=replace(file.receipt, digest=row.receipt.digest))
        for file, row in zip(files, rows, strict=True)
    ]
    patient = whole.patient or Patient()
    return Consignment(files, rows, context, patient, sender, pushed, screening_id)


def _row(file: File, key: str, own: Context, patient: Patient | None) -> StoredFile:
    try:
        fingerprint = file.pixel_digest()
    except UnreadableImage:  # damaged pixels are for the screener to report
        fingerprint = None
    source = file.header.source if file.header else None
    return StoredFile(
        key,
        file.name,
        file.why_not_screened,
        source.sop_instance_uid if source else None,
        patient.model_dump_json() if patient else None,
        patient.id if patient else None,
        fingerprint,
        source.study_uid if source else None,
        own.accession_number,
        own.order_number,
        own.captured_at.isoformat() if own.captured_at else None,
        file.receipt.eye,
        file.receipt.camera,
    )


@dataclass(frozen=True)
class Admitted:
    connection: Connection
    visit: VisitRow
    is_new: bool
    is_changed: bool
    """False for a resend, which adds nothing."""


Twins = dict[tuple[StoredFile, StoredFile], VisitRow]
"""Each new file beside a stored one that it claims to be, and the visit that has that one."""


@dataclass(frozen=True)
class Admission:
    archive: Archive
    publisher: Publisher
    _queue: threading.Lock = field(default_factory=threading.Lock, init=False)

    def visits_for(self, connection: Connection, new: Consignment) -> list[VisitMatch]:
        """The visits that the files may belong to. The first that is open takes them."""
        if not new.screening_id:
            found = matching.visits_for(connection, new.patient, new.identifiers, pushed=new.pushed)
            # A PACS repeats a push by itself. A caller who asks again wants a result that stands.
            return [each for each in found if new.pushed or each.visit.is_open]
        if not (visit := visits.find(connection, new.screening_id)):
            raise NotFound(MISSING)
        if not visit.is_open:
            raise WrongState(
                "the screening is withdrawn, failed or has no images left; send them as a new one"
            )
        named = matching.candidate(connection, visit)
        fields = [conflict(new.patient, known) for known in named.patients]
        if new.patient.id not in (None, visit.patient_id):
            fields = ["id"]
        if differing := next(filter(None, fields), "").replace("_", " "):
            raise InvalidRequest(
                f"the images and the screening differ in the patient's {differing}"
            )
        return [named]

    @contextmanager
    def admitting(self, new: Consignment) -> Iterator[Admitted]:
        """Adds the files to their visit, in a transaction that the caller goes on with."""
        resends: dict[tuple[StoredFile, StoredFile], Resend] = {}
        while True:
            with self._turn(), self.archive.engine.begin() as connection:
                found = self._locked(connection, new)
                twins = _twins(connection, new, found)
                if twins.keys() <= resends.keys():
                    match = next((each for each in found if each.visit.is_open), None)
                    yield self._add(connection, new, match, twins, resends)
                    break
            # Comparing may take a decode, which must not hold the database.
            resends |= {pair: self._compare(new, *pair, visit) for pair, visit in twins.items()}
        if replaced := [kept.key for (_, kept), kind in resends.items() if kind == Resend.REPAIRED]:
            self.archive.resolve(replaced)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Queues this process's arrivals for SQLite, whose own waiting starves some of a crowd."""
        if self.archive.engine.dialect.name != "sqlite":
            yield
            return
        if not self._queue.acquire(timeout=QUEUE_SECONDS):
            raise Busy("too many images are waiting to be stored; send it again later")
        try:
            yield
        finally:
            self._queue.release()

    def _locked(self, connection: Connection, new: Consignment) -> list[VisitMatch]:
        """Waits for other arrivals of this patient or these images, and then finds the visits.

        Otherwise two eyes that came at the same moment would make two visits, and an image that
        came under two patients would be held for neither.
        """
        marks = [m for f in new.rows for m in (f.study_uid, f.sop_instance_uid, f.fingerprint)]
        lock_names(connection, [new.patient.id, *marks])
        visits.lock(connection, new.screening_id or new.new_id)
        while True:  # a visit may be signed or withdrawn before its lock is taken
            found = self.visits_for(connection, new)
            if all(visits.locked(connection, each.visit.id) == each.visit for each in found):
                return found

    def _compare(
        self, new: Consignment, row: StoredFile, kept: StoredFile, visit: VisitRow
    ) -> Resend:
        is_same = row.fingerprint == kept.fingerprint
        resend = Resend.SAME if is_same else Resend.CHANGED
        if row.sop_instance_uid and visit.has_images:
            with self.archive.files([kept]) as (file,):
                resend = compare(file, new.files[new.rows.index(row)], same_fingerprint=is_same)
        if resend == Resend.CHANGED:
            self.flag_resend(visit.id)
            raise ConflictingInstance("this UID is stored with other pixels or another eye")
        return resend

    def flag_resend(self, screening_id: str) -> None:
        with self.archive.engine.begin() as connection:
            changed = [Flag(kind=FlagKind.CHANGED_RESEND)]
            self.publisher.flag(connection, screening_id, changed)
            self.publisher.doubt(connection, screening_id)

    def _add(
        self,
        connection: Connection,
        new: Consignment,
        match: VisitMatch | None,
        twins: Twins,
        resends: dict[tuple[StoredFile, StoredFile], Resend],
    ) -> Admitted:
        repeats = {
            row: twins[row, kept] for row, kept in twins if resends[row, kept] == Resend.SAME
        }
        rows = [row for row in new.rows if row not in repeats]
        if not (match or rows):
            return Admitted(connection, next(iter(repeats.values())), False, False)
        if match:
            repairs = {
                row: kept for row, kept in twins if row in rows and twins[row, kept] == match.visit
            }
            visit = self._join(connection, new, match, rows, repairs)
        else:
            visit = visits.add(connection, _new_visit(new), rows)
        if is_changed := not match or visit != match.visit:
            raised = flags.raised_by_files(connection, visit, new.patient, rows, pushed=new.pushed)
            # Two people in one study are flagged as that, and each is told of the other.
            if not (match or any(flag.kind == FlagKind.MIXED_STUDY for flag in raised)):
                raised += flags.raised_by_identity(connection, visit, new.patient)
            raised += [Flag(kind=kind) for kind in _of_dates(new.identifiers, match)]
            self.publisher.flag(connection, visit.id, raised)
            audit.record(connection, new.sender, audit.Action.SUBMIT, [(visit.id, None)])
        return Admitted(connection, visit, not match, is_changed)

    def _join(
        self,
        connection: Connection,
        new: Consignment,
        match: VisitMatch,
        rows: list[StoredFile],
        repairs: dict[StoredFile, StoredFile],
    ) -> VisitRow:
        """Adds the files and what the request says. Gives the visit's row as it then is."""
        visit, added = match.visit, [row for row in rows if row not in repairs]
        if visit.file_count + len(added) > MAX_VISIT_FILES:
            raise TooLarge(f"the visit is past the limit of {MAX_VISIT_FILES} files")
        if added:
            visits.add_files(
                connection, visit, [replace(f, patient_id=visit.patient_id) for f in added]
            )
        for row, kept in repairs.items():
            self.archive.storage.doubt(kept.key)
            visits.replace_file(
                connection, visit, kept.key, replace(row, added_in=visit.revision + 1)
            )
        if not new.pushed:
            if (context := merged(visit.told, new.context)) != merged(visit.told, Context()):
                visits.change(
                    connection, visit.id, context=context.model_dump_json(), settled_count=0
                )
            if not visit.submitted_by:
                visits.change(connection, visit.id, submitted_by=new.sender)
        return visits.find(connection, visit.id) or visit


def _twins(connection: Connection, new: Consignment, found: Sequence[VisitMatch]) -> Twins:
    return {
        (row, kept): each.visit
        for each in found
        for kept in visits.files_like(connection, each.visit.id, new.rows)
        for row in new.rows
        if is_twin(row, kept)
    }


def _new_visit(new: Consignment) -> VisitRow:
    return VisitRow(
        new.new_id,
        push_key=new.new_id if new.pushed else None,
        study_uid=next(filter(None, (row.study_uid for row in new.rows)), None),
        patient_id=new.patient.id,
        submitted_by=None if new.pushed else new.sender,
        context=None if new.pushed else merged(Context(), new.context).model_dump_json(),
    )


def _of_dates(new: Identifiers, match: VisitMatch | None) -> list[FlagKind]:
    """What is wrong with the new files' times, among themselves or beside the visit's."""
    raised = date_flags(new.captures, datetime.now(UTC))
    if match and new.captures and match.identifiers.captures:
        is_its_own = match.identifiers.is_near(new) or match.expects(new)
        raised += [] if is_its_own else [FlagKind.MIXED_DATES]
    return raised
