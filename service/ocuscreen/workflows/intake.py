"""Accepts images and has them screened. Nothing is acknowledged before it is safely stored."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import (
    ConflictingInstance,
    InvalidRequest,
    Misdirected,
    TooLarge,
    UnreadableImage,
)
from ocuscreen.domain.results import DicomSource, Screening
from ocuscreen.domain.revision import Flag, FlagKind
from ocuscreen.imaging.file import File, images_of, requested
from ocuscreen.metrics import Metrics
from ocuscreen.screening.identity import with_headers
from ocuscreen.settings import Settings
from ocuscreen.store import audit, flags, studies
from ocuscreen.store.audit import Action
from ocuscreen.store.database import lock_names
from ocuscreen.store.studies import StoredFile, Study
from ocuscreen.workflows.archive import Archive, Pending
from ocuscreen.workflows.backlog import Backlog
from ocuscreen.workflows.publishing import Publisher, doubts_of
from ocuscreen.workflows.resends import described, digest_of, is_same_instance, request_digest

MAX_IMAGES = 64
"""In one request. An OCT volume is one image, however many files it comes in."""
MAX_STUDY_OBJECTS = 2048
CHANGED_RESEND = [Flag(kind=FlagKind.CHANGED_RESEND)]


@dataclass(frozen=True)
class Submission:
    """One patient's files, each with its name."""

    uploads: Sequence[tuple[str, Path]]
    context: Context
    caller: str
    idempotency_key: str | None = None
    waits: bool = True


class Intake:
    def __init__(
        self,
        settings: Settings,
        publisher: Publisher,
        backlog: Backlog,
        archive: Archive,
        metrics: Metrics,
    ) -> None:
        self._settings, self._publisher, self._backlog = settings, publisher, backlog
        self._archive, self._engine, self._metrics = archive, archive.engine, metrics
        self.capacity = publisher.capacity

    def submit(self, submission: Submission) -> Screening | Pending:
        """Stores a request's files; and its result and reports too, if the caller waits."""
        if self._settings.role == "intake":
            raise Misdirected("this replica only takes pushed studies; ask an inference replica")
        files = requested(self._archive.received(submission.uploads))
        images = len(images_of(files))
        if images > MAX_IMAGES:
            raise TooLarge(f"the request has {images} images; the limit is {MAX_IMAGES}")
        study, patient = _study_of(submission, files)
        if repeated := self._repeated(study):
            return repeated
        with self._archive.storing() as put:
            stored = []
            for file in files:
                with self._metrics.timing("store"), file.open() as stream:
                    stored.append(described(file, put(stream), patient))
            stored = _without_repeated_uids(stored)
            screening = None
            # With no image there is nothing to wait for, and the screener says why.
            if submission.waits or not images:
                with self._engine.connect() as connection:
                    doubts = doubts_of(_identity_flags(connection, study, patient, stored))
                screening = self._publisher.screen(files, submission.context, doubts)
                screening = screening.model_copy(update={"id": study.id})
            outcome = self._add_request(study, patient, stored, screening) or self._repeated(study)
        assert outcome
        return outcome

    def accept(self, path: Path, sender: str, study_uid: str | None = None) -> DicomSource:
        """Stores one pushed object. Its study is screened once no other has come for a while."""
        if self._settings.role == "inference":
            raise Misdirected("this replica takes no pushed studies; send to an intake replica")
        (file,) = self._archive.received([("the object", path)])
        if not (header := file.header):
            raise UnreadableImage("the object is not DICOM")
        if study_uid not in (None, header.source.study_uid):
            raise InvalidRequest("the object is of another study than the address names")
        if header.is_ours:
            return header.source
        file = replace(file, name=header.source.sop_instance_uid)
        with self._archive.storing() as put, self._metrics.timing("store"):
            with file.open() as stream:
                stored = described(file, put(stream), header.patient)
            with self._engine.begin() as connection:
                _lock_same_images(connection, header.source.study_uid, [stored])
                for study in studies.of_patient_in_study(
                    connection, header.source.study_uid, header.patient
                ):
                    if same_uid := studies.files_of(connection, study.id, file.name):
                        break
                    if study.has_images and not study.withdrawn:
                        self._add_object(connection, study, header.patient, stored, sender)
                        return header.source
        is_same = same_uid[0].fingerprint == stored.fingerprint
        if study.has_images:
            with self._archive.files(same_uid) as (kept,):
                is_same = is_same_instance(kept, file, same_fingerprint=is_same)
        if not is_same:
            self._flag_resend(study)
            raise ConflictingInstance("this UID is stored with other pixels or another eye")
        return header.source

    def _add_object(
        self, connection: Connection, study: Study, patient: Patient, file: StoredFile, sender: str
    ) -> None:
        if study.file_count >= MAX_STUDY_OBJECTS:
            raise TooLarge(f"the study is past the limit of {MAX_STUDY_OBJECTS} objects")
        if not study.file_count:
            self._backlog.check_room(connection)
            raised = flags.raised_by_study(connection, study, patient)
            self._publisher.flag(connection, study.id, raised)
        self._publisher.flag(
            connection, study.id, _identity_flags(connection, study, patient, [file])
        )
        studies.add_file(connection, study, file)
        audit.record(connection, sender, Action.SUBMIT, [(study.id, None)])
        quiet = self._settings.study_quiet_seconds
        self._backlog.add(connection, study.id, study.file_count + 1, quiet)

    def _add_request(
        self,
        study: Study,
        patient: Patient | None,
        stored: Sequence[StoredFile],
        screening: Screening | None,
    ) -> Screening | Pending | None:
        """Stores a request's rows. None if one with the same Idempotency-Key was quicker."""
        with self._engine.begin() as connection:
            _lock_same_images(connection, study.study_uid, stored)
            if not screening:
                self._backlog.check_room(connection)
            study = replace(study, settled_count=len(stored) if screening else 0)
            if not studies.add_request(connection, study, stored):
                return None
            raised = _identity_flags(connection, study, patient, stored)
            self._publisher.flag(connection, study.id, raised)
            audit.record(connection, study.submitted_by or "", Action.SUBMIT, [(study.id, None)])
            if not screening:
                self._backlog.add(connection, study.id, len(stored))
                return Pending(id=study.id)
            screening = self._publisher.publish(connection, screening, None)
        self._publisher.announce(screening)
        return screening

    def _repeated(self, study: Study) -> Screening | Pending | None:
        """What became of the earlier request with this Idempotency-Key, if there was one."""
        if not study.request_key:
            return None
        with self._engine.connect() as connection:
            first = studies.of_request(connection, study.request_key)
        if not first:
            return None
        if first.request_digest != study.request_digest:
            self._flag_resend(first)
            raise ConflictingInstance(
                f"this Idempotency-Key was used for other files or another context, in screening "
                f"{first.id}, which is kept; give each new request a new key"
            )
        outcome = self._archive.outcome(first.id)
        if isinstance(outcome, Screening):
            self._archive.record(study.submitted_by or "", Action.READ, [outcome], "screen")
        return outcome

    def _flag_resend(self, study: Study) -> None:
        with self._engine.begin() as connection:
            self._publisher.flag(connection, study.id, CHANGED_RESEND)


