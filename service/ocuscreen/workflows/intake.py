"""Accepts images and has them screened. Nothing is acknowledged before it is safely stored."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import (
    ConflictingInstance,
    InvalidRequest,
    Misdirected,
    TooLarge,
    UnreadableImage,
)
from ocuscreen.domain.results import DicomSource, Screening
from ocuscreen.imaging.file import File, images_of, requested
from ocuscreen.metrics import Metrics
from ocuscreen.screening.identity import labelled
from ocuscreen.screening.pipeline import Evidence
from ocuscreen.settings import Settings
from ocuscreen.store import evidence, visits
from ocuscreen.store.audit import Action
from ocuscreen.store.visits import RequestRow
from ocuscreen.workflows.admission import Admission, Admitted, Consignment, consignment_of
from ocuscreen.workflows.archive import Archive, Pending
from ocuscreen.workflows.backlog import Backlog
from ocuscreen.workflows.publishing import Publisher
from ocuscreen.workflows.resends import digest_of, request_digest

MAX_IMAGES = 64
"""In one request. An OCT volume is one image, however many files it comes in."""


@dataclass(frozen=True)
class Submission:
    """One patient's files, each with its name."""

    uploads: Sequence[tuple[str, Path]]
    context: Context
    caller: str
    idempotency_key: str | None = None
    waits: bool = True
    screening_id: str | None = None
    """The visit to add them to. Without it, they join the one that they belong to, if any."""


class _KeyTaken(Exception):
    """Another request with the same Idempotency-Key was quicker."""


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
        self._admission, self.capacity = Admission(archive, publisher), publisher.capacity

    def submit(self, submission: Submission) -> Screening | Pending:
        """Stores a request's files; and its visit's result and reports too, if the caller waits."""
        if self._settings.role == "intake":
            raise Misdirected("this replica only takes pushed studies; ask an inference replica")
        files, context = requested(self._archive.received(submission.uploads)), submission.context
        images = len(images_of(files))
        if images > MAX_IMAGES:
            raise TooLarge(f"the request has {images} images; the limit is {MAX_IMAGES}")
        files = labelled(files, context, can_refuse=True)
        request = _request_of(submission, files)
        if repeated := self._repeated(request):
            return repeated
        with self._archive.storing() as put, suppress(_KeyTaken):
            with self._metrics.timing("store"):
                new = consignment_of(
                    files, context, put, submission.caller, screening_id=submission.screening_id
                )
            # With no image there is nothing to wait for, and the screener says why.
            if submission.waits or not images:
                return self._screen_now(new, request)
            return self._queue(new, request)
        outcome = self._repeated(request)
        assert outcome
        return outcome

    def accept(self, path: Path, sender: str, study_uid: str | None = None) -> DicomSource:
        """Stores one pushed object. Its visit is screened once no other has come for a while."""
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
            new = consignment_of([file], Context(), put, sender, pushed=True)
            with self._admission.admitting(new) as admitted:
                self._enqueue(admitted, self._settings.study_quiet_seconds, may_wait=True)
        return header.source

    def _screen_now(self, new: Consignment, request: RequestRow) -> Screening | Pending:
        """Reads the files before any commit, so that a refused request leaves nothing."""
        read: Evidence = {}
        with self._engine.connect() as connection:
            for likely in self._admission.visits_for(connection, new)[:1]:
                read = evidence.of_visit(connection, likely.visit.id)
        alone = self._publisher.screen(new.files, new.context, read, new.new_id)
        with self._admission.admitting(new) as admitted:
            connection, visit = admitted.connection, admitted.visit
            _record(admitted, request)
            evidence.add(connection, visit.id, read)
            if admitted.is_new:
                visits.settle(connection, visit)
                alone = self._publisher.publish(connection, alone, None)
            elif admitted.is_changed:  # in case this process dies before it has settled the visit
                self._backlog.add(connection, visit, self._settings.study_quiet_seconds)
        if admitted.is_new:
            self._publisher.announce(alone)
            return alone
        self._backlog.settle(visit.id)
        return self._outcome(visit.id, request)

    def _queue(self, new: Consignment, request: RequestRow) -> Pending:
        with self._admission.admitting(new) as admitted:
            _record(admitted, replace(request, queued_count=admitted.visit.file_count))
            self._enqueue(admitted, 0, may_wait=False)
        return Pending(id=admitted.visit.id)

    def _enqueue(self, admitted: Admitted, delay_seconds: float, *, may_wait: bool) -> None:
        if admitted.is_new:
            self._backlog.check_room(admitted.connection)
        if admitted.is_changed:
            self._backlog.add(admitted.connection, admitted.visit, delay_seconds, may_wait=may_wait)

    def _repeated(self, request: RequestRow) -> Screening | Pending | None:
        """What became of the earlier request with this Idempotency-Key, if there was one."""
        if not request.idempotency_key:
            return None
        with self._engine.connect() as connection:
            first = visits.request_with(connection, request.idempotency_key)
        if not first:
            return None
        if first.digest != request.digest:
            self._admission.flag_resend(first.screening_id)
            raise ConflictingInstance(
                f"this Idempotency-Key was used for other files or another context, in screening "
                f"{first.screening_id}, which is kept; give each new request a new key"
            )
        if not first.queued_count:  # the first try may have failed after its files were stored
            self._backlog.settle(first.screening_id)
        return self._outcome(first.screening_id, request)

    def _outcome(self, screening_id: str, request: RequestRow) -> Screening | Pending:
        outcome = self._archive.outcome(screening_id)
        if isinstance(outcome, Screening):
            self._archive.record(request.submitted_by, Action.READ, [outcome], "screen")
        return outcome


def _request_of(submission: Submission, files: Sequence[File]) -> RequestRow:
    """The request's row, but for its visit."""
    request = RequestRow(str(uuid.uuid4()), "", submission.caller)
    if not (key := submission.idempotency_key):
        return request
    digest = request_digest(files, submission.context, *filter(None, [submission.screening_id]))
    return replace(request, idempotency_key=digest_of(submission.caller, key), digest=digest)


def _record(admitted: Admitted, request: RequestRow) -> None:
    if not visits.add_request(
        admitted.connection, replace(request, screening_id=admitted.visit.id)
    ):
        raise _KeyTaken
