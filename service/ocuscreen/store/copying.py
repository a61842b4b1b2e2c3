"""Copies a site's rows from one database to another, of either kind."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Engine, Row, Table, func, insert, select, update

from ocuscreen.store.tables import files, metadata, replicas, screenings

ROWS_AT_ONCE = 500


def is_empty(connection: Connection) -> bool:
    return not any(connection.execute(select(table).limit(1)).first() for table in _tables())


def copy_rows(source: Engine, target: Connection) -> None:
    """Copies every table as it was at one moment, whatever is written meanwhile."""
    with source.connect() as snapshot:
        if source.dialect.name == "sqlite":
            snapshot.exec_driver_sql("BEGIN")
        else:
            snapshot.execution_options(isolation_level="REPEATABLE READ")
        for table in _tables():
            rows = snapshot.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                target.execute(insert(table), list(map(dict, some)))
            if target.dialect.name != "sqlite":
                _advance_sequence(target, table)


def kept_files(connection: Connection) -> Iterator[Sequence[Row[str, str]]]:
    """The screening and the key of each file that should be in storage, some at a time."""
    query = select(files.c.screening_id, files.c.key).join_from(files, screenings)
    query = query.where(screenings.c.images_at_us.is_not(None))
    return connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions()


def forget_images(connection: Connection, screening_id: str) -> None:
    own = update(screenings).where(screenings.c.id == screening_id)
    connection.execute(own.values(images_at_us=None))


def _tables() -> list[Table]:
    return [table for table in metadata.sorted_tables if table is not replicas]


def _advance_sequence(connection: Connection, table: Table) -> None:
    """Moves the table's sequence past the copied ids, which PostgreSQL would otherwise reuse."""
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))
