"""Each of these starts its own service, to stop, break or set up differently."""

import json
import re
import shutil
import stat

from demo.camera import push
from demo.peers import LOOPBACK, Emr, Pacs
from demo.service import Service, free_port, wait_for
from ocuscreen.workflows.delivery import CONNECTIONS_PER_DESTINATION
from tests.calling import client_of, metric, until_idle
from tests.outside import ocuscreen


def deliveries(service, study):
    (screening,) = service.screenings(study)
    found = json.loads(service.fetch(f"/v1/screenings/{screening['id']}/deliveries"))
    return {delivery["destination"]: delivery for delivery in found}


def test_an_acknowledged_study_outlives_kills_and_outages(tmp_path, pair, patient_id):
    study, emr_port = pair[0].StudyInstanceUID, free_port()
    with Pacs() as pacs:
        emr_url = f"mllp://{LOOPBACK}:{emr_port}"
        service = Service(tmp_path, pacs_url=pacs.url, emr_url=emr_url, study_quiet_seconds=2)
        with service:
            assert push(service.dicom_port, *pair) == [0, 0]
            service.process.kill()
        with service:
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


def test_a_refused_report_is_recorded_and_not_repeated(tmp_path, pair):
    with Emr() as emr, Service(tmp_path, emr_url=emr.url, study_quiet_seconds=0.5) as service:
        emr.answer = "AE|{control_id}"
        push(service.dicom_port, *pair)
        until_idle(service)
        refused = deliveries(service, pair[0].StudyInstanceUID)["emr"]
        assert (refused["state"], refused["attempts"], len(emr.received)) == ("refused", 1, 1)
        assert metric(service, "ocuscreen_deliveries_total", outcome="refused") == 1


def test_declined_reports_hold_back_no_other_patients(tmp_path, retina):
    def post(patient_id):
        context = json.dumps({"patient": {"id": patient_id}})
        client.post("/v1/screen", files={"images": retina}, data={"context": context})

    with Emr() as emr, Service(tmp_path, emr_url=emr.url) as service, client_of(service) as client:
        emr.unknown_patients = {"unknown"}
        for _ in range(2 * CONNECTIONS_PER_DESTINATION):
            post("unknown")
        post("known")
        wait_for(lambda: emr.of_patient("known"))
        assert metric(service, "ocuscreen_queue_depth", queue="emr") >= 8
        emr.unknown_patients = set()
        until_idle(service)
        assert metric(service, "ocuscreen_deliveries_total", outcome="delivered") == 9


def test_shadow_stores_and_sends_nothing(tmp_path, pacs, emr, pair):
    peers = {"pacs_url": pacs.url, "emr_url": emr.url}
    with Service(tmp_path, release="shadow", study_quiet_seconds=0.5, **peers) as service:
        push(service.dicom_port, *pair)
        until_idle(service)
        assert deliveries(service, pair[0].StudyInstanceUID) == {}


def test_a_broken_image_folder_is_never_a_success(tmp_path, pair, retina):
    with Service(tmp_path) as service, client_of(service) as client:
        shutil.rmtree(tmp_path / "data/images")
        assert push(service.dicom_port, pair[0]) == [0xA700]
        answer = client.post("/v1/screen", files={"images": retina})
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "10")
        assert json.loads(service.fetch("/v1/screenings"))["items"] == []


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
