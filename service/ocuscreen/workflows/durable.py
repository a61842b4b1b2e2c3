"""Work that outlives a crash: DBOS, set up so that it neither loses nor repeats any."""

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
POLL_SECONDS = 0.05
LONGEST_RETRY_SECONDS = 60
ATTEMPTS = 1_000_000
"""About two years."""
KEEP_FINISHED = timedelta(days=1)
DRAIN_SECONDS = 5
log = structlog.get_logger()


class Jobs:
    """Each kind of job has its own queue, in which jobs of one partition run singly and in order.

    A job is retried until it returns, and runs again after a crash, so it must be safe to repeat.
    """

    def __init__(self, engine: Engine) -> None:
        self._concurrency: dict[str, int] = {}
        serializer = DBOSPortableJSONSerializer()  # the default is pickle
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "system_database_url": engine.url.render_as_string(hide_password=False),
                "system_database_engine": engine,
                "serializer": serializer,
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )
        self._client = DBOSClient(
            system_database_engine=engine, serializer=serializer, application_name=APPLICATION
        )

    def define(self, kind: str, job: Callable[..., None], *, concurrency: int) -> None:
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
            attempt(*arguments)

        self._concurrency[kind] = concurrency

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

    def start(self) -> None:
        """Also resumes whatever an earlier process left unfinished."""
        forget = DBOS.workflow(name="forget-finished")(_forget_finished)
        DBOS.launch()
        for kind, concurrency in self._concurrency.items():
            DBOS.register_queue(
                kind,
                worker_concurrency=concurrency,
                partition_concurrency=1,
                polling_interval_sec=POLL_SECONDS,
            )
        DBOS.apply_schedules(
            [{"schedule_name": "forget-finished", "workflow_fn": forget, "schedule": "17 * * * *"}]
        )

    def stop(self) -> None:
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=DRAIN_SECONDS)


def _forget_finished(_scheduled_at: object, _context: object) -> None:
    before = (datetime.now(UTC) - KEEP_FINISHED).isoformat()
    while old := DBOS.list_workflows(
        status="SUCCESS", end_time=before, limit=1000, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in old])
