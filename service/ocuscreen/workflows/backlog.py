"""Brings a visit's result up to date with its files, at once or as a durable job."""

import json
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import structlog
from sqlalchemy import Connection

from ocuscreen.domain.errors import Busy
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import EyeStatus
from ocuscreen.metrics import Metrics
from ocuscreen.screening.pipeline import Evidence
from ocuscreen.settings import Settings
from ocuscreen.store import evidence, results, visits
from ocuscreen.store.visits import StoredFile, VisitRow
from ocuscreen.workflows.archive import FAILURES, Archive
from ocuscreen.workflows.job_client import JobClient
from ocuscreen.workflows.jobs import Jobs
from ocuscreen.workflows.publishing import Publisher

STUDY_JOB = "screen-study"
VISIT_LOCKS = 1024
log = structlog.get_logger()


@dataclass(frozen=True)
class _Snapshot:
    """A visit as it was when its screening began."""

    visit: VisitRow
    stored: list[StoredFile]
    read: Evidence
    can_fail: bool
    """Its one queued request gets the error that it would have got had it waited."""


class Backlog:
    def __init__(
        self,
        settings: Settings,
        publisher: Publisher,
        archive: Archive,
        jobs: Jobs,
        metrics: Metrics,
    ) -> None:
        self._settings, self._publisher, self._jobs = settings, publisher, jobs
        self._archive, self._engine = archive, archive.engine
        self._locks = [threading.Lock() for _ in range(VISIT_LOCKS)]
        jobs.define(STUDY_JOB, self._run, concurrency=publisher.capacity)
        metrics.queue_depth.follow("studies", self._depth)

    def check_room(self, connection: Connection) -> None:
        """Refuses the visit that has just been added, if it is one too many."""
        if visits.count_unsettled(connection) > self._settings.max_backlog:
            raise Busy("too many studies are waiting to be screened; send it again later")

    def add(
        self,
        connection: Connection,
        visit: VisitRow,
        delay_seconds: float,
        *,
        may_wait: bool = False,
    ) -> None:
        """Queues a screening. The job does nothing if by then more files have come.

        If it `may_wait` and finds an eye missing, it gives that eye some more time.
        """
        arguments = visit.id, visit.file_count, not may_wait
        self._jobs.enqueue(connection, STUDY_JOB, visit.id, *arguments, delay_seconds=delay_seconds)

    def settle(self, screening_id: str) -> None:
        """Gives the visit its next revision now, if anything has changed since its last."""
        while not self._settle(screening_id):
            pass

    def preview(self, screening_id: str) -> None:
        """Reads the pictures of a visit that is still arriving, and keeps a draft of its result."""
        with self._unsettled(screening_id) as snapshot:
            if not snapshot:
                return
            has_image = not all(file.why_not_screened for file in snapshot.stored)
            draft = self._screen(replace(snapshot, can_fail=False)) if has_image else None
            with self._engine.begin() as connection:
                if _keep_evidence(connection, snapshot):
                    _keep_draft(connection, snapshot.visit, draft)

    def _run(self, screening_id: str, file_count: int, has_waited: bool) -> None:
        while not self._settle(screening_id, file_count, not has_waited):
            pass

    def _settle(
        self,
        screening_id: str,
        file_count: int | None = None,
        may_wait: bool = False,
    ) -> bool:
        """Screens the visit and publishes its result. False if it changed meanwhile."""
        with self._unsettled(screening_id) as snapshot:
            if not snapshot or file_count not in (None, snapshot.visit.file_count):
                return True
            visit, screening, failure = snapshot.visit, None, None
            unseen = snapshot.stored[visit.settled_count :]
            if visit.is_open and not all(file.why_not_screened for file in unseen):
                try:
                    screening = self._screen(snapshot)
                except FAILURES as error:
                    if not snapshot.can_fail:
                        raise
                    failure = json.dumps([error.code, str(error)])
                    log.warning(
                        "a queued request has no result", screening=visit.id, cause=error.code
                    )

            wait = self._settings.study_incomplete_seconds - self._settings.study_quiet_seconds
            with self._engine.begin() as connection:
                if not _keep_evidence(connection, snapshot):
                    return False
                if (
                    screening
                    and may_wait
                    and wait > 0
                    and not (snapshot.can_fail or _has_both_eyes(screening))
                ):
                    _keep_draft(connection, visit, screening)
                    self.add(connection, visit, wait)
                    return True
                visits.settle(connection, visit, failure)
                if not screening:
                    return True
                earlier = results.find(connection, visit.id)
                screening = self._publisher.publish(
                    connection, _following(screening, earlier), earlier
                )
        self._publisher.announce(screening)
        return True

    @contextmanager
    def _unsettled(self, screening_id: str) -> Iterator[_Snapshot | None]:
        """Takes this process's turn at the visit, so that no two threads read the same picture."""
        with self._locks[zlib.crc32(screening_id.encode()) % VISIT_LOCKS]:
            snapshot = None
            with self._engine.connect() as connection:
                visit = visits.find(connection, screening_id)
                if visit and visit.settled_count < visit.file_count:
                    counts = [r.queued_count for r in visits.requests_of(connection, visit.id)]
                    snapshot = _Snapshot(
                        visit,
                        visits.files_of(connection, visit.id)[: visit.file_count],
                        evidence.of_visit(connection, visit.id),
                        counts == [visit.file_count] and not (visit.push_key or visit.revision),
                    )
            yield snapshot

    def _screen(self, snapshot: _Snapshot) -> Screening:
        visit = snapshot.visit
        with self._archive.visit_files(visit, snapshot.stored) as files:
            if snapshot.can_fail:
                files = [replace(f, receipt=replace(f.receipt, can_refuse=True)) for f in files]
            return self._publisher.screen(files, visit.told, snapshot.read, visit.id)

    def _depth(self) -> int:
        with self._engine.connect() as connection:
            return visits.count_unsettled(connection)


def queue_all(connection: Connection, client: JobClient) -> None:
    """Queues every unsettled visit, for rows that were copied without their jobs."""
    for visit in visits.unsettled(connection):
        client.enqueue(connection, STUDY_JOB, visit.id, visit.id, visit.file_count, False)


def _keep_evidence(connection: Connection, snapshot: _Snapshot) -> bool:
    """Locks the visit and stores what was read. False if the visit is no longer as it was."""
    then = snapshot.visit
    if not (now := visits.locked(connection, then.id)):
        return False
    is_same = (now.settled_count, now.withdrawn, now.context) == (
        then.settled_count,
        then.withdrawn,
        then.context,
    )
    is_same = is_same and visits.files_of(connection, then.id) == snapshot.stored
    (evidence.keep_only if is_same else evidence.add)(connection, then.id, snapshot.read)
    return is_same


def _keep_draft(connection: Connection, visit: VisitRow, draft: Screening | None) -> None:
    document = draft and draft.model_dump_json()
    visits.change(connection, visit.id, draft=document, drafted_count=visit.file_count)


def _has_both_eyes(screening: Screening) -> bool:
    return all(
        eye.status in (EyeStatus.ASSESSED, EyeStatus.ABSENT) for eye in screening.eyes.values()
    )


def _following(screening: Screening, earlier: Screening | None) -> Screening:
    """Keeps what earlier reports were filed under, so that a correction reaches the same place."""
    filed = {
        name: value
        for name in ("study_uid", "accession_number", "order_number")
        if (value := getattr(earlier, name, None))
    }
    return screening.model_copy(update=filed | {"created_at": datetime.now(UTC)})
