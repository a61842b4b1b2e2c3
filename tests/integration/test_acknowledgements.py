"""What must be so before a sender is told that its file is stored, or a report counts as sent."""

import io
import os
import shutil
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import DBAPIError

from demo.peers import Emr
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings
from ocuscreen.store import deliveries
from ocuscreen.store.deliveries import DeliveryState
from ocuscreen.store.storage import Folder
from ocuscreen.workflows import delivery
from ocuscreen.workflows.rendering import Renderer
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


def test_a_report_that_is_declined_for_three_days_goes_to_an_operator(archive):
    screening, _ = stored(archive, "pending")
    with archive.engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE deliveries SET attempts = {3 * 24 * 60 - 1}")
    defined, states = {}, []
    jobs = SimpleNamespace(
        define=lambda kind, job, **_: defined.update({kind: job}), enqueue=lambda *_, **__: None
    )
    with Emr() as emr:
        emr.answer = "AR|{control_id}"
        delivery.Outbox(Settings(emr_url=emr.url), archive, Renderer(archive), jobs, Metrics())
        for _ in range(2):
            defined["deliver-emr"](screening.id, 1)
            states.append(archive.deliveries(screening.id)[0].state)
    assert states == ["pending", "refused"]
