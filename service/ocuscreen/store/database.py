"""Opens the database and brings its tables up to date."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import (
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    false,
    make_url,
    text,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DatabaseError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.resources import shipped
from ocuscreen.store.tables import screenings

BUSY_TIMEOUT = "busy_timeout=30000"
PROBE_SECONDS, FLUSH_SECONDS = 3, 0.2
PRAGMAS = (
    BUSY_TIMEOUT,
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",  # an erased patient must not linger in free pages
)
SQLITE = "sqlite:///"
OUTAGES = (OSError, DatabaseError, PoolTimeout)
"""What the disk and the database raise. The same work can succeed later."""
MIGRATING, ARRIVING = 0x6F637500, 0x6F637501
"""The first keys of PostgreSQL's advisory locks."""
NAME_LOCKS = 256
"""Names share this many locks, since a server has room for only a few thousand."""


def open_database(url: str, *, migrating: bool = True) -> Engine:
    """Opens the database and migrates it. Unless `migrating`, an outdated one is refused."""
    config = Config()
    config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
    try:
        engine = _engine(url)
        (_migrate if migrating else _check_current)(engine, config)
    except CommandError as error:
        raise InvalidSettings(
            "the database was written by a newer version of ocuscreen; install that version"
        ) from error
    except (SQLAlchemyError, ImportError, ValueError) as error:
        is_file = url.startswith(SQLITE)
        what = url.removeprefix(SQLITE) if is_file else "OCUSCREEN_DATABASE_URL"
        raise InvalidSettings(f"{what}: cannot open it: {first_line(error)}") from error
    return engine


def first_line(error: Exception) -> str:
    """What an error says, without the statement that SQLAlchemy adds."""
    return str(error).partition("\n")[0]


def _engine(url: str) -> Engine:
    """Makes the engine, with parameters hidden: they are patient data, and errors are logged."""
    if not url.startswith(SQLITE):
        from ocuscreen.store.postgres import postgres_engine

        return postgres_engine(make_url(url))
    engine = create_engine(url, hide_parameters=True, pool_size=16, max_overflow=64)
    event.listen(engine, "connect", _make_durable)
    return engine


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = "IMMEDIATE"  # writers queue for the lock rather than fail late
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _check_current(engine: Engine, config: Config) -> None:
    scripts = ScriptDirectory.from_config(config)
    with engine.connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if not current:
        raise InvalidSettings("the database is empty; check the OCUSCREEN_ settings that name it")
    if not scripts.get_revision(current).is_head:
        raise InvalidSettings(
            "the database was written by an older version of ocuscreen; use that version, "
            "or first run `ocuscreen migrate`"
        )


def _migrate(engine: Engine, config: Config) -> None:
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            # sqlite3 opens no transaction for DDL, and a half-applied migration cannot be rerun.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:  # of replicas that start together, the others wait and then find nothing to do
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATING}, 0)")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def insert_if_new(connection: Connection, table: Table, **values: Any) -> bool:
    """Inserts the row, and says whether it went in rather than collide with a unique key."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    statement = dialect.insert(table).on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(statement, values).first() is not None


def lock_names(connection: Connection, names: Iterable[str | None]) -> None:
    """Locks the names until the transaction ends, so as to see what their last holder wrote.

    Call it before a transaction's first write. In SQLite that write does the same.
    """
    if connection.dialect.name != "sqlite":
        locks = sorted({zlib.crc32(name.encode()) % NAME_LOCKS for name in names if name})
        each = "SELECT pg_advisory_xact_lock(:kind, n) FROM unnest(CAST(:locks AS integer[])) AS n"
        connection.execute(text(each), {"kind": ARRIVING, "locks": locks})


def flush_deleted(engine: Engine) -> bool:
    """Overwrites SQLite's last copies of deleted rows, in its file and its write-ahead log.

    False while a reader, such as a backup, still sees them. It does not wait for that reader,
    since it would keep every writer out meanwhile.
    """
    if engine.dialect.name != "sqlite":
        return True
    with _impatient(engine, FLUSH_SECONDS) as connection:
        _, frames, copied = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
        if copied < frames:
            return False
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


def check_writable(engine: Engine) -> None:
    """Raises unless a write could start within a few seconds. A locked database still reads."""
    with _impatient(engine, PROBE_SECONDS) as connection:
        connection.execute(update(screenings).where(false()).values(revision=0))


@contextmanager
def _impatient(engine: Engine, seconds: float) -> Iterator[Connection]:
    """A connection that waits only so long for a lock, and commits nothing."""
    with engine.connect() as connection:
        if engine.dialect.name != "sqlite":
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {seconds * 1000:.0f}")
            yield connection
            return
        connection.exec_driver_sql(f"PRAGMA busy_timeout={seconds * 1000:.0f}")
        try:
            yield connection
        finally:
            connection.rollback()
            connection.exec_driver_sql(f"PRAGMA {BUSY_TIMEOUT}")


def microseconds(moment: datetime | None = None) -> int:
    """A time, or now, as the tables hold it."""
    return round((moment or datetime.now(UTC)).timestamp() * 1e6)
