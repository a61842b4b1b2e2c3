"""Each of these starts its own service, to stop, break or set up differently."""

import io
import json
import re
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from pynetdicom import AE

from benchmarks import soak, traffic
from demo.camera import push
from demo.peers import LOOPBACK, Emr, Pacs
from demo.service import Service, closed_port, free_port, wait_for
from ocuscreen.store.storage import Folder
from tests.calling import client_of, until_idle
from tests.outside import ocuscreen


def deliveries(service, study):
    (screening,) = service.screenings(study)
    found = json.loads(service.fetch(f"/v1/screenings/{screening['id']}/deliveries"))
    return {delivery["destination"]: delivery for delivery in found}


def test_an_acknowledged_study_outlives_kills_and_outages(tmp_path, pair):
    study = pair[0].StudyInstanceUID
    with Pacs() as pacs, closed_port() as emr_port:
        emr_url = f"mllp://{LOOPBACK}:{emr_port}"
        service = Service(tmp_path, pacs_url=pacs.url, emr_url=emr_url, study_quiet_seconds=2)
        with service:
            assert push(service.dicom_port, *pair) == [0, 0]
            service.process.kill()
        folder = Folder(tmp_path / "data/images")
        half_stored = folder.path(folder.put(io.BytesIO(b"a file that never got its row")))
        with service:
            assert not half_stored.exists()
            wait_for(lambda: service.screenings(study))
            wait_for(lambda: deliveries(service, study)["pacs"]["state"] == "delivered")
            wait_for(lambda: deliveries(service, study)["emr"]["attempts"] > 0)
            assert "cannot be reached" in deliveries(service, study)["emr"]["detail"]
            service.process.kill()
        with Emr(emr_port) as emr:
            emr.answer = "AR|{control_id}"
            with service:
                wait_for(lambda: emr.received)
            assert service.process.returncode == 0, "a waiting retry does not hold up SIGTERM"
            emr.answer = "AA|{control_id}"
            with service:
                until_idle(service)
                assert deliveries(service, study)["emr"]["state"] == "delivered"
        assert len(emr.received) > 1
        assert len(set(emr.received)) == 1, "every try is the same message"
        assert len(pacs.of_study(study, "SR")) == 1


def test_shadow_stores_and_sends_nothing(tmp_path, pacs, emr, pair):
    peers = {"pacs_url": pacs.url, "emr_url": emr.url}
    with Service(tmp_path, release="shadow", study_quiet_seconds=0.5, **peers) as service:
        push(service.dicom_port, *pair)
        until_idle(service)
        assert deliveries(service, pair[0].StudyInstanceUID) == {}


def test_sigterm_finishes_the_request_and_the_association_in_hand(tmp_path, pair, retina):
    request = httpx.Request("POST", "/", files={"images": retina})
    body, halfway, stopping = request.read(), threading.Event(), threading.Event()

    def slowly():
        yield body[:1000]
        halfway.set()
        stopping.wait(60)
        yield body[1000:]

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, service.settings["http_port"]))

    camera = AE("CAMERA")
    camera.add_requested_context(pair[0].SOPClassUID, pair[0].file_meta.TransferSyntaxUID)
    with Service(tmp_path) as service, client_of(service) as client, ThreadPoolExecutor() as pool:
        answer = pool.submit(client.post, "/v1/screen", content=slowly(), headers=request.headers)
        halfway.wait(60)
        association = camera.associate(LOOPBACK, service.dicom_port)
        assert association.send_c_store(pair[0]).Status == 0
        service.process.terminate()
        wait_for(refuses_connections)
        stopping.set()
        assert answer.result().status_code == 200
        assert association.send_c_store(pair[1]).Status == 0
        association.release()
        assert service.process.wait(60) == 0


def test_a_short_soak_loses_nothing_and_sends_nothing_twice(tmp_path):
    outcome = soak.run(tmp_path, visits=30, kills=3, seed=7)
    assert outcome.faults == []
    assert outcome.acknowledged == 30
    assert min(outcome.outages, outcome.poison_reports, outcome.poison_files) > 0


def test_the_soak_would_notice_a_report_that_is_lost_doubled_or_out_of_order():
    def faults(*sent):
        found = {"P": [{"revision": 2, "images": [{"findings": {}}] * 2}]}
        messages = [f"MSH{'|' * 9}{id_}|\rPID|1||P^|Revision {n}:" for n, id_ in sent]
        return [fault for fault in traffic.audit(found, [], messages)[1] if "ORU" in fault]

    assert not faults((1, "A"), (1, "A"), (2, "B"))
    assert faults((1, "A"))
    assert faults((1, "A"), (1, "C"), (2, "B"))
    assert faults((1, "A"), (2, "B"), (1, "A"))


def test_the_first_start_shows_a_key_once_and_keeps_its_data_private(tmp_path):
    service = Service(tmp_path, api_key="")
    with service:
        (service.key,) = re.findall(r"only this once: (\S+)", service.log.read_text())
    with service:
        assert json.loads(service.fetch("/v1/screenings")) == {"items": [], "next": None}
    assert service.log.read_text().count(service.key) == 1
    modes = [path.stat().st_mode for path in (tmp_path / "data").rglob("*")]
    assert not any(mode & (stat.S_IRWXG | stat.S_IRWXO) for mode in modes)


def test_a_second_process_on_the_same_data_stops_with_one_line(service):
    settings = service.settings | {"http_port": free_port(), "dicom_port": free_port()}
    second = ocuscreen("serve", **{f"OCUSCREEN_{k.upper()}": str(v) for k, v in settings.items()})
    assert second.returncode == 2
    assert re.fullmatch(r"ocuscreen: OCUSCREEN_DATA_DIR: .*in use.*\n", second.stderr)
