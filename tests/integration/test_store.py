import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from ocuscreen.access.keys import load_keys
from ocuscreen.domain.context import Patient
from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.store import results, studies
from ocuscreen.store.database import open_database
from ocuscreen.store.tables import metadata
from tests.results import image, screening


@pytest.fixture
def engine(tmp_path):
    engine = open_database(f"sqlite:///{tmp_path}/test.db")
    yield engine
    engine.dispose()


def test_the_migrations_build_the_tables_that_the_code_uses(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_database_from_a_newer_version_is_refused(engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InvalidSettings, match="newer version"):
        open_database(str(engine.url))


def test_a_revision_is_added_and_never_replaced(engine):
    first, second = screening(image("left")), screening(image("left", "positive"), revision=2)
    with engine.begin() as connection:
        studies.add_request(connection, first.id, [studies.StoredFile("key", "x", None)])
        results.add_revision(connection, first)
        results.add_revision(connection, second)
        assert results.find(connection, first.id, 1) == first
        assert results.find(connection, first.id) == second
        assert results.newest(connection, results.Search(), None, 9) == [second]
        with pytest.raises(IntegrityError) as refusal:
            results.add_revision(connection, first)
    assert "P-1" not in str(refusal.value), "an error's text goes to the log"


def test_a_study_is_reported_once_and_only_with_all_its_files(engine):
    with engine.begin() as connection:
        for name in "ab":
            study, count = studies.open_study(connection, "1.2.3", Patient(id="P-1"))
            assert studies.add_file(
                connection, study, count, studies.StoredFile(name, name, None, name, "{}")
            )
        assert [studies.settle(connection, study, count) for count in (1, 2, 2)] == [
            False,
            True,
            False,
        ]


def test_the_first_start_makes_a_key_and_keeps_only_its_digest(engine):
    _, made = load_keys(engine, None)
    keys, again = load_keys(engine, None)
    assert again is None
    assert keys.accepts(made)
    assert not keys.accepts(keys.digest)
    assert not keys.accepts("")
    assert not load_keys(engine, "configured")[0].accepts(made)
