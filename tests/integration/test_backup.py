import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from demo.service import wait_for
from ocuscreen.access.keys import Keys
from ocuscreen.domain.errors import InvalidSettings, NotFound, WrongState
from ocuscreen.domain.vocabulary import Role
from ocuscreen.settings import Settings
from ocuscreen.store import copying, database
from ocuscreen.store.database import OUTAGES, check_writable, flush_deleted, open_database
from ocuscreen.store.results import Search
from ocuscreen.store.storage import Folder, locked, open_storage
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.backup import Copied, back_up, restore
from ocuscreen.workflows.erasure import delete_old_images, erase_patient
from tests.outside import missing, run
from tests.stored import contents, is_there, stored


def opened(site):
    site.data_dir.mkdir(exist_ok=True)
    return Archive(open_database(site.database), open_storage(site))


@pytest.fixture
def laptop(tmp_path):
    return opened(Settings(data_dir=tmp_path / "laptop"))


def test_a_backup_restores_every_row_and_image_onto_either_set_up(archive, laptop, tmp_path):
    keys = [stored(laptop, *states)[1] for states in (["delivered", "refused"], ["pending"])]
    key = Keys(laptop.engine).make("emr", Role.SUBMIT, "a test")
    back_up(laptop, tmp_path / "first", "a test")
    assert restore(tmp_path / "first", archive, tmp_path, "a test").screenings == 2
    back_up(archive, tmp_path / "second", "a test")
    again = opened(Settings(data_dir=tmp_path / "again"))
    restore(tmp_path / "second", again, tmp_path, "a test")

    before, after = contents(laptop.engine), contents(again.engine)
    added = [row.action for row in after["audit"][len(before["audit"]) :]]
    assert added == ["restore", "back_up", "restore"]
    assert after | {"audit": after["audit"][:-3]} == before
    assert all(is_there(again, key) for key in keys)
    assert Keys(again.engine).caller(key).name == "emr"


def test_a_backup_is_of_one_moment_while_the_site_goes_on(archive, tmp_path, monkeypatch):
    first, _ = stored(archive, "delivered")
    tables = copying._tables()

    def with_an_arrival_after_each():
        for table in tables:
            yield table
            stored(archive, "delivered")

    monkeypatch.setattr(copying, "_tables", with_an_arrival_after_each)
    back_up(archive, tmp_path / "backup", "a test")
    copy = contents(opened(Settings(data_dir=tmp_path / "backup")).engine)
    assert [row.id for row in copy["screenings"]] == [first.id]
    assert len(copy["files"]) == len(copy["revisions"]) == len(copy["deliveries"]) == 1


def test_what_is_deleted_during_a_backup_is_left_out_and_a_lost_image_is_named(
    archive, tmp_path, monkeypatch
):
    erased, _ = stored(archive, "pending", patient={"id": "gone"})
    expired, _ = stored(archive, "delivered")
    lost, lost_file = stored(archive, "pending")
    kept_files = copying.kept_files

    def after_deletions(connection):
        erase_patient(archive, "gone", None, "a test")
        delete_old_images(archive, 1e-12)
        archive.storage.remove(lost_file)
        return kept_files(connection)

    monkeypatch.setattr(copying, "kept_files", after_deletions)
    assert back_up(archive, tmp_path / "backup", "a test").incomplete == [lost.id]
    copy = contents(opened(Settings(data_dir=tmp_path / "backup")).engine)
    has_images = {row.id: bool(row.images_at_us) for row in copy["screenings"]}
    assert has_images == {expired.id: False, lost.id: True}
    assert erased.id not in str(copy["revisions"])


def test_a_site_that_moves_only_its_database_keeps_its_files(laptop, postgres, tmp_path):
    result, key = stored(laptop, "delivered")
    moved = opened(Settings(data_dir=tmp_path / "laptop", database_url=postgres.new_database()))
    restore(tmp_path / "laptop", moved, tmp_path, "a test")
    assert is_there(moved, key)
    assert moved.screening(result.id) == result, "it was still in the write-ahead log"
    moved.engine.dispose()