def _study_of(submission: Submission, files: Sequence[File]) -> tuple[Study, Patient | None]:
    headers = [file.header for file in files if file.header]
    patient = with_headers(submission.context, headers).patient
    key = submission.idempotency_key
    study = Study(
        str(uuid.uuid4()),
        study_uid=headers[0].source.study_uid if headers else None,
        patient_id=patient.id if patient else None,
        submitted_by=submission.caller,
        context=submission.context.model_dump_json(),
        request_key=digest_of(submission.caller, key) if key else None,
        request_digest=request_digest(files, submission.context) if key else None,
    )
    return study, patient


def _without_repeated_uids(stored: Sequence[StoredFile]) -> list[StoredFile]:
    """Keeps each UID on one file only: a request may hold an object twice."""
    last = {file.sop_instance_uid: file.key for file in stored}
    return [
        file if last[file.sop_instance_uid] == file.key else replace(file, sop_instance_uid=None)
        for file in stored
    ]


def _lock_same_images(
    connection: Connection, study_uid: str | None, stored: Sequence[StoredFile]
) -> None:
    """Waits for other arrivals of the same images.

    Without it, an image that came under two patients at the same moment would be held for neither.
    """
    marks = [mark for file in stored for mark in (file.sop_instance_uid, file.fingerprint)]
    lock_names(connection, [study_uid, *marks])


def _identity_flags(
    connection: Connection, study: Study, patient: Patient | None, stored: Sequence[StoredFile]
) -> list[Flag]:
    named = patient or Patient()
    return [
        flag for file in stored for flag in flags.raised_by_image(connection, study, named, file)
    ]
