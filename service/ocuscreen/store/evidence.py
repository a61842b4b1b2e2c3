"""What the networks made of each picture, kept so that no picture is read twice."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from ocuscreen.domain.results import ImageResult
from ocuscreen.screening.pipeline import Evidence, Outcome
from ocuscreen.store.tables import evidence


def of_visit(connection: Connection, screening_id: str) -> Evidence:
    found = {}
    for row in connection.execute(select(evidence).where(evidence.c.screening_id == screening_id)):
        image = ImageResult.model_validate_json(row.document)
        found[row.basis] = Outcome(image, image, row.error)
    return found


def add(connection: Connection, screening_id: str, read: Mapping[str, Outcome]) -> set[str]:
    """Stores what is new, and gives the bases that were there before. The visit must be locked."""
    own = select(evidence.c.basis).where(evidence.c.screening_id == screening_id)
    stored = set(connection.scalars(own))
    rows = [
        {
            "screening_id": screening_id,
            "basis": basis,
            "document": outcome.served.model_dump_json(),
            "error": outcome.error,
        }
        for basis, outcome in read.items()
        if basis not in stored
    ]
    if rows:
        connection.execute(insert(evidence), rows)
    return stored


def keep_only(connection: Connection, screening_id: str, read: Mapping[str, Outcome]) -> None:
    """Stores the whole visit's evidence. What a grown volume or an older bundle left is dropped."""
    if stale := add(connection, screening_id, read) - read.keys():
        own = evidence.c.screening_id == screening_id
        connection.execute(delete(evidence).where(own, evidence.c.basis.in_(stale)))
