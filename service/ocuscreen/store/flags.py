"""The flags on each screening. One of each kind is kept."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from ocuscreen.domain.revision import Flag
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import flags


def add(connection: Connection, screening_id: str, flag: Flag) -> bool:
    """False if it was open already. New evidence reopens one that was dismissed."""
    values = {**flag.model_dump(mode="json"), "dismissed": False}
    if insert_if_new(connection, flags, screening_id=screening_id, **values):
        return True
    own = flags.c.screening_id == screening_id, flags.c.kind == flag.kind.value
    reopening = update(flags).where(*own, flags.c.dismissed).values(values)
    return connection.execute(reopening).rowcount == 1


def still_open(connection: Connection, screening_ids: Sequence[str]) -> dict[str, list[Flag]]:
    query = select(flags).where(flags.c.screening_id.in_(screening_ids), ~flags.c.dismissed)
    found = defaultdict(list)
    for row in connection.execute(query.order_by(flags.c.kind)):
        found[row.screening_id].append(Flag(kind=row.kind, other_screening=row.other_screening))
    return found


def dismiss(connection: Connection, screening_id: str) -> None:
    connection.execute(
        update(flags).where(flags.c.screening_id == screening_id).values(dismissed=True)
    )
