"""Takes each revision to each destination, for as long as that takes."""

from functools import partial

import structlog
from sqlalchemy import Connection, Engine

from ocuscreen.domain.errors import DeliveryDeclined, DeliveryError, DeliveryFailed, DeliveryRefused
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Release, Status
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings
from ocuscreen.store import audit, deliveries
from ocuscreen.store.audit import Action
from ocuscreen.store.deliveries import Delivery, DeliveryState
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.jobs import LONGEST_RETRY_SECONDS, JobClient, Jobs
from ocuscreen.workflows.rendering import Renderer
from ocuscreen.workflows.routes import DESTINATIONS, destinations

CONNECTIONS_PER_DESTINATION = 4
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
        self._open = {} if settings.release == Release.SHADOW else destinations(settings)
        for name in DESTINATIONS:
            pending, refused = (
                partial(self._count, state, name)
                for state in (DeliveryState.PENDING, DeliveryState.REFUSED)
            )
            metrics.queue_depth.follow(name, pending)
            metrics.refused_reports.follow(name, refused)
            for outcome in ("delivered", "failed", "refused") if name in self._open else ():
                metrics.deliveries.labels(name, outcome)
            # Defined even when closed: reports from before it was closed wait, and are not lost.
            job = partial(self._deliver, name)
            jobs.define(
                f"deliver-{name}",
                job,
                concurrency=CONNECTIONS_PER_DESTINATION,
                is_used=name in self._open,
            )

    def add(self, connection: Connection, screening: Screening) -> None:
        """Queues the deliveries in the transaction that stores the revision."""
        if screening.status == Status.WITHDRAWN:
            # Wherever a report may have gone: one with no acknowledgement may still have arrived.
            names = {each.destination for each in deliveries.of_screening(connection, screening.id)}
            deliveries.cancel_unsent(connection, screening.id)
        elif screening.patient and screening.patient.id and not screening.held:
            names = {name for name, each in self._open.items() if each.takes(screening)}
        else:
            return
        for name in names:
            delivery = Delivery(
                screening_id=screening.id, revision=screening.revision, destination=name
            )
            deliveries.add(connection, delivery)
            _enqueue(self._jobs, connection, delivery)

    def _deliver(self, name: str, screening_id: str, revision: int) -> None:
        """Sends this revision, after any earlier one that is still pending.

        An outage raises, so the job keeps its place and the queue waits behind it. A report that
        is declined gives its place up, so that it holds back no other patient's.
        """
        while due := [
            delivery
            for delivery in self._archive.deliveries(screening_id)
            if (delivery.destination, delivery.state) == (name, DeliveryState.PENDING)
            and delivery.revision <= revision
        ]:
            if not self._attempt(due[0]):
                delay = min(2 ** due[0].attempts, LONGEST_RETRY_SECONDS)
                with self._archive.engine.begin() as connection:
                    _enqueue(self._jobs, connection, due[-1], delay)
                return

    def _attempt(self, delivery: Delivery) -> bool:
        """Tries to send one report, and says whether it is settled, one way or the other."""
        try:
            if delivery.destination not in self._open:
                raise DeliveryFailed("the settings no longer send reports there")
            screening = self._archive.screening(delivery.screening_id, delivery.revision)
            with self._metrics.timing(f"deliver_{delivery.destination}"):
                self._open[delivery.destination].send(self._renderer, screening)
        except DeliveryFailed as error:
            self._record(delivery, DeliveryState.PENDING, error)
            raise
        except DeliveryRefused as error:
            self._record(delivery, DeliveryState.REFUSED, error)
        except DeliveryDeclined as error:
            return self._declined(delivery, error)
        except Exception as error:  # one report that cannot be made must not block the queue
            log.exception("a report could not be made")
            cause = DeliveryDeclined(f"it could not be made ({type(error).__name__})")
            return self._declined(delivery, cause)
        else:
            self._record(delivery, DeliveryState.DELIVERED)
        return True

    def _declined(self, delivery: Delivery, error: DeliveryDeclined) -> bool:
        is_last = delivery.attempts >= MOST_DECLINES
        self._record(delivery, DeliveryState.REFUSED if is_last else DeliveryState.PENDING, error)
        return is_last

    def _record(
        self, delivery: Delivery, state: DeliveryState, error: DeliveryError | None = None
    ) -> None:
        with self._archive.engine.begin() as connection:
            if error:
                deliveries.record_attempt(connection, delivery, state, str(error), error.answer)
            else:
                deliveries.record_attempt(connection, delivery, state)
                deliveries.cancel_outdated(connection, delivery.screening_id)
                _audit(connection, audit.SERVICE, Action.DELIVER, delivery)
        outcome = "failed" if state == DeliveryState.PENDING else state.value
        self._metrics.deliveries.labels(delivery.destination, outcome).inc()
        (log.warning if error else log.info)(
            f"report {outcome}",
            screening=delivery.screening_id,
            revision=delivery.revision,
            destination=delivery.destination,
            **({"cause": str(error)} if error else {}),
        )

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


def _enqueue(
    client: JobClient, connection: Connection, delivery: Delivery, delay: float = 0
) -> None:
    kind, arguments = f"deliver-{delivery.destination}", (delivery.screening_id, delivery.revision)
    client.enqueue(connection, kind, delivery.screening_id, *arguments, delay_seconds=delay)


def _audit(connection: Connection, actor: str, action: Action, delivery: Delivery) -> None:
    subject = delivery.screening_id, delivery.revision
    audit.record(connection, actor, action, [subject], delivery.destination)
