"""Work that outlives a crash: DBOS, set up so that it neither loses nor repeats any."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, ScheduleInput
from sqlalchemy import Connection, Engine

from ocuscreen.domain.errors import OcuscreenError
from ocuscreen.workflows.heartbeat import Heartbeat

APPLICATION = "ocuscreen"
APPLICATION_VERSION = "1"
"""DBOS recovers only work of its own version. Keep this, and rename a job whose steps change."""
SERIALIZER = DBOSPortableJSONSerializer()  # the default is pickle
POLL_SECONDS, UNUSED_POLL_SECONDS = 0.5, 5.0
"""Polling is most of what an idle service costs."""
FAST_POLL_SECONDS, FAST_FOR_SECONDS = 0.1, 0.25
"""A queue is polled this often, for this long, after a job of its own was added or ended."""
LONGEST_RETRY_SECONDS = 60
ATTEMPTS = 1_000_000
"""About two years."""
KEEP_FINISHED = timedelta(hours=1)
DRAIN_SECONDS = 5
WATCH_SECONDS = 3
log = structlog.get_logger()


def migrate_queues(engine: Engine) -> None:
    """Creates or upgrades DBOS's own tables, for a process that adds jobs and runs none."""
    logging.getLogger("dbos").setLevel(logging.ERROR)
    DBOS.migrate(engine.url.render_as_string(hide_password=False))


class JobClient:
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
        """Adds a job, which exists if and only if the caller's transaction commits."""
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
        if not delay_seconds:
            self._wake(kind)

    def _wake(self, kind: str) -> None:
        """Notes that a job of this kind is about to be ready. Only a process that runs it cares."""


class Jobs(JobClient):
    """Runs jobs. Each kind has its own queue, in which those of one partition run singly, in order.

    A job is retried until it returns, and runs again after a crash, so it must be safe to repeat.
    """

    def __init__(self, engine: Engine, heartbeat: Heartbeat) -> None:
        self._engine, self._heartbeat = engine, heartbeat
        self._queues: dict[str, tuple[int, float]] = {}
        self._schedules: list[ScheduleInput] = []
        self._running: set[str | None] = set()
        self._fast_until: dict[str, float] = {}
        self._polls_fast, self._stopping = threading.Event(), threading.Event()
        self._hourly: list[Callable[[], None]] = [_forget_finished]
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": heartbeat.id,
                "system_database_url": engine.url.render_as_string(hide_password=False),
                "system_database_engine": engine,
                "serializer": SERIALIZER,
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )
        super().__init__(engine)
        self.schedule("hourly", "17 * * * *", self._do_hourly)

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
                self._wake(kind)

        self._queues[kind] = concurrency, POLL_SECONDS if is_used else UNUSED_POLL_SECONDS

    def was_interrupted(self) -> bool:
        """Whether a process died, or was stopped, while it ran the job that asks."""
        job = DBOS.get_workflow_status(DBOS.workflow_id or "")
        return bool(job and (job.recovery_attempts or 0) > 1)

    def schedule(self, name: str, cron: str, chore: Callable[[], None]) -> None:
        """Has one replica do the chore at each of those times, and again after a crash."""
        step = DBOS.step(name=f"{name}.attempt")(lambda: _run_chore(chore))

        @DBOS.workflow(name=name)
        def workflow(_scheduled_at: datetime, _context: Any) -> None:
            step()

        self._schedules.append({"schedule_name": name, "workflow_fn": workflow, "schedule": cron})

    def every_hour(self, chore: Callable[[], None]) -> None:
        self._hourly.append(chore)

    def start(self) -> None:
        """Starts running jobs, and resumes whatever an earlier process left unfinished."""
        DBOS.launch()
        for kind, (concurrency, poll_seconds) in self._queues.items():
            DBOS.register_queue(
                kind,
                worker_concurrency=concurrency,
                partition_concurrency=1,
                polling_interval_sec=poll_seconds,
            )
        DBOS.apply_schedules(self._schedules)
        threading.Thread(target=self._watch, name="job-watch", daemon=True).start()
        threading.Thread(target=self._poll_fast, name="job-poll", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=DRAIN_SECONDS)

    def _do_hourly(self) -> None:
        for chore in self._hourly:
            _run_chore(chore)

    def _wake(self, kind: str) -> None:
        self._fast_until[kind] = time.monotonic() + FAST_FOR_SECONDS
        self._polls_fast.set()

    def _poll_fast(self) -> None:
        """Wakes busy queues repeatedly: one wake could come before the job's commit."""
        while self._polls_fast.wait() and not self._stopping.wait(FAST_POLL_SECONDS):
            self._polls_fast.clear()
            for kind, until in self._fast_until.copy().items():
                if time.monotonic() < until:
                    DBOS.wake_queue(kind)
                    self._polls_fast.set()

    def _watch(self) -> None:
        idle_before: set[str] = set()
        while not self._stopping.wait(WATCH_SECONDS):
            try:
                idle_before = self._recover(idle_before)
            except Exception:  # the outage is not over, and is logged by the work that it stops
                continue

    def _recover(self, idle_before: set[str]) -> set[str]:
        """Queues again the jobs of replicas that are gone, and those that DBOS dropped here.

        It drops a job when it cannot write its own records, as on a full disk. Only one that was
        idle at the last look too is taken for dropped: this time it may be just starting.
        """
        unfinished = DBOS.list_workflows(status="PENDING", load_output=False)
        # In this order: a replica is listed before it takes a job.
        gone = {job.executor_id or "" for job in unfinished} - self._heartbeat.living()
        if resumed := gone and DBOS.recover_workflows(sorted(gone)):
            log.warning("the jobs of a replica that is gone are queued again", jobs=len(resumed))
        own = [job for job in unfinished if job.executor_id == self._heartbeat.id]
        idle = {
            job.workflow_id: job
            for job in (*own, *DBOS.list_workflows(status="ERROR", load_output=False))
            if job.name in self._queues and job.workflow_id not in self._running
        }
        for job in (idle[workflow_id] for workflow_id in idle_before & idle.keys()):
            assert job.input and job.queue_partition_key  # noqa: PT018
            with self._engine.begin() as connection:
                self.enqueue(connection, job.name, job.queue_partition_key, *job.input["args"])
            DBOS.delete_workflows([job.workflow_id])
            log.warning("a job was dropped in an outage, and is queued again", kind=job.name)
        return idle.keys() - idle_before


def _run_chore(chore: Callable[[], None]) -> None:
    try:
        chore()
    except Exception:
        log.exception("a scheduled chore failed, and waits for its next time")


def _forget_finished() -> None:
    before = (datetime.now(UTC) - KEEP_FINISHED).isoformat()
    while old := DBOS.list_workflows(
        status="SUCCESS", end_time=before, limit=1000, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in old])
