"""Takes each revision to each destination, for as long as that takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import structlog
from sqlalchemy import Connection

from ocuscreen.destinations import emr, pacs
from ocuscreen.domain.errors import DeliveryFailed, DeliveryRefused
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Release
from ocuscreen.metrics import Metrics
from ocuscreen.reports.identifiers import control_id
from ocuscreen.reports.oru import oru
from ocuscreen.settings import Peer, Settings
from ocuscreen.store import deliveries
from ocuscreen.store.deliveries import Delivery, State
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.durable import Jobs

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
                self._jobs.enqueue(connection, f"deliver-{name}", screening.id, *key)

    def _deliver(self, name: str, screening_id: str, revision: int) -> None:
        (delivery,) = (
            each
            for each in self._archive.deliveries(screening_id)
            if (each.destination, each.revision) == (name, revision)
        )
        if delivery.state != State.PENDING:
            return
        try:
            if name not in self._open:
                raise DeliveryFailed("the settings no longer send reports there")
            peer, destination = self._open[name]
            with self._metrics.timing(f"deliver_{name}"):
                destination.send(peer, self._archive.screening(screening_id, revision))
        except DeliveryRefused as error:
            self._record(delivery, State.REFUSED, str(error))
        except DeliveryFailed as error:
            self._record(delivery, State.PENDING, str(error))
            raise
        else:
            self._record(delivery, State.DELIVERED)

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
