"""Work that outlives a crash: DBOS, set up so that it neither loses nor repeats any."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Connection, Engine

from ocuscreen.domain.errors import OcuscreenError

APPLICATION = "ocuscreen"
APPLICATION_VERSION = "1"
"""DBOS recovers only work of its own version. Keep this, and rename a job whose steps change."""
SERIALIZER = DBOSPortableJSONSerializer()  # the default is pickle
POLL_SECONDS, UNUSED_POLL_SECONDS = 0.05, 5.0
"""Polling is most of what an idle service costs."""
LONGEST_RETRY_SECONDS = 60
ATTEMPTS = 1_000_000
"""About two years."""
KEEP_FINISHED = timedelta(days=1)
DRAIN_SECONDS = 5
WATCH_SECONDS = 5
log = structlog.get_logger()


class Queues:
    """Adds jobs, from the service or from a command beside it."""

    def __init__(self, engine: Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine, serializer=SERIALIZER, application_name=APPLICATION
        )

    def enqueue(
        self,
        connection: Connection,
        kind: str,
        partition: str,
        *arguments: str | int,
        delay_seconds: float = 0,
    ) -> None:
        """The job exists if, and only if, the caller's transaction commits."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": kind,
                "queue_name": kind,
                "queue_partition_key": partition,
                "app_version": APPLICATION_VERSION,
                **({"delay_seconds": delay_seconds} if delay_seconds else {}),  # type: ignore[typeddict-item]
            },
            *arguments,
        )


class Jobs(Queues):
    """Each kind of job has its own queue, in which jobs of one partition run singly and in order.

    A job is retried until it returns, and runs again after a crash, so it must be safe to repeat.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._queues: dict[str, tuple[int, float]] = {}
        self._running: set[str | None] = set()
        self._stopping = threading.Event()
        self._hourly: list[Callable[[], None]] = [_forget_finished]
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "system_database_url": engine.url.render_as_string(hide_password=False),
                "system_database_engine": engine,
                "serializer": SERIALIZER,
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )
        super().__init__(engine)

    def define(
        self, kind: str, job: Callable[..., None], *, concurrency: int, is_used: bool = True
    ) -> None:
        @DBOS.step(
            name=f"{kind}.attempt",
            retries_allowed=True,
            max_attempts=ATTEMPTS,
            max_interval_seconds=LONGEST_RETRY_SECONDS,
        )
        def attempt(*arguments: Any) -> None:
            try:
                job(*arguments)
            except OcuscreenError:
                raise  # expected, and already reported by the job
            except Exception:
                log.exception(
                    "a job failed, and will be tried again", kind=kind, arguments=arguments
                )
                raise

        @DBOS.workflow(name=kind, max_recovery_attempts=None)
        def workflow(*arguments: Any) -> None:
            self._running.add(DBOS.workflow_id)
            try:
                attempt(*arguments)
            finally:
                self._running.discard(DBOS.workflow_id)

        self._queues[kind] = concurrency, POLL_SECONDS if is_used else UNUSED_POLL_SECONDS

    def every_hour(self, chore: Callable[[], None]) -> None:
        self._hourly.append(chore)

    def start(self) -> None:
        """Also resumes whatever an earlier process left unfinished."""

        @DBOS.workflow(name="forget-finished")
        def chores(_scheduled_at: datetime, _context: Any) -> None:
            for chore in self._hourly:
                chore()

        DBOS.launch()
        for kind, (concurrency, poll_seconds) in self._queues.items():
            DBOS.register_queue(
                kind,
                worker_concurrency=concurrency,
                partition_concurrency=1,
                polling_interval_sec=poll_seconds,
            )
        DBOS.apply_schedules(
            [{"schedule_name": "forget-finished", "workflow_fn": chores, "schedule": "17 * * * *"}]
        )
        threading.Thread(target=self._watch, name="job-watch", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=DRAIN_SECONDS)

    def _watch(self) -> None:
        """Queues again any job that DBOS dropped because it could not write its own records.

        After a full disk, such a job would block its partition until the next start.
        """
        suspects: set[str] = set()
        while not self._stopping.wait(WATCH_SECONDS):
            try:
                suspects = self._requeue(suspects)
            except Exception:  # the outage is not over, and is logged by the work that it stops
                continue

    def _requeue(self, suspects: set[str]) -> set[str]:
        """Only a job that was idle at the last look too: this time it may be just starting."""
        unfinished = DBOS.list_workflows(
            status=["PENDING", "ERROR"], name=list(self._queues), load_output=False
        )
        idle = {job.workflow_id: job for job in unfinished if job.workflow_id not in self._running}
        for job in (idle[workflow_id] for workflow_id in suspects & idle.keys()):
            assert job.input and job.queue_partition_key  # noqa: PT018
            with self._engine.begin() as connection:
                self.enqueue(connection, job.name, job.queue_partition_key, *job.input["args"])
            DBOS.delete_workflows([job.workflow_id])
            log.warning("a job was dropped in an outage, and is queued again", kind=job.name)
        return idle.keys() - suspects


def _forget_finished() -> None:
    before = (datetime.now(UTC) - KEEP_FINISHED).isoformat()
    while old := DBOS.list_workflows(
        status="SUCCESS", end_time=before, limit=1000, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in old])
