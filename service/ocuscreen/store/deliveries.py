"""What has become of each report on its way to each destination."""

from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, exists, func, insert, select, update

from ocuscreen.domain.value import Value
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import deliveries


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    REFUSED = "refused"
    CANCELLED = "cancelled"


class Delivery(Value):
    screening_id: str
    revision: int
    destination: str
    state: DeliveryState = DeliveryState.PENDING
    urgent: bool = False
    attempts: int = 0
    detail: str | None = None
    """Why the last attempt failed."""
    answer: str | None = None
    """What the destination said of it."""


_FIELDS = [deliveries.c[name] for name in Delivery.model_fields]


def add(connection: Connection, delivery: Delivery) -> None:
    row = delivery.model_dump(mode="json") | {"queued_at_us": microseconds()}
    connection.execute(insert(deliveries), row)


def record_attempt(
    connection: Connection,
    delivery: Delivery,
    state: DeliveryState,
    detail: str | None = None,
    answer: str | None = None,
) -> None:
    """Counts an attempt and stores its outcome.

    A failure does not revive a delivery that was cancelled while it was being tried.
    """
    attempt = update(deliveries).where(
        *(column == getattr(delivery, column.name) for column in deliveries.primary_key)
    )
    if state != DeliveryState.DELIVERED:
        attempt = attempt.where(_is(DeliveryState.PENDING))
    attempts = deliveries.c.attempts + 1
    connection.execute(
        attempt.values(state=state.value, detail=detail, answer=answer, attempts=attempts)
    )


def cancel_unsent(connection: Connection, screening_id: str) -> None:
    unsent = (
        deliveries.c.screening_id == screening_id,
        _is(DeliveryState.PENDING, DeliveryState.REFUSED),
    )
    connection.execute(
        update(deliveries).where(*unsent).values(state=DeliveryState.CANCELLED.value)
    )


def cancel_outdated(connection: Connection, screening_id: str | None) -> None:
    """Cancels refused reports that have a successor, so that none is replayed over it."""
    later = deliveries.alias()
    has_successor = exists().where(
        later.c.screening_id == deliveries.c.screening_id,
        later.c.destination == deliveries.c.destination,
        later.c.revision > deliveries.c.revision,
    )
    outdated = _is(DeliveryState.REFUSED), has_successor, *_chosen(screening_id, None)
    connection.execute(
        update(deliveries).where(*outdated).values(state=DeliveryState.CANCELLED.value)
    )


def reopen_refused(
    connection: Connection, screening_id: str | None, destination: str | None
) -> list[Delivery]:
    """Makes refused reports pending again, and returns them."""
    cancel_outdated(connection, screening_id)
    refused = update(deliveries).where(
        _is(DeliveryState.REFUSED), *_chosen(screening_id, destination)
    )
    reopening = refused.values(
        state=DeliveryState.PENDING.value, attempts=0, queued_at_us=microseconds()
    ).returning(*_FIELDS)
    return [Delivery(**row) for row in connection.execute(reopening).mappings()]


def of_screening(connection: Connection, screening_id: str) -> list[Delivery]:
    query = select(*_FIELDS).where(deliveries.c.screening_id == screening_id)
    rows = connection.execute(query.order_by(*deliveries.primary_key)).mappings()
    return [Delivery(**row) for row in rows]


def in_state(
    connection: Connection, state: DeliveryState, destination: str | None, limit: int | None
) -> list[Delivery]:
    query = select(*_FIELDS).where(_is(state), *_chosen(None, destination)).limit(limit)
    return [Delivery(**row) for row in connection.execute(query).mappings()]


def count(connection: Connection, state: DeliveryState, destination: str) -> int:
    query = select(func.count()).where(_is(state), *_chosen(None, destination))
    return connection.execute(query).scalar_one()


def oldest_pending_us(connection: Connection, destination: str) -> int | None:
    """When the report that has waited longest was queued."""
    waiting = _is(DeliveryState.PENDING), *_chosen(None, destination)
    oldest: int | None = connection.scalar(
        select(func.min(deliveries.c.queued_at_us)).where(*waiting)
    )
    return oldest


def failed_urgent(connection: Connection, destination: str, since_us: int) -> list[Delivery]:
    """The urgent reports that were queued since then, have been tried, and still wait."""
    query = select(*_FIELDS).where(_is(DeliveryState.PENDING), *_chosen(None, destination))
    query = query.where(
        deliveries.c.urgent, deliveries.c.attempts > 0, deliveries.c.queued_at_us > since_us
    )
    return [Delivery(**row) for row in connection.execute(query).mappings()]


def _is(*states: DeliveryState) -> ColumnElement[bool]:
    return deliveries.c.state.in_([state.value for state in states])


def _chosen(screening_id: str | None, destination: str | None) -> list[ColumnElement[bool]]:
    pairs = (deliveries.c.screening_id, screening_id), (deliveries.c.destination, destination)
    return [column == value for column, value in pairs if value is not None]
