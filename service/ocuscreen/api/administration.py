"""The routes that correct, replay, erase and audit. Each needs an administrator's key."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ocuscreen.api.dependencies import Administrator, TheArchive, TheService
from ocuscreen.api.problems import documented
from ocuscreen.api.screenings import with_links
from ocuscreen.domain.context import Identifier
from ocuscreen.domain.results import Screening
from ocuscreen.domain.value import Value
from ocuscreen.store import audit, deliveries
from ocuscreen.store.deliveries import Delivery, DeliveryState
from ocuscreen.workflows.corrections import Justification, Reassignment
from ocuscreen.workflows.delivery import replay
from ocuscreen.workflows.erasure import Erasure, erase_patient
from ocuscreen.workflows.job_client import FailingJob
from ocuscreen.workflows.routes import DestinationName

router = APIRouter(tags=["administration"], responses=documented(403))
Limit = Annotated[int, Query(ge=1, le=1000)]
Word = Annotated[str, Field(min_length=1, max_length=64)]


class Refusals(Value):
    """What is left out does not narrow the choice."""

    screening_id: Word | None = None
    destination: DestinationName | None = None


class WhoseData(Value):
    patient_id: Word
    issuer: Identifier = None


@router.post("/screenings/{screening_id}/release", responses=documented(404, 409))
def release(
    service: TheService, caller: Administrator, screening_id: str, why: Justification
) -> Screening:
    """Dismisses the screening's flags. If they held it, it is sent, as a new revision."""
    return with_links(service.corrections.release(screening_id, why.reason, caller.name))


@router.post("/screenings/{screening_id}/withdraw", responses=documented(404, 409))
def withdraw(
    service: TheService, caller: Administrator, screening_id: str, why: Justification
) -> Screening:
    """Sends a retraction wherever a report of it went."""
    return with_links(service.corrections.withdraw(screening_id, why.reason, caller.name))


@router.post("/screenings/{screening_id}/reassign", responses=documented(404, 409))
def reassign(
    service: TheService, caller: Administrator, screening_id: str, right: Reassignment
) -> Screening:
    """Withdraws the screening, and gives the right patient's new one."""
    return with_links(service.corrections.reassign(screening_id, right, caller.name))


@router.get("/deliveries")
def list_undelivered(
    archive: TheArchive,
    _: Administrator,
    state: DeliveryState = DeliveryState.REFUSED,
    destination: DestinationName | None = None,
    limit: Limit = 100,
) -> list[Delivery]:
    with archive.engine.connect() as connection:
        return deliveries.in_state(connection, state, destination, limit)


@router.post("/deliveries/replay")
def replay_refused(service: TheService, caller: Administrator, which: Refusals) -> list[Delivery]:
    """Sends refused reports again, and gives those that were queued."""
    engine, jobs = service.archive.engine, service.jobs
    return replay(engine, jobs, which.screening_id, which.destination, caller.name)


@router.get("/jobs")
def list_failing_jobs(service: TheService, _: Administrator) -> list[FailingJob]:
    """The background jobs whose latest run failed. Each is tried again."""
    return service.jobs.failing()


@router.post("/erasures", responses={202: {"model": Erasure}})
def erase(
    archive: TheArchive, caller: Administrator, whose: WhoseData, response: Response
) -> Erasure:
    """Deletes one patient's results and images for good. It tells no destination.

    202 means that a running backup keeps the rows on the disk for now. They go within a minute of
    its end, and the same request then gives 200.
    """
    erasure = erase_patient(archive, whose.patient_id, whose.issuer, caller.name)
    response.status_code = 200 if erasure.complete else 202
    return erasure


@router.get("/audit")
def list_audit(
    archive: TheArchive,
    _: Administrator,
    screening_id: str | None = None,
    actor: str | None = None,
    before: Annotated[int | None, Query(ge=0, lt=2**53, description="An entry's `id`")] = None,
    limit: Limit = 100,
) -> list[audit.AuditEntry]:
    """Who read or changed which result, newest first."""
    with archive.engine.connect() as connection:
        return audit.newest(connection, screening_id, actor, before, limit)
