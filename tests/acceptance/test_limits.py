"""One service under a memory cap, with little room, and at times no disk or database."""

import copy
import http.client
import re
import resource
import socket
import sqlite3
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE

from benchmarks.traffic import related
from demo.camera import b_scans, photograph, push, volume
from demo.peers import LOOPBACK
from demo.service import Service, wait_for
from ocuscreen.store.database import open_database
from ocuscreen.store.storage import Folder
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.erasure import remove_abandoned
from tests.calling import assert_problem, client_of, metric, post, until_idle
from tests.outside import run
from tests.pictures import file_of
from tests.scans import public_scans

HEADROOM_BYTES = 1_200_000_000
"""Of private mappings, in which each thread's stack counts as 8 MB however little it uses."""
MAX_UPLOADS, MAX_BACKLOG = 4, 3


def memory_bytes(service, field):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])


@contextmanager
def growth_below(service, limit_bytes):
    Path(f"/proc/{service.process.pid}/clear_refs").write_text("5")  # resets the peak
    before = memory_bytes(service, "VmHWM")
    yield
    assert memory_bytes(service, "VmHWM") - before < limit_bytes


@pytest.fixture(scope="module")
def service(tmp_path_factory, emr, retina):
    with Service(
        tmp_path_factory.mktemp("limited"),
        emr_url=emr.url,
        max_uploads=MAX_UPLOADS,
        max_backlog=MAX_BACKLOG,
        study_quiet_seconds=3,
        study_incomplete_seconds=3,
    ) as service:
        with client_of(service) as client:
            # Several at once, so that every core has its working memory before any is measured.
            post(client, dict.fromkeys("abcdef", retina))
        cap = memory_bytes(service, "VmData") + HEADROOM_BYTES
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield service


def test_fifty_associations_at_once_all_store(service, retina):
    study, together = uid.generate_uid(), threading.Barrier(50, timeout=120)
    note = photograph(retina, SOPClassUID=uid.RawDataStorage, StudyInstanceUID=study)
    del note.PixelData

    def store(number):
        camera, dataset = AE(f"CAMERA{number}"), copy.deepcopy(note)
        camera.acse_timeout = camera.dimse_timeout = 120
        camera.add_requested_context(note.SOPClassUID, note.file_meta.TransferSyntaxUID)
        dataset.SOPInstanceUID = uid.generate_uid()
        association = camera.associate(LOOPBACK, service.dicom_port)
        association.dul._run_loop_delay = 0.02  # or the senders' polling takes a whole core
        together.wait()
        status = association.send_c_store(dataset).Status
        together.wait()
        association.release()
        return status

    for _ in range(100):  # as a load balancer's probes are
        socket.create_connection((LOOPBACK, service.dicom_port)).close()
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(store, range(50))) == [0] * 50
    until_idle(service)


@pytest.mark.parametrize(("size", "is_stored"), [(500_000_000, True), (513 * 2**20, False)])
def test_a_large_object_streams_to_disk_and_one_past_the_limit_is_refused(
    service, client, retina, tmp_path, size, is_stored
):
    dataset = photograph(retina, SOPClassUID=uid.RawDataStorage, PatientID="large")
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    with (tmp_path / "large").open("wb") as file:
        file.write(file_of(dataset) + struct.pack("<HH2sHI", 0x7FE0, 0x10, b"OB", 0, size))
        file.truncate(file.tell() + size)
    with growth_below(service, 50_000_000):
        node = LOOPBACK, service.dicom_port
        sent = run("storescu", "-v", "-R", *node, tmp_path / "large", check=False)
        assert ("(Success)" if is_stored else "CannotUnderstand") in sent.stdout + sent.stderr
        with (tmp_path / "large").open("rb") as file:
            answer = post(client, {"x": retina, "large": file}, as_is=True, patient={"id": "large"})
        assert answer.status_code == (200 if is_stored else 413)
    until_idle(service)
    erased = client.post("/v1/erasures", json={"patient_id": "large"}).json()["erased"]
    assert len(erased) == is_stored, "a study that comes both ways is one visit"
    assert sum(path.stat().st_size for path in service.settings["data_dir"].rglob("*")) < 1e8


def test_a_volume_of_512_frames_and_500_mb_is_screened_and_reported(
    service, emr, patient_id, tmp_path
):
    healthy, wet = (
        cv2.resize(public_scans(note)[0], (992, 496)).astype(np.uint16) * 257
        for note in ("NORMAL", "CNV")
    )
    frames = [wet if 300 <= number < 310 else healthy for number in range(1, 513)]
    dataset = volume(frames, (3.9, 6.0), PatientID=patient_id, ImageLaterality="R")
    dataset.save_as(tmp_path / "volume", enforce_file_format=True)
    assert (tmp_path / "volume").stat().st_size > 500e6
    with growth_below(service, 300_000_000):
        run("storescu", "-R", LOOPBACK, service.dicom_port, tmp_path / "volume")
        wait_for(lambda: emr.of_patient(patient_id), 600)
        (screening,) = service.screenings(dataset.StudyInstanceUID)
        (scan,) = screening["images"]
        assert service.fetch(scan["overlays"]["amd"]).startswith(b"\x89PNG")
    assert scan["amd"]["stage"] == "neovascular"
    assert 300 <= scan["amd"]["deciding_frames"][0] < 310
    with client_of(service) as client:
        client.post("/v1/erasures", json={"patient_id": patient_id})
    (tmp_path / "volume").unlink()


