"""Runs work that outlives a crash: DBOS, set up so that it neither loses nor repeats any."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from dbos import (
    DBOS,
    Queue,
    ScheduleInput,
    WorkflowStatus,
)
from sqlalchemy import Engine

from ocuscreen.workflows.heartbeat import Heartbeat
from ocuscreen.workflows.job_client import (
    APPLICATION,
    APPLICATION_VERSION,
    SERIALIZER,
    FailingJob,
    JobClient,
    last_failure,
)

POLL_SECONDS, UNUSED_POLL_SECONDS = 0.5, 5.0
"""Polling is most of what an idle service costs."""
FAST_POLL_SECONDS, FAST_FOR_SECONDS = 0.1, 0.25
"""A queue is polled this often, for this long, after a job of its own was added or ended."""
LONGEST_RETRY_SECONDS = 60
KEEP_FINISHED = timedelta(hours=1)
DRAIN_SECONDS = 5
WATCH_SECONDS = 3
CLOCK_SECONDS = 10
"""How often the delays are checked against the clock, and how far they may be out."""
Chore = Callable[[], object]
log = structlog.get_logger()


@dataclass(frozen=True)
class Retry:
    """What a job returns to give up its worker and be queued again."""

    delay_seconds: float = 0
    priority: int | None = None
    """None keeps the one that it had."""


@dataclass(frozen=True)
class _Kind:
    concurrency: Callable[[], int]
    by_priority: bool
    poll_seconds: float


def backoff_seconds(failures: int) -> float:
    """1 second after the first failure, doubling up to a minute."""
    return float(min(2 ** min(failures - 1, 10), LONGEST_RETRY_SECONDS))


class Jobs(JobClient):
    """Runs jobs. Each kind has its own queue, in which those of one partition run one at a time.

    A job is queued again if it raises, and runs again after a crash, so it must be safe to repeat.
    DBOS's own retries would keep the job's worker, and every attempt's exception with its frames.
    """

    def __init__(self, engine: Engine, heartbeat: Heartbeat) -> None:
        self._engine, self._heartbeat = engine, heartbeat
        self._kinds: dict[str, _Kind] = {}
        self._queues: dict[str, Queue] = {}
        self._concurrency: dict[str, int] = {}
        self._schedules: list[ScheduleInput] = []
        self._running: set[str | None] = set()
        self._idle: set[str] = set()
        self._holders: dict[tuple[str, str | None], str] = {}
        self._fast_until: dict[str, float] = {}
        self._polls_fast, self._stopping = threading.Event(), threading.Event()
        self._chores: dict[str, list[Chore]] = {}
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
        self.schedule("hourly", "17 * * * *", _forget_finished)

    def define(
        self,
        kind: str,
        job: Callable[..., Retry | None],
        *,
        concurrency: int | Callable[[], int],
        by_priority: bool = False,
        is_used: bool = True,
    ) -> None:
        """Defines a kind of job. Partitions are served at random, unless `by_priority`."""

        @DBOS.step(name=f"{kind}.attempt")
        def attempt(*arguments: Any) -> None:
            try:
                retry = self._exclusively(job, arguments) if by_priority else job(*arguments)
            except Exception as error:
                log.exception("a job failed, and will be tried again", kind=kind, of=arguments[0])
                own = _current()
                earlier = last_failure(own)
                failure = FailingJob(
                    kind=kind,
                    screening_id=own.queue_partition_key,
                    failures=earlier.failures + 1 if earlier else 1,
                    cause=_cause(error),
                )
                self._requeue(own, Retry(backoff_seconds(failure.failures)), failure)
            else:
                if retry:
                    self._requeue(_current(), retry)

        @DBOS.workflow(name=kind, max_recovery_attempts=None)
        def workflow(*arguments: Any) -> None:
            self._running.add(DBOS.workflow_id)
            try:
                attempt(*arguments)
            finally:
                self._running.discard(DBOS.workflow_id)
                self._wake(kind)

        self._kinds[kind] = _Kind(
            concurrency if callable(concurrency) else lambda: concurrency,
            by_priority,
            POLL_SECONDS if is_used else UNUSED_POLL_SECONDS,
        )

    def pause(self, seconds: float) -> bool:
        """Waits, keeping the job's worker. False if the service is stopping."""
        return not self._stopping.wait(seconds)

    def schedule(self, name: str, cron: str, chore: Chore) -> None:
        """Has one replica do the chore at each of those times, and again after a crash."""
        self._chores[name] = [chore]

        @DBOS.step(name=f"{name}.attempt")
        def attempt() -> None:
            _run_chores(self._chores[name])

        @DBOS.workflow(name=name)
        def workflow(_scheduled_at: datetime, _context: Any) -> None:
            attempt()

        self._schedules.append({"schedule_name": name, "workflow_fn": workflow, "schedule": cron})

    def every_hour(self, chore: Chore) -> None:
        self._chores["hourly"].append(chore)

    def start(self) -> None:
        """Starts running jobs, and resumes whatever an earlier process left unfinished."""
        DBOS.launch()
        for name, kind in self._kinds.items():
            self._concurrency[name] = kind.concurrency()
            self._queues[name] = DBOS.register_queue(
                name,
                worker_concurrency=self._concurrency[name],
                # DBOS heeds priority only within a partition, so those queues have none of its.
                partition_concurrency=None if kind.by_priority else 1,
                polling_interval_sec=kind.poll_seconds,
            )
        DBOS.apply_schedules(self._schedules)
        for name, seconds, task in (
            ("recovery", WATCH_SECONDS, self._recover),
            ("concurrency", 1, self._resize),
            ("clock", CLOCK_SECONDS, _correct_delays),
        ):
            arguments = name, seconds, task
            threading.Thread(target=self._repeat, args=arguments, name=name, daemon=True).start()
        threading.Thread(target=self._poll_fast, name="job-poll", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=DRAIN_SECONDS)

    def _exclusively(self, job: Callable[..., Retry | None], arguments: Any) -> Retry | None:
        """Runs the job, unless another of its partition is running, here or on another replica.

        A job is marked as running before it looks, so of two at least one sees the other.
        """
        own, later = _current(), Retry(random.uniform(0.1, 1))
        partition = own.name, own.queue_partition_key
        if self._holders.setdefault(partition, own.workflow_id) != own.workflow_id:
            return later
        try:
            if self._heartbeat.is_shared and any(
                other.queue_partition_key == own.queue_partition_key
                and other.executor_id != own.executor_id
                for other in _listed(status="PENDING", queue_name=own.name)
            ):
                return later
            return job(*arguments)
        finally:
            del self._holders[partition]

    def _requeue(
        self, job: WorkflowStatus, retry: Retry, failure: FailingJob | None = None
    ) -> None:
        assert job.input and job.queue_partition_key  # noqa: PT018
        with self._engine.begin() as connection:
            self.enqueue(
                connection,
                job.name,
                job.queue_partition_key,
                *job.input["args"],
                delay_seconds=retry.delay_seconds,
                priority=retry.priority or job.priority,
                failure=failure,
            )

    def _wake(self, kind: str) -> None:
        self._fast_until[kind] = time.monotonic() + FAST_FOR_SECONDS
        self._polls_fast.set()

    def _poll_fast(self) -> None:
        """Wakes busy queues repeatedly: one wake could come before the job's commit."""
        while self._polls_fast.wait() and self.pause(FAST_POLL_SECONDS):
            self._polls_fast.clear()
            for kind, until in self._fast_until.copy().items():
                if time.monotonic() < until:
                    DBOS.wake_queue(kind)
                    self._polls_fast.set()

    def _repeat(self, name: str, seconds: float, task: Callable[[], None]) -> None:
        """Does a task of upkeep until the service stops, and logs each new way that it fails."""
        cause = None
        while self.pause(seconds):
            try:
                task()
                cause = None
            except Exception as error:
                if cause != _cause(error) and not self._stopping.is_set():
                    log.exception("the upkeep of jobs failed, and will be tried again", task=name)
                cause = _cause(error)

    def _resize(self) -> None:
        for name, kind in self._kinds.items():
            if (wanted := kind.concurrency()) != self._concurrency[name]:
                self._queues[name].set_worker_concurrency(wanted)
                self._concurrency[name] = wanted

    def _recover(self) -> None:
        """Queues again the jobs of replicas that are gone, and those that DBOS dropped here.

        It drops a job when it cannot write its own records, as on a full disk. Only one that was
        idle at the last look too is taken for dropped: this time it may be just starting.
        """
        unfinished = _listed(status="PENDING")
        # In this order: a replica is listed before it takes a job.
        gone = {job.executor_id or "" for job in unfinished} - self._heartbeat.living()
        if resumed := gone and DBOS.recover_workflows(sorted(gone)):
            log.warning("the jobs of a replica that is gone are queued again", jobs=len(resumed))
        own = [job for job in unfinished if job.executor_id == self._heartbeat.id]
        idle = {
            job.workflow_id
            for job in (*own, *_listed(status="ERROR", name=list(self._kinds)))
            if job.name in self._kinds and job.workflow_id not in self._running
        }
        for job in filter(None, map(DBOS.get_workflow_status, idle & self._idle)):
            self._requeue(job, Retry(), last_failure(job))
            DBOS.delete_workflows([job.workflow_id])
            log.warning("a job was dropped in an outage, and is queued again", kind=job.name)
        self._idle = idle - self._idle


