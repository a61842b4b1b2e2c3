"""Takes each revision to each destination, for as long as that takes."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import structlog
from sqlalchemy import Connection

from ocuscreen.destinations import emr, pacs
from ocuscreen.domain.errors import DeliveryDeclined, DeliveryFailed, DeliveryRefused
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Release
from ocuscreen.metrics import Metrics
from ocuscreen.reports.identifiers import control_id
from ocuscreen.reports.oru import oru
from ocuscreen.settings import Peer, Settings
from ocuscreen.store import deliveries
from ocuscreen.store.deliveries import Delivery, State
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.durable import LONGEST_RETRY_SECONDS, Jobs

CONNECTIONS_PER_DESTINATION = 4
log = structlog.get_logger()


@dataclass(frozen=True)
class Destination:
    peer: Peer | None
    takes: Callable[[Screening], bool]
    send: Callable[[Peer, Screening], None]


def destinations(settings: Settings, archive: Archive) -> dict[str, Destination]:
    return {
        "pacs": Destination(
            settings.pacs_url,
            takes=lambda screening: screening.study_uid is not None,
            send=lambda peer, s: pacs.store(peer, settings.ae_title, archive.dicom_objects(s)),
        ),
        "emr": Destination(
            settings.emr_url,
            takes=lambda _: True,
            send=lambda peer, s: emr.send(peer, oru(s), control_id(s)),
        ),
    }


class Courier:
    def __init__(self, settings: Settings, archive: Archive, jobs: Jobs, metrics: Metrics) -> None:
        self._archive, self._jobs, self._metrics = archive, jobs, metrics
        self._open: dict[str, tuple[Peer, Destination]] = {}
        for name, destination in destinations(settings, archive).items():
            metrics.queue_depth.labels(name).set_function(partial(self._pending, name))
            if destination.peer and settings.release != Release.SHADOW:
                self._open[name] = destination.peer, destination
                for outcome in ("delivered", "failed", "refused"):
                    metrics.deliveries.labels(name, outcome)
            # Defined even when closed: reports from before it was closed wait, and are not lost.
            job = partial(self._deliver, name)
            jobs.define(f"deliver-{name}", job, concurrency=CONNECTIONS_PER_DESTINATION)

    def post(self, connection: Connection, screening: Screening) -> None:
        """Queues the deliveries in the transaction that stores the revision."""
        if not (screening.patient and screening.patient.id):
            return
        for name, (_, destination) in self._open.items():
            if destination.takes(screening):
                key = screening.id, screening.revision
                deliveries.add(
                    connection, Delivery(screening_id=key[0], revision=key[1], destination=name)
                )
                self._enqueue(connection, name, *key)

    def _deliver(self, name: str, screening_id: str, revision: int) -> None:
        """Sends this revision, after any earlier one that is still pending.

        An outage raises, so the job keeps its place and the queue waits behind it. A report that
        is declined gives its place up, so that it holds back no other patient's.
        """
        for delivery in self._archive.deliveries(screening_id):
            is_due = delivery.state == State.PENDING and delivery.revision <= revision
            if is_due and delivery.destination == name and not self._attempt(delivery):
                delay = min(2**delivery.attempts, LONGEST_RETRY_SECONDS)
                with self._archive.engine.begin() as connection:
                    self._enqueue(connection, name, screening_id, revision, delay)
                return

    def _attempt(self, delivery: Delivery) -> bool:
        """Whether the report is settled, one way or the other."""
        try:
            if delivery.destination not in self._open:
                raise DeliveryFailed("the settings no longer send reports there")
            peer, destination = self._open[delivery.destination]
            screening = self._archive.screening(delivery.screening_id, delivery.revision)
            with self._metrics.timing(f"deliver_{delivery.destination}"):
                destination.send(peer, screening)
        except DeliveryFailed as error:
            self._record(delivery, State.PENDING, str(error))
            raise
        except DeliveryRefused as error:
            self._record(delivery, State.REFUSED, str(error))
        except DeliveryDeclined as error:
            self._record(delivery, State.PENDING, str(error))
            return False
        except Exception as error:  # one report that cannot be made must not block the queue
            # The error's own text may quote the patient.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("a report could not be made", exception=where)
            self._record(delivery, State.PENDING, f"it could not be made ({type(error).__name__})")
            return False
        else:
            self._record(delivery, State.DELIVERED)
        return True

    def _enqueue(
        self, connection: Connection, name: str, screening_id: str, revision: int, delay: float = 0
    ) -> None:
        arguments = screening_id, revision
        self._jobs.enqueue(
            connection, f"deliver-{name}", screening_id, *arguments, delay_seconds=delay
        )

    def _record(self, delivery: Delivery, state: State, detail: str | None = None) -> None:
        with self._archive.engine.begin() as connection:
            deliveries.record_attempt(connection, delivery, state, detail)
        outcome = "failed" if state == State.PENDING else state.value
        self._metrics.deliveries.labels(delivery.destination, outcome).inc()
        (log.warning if detail else log.info)(
            f"report {outcome}",
            screening=delivery.screening_id,
            revision=delivery.revision,
            destination=delivery.destination,
            **({"cause": detail} if detail else {}),
        )

    def _pending(self, name: str) -> int:
        with self._archive.engine.connect() as connection:
            return deliveries.count_pending(connection, name)
