"""Puts screenings into a site's database, and reads all of it back."""

import io
import uuid

from sqlalchemy import select

from ocuscreen.store import deliveries, results, visits
from ocuscreen.store.deliveries import Delivery
from ocuscreen.store.tables import metadata
from ocuscreen.store.visits import StoredFile, VisitRow
from tests.results import image, screening


def stored(archive, *states, **fields):
    """A screening with one file, and a revision for each state of delivery."""
    result = screening(image("left"), id=str(uuid.uuid4()), **fields)
    with archive.storing() as put, archive.engine.begin() as connection:
        file = StoredFile(put(io.BytesIO(b"pixels")), "x", None)
        visits.add(connection, VisitRow(result.id, settled_count=1), [file])
        for revision, state in enumerate(states, 1):
            results.add_revision(connection, result.model_copy(update={"revision": revision}))
            key = {"screening_id": result.id, "revision": revision, "destination": "emr"}
            deliveries.add(connection, Delivery(**key, state=state))
    return result, file.key


def is_there(archive, key):
    try:
        with archive.storage.fetched([key]) as (path,):
            return path.read_bytes() == b"pixels"
    except FileNotFoundError:
        return False


def contents(engine):
    """Each table's rows, in an order that does not depend on the database."""
    with engine.connect() as connection:
        return {
            name: sorted(
                connection.execute(select(table)),
                key=lambda row, key=table.primary_key: [row._mapping[column] for column in key],
            )
            for name, table in metadata.tables.items()
        }
