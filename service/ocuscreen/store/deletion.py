"""Deleting a screening, or only its images."""

from datetime import datetime

from sqlalchemy import Connection, delete, exists, select, update

from ocuscreen.domain.review import Standing
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.store import audit, visits
from ocuscreen.store.database import microseconds
from ocuscreen.store.deliveries import DeliveryState
from ocuscreen.store.tables import cases, deliveries, flags, metadata, screenings


def of_patient(connection: Connection, patient_id: str) -> dict[str, str | None]:
    """The screenings under this id, locked, each with the id's issuer."""
    theirs = update(screenings).where(screenings.c.patient_id == patient_id)
    found = connection.scalars(theirs.values(patient_id=patient_id).returning(screenings.c.id))
    return {
        screening_id: next(
            (p.issuer for p in visits.patients_of(connection, screening_id) if p.issuer), None
        )
        for screening_id in list(found)
    }


def erase(connection: Connection, screening_id: str) -> None:
    """Deletes the screening's rows from every table but the audit trail."""
    for table in reversed(metadata.sorted_tables):
        if "screening_id" in table.c and table.foreign_keys:
            connection.execute(delete(table).where(table.c.screening_id == screening_id))
    connection.execute(delete(screenings).where(screenings.c.id == screening_id))
    pointing = update(flags).where(flags.c.other_screening == screening_id)
    connection.execute(pointing.values(other_screening=None))
    audit.forget_details(connection, screening_id)


def expire_images(connection: Connection, before: datetime, limit: int) -> list[str]:
    """Marks some screenings as without images. One yet to be read or reported keeps its own."""
    unsent = exists().where(
        deliveries.c.screening_id == screenings.c.id,
        deliveries.c.state.in_([DeliveryState.PENDING.value, DeliveryState.REFUSED.value]),
    )
    unread = exists().where(
        cases.c.screening_id == screenings.c.id,
        cases.c.standing == Standing.WAITING.value,
        cases.c.colour != Triage.GREEN.value,
        ~cases.c.shadow,
    )
    due = (
        screenings.c.images_at_us < microseconds(before),
        screenings.c.settled_count == screenings.c.file_count,
        ~screenings.c.held,
        ~unsent,
        ~unread,
    )
    some = select(screenings.c.id).where(*due).limit(limit).correlate(None)
    expiry = update(screenings).where(screenings.c.id.in_(some)).values(images_at_us=None)
    return list(connection.scalars(expiry.returning(screenings.c.id)))
