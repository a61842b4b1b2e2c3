"""Screens what was stored and acknowledged earlier: pushed studies and queued requests."""

import json
from datetime import UTC, datetime

import structlog
from sqlalchemy import Connection

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import Busy, OcuscreenError
from ocuscreen.domain.reasons import ReasonCode
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import EyeStatus
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings
from ocuscreen.store import flags, results, studies
from ocuscreen.store.studies import StoredFile, Study
from ocuscreen.workflows.archive import FAILURES, Archive
from ocuscreen.workflows.job_client import JobClient
from ocuscreen.workflows.jobs import Jobs
from ocuscreen.workflows.publishing import Publisher, doubts_of

STUDY_JOB = "screen-study"
log = structlog.get_logger()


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
        jobs.define(STUDY_JOB, self._run, concurrency=publisher.capacity)
        metrics.queue_depth.follow("studies", self._depth)

    def check_room(self, connection: Connection) -> None:
        if studies.count_unsettled(connection) >= self._settings.max_backlog:
            raise Busy("too many studies are waiting to be screened; send it again later")

    def add(
        self,
        connection: Connection,
        screening_id: str,
        file_count: int,
        delay_seconds: float = 0,
        *,
        has_waited: bool = False,
    ) -> None:
        """Queues a screening. The job does nothing if by then over `file_count` files have come."""
        arguments = screening_id, file_count, has_waited
        self._jobs.enqueue(
            connection, STUDY_JOB, screening_id, *arguments, delay_seconds=delay_seconds
        )

    def _run(self, screening_id: str, file_count: int, has_waited: bool) -> None:
        while not self._settle(screening_id, file_count, has_waited):
            pass

    def _settle(self, screening_id: str, file_count: int, has_waited: bool) -> bool:
        """Screens the study and publishes its result.

        False if a flag or a signature came meanwhile, which the result must then mention.
        """
        with self._engine.connect() as connection:
            study = studies.find(connection, screening_id)
            if not study or not study.settled_count < study.file_count == file_count:
                return True
            stored = studies.files_of(connection, study.id)[:file_count]
            doubts, earlier = _standing(connection, study)
        if study.withdrawn or all(file.why_not_screened for file in stored[study.settled_count :]):
            with self._engine.begin() as connection:
                studies.settle(connection, study)
            return True
        try:
            screening = self._screen(study, stored, doubts)
        except FAILURES as error:
            if study.push_key:
                raise
            self._fail(study, error)
            return True

        wait = self._settings.study_incomplete_seconds - self._settings.study_quiet_seconds
        is_complete = all(eye.status == EyeStatus.ASSESSED for eye in screening.eyes.values())
        with self._engine.begin() as connection:
            if study.push_key and not (is_complete or has_waited or wait <= 0):
                studies.keep_draft(connection, study, screening.model_dump_json())
                self.add(connection, study.id, file_count, wait, has_waited=True)
                return True
            studies.lock(connection, study.id)
            if _standing(connection, study) != (doubts, earlier):
                return False
            if not studies.settle(connection, study):
                return True
            screening = screening.model_copy(update={"created_at": datetime.now(UTC)})
            screening = self._publisher.publish(connection, screening, earlier)
        self._publisher.announce(screening)
        return True

    def _screen(
        self, study: Study, stored: list[StoredFile], doubts: list[ReasonCode]
    ) -> Screening:
        if study.draft:
            draft = Screening.model_validate_json(study.draft)
            if set(doubts) <= {reason.code for reason in draft.grounds}:
                return draft
        context = Context.model_validate_json(study.context or "{}")
        with self._archive.files(stored) as files:
            screening = self._publisher.screen(
                files, context, doubts, keep_unreadable=bool(study.push_key)
            )
        return screening.model_copy(update={"id": study.id})

    def _fail(self, study: Study, error: OcuscreenError) -> None:
        with self._engine.begin() as connection:
            studies.settle(connection, study, json.dumps([error.code, str(error)]))
        log.warning("a queued request has no result", screening=study.id, cause=error.code)

    def _depth(self) -> int:
        with self._engine.connect() as connection:
            return studies.count_unsettled(connection)


def queue_all(connection: Connection, client: JobClient) -> None:
    """Queues every unsettled study, for rows that were copied without their jobs."""
    for study in studies.unsettled(connection):
        client.enqueue(connection, STUDY_JOB, study.id, study.id, study.file_count, False)


def _standing(connection: Connection, study: Study) -> tuple[list[ReasonCode], Screening | None]:
    """The doubts that a new result must give, and the revision that it follows."""
    earlier = results.find(connection, study.id)
    doubts = doubts_of(flags.still_open(connection, [study.id])[study.id])
    return [*doubts, *([ReasonCode.REOPENED] if earlier and earlier.review else [])], earlier