def test_a_volume_in_512_files_is_one_image_and_not_past_the_limit(service, client):
    scans = b_scans(np.full((512, 32, 32), 40, np.uint8))
    answer = post(client, {f"{n}.dcm": file_of(scan) for n, scan in enumerate(scans)})
    assert len(answer.json()["images"]) == 1


def test_a_picture_past_the_limit_is_refused_before_it_is_decoded(service, client):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    side = 9000
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(side * (side + 1)), 1))
    png = b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
    with growth_below(service, 30_000_000):
        assert_problem(post(client, {"vast.png": png}), 413, "vast.png", "megapixels")


def test_past_capacity_the_answer_is_429_and_probes_and_reads_still_work(service, client, retina):
    headers = {
        "Authorization": f"Bearer {service.key}",
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": "1000",
    }
    with ExitStack() as stalled:

        def stall_one_more():
            connection = http.client.HTTPConnection(service.url.removeprefix("http://"))
            stalled.enter_context(closing(connection)).request("POST", "/v1/screen", None, headers)
            return post(client, {"x": b""}).status_code == 429

        wait_for(stall_one_more)
        with growth_below(service, 20_000_000):
            for _ in range(100):
                answer = post(client, {"x": retina})
                assert (answer.status_code, answer.headers["Retry-After"]) == (429, "2")
        assert client.get("/readyz").is_success
        assert client.get("/v1/screenings").is_success
    wait_for(lambda: post(client, {"x": retina}).status_code == 200)


def test_a_full_backlog_turns_new_studies_away_until_it_has_room(service, client, retina):
    images = [photograph(retina) for _ in range(MAX_BACKLOG + 1)]
    assert push(service.dicom_port, *images) == [0] * MAX_BACKLOG + [0xA700]
    assert_problem(client.post("/v1/dicomweb/studies", **related(images[-1])), 429)
    until_idle(service)
    assert push(service.dicom_port, images[-1]) == [0]
    until_idle(service)


def test_a_full_disk_is_never_a_success_and_work_resumes_by_itself(
    service, client, emr, pair, retina, patient_id
):
    """Writes fail as on a full disk: the images', the database's and the log's."""
    assert push(service.dicom_port, *pair) == [0, 0]
    decoded = metric(service, "ocuscreen_stage_seconds_count", stage="decode")
    wait_for(lambda: metric(service, "ocuscreen_stage_seconds_count", stage="decode") > decoded)
    another = photograph(retina)
    unlimited = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
    try:
        assert push(service.dicom_port, another) == [0xA700]
        for answer in (
            post(client, {"x": retina}),
            post(client, {"x": retina}, {"Prefer": "respond-async"}),
            client.post("/v1/dicomweb/studies", **related(another)),
        ):
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "10")
    finally:
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, unlimited)
    until_idle(service)
    assert len(set(emr.of_patient(patient_id))) == 1
    assert service.screenings(another.StudyInstanceUID) == []
    assert push(service.dicom_port, another) == [0]
    until_idle(service)


def test_a_database_outage_is_never_a_success_and_leaves_no_file(service, client, pair, retina):
    data = service.settings["data_dir"]
    before = set((data / "images").glob("??/*"))
    with closing(sqlite3.connect(data / "ocuscreen.db", 60, isolation_level=None)) as database:
        database.execute("ALTER TABLE screenings RENAME TO away")
        try:
            assert push(service.dicom_port, pair[0]) == [0xA700]
            assert_problem(post(client, {"x": retina}), 503)
            assert_problem(client.post("/v1/dicomweb/studies", **related(pair[0])), 503)
            assert client.get("/readyz").json()["checks"]["database"] is False
            assert metric(service, "ocuscreen_refusals_total", way="dicom", cause="unavailable")
        finally:
            database.execute("ALTER TABLE away RENAME TO screenings")
    remove_abandoned(
        Archive(open_database(f"sqlite:///{data}/ocuscreen.db"), Folder(data / "images")),
        after_seconds=0,
    )
    assert set((data / "images").glob("??/*")) == before


def test_a_job_that_the_queue_dropped_is_run_without_a_restart(service, pair):
    assert push(service.dicom_port, *pair) == [0, 0]
    with closing(sqlite3.connect(service.settings["data_dir"] / "ocuscreen.db", 60)) as database:
        claim = "UPDATE workflow_status SET status = 'PENDING', executor_id = 'local'"
        assert database.execute(f"{claim} WHERE status = 'DELAYED'").rowcount
        database.commit()
    wait_for(lambda: service.screenings(pair[0].StudyInstanceUID))
    until_idle(service)