def _current() -> WorkflowStatus:
    job = DBOS.get_workflow_status(DBOS.workflow_id or "")
    assert job, "only a job asks"
    return job


def _listed(**which: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(**which, load_input=False, load_output=False)


def _cause(error: Exception) -> str:
    """Names an error without its text, which may quote a patient. The system's never does."""
    said = error.strerror if isinstance(error, OSError) else None
    return f"{type(error).__name__}: {said}" if said else type(error).__name__


class ChoreFailed(Exception):
    """Holds only the cause's name, since DBOS stores it."""


def _run_chores(chores: list[Chore]) -> None:
    """Does each chore. A run that fails stays listed until a later one succeeds."""
    causes = []
    for chore in chores:
        try:
            chore()
        except Exception as error:
            log.exception("a scheduled chore failed, and waits for its next time")
            causes.append(_cause(error))
    if causes:
        raise ChoreFailed(", ".join(causes))
    if failed_runs := _listed(status="ERROR", name=_current().name):
        DBOS.delete_workflows([run.workflow_id for run in failed_runs])


def _correct_delays() -> None:
    """Restarts the delays that end further off than they were long: the clock has stepped back."""
    for job in _listed(status="DELAYED"):
        delay = (job.attributes or {}).get("delay_seconds")
        if delay and (job.delay_until_epoch_ms or 0) / 1000 > time.time() + delay + CLOCK_SECONDS:
            DBOS.set_workflow_delay(job.workflow_id, delay_seconds=delay)


def _forget_finished() -> None:
    before = (datetime.now(UTC) - KEEP_FINISHED).isoformat()
    while old := _listed(status="SUCCESS", end_time=before, limit=1000):
        DBOS.delete_workflows([workflow.workflow_id for workflow in old])
