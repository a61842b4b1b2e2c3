"""What has become of each report on its way to each destination."""

from enum import StrEnum

from sqlalchemy import Connection, func, insert, select, update

from ocuscreen.domain.context import Value
from ocuscreen.store.tables import deliveries


class State(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    REFUSED = "refused"


class Delivery(Value):
    screening_id: str
    revision: int
    destination: str
    state: State = State.PENDING
    attempts: int = 0
    detail: str | None = None
    """Why the last attempt failed."""


def add(connection: Connection, delivery: Delivery) -> None:
    connection.execute(insert(deliveries), delivery.model_dump(mode="json"))


def record_attempt(
    connection: Connection, delivery: Delivery, state: State, detail: str | None
) -> None:
    key = (column == getattr(delivery, column.name) for column in deliveries.primary_key)
    connection.execute(
        update(deliveries)
        .where(*key)
        .values(state=state.value, detail=detail, attempts=deliveries.c.attempts + 1)
    )


def of_screening(connection: Connection, screening_id: str) -> list[Delivery]:
    query = select(deliveries).where(deliveries.c.screening_id == screening_id)
    rows = connection.execute(query.order_by(*deliveries.primary_key)).mappings()
    return [Delivery.model_validate(dict(row)) for row in rows]


def count_pending(connection: Connection, destination: str) -> int:
    pending = deliveries.c.state == State.PENDING.value, deliveries.c.destination == destination
    return connection.execute(select(func.count()).where(*pending)).scalar_one()
