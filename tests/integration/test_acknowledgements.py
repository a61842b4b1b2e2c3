"""What must be so before a sender is told that its file is stored, or a report counts as sent."""

import io
import os
import shutil
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import DBAPIError

from ocuscreen.store import deliveries
from ocuscreen.store.deliveries import DeliveryState
from ocuscreen.store.storage import Folder
from tests.stored import is_there, stored


def test_a_file_is_synced_whole_and_then_its_folder(tmp_path, monkeypatch):
    folder, synced = Folder(tmp_path), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor)))
    path = folder.path(folder.put(io.BytesIO(b"pixels")))
    assert [each.st_ino for each in synced] == [path.stat().st_ino, path.parent.stat().st_ino]
    assert synced[0].st_size == len(b"pixels")


def test_the_last_of_a_disk_is_left_for_what_was_already_acknowledged(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1e12, free=2e8))
    with pytest.raises(OSError, match="nearly full"):
        folder.put(io.BytesIO(b"pixels"))


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_a_file_is_kept_if_its_rows_commit_may_yet_go_through(archive, is_cut_off):
    keys = []

    def store():
        with archive.storing() as put:
            keys.append(put(io.BytesIO(b"pixels")))
            raise DBAPIError("COMMIT", None, OSError(), connection_invalidated=is_cut_off)

    with pytest.raises(DBAPIError):
        store()
    assert is_there(archive, keys[0]) == is_cut_off


@pytest.mark.parametrize(
    ("outcome", "state"), [("pending", "cancelled"), ("refused", "cancelled"), ("delivered",) * 2]
)
def test_an_answer_that_comes_after_a_withdrawal_revives_nothing(archive, outcome, state):
    screening, _ = stored(archive, "cancelled")
    (tried,) = archive.deliveries(screening.id)
    with archive.engine.begin() as connection:
        deliveries.record_attempt(connection, tried, DeliveryState(outcome))
    assert archive.deliveries(screening.id)[0].state == state
