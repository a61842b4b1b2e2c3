"""Takes each revision to each destination, for as long as that takes."""

from functools import partial

import structlog
from sqlalchemy import Connection, Engine

from ocuscreen.destinations.health import DestinationHealth
from ocuscreen.domain.errors import (
    DeliveryDeclined,
    DeliveryError,
    DeliveryRefused,
    DestinationDown,
)
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Release, Status, Urgency
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings
from ocuscreen.store import audit, deliveries
from ocuscreen.store.audit import Action
from ocuscreen.store.database import microseconds
from ocuscreen.store.deliveries import Delivery, DeliveryState
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.job_client import JobClient
from ocuscreen.workflows.jobs import LONGEST_RETRY_SECONDS, Jobs, Retry, backoff_seconds
from ocuscreen.workflows.rendering import Renderer
from ocuscreen.workflows.routes import DESTINATIONS, destinations

URGENT, ROUTINE, RETRIED, LAST = 1, 2, 3, 12
"""Priorities. Each failure moves a report further back, so a bad one holds up no good one."""
FAILED_RETRY_SECONDS = 0.5
"""A failed retry keeps its worker this long, so that thousands of them cannot take the CPU."""
MOST_DECLINES = 3 * 24 * 60
"""Three days, at one a minute. After that it is a refusal, and waits for an operator."""
log = structlog.get_logger()


class Outbox:
    """Queues each revision's reports with the revision, and sends them."""

    def __init__(
        self, settings: Settings, archive: Archive, renderer: Renderer, jobs: Jobs, metrics: Metrics
    ) -> None:
        self._archive, self._renderer = archive, renderer
        self._jobs, self._metrics = jobs, metrics
        self._open, self._is_shadow = destinations(settings), settings.release == Release.SHADOW
        self._health = {str(name): DestinationHealth() for name in DESTINATIONS}
        self._delivered_at_us = dict.fromkeys(self._health, 0)
        for name, health in self._health.items():
            metrics.queue_depth.follow(name, partial(self._count, DeliveryState.PENDING, name))
            metrics.refused_reports.follow(name, partial(self._count, DeliveryState.REFUSED, name))
            metrics.oldest_report_seconds.follow(name, partial(self._oldest_seconds, name))
            for outcome in ("delivered", "failed", "refused") if name in self._open else ():
                metrics.deliveries.labels(name, outcome)
            # Defined even when closed: reports from before it was closed wait, and are not lost.
            jobs.define(
                f"deliver-{name}",
                partial(self._deliver, name),
                concurrency=health.connections,
                by_priority=True,
                is_used=name in self._open,
            )

    def add(self, connection: Connection, screening: Screening) -> None:
        """Queues the deliveries in the transaction that stores the revision."""
        if screening.status == Status.WITHDRAWN:
            names = _reported_to(connection, screening)
            deliveries.cancel_unsent(connection, screening.id)
        elif screening.patient and screening.patient.id and not screening.held:
            names = {name for name, each in self._open.items() if each.takes(screening)}
            if self._is_shadow:  # only corrections of what was reported before
                names &= _reported_to(connection, screening)
        else:
            return
        for name in names:
            delivery = Delivery(
                screening_id=screening.id,
                revision=screening.revision,
                destination=name,
                urgent=screening.urgency == Urgency.URGENT,
            )
            deliveries.add(connection, delivery)
            _enqueue(self._jobs, connection, delivery)

    def _deliver(self, name: str, screening_id: str, revision: int) -> Retry | None:
        """Sends this revision, after any earlier one that is still pending.

        While the destination is down the whole queue waits, and keeps its priorities. After any
        other failure the report alone waits, since it may be the cause.
        """
        if not self._jobs.pause(self._health[name].pause_seconds()):
            return Retry()
        if self._is_shadow and not self._corrects(name, screening_id, revision):
            return Retry(LONGEST_RETRY_SECONDS, LAST)
        while due := [
            delivery
            for delivery in self._archive.deliveries(screening_id)
            if (delivery.destination, delivery.state) == (name, DeliveryState.PENDING)
            and delivery.revision <= revision
        ]:
            delivery, error = due[0], self._send(due[0])
            state = _state_after(delivery, error)
            self._record(delivery, state, error)
            if isinstance(error, DestinationDown):
                return Retry()
            if state == DeliveryState.PENDING:
                self._jobs.pause(FAILED_RETRY_SECONDS if delivery.attempts else 0)
                priority = min(RETRIED + delivery.attempts, LAST)
                return Retry(backoff_seconds(delivery.attempts + 1), priority)
        return None

    def _corrects(self, name: str, screening_id: str, revision: int) -> bool:
        """Whether an earlier revision may have reached the destination."""
        return any(
            each.destination == name and each.revision < revision and each.attempts
            for each in self._archive.deliveries(screening_id)
        )

    def _send(self, delivery: Delivery) -> DeliveryError | None:
        """Tries to send one report, and gives what went wrong."""
        name = delivery.destination
        try:
            with self._health[name].sending():
                if name not in self._open:
                    raise DestinationDown("the settings no longer send reports there")
                screening = self._archive.screening(delivery.screening_id, delivery.revision)
                with self._metrics.timing(f"deliver_{name}"):
                    self._open[name].send(self._renderer, screening)
        except DeliveryError as error:
            return type(error)(str(error), error.answer)  # without the frames, which hold overlays
        except Exception as error:  # one report that cannot be made must not block the queue
            log.exception("a report could not be made")
            return DeliveryDeclined(f"it could not be made ({type(error).__name__})")
        return None

    def _record(
        self, delivery: Delivery, state: DeliveryState, error: DeliveryError | None
    ) -> None:
        with self._archive.engine.begin() as connection:
            if error:
                deliveries.record_attempt(connection, delivery, state, str(error), error.answer)
            else:
                deliveries.record_attempt(connection, delivery, state)
                deliveries.cancel_outdated(connection, delivery.screening_id)
                _audit(connection, audit.SERVICE, Action.DELIVER, delivery)
                self._promote_urgent(connection, delivery.destination)
        outcome = "failed" if state == DeliveryState.PENDING else state.value
        self._metrics.deliveries.labels(delivery.destination, outcome).inc()
        (log.warning if error else log.info)(
            f"report {outcome}",
            screening=delivery.screening_id,
            revision=delivery.revision,
            destination=delivery.destination,
            **({"cause": str(error)} if error else {}),
        )

    def _promote_urgent(self, connection: Connection, name: str) -> None:
        """Puts first again the urgent reports that failed while the destination took nothing.

        Now that it has taken one, the fault was probably its own and not theirs.
        """
        since_us, self._delivered_at_us[name] = self._delivered_at_us[name], microseconds()
        for delivery in deliveries.failed_urgent(connection, name, since_us):
            _enqueue(self._jobs, connection, delivery)

    def _oldest_seconds(self, name: str) -> float:
        with self._archive.engine.connect() as connection:
            oldest_us = deliveries.oldest_pending_us(connection, name)
        return max(0, microseconds() - oldest_us) / 1e6 if oldest_us else 0

    def _count(self, state: DeliveryState, name: str) -> int:
        with self._archive.engine.connect() as connection:
            return deliveries.count(connection, state, name)


