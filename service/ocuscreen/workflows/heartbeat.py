"""Tells the other replicas that this one is alive, and notices those that fall silent."""

import secrets
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass

import structlog
from sqlalchemy import (
    Connection,
    Engine,
    delete,
    insert,
    select,
    update,
)

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.settings import Settings
from ocuscreen.store.database import OUTAGES, microseconds
from ocuscreen.store.tables import replicas

BEAT_SECONDS = 2
SILENT_BEATS = 10
"""Counted in this replica's own, so an outage of the database makes no one seem dead."""
log = structlog.get_logger()


@dataclass(frozen=True)
class Replica:
    id: str
    role: str
    storage: str
    started_at_us: int
    beats: int = 0


class Heartbeat:
    """This replica's heartbeat. With SQLite a process is alone, and nothing is written."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine, self.is_shared = engine, settings.is_shared
        host = socket.gethostname()
        # Under the same id, DBOS resumes the last process's jobs as it starts.
        self.id = f"{host}-{secrets.token_hex(4)}" if self.is_shared else "local"
        storage = str(settings.storage) if settings.storage_url else f"{host}:{settings.storage}"
        self._own = Replica(self.id, settings.role, storage, microseconds())
        self._last: list[Replica] = []
        self._silence = Counter[Replica]()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)

    def start(self) -> None:
        if self.is_shared:
            self._beat()
            self._check_storage()
            self._thread.start()

    def stop(self) -> None:
        """Leaves the list of replicas, so that the others recover this one's work at once."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(BEAT_SECONDS)
            with suppress(*OUTAGES):  # then they will, once it has been silent
                self._leave()

    def living(self) -> set[str]:
        if not self.is_shared:
            return {self.id}
        with self._engine.connect() as connection:
            return {self.id, *(replica.id for replica in _listed(connection))}

    def is_oldest(self) -> bool:
        return not self._last or self._last[0].id == self.id

    def _keep_beating(self) -> None:
        while not self._stopping.wait(BEAT_SECONDS):
            try:
                self._beat()
            except OUTAGES:  # logged by the work that it stops
                self._silence.clear()

    def _beat(self) -> None:
        with self._engine.begin() as connection:
            _record_beat(connection, self._own)
            self._last = _listed(connection)
        self._silence = Counter({replica: self._silence[replica] + 1 for replica in self._last})
        for replica, beats in self._silence.items():
            if beats > SILENT_BEATS:
                with self._engine.begin() as connection:
                    _remove(connection, replica.id)
                log.warning("a replica fell silent, and its work is taken up", replica=replica.id)

    def _check_storage(self) -> None:
        """Refuses to run with other storage than the living replicas use.

        Images that one replica stored where the others cannot look would never be reported.
        """
        if strangers := [each for each in self._last if each.storage != self._own.storage]:
            time.sleep(2 * BEAT_SECONDS)
            self._beat()
            beats = {each.id: each.beats for each in self._last}
            if alive := [each for each in strangers if beats.get(each.id, -1) > each.beats]:
                self._leave()
                raise InvalidSettings(
                    f"OCUSCREEN_STORAGE_URL: replica {alive[0].id} keeps its images in "
                    f"{alive[0].storage}; give every replica the same bucket"
                )

    def _leave(self) -> None:
        with self._engine.begin() as connection:
            _remove(connection, self.id)


def _record_beat(connection: Connection, replica: Replica) -> None:
    """Counts a beat, and lists the replica again if it was given up for dead."""
    own = update(replicas).where(replicas.c.id == replica.id)
    if not connection.execute(own.values(beats=replicas.c.beats + 1)).rowcount:
        connection.execute(insert(replicas), asdict(replica))


def _listed(connection: Connection) -> list[Replica]:
    """The replicas, oldest first."""
    query = select(replicas).order_by(replicas.c.started_at_us, replicas.c.id)
    return [Replica(**row) for row in connection.execute(query).mappings()]


def _remove(connection: Connection, replica_id: str) -> None:
    connection.execute(delete(replicas).where(replicas.c.id == replica_id))