def test_nothing_is_overwritten_and_nothing_half_done_is_restored(laptop, tmp_path, monkeypatch):
    stored(laptop, "delivered")
    empty = opened(Settings(data_dir=tmp_path / "empty"))
    with pytest.raises(WrongState, match="new folder"):
        back_up(empty, tmp_path / "laptop", "a test")
    with pytest.raises(WrongState, match="not empty"):
        restore(tmp_path / "empty", laptop, tmp_path, "a test")
    with locked(tmp_path / "laptop"), pytest.raises(OSError, match="in use"):
        restore(tmp_path / "laptop", empty, tmp_path, "a test")

    def full(*_):
        raise OSError("no room")

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "copy_in", full)
        with pytest.raises(OSError, match="no room"):
            back_up(laptop, tmp_path / "half", "a test")
        with pytest.raises(OSError, match="no room"):
            restore(tmp_path / "laptop", empty, tmp_path, "a test")
    with pytest.raises(NotFound, match="not a finished backup"):
        restore(tmp_path / "half", empty, tmp_path, "a test")
    assert restore(tmp_path / "laptop", empty, tmp_path, "a test").screenings == 1


@pytest.mark.parametrize(("version", "said"), [("0001", "older"), ("9999", "newer")])
def test_a_backup_does_not_migrate_another_versions_database(engine, site, version, said):
    with engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{version}'")
    with pytest.raises(InvalidSettings, match=f"{said} version"):
        open_database(site.database, migrating=False)


def test_a_patient_erased_after_their_images_were_copied_is_left_out_too(
    archive, tmp_path, monkeypatch
):
    stored(archive, "pending", patient={"id": "erased-meanwhile"})
    kept_files = copying.kept_files

    def and_then_an_erasure(connection):
        yield from kept_files(connection)
        erase_patient(archive, "erased-meanwhile", None, "a test")

    monkeypatch.setattr(copying, "kept_files", and_then_an_erasure)
    assert back_up(archive, tmp_path / "backup", "a test") == Copied(0, [])
    assert not holding(tmp_path / "backup", b"erased-meanwhile")
    assert not holding(tmp_path / "backup", b"pixels")


def holding(folder, content):
    """By another process: closing a file here would drop SQLite's locks on it."""
    return run("grep", "-rl", content.decode(), folder, check=False).stdout.split()


def test_an_erasure_beside_a_reader_blocks_no_writer_and_says_when_it_is_done(laptop, tmp_path):
    stored(laptop, "delivered", patient={"id": "P", "name": "Forgotten^Jo"})
    assert flush_deleted(laptop.engine)
    with laptop.engine.connect() as backup, ThreadPoolExecutor() as pool:
        backup.exec_driver_sql("BEGIN")
        backup.exec_driver_sql("SELECT count(*) FROM revisions").all()
        erasing = pool.submit(erase_patient, laptop, "P", None, "a test")
        wait_for(lambda: not laptop.newest(Search(), None, 1))
        stored(laptop, "delivered")
        assert not erasing.done()
        assert not erasing.result().complete
        assert holding(tmp_path, b"Forgotten")
    assert erase_patient(laptop, "P", None, "a test").complete
    assert not holding(tmp_path, b"Forgotten")


def test_a_database_that_reads_but_is_locked_against_writes_is_not_ready(engine, monkeypatch):
    monkeypatch.setattr(database, "PROBE_SECONDS", 0.1)
    is_sqlite = engine.dialect.name == "sqlite"
    with engine.connect() as other:
        other.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else "LOCK screenings IN SHARE MODE")
        with pytest.raises(OUTAGES, match="lock"):
            check_writable(engine)
    check_writable(engine)


@pytest.mark.parametrize("kilobytes", [16, 400, 4000], ids=["tables", "queues", "images"])
def test_a_backup_to_a_full_disk_says_so_in_one_line_and_frees_it(laptop, tmp_path, kilobytes):
    (big := tmp_path / "big").write_bytes(bytes(2**23))
    with big.open("rb") as stream:
        laptop.storage.copy_in(stored(laptop, "pending")[1], stream)
    (disk := tmp_path / "disk").mkdir()
    isolated = "unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])
    mount = f'mount -t tmpfs -o size={kilobytes}k tmpfs "$0"'
    if run(*isolated, "sh", "-c", mount, disk, check=False).returncode:
        missing("the right to make a mount namespace")
    script = f'{mount} && "$1" -m ocuscreen backup "$0"; echo $?; ls "$0"'
    environment = os.environ | {"OCUSCREEN_DATA_DIR": str(tmp_path / "laptop")}
    said = run(*isolated, "sh", "-c", script, disk, sys.executable, env=environment)
    assert said.stdout == "2\n"
    cause = "(disk is full|No space left on device|disk I/O error)"
    assert re.fullmatch(rf"ocuscreen: the backup to {disk} failed: .*{cause}.*\n", said.stderr)
    assert "DATABASE_URL" not in said.stderr
