"""What PostgreSQL needs to behave as the rest of the store expects."""

from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import URL, Engine, create_engine, event

CONNECTIONS = 20
"""For each process, of which half stay open. A stock server takes 100 in all."""
NETWORK = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
"""So that a server that vanishes, as in a failover, is an error and not a wait of hours."""
ABANDONED_TRANSACTION = "30s"
"""After which the server frees the locks of a replica that vanished."""


class _Text(StrDumperUnknown):
    """Writes NUL as U+FFFD. PostgreSQL's text cannot hold it, and a file's name may."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


def postgres_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        hide_parameters=True,
        pool_size=CONNECTIONS // 2,
        max_overflow=CONNECTIONS // 2,
        connect_args={name: value for name, value in NETWORK.items() if name not in url.query},
    )
    event.listen(engine, "connect", _prepare)
    return engine


def _prepare(connection: psycopg.Connection[Any], _record: object) -> None:
    connection.adapters.register_dumper(str, _Text)
    connection.execute(f"SET idle_in_transaction_session_timeout = '{ABANDONED_TRANSACTION}'")
    connection.commit()
