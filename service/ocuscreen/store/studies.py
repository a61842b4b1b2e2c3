"""Which files belong to which screening, and how many of them its result covers."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from itertools import count

from sqlalchemy import Connection, func, insert, select, update

from ocuscreen.domain.context import Patient
from ocuscreen.screening.identity import conflict
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import files, screenings


@dataclass(frozen=True)
class StoredFile:
    key: str
    name: str
    why_not_screened: str | None
    sop_instance_uid: str | None = None
    patient: str | None = None


def add_request(connection: Connection, screening_id: str, stored: Sequence[StoredFile]) -> None:
    """A screening whose files all came at once."""
    counts = {"file_count": len(stored), "settled_count": len(stored), "revision": 0}
    connection.execute(insert(screenings), {"id": screening_id, **counts})
    connection.execute(
        insert(files),
        [{"screening_id": screening_id, "position": n, **asdict(f)} for n, f in enumerate(stored)],
    )


def open_study(connection: Connection, study_uid: str, patient: Patient) -> tuple[str, int]:
    """Finds or starts this patient's screening of a study, and locks it: its id and file count.

    Another person under the same study UID, even with the same patient id, gets their own.
    """
    for person in count():
        key = hashlib.sha256(json.dumps([study_uid, patient.id, person]).encode()).hexdigest()
        counts = {"file_count": 0, "settled_count": 0, "revision": 0}
        insert_if_new(connection, screenings, id=str(uuid.uuid4()), push_key=key, **counts)
        query = select(screenings.c.id, screenings.c.file_count).where(screenings.c.push_key == key)
        screening_id, file_count = connection.execute(query.with_for_update()).one()
        known = select(files.c.patient).where(files.c.screening_id == screening_id).distinct()
        if not any(
            conflict(patient, Patient.model_validate_json(p)) for p in connection.scalars(known)
        ):
            break
    return screening_id, file_count


def add_file(connection: Connection, screening_id: str, position: int, file: StoredFile) -> bool:
    """False if the study already has an object with this SOP Instance UID."""
    if not insert_if_new(
        connection, files, screening_id=screening_id, position=position, **asdict(file)
    ):
        return False
    connection.execute(
        update(screenings).where(screenings.c.id == screening_id).values(file_count=position + 1)
    )
    return True


def files_of(connection: Connection, screening_id: str) -> list[StoredFile]:
    """In the order of their arrival."""
    query = (
        select(*(files.c[field.name] for field in fields(StoredFile)))
        .where(files.c.screening_id == screening_id)
        .order_by(files.c.position)
    )
    return [StoredFile(*row) for row in connection.execute(query)]


def settle(connection: Connection, screening_id: str, file_count: int) -> bool:
    """Claims the right to report on so many files: false if more have come, or it was claimed."""
    claim = update(screenings).where(
        screenings.c.id == screening_id,
        screenings.c.file_count == file_count,
        screenings.c.settled_count < file_count,
    )
    return connection.execute(claim.values(settled_count=file_count)).rowcount == 1


def count_unsettled(connection: Connection) -> int:
    waiting = screenings.c.settled_count < screenings.c.file_count
    return connection.execute(select(func.count()).where(waiting)).scalar_one()