def replay(
    engine: Engine, client: JobClient, screening_id: str | None, destination: str | None, actor: str
) -> list[Delivery]:
    """Queues refused reports again, each under the identifier that it had."""
    with engine.begin() as connection:
        reopened = deliveries.reopen_refused(connection, screening_id, destination)
        for delivery in reopened:
            _enqueue(client, connection, delivery)
            _audit(connection, actor, Action.REPLAY, delivery)
    return reopened


def queue_all(connection: Connection, client: JobClient) -> None:
    """Queues every pending report, for rows that were copied without their jobs."""
    for delivery in deliveries.in_state(connection, DeliveryState.PENDING, None, None):
        _enqueue(client, connection, delivery)


def _reported_to(connection: Connection, screening: Screening) -> set[str]:
    """Lists wherever a report may have gone: one with no acknowledgement may still have arrived."""
    return {each.destination for each in deliveries.of_screening(connection, screening.id)}


def _state_after(delivery: Delivery, error: DeliveryError | None) -> DeliveryState:
    if not error:
        return DeliveryState.DELIVERED
    is_last = isinstance(error, DeliveryDeclined) and delivery.attempts >= MOST_DECLINES
    is_refused = is_last or isinstance(error, DeliveryRefused)
    return DeliveryState.REFUSED if is_refused else DeliveryState.PENDING


def _enqueue(client: JobClient, connection: Connection, delivery: Delivery) -> None:
    kind, arguments = f"deliver-{delivery.destination}", (delivery.screening_id, delivery.revision)
    priority = URGENT if delivery.urgent else ROUTINE
    client.enqueue(connection, kind, delivery.screening_id, *arguments, priority=priority)


def _audit(connection: Connection, actor: str, action: Action, delivery: Delivery) -> None:
    subject = delivery.screening_id, delivery.revision
    audit.record(connection, actor, action, [subject], delivery.destination)
