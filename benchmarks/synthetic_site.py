"""Makes a site of any size, by copying one real screening's rows inside the database."""

from collections.abc import Iterator

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Engine,
    MetaData,
    Select,
    String,
    Table,
    case,
    cast,
    func,
    insert,
    literal,
    select,
    true,
)

from ocuscreen.domain.review import Rank, Standing
from ocuscreen.store.database import microseconds
from ocuscreen.store.tables import metadata

VISITS, WAITING_EVERY, SAMPLED, NEWEST = 5, 20, 20, 100
APART_US = 60_000_000
TEMPLATE_PATIENT = "template"


def sampled_patients(count: int) -> list[str]:
    """Picks patients across the table. Only theirs, and the newest, have a full document."""
    patients = count // VISITS
    return [f"P{number}" for number in range(0, patients, patients // SAMPLED)]


def multiply(engine: Engine, screening_id: str, count: int) -> None:
    """Copies the screening: five visits a patient, a minute apart, and one in twenty waiting."""
    is_sqlite = engine.dialect.name == "sqlite"
    with engine.connect() as connection:
        unchecked = "PRAGMA foreign_keys=OFF", "SET session_replication_role = replica"
        connection.exec_driver_sql(unchecked[not is_sqlite])
        connection.exec_driver_sql("CREATE TEMPORARY TABLE copies (n BIGINT, id VARCHAR)")
        copies = Table("copies", MetaData(), Column("n", BigInteger), Column("id"))
        connection.execute(insert(copies).from_select(["n", "id"], _numbered(screening_id, count)))
        for table in metadata.sorted_tables:
            key = table.c.id if table.name == "screenings" else table.c.get("screening_id")
            if key is not None:
                _copy(connection, table, key, copies, screening_id, count)
        if not is_sqlite:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM ANALYZE")  # as autovacuum would have, over the years
    engine.dispose()


def _numbered(screening_id: str, count: int) -> Select:
    """Numbers the copies in order of id, which is as unrelated to time as that of real ones."""
    numbers = select(cast(literal(0), BigInteger).label("n")).cte(recursive=True)
    numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < count - 1))
    scattered = cast(10**7 + numbers.c.n * 48_271_001 % 89_999_999, String)
    return select(numbers.c.n, scattered + screening_id[8:]).order_by(scattered)


def _copy(
    connection: Connection, table: Table, key: Column, copies: Table, screening_id: str, count: int
) -> None:
    values = dict(_values(table, key, copies, screening_id, count))
    rows = select(*values.values()).join_from(copies, table, true()).where(key == screening_id)
    for index in table.indexes:
        index.drop(connection)
    connection.execute(insert(table).from_select(list(values), rows))
    for index in table.indexes:
        index.create(connection)
    connection.commit()


def _values(
    table: Table, key: Column, copies: Table, screening_id: str, count: int
) -> Iterator[tuple[str, ColumnElement]]:
    n, own_id, patients = copies.c.n, cast(copies.c.id, String), count // VISITS
    patient, waits = "P" + cast(n % patients, String), n % WAITING_EVERY == 0
    is_read = (n % patients % (patients // SAMPLED) == 0) | (n < NEWEST)
    for column in table.c:
        match column.name:
            case _ if column is table.autoincrement_column:
                continue
            case key.name:
                value = own_id
            case "document":
                named = func.replace(column, TEMPLATE_PATIENT, patient)
                value = case((is_read, func.replace(named, screening_id, own_id)), else_="{}")
            case "patient_id":
                value = patient
            case "word":
                value = case((column == TEMPLATE_PATIENT, func.lower(patient)), else_=column)
            case "key" | "fingerprint" | "sop_instance_uid" | "study_uid":
                value = own_id + column
            case "standing":
                value = case((waits, Standing.WAITING.value), else_=Standing.CLOSED.value)
            case "rank":
                value = case((waits, n // WAITING_EVERY % len(Rank)), else_=Rank.OTHER.value)
            case name if name.endswith("_us"):
                value = microseconds() - (n + 60) * APART_US
            case _:
                value = column
        yield column.name, value
