"""Adds durable jobs to DBOS's queues, and lists those that keep failing."""

import logging
import uuid
from functools import partial

from dbos import (
    DBOS,
    DBOSClient,
    DBOSPortableJSONSerializer,
    EnqueueOptions,
    WorkflowStatus,
)
from sqlalchemy import Connection, Engine

from ocuscreen.domain.value import Value

APPLICATION = "ocuscreen"
APPLICATION_VERSION = "1"
"""DBOS recovers only work of its own version. Keep this, and rename a job whose steps change."""
SERIALIZER = DBOSPortableJSONSerializer()  # the default is pickle
FAILING = "failing-"
"""Starts the id of a job that follows a failed one, so that those can be listed."""
MOST_LISTED = 1000


class FailingJob(Value):
    kind: str
    screening_id: str | None
    """None for a scheduled chore."""
    failures: int
    cause: str
    """Of the latest failure. The log has its traceback."""


def migrate_queues(engine: Engine) -> None:
    """Creates or upgrades DBOS's own tables, for a process that adds jobs and runs none."""
    logging.getLogger("dbos").setLevel(logging.ERROR)
    DBOS.migrate(engine.url.render_as_string(hide_password=False))


class JobClient:
    """Adds and lists jobs, from the service or from a command beside it."""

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
        priority: int | None = None,
        failure: FailingJob | None = None,
    ) -> None:
        """Adds a job, which exists if and only if the caller's transaction commits."""
        options: EnqueueOptions = {
            "workflow_name": kind,
            "queue_name": kind,
            "queue_partition_key": partition,
            "app_version": APPLICATION_VERSION,
        }
        if priority:
            options["priority"] = priority
        if delay_seconds:
            options["delay_seconds"] = delay_seconds
            options["attributes"] = {"delay_seconds": delay_seconds}
        if failure:
            options["workflow_id"] = f"{FAILING}{uuid.uuid4()}"
            options.setdefault("attributes", {})["failure"] = failure.model_dump()
        self._client.enqueue_in_transaction(connection, options, *arguments)
        if not delay_seconds:
            self._wake(kind)

    def failing(self) -> list[FailingJob]:
        """The jobs and chores whose latest run failed, those with the most failures first."""
        listed = partial(self._client.list_workflows, limit=MOST_LISTED, load_input=False)
        retried = listed(workflow_id_prefix=FAILING, status=["DELAYED", "ENQUEUED", "PENDING"])
        found = list(filter(None, map(last_failure, retried)))
        chores: dict[str, FailingJob] = {}
        for run in (run for run in listed(status="ERROR") if run.schedule_name):
            count = chores[run.name].failures + 1 if run.name in chores else 1
            chores[run.name] = FailingJob(
                kind=run.name, screening_id=None, failures=count, cause=str(run.error)
            )
        return sorted([*found, *chores.values()], key=lambda job: -job.failures)

    def _wake(self, kind: str) -> None:
        """Notes that a job of this kind is about to be ready. Only a process that runs it cares."""


def last_failure(job: WorkflowStatus) -> FailingJob | None:
    """How the job that this one follows failed, if it did."""
    failure = (job.attributes or {}).get("failure")
    return FailingJob(**failure) if failure else None
