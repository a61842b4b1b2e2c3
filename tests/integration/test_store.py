import io
from hashlib import sha256

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect
from sqlalchemy.exc import IntegrityError

from ocuscreen.access.keys import Keys
from ocuscreen.domain.errors import InvalidRequest, InvalidSettings, NotFound, WrongState
from ocuscreen.domain.vocabulary import Role
from ocuscreen.resources import shipped
from ocuscreen.settings import Settings
from ocuscreen.store import deliveries, results, visits
from ocuscreen.store.database import open_database
from ocuscreen.store.tables import metadata
from ocuscreen.store.visits import StoredFile, VisitRow
from ocuscreen.workflows.erasure import delete_old_images, remove_abandoned
from ocuscreen.workflows.rendering import Renderer
from tests.results import image, screening
from tests.stored import is_there, stored


def test_the_migrations_build_the_tables_that_the_code_uses(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_sqlite_syncs_each_commit(tmp_path):
    with open_database(f"sqlite:///{tmp_path}/test.db").connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_database_from_a_newer_version_is_refused_and_not_altered(engine, site):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        connection.exec_driver_sql("DROP TABLE replicas")
    tables = inspect(engine).get_table_names()
    with pytest.raises(InvalidSettings, match="newer version"):
        open_database(site.database)
    assert inspect(engine).get_table_names() == tables
    with engine.connect() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == "9999"


def test_a_name_with_a_nul_in_it_is_stored(engine):
    with engine.begin() as connection:
        visits.add(connection, VisitRow("one"), [StoredFile("key", "od\0.jpg", None)])
        assert visits.files_of(connection, "one")[0].name.endswith(".jpg")


def test_a_revision_is_added_and_never_replaced(engine):
    first, second = screening(image("left")), screening(image("left", "positive"), revision=2)
    with engine.begin() as connection:
        visits.add(connection, VisitRow(first.id), [StoredFile("key", "x", None)])
        results.add_revision(connection, first)
        results.add_revision(connection, second)
        assert results.find(connection, first.id, 1) == first
        assert results.find(connection, first.id) == second
        assert results.newest(connection, results.Search(), None, 9) == [second]
        with pytest.raises(IntegrityError) as refusal:
            results.add_revision(connection, first)
    assert "P-1" not in str(refusal.value), "an error's text goes to the log"


def test_results_stored_by_the_first_version_survive_the_migration(tmp_path):
    url, result = f"sqlite:///{tmp_path}/old.db", screening(image("left"))
    config = Config()
    config.set_main_option("script_location", str(shipped("migrations")))
    with create_engine(url).begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        run = connection.exec_driver_sql
        run("INSERT INTO screenings VALUES (?, NULL, 1, 1, 1, 5, NULL, 'P-1', 'red')", (result.id,))
        run("INSERT INTO revisions VALUES (?, 1, ?)", (result.id, result.model_dump_json()))
        run("INSERT INTO api_keys VALUES ('administrator', ?)", (sha256(b"old").hexdigest(),))
    engine = open_database(url)
    with engine.connect() as connection:
        assert results.newest(connection, results.Search(held=False), None, 9) == [result]
        assert visits.find(connection, result.id).has_images
    assert Keys(engine).caller("old").role == "admin"


def test_the_first_start_makes_a_key_once_and_a_configured_one_replaces_it(engine):
    keys = Keys(engine)
    made = keys.make_first()
    assert keys.make_first() is None
    assert keys.caller(made).role == "admin"
    assert not keys.caller(sha256(made.encode()).hexdigest())
    assert not Keys(engine, " ").caller("")
    assert not Keys(engine, "configured").caller(made)
    keys.revoke("administrator", "a test")
    assert (keys.caller(made), keys.make_first()) == (None, None)


def test_a_revoked_keys_name_is_never_used_again(engine):
    keys = Keys(engine)
    keys.make("emr", Role.SUBMIT, "a test")
    keys.revoke("emr", "a test")
    with pytest.raises(WrongState, match="another name"):
        keys.make("emr", Role.ADMIN, "a test")
    with pytest.raises(InvalidRequest, match="letters"):
        keys.make("(service)", Role.ADMIN, "a test")


def test_a_refused_report_is_never_replayed_over_its_correction(archive):
    outdated, _ = stored(archive, "refused", "delivered")
    twice, _ = stored(archive, "refused", "refused")
    with archive.engine.begin() as connection:
        reopened = deliveries.reopen_refused(connection, None, None)
    assert [(each.screening_id, each.revision) for each in reopened] == [(twice.id, 2)]
    assert [each.state for each in archive.deliveries(outdated.id)] == ["cancelled", "delivered"]


def test_retention_deletes_old_images_but_not_results_or_what_is_still_to_be_sent(archive):
    old, old_file = stored(archive, "delivered")
    kept = [stored(archive, state)[1] for state in ("pending", "refused")]
    kept.append(stored(archive, "cancelled", held=True)[1])
    with archive.engine.begin() as connection:
        aged = "UPDATE screenings SET images_at_us = images_at_us - 2678400000000"
        connection.exec_driver_sql(aged)
    kept.append(stored(archive, "delivered")[1])
    for days, is_kept in ((Settings().keep_images_days, True), (32, True), (30, False)):
        delete_old_images(archive, days)
        assert is_there(archive, old_file) == is_kept
    assert all(is_there(archive, key) for key in kept)
    assert archive.screening(old.id) == old
    assert [dataset.Modality for dataset in Renderer(archive).dicom_objects(old)] == ["SR"]
    with pytest.raises(NotFound, match="retention"):
        Renderer(archive).overlay(old, 0, "glaucoma")


def test_after_a_crash_a_file_in_doubt_is_kept_only_if_it_has_its_row(archive):
    _, committed = stored(archive, "delivered")
    archive.storage.doubt(committed)
    orphan = archive.storage.put(io.BytesIO(b"pixels"))
    remove_abandoned(archive)
    assert is_there(archive, orphan), "its row may be on the way"
    remove_abandoned(archive, after_seconds=0)
    assert (is_there(archive, committed), is_there(archive, orphan)) == (True, False)
    assert list(archive.storage.in_doubt()) == []
