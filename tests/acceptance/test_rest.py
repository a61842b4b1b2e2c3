import http.client
import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from pydicom import dcmread

from demo.service import wait_for
from tests.calling import assert_problem, flags_of, metric, post, until_idle
from tests.pictures import file_of, retina_image, right_eye_jpeg, saved


def test_a_posted_pair_is_screened_stored_and_sent_to_the_emr(
    client, service, pacs, emr, retina, patient_id
):
    until_idle(service)
    sent_to_pacs, counted = len(pacs.received), metric(service, "ocuscreen_screenings_total")
    files = {
        "ój; d.jpg": right_eye_jpeg(),
        "os.png": saved(retina_image(), "PNG", compress_level=1),
    }
    screening = post(client, files, patient={"id": patient_id}, eyes={"ój; d.jpg": "right"}).json()

    assert (screening["revision"], screening["status"]) == (1, "preliminary")
    sides = [(image["name"], image["eye"], image["eye_source"]) for image in screening["images"]]
    assert sides == [("ój; d.jpg", "right", "caller"), ("os.png", "left", "pixels")]
    address = f"/v1/screenings/{screening['id']}"
    assert client.get(address).json() == screening
    assert client.get(f"/v1/screenings?patient_id={patient_id}").json()["items"] == [screening]
    overlays = [client.get(image["overlays"]["glaucoma"]).content for image in screening["images"]]
    assert [Image.open(io.BytesIO(overlay)).format for overlay in overlays] == ["PNG", "PNG"]
    assert overlays[0] != overlays[1]
    for name, modality in (("report.dcm", "SR"), ("images/1/overlay.dcm", "OT")):
        download = dcmread(io.BytesIO(client.get(f"{address}/{name}").content))
        assert (download.Modality, download.PatientID) == (modality, patient_id)
    until_idle(service)
    assert (len(emr.of_patient(patient_id)), len(pacs.received)) == (1, sent_to_pacs)
    assert metric(service, "ocuscreen_screenings_total") == counted + 1
    assert metric(service, "ocuscreen_batch_size_count") > 0
    assert patient_id not in client.get("/metrics").text + service.log.read_text()


def test_posted_dicom_also_goes_to_the_pacs_even_from_two_studies(client, service, pacs, pair):
    pair[1].StudyInstanceUID = "1.2.3.4"
    screening = post(client, {f"{n}.dcm": file_of(d) for n, d in enumerate(pair)}).json()
    until_idle(service)
    assert screening["study_uid"] == pair[0].StudyInstanceUID
    assert screening["patient"] == {"id": pair[0].PatientID, "name": "Doe^Jo"}
    assert len(pacs.of_study(screening["study_uid"], "SR")) == 1


def test_with_no_patient_id_nothing_is_sent_on(client, retina):
    screening = client.post("/v1/screen", files={"images": retina}).json()
    assert screening["patient"] is None
    assert client.get(f"/v1/screenings/{screening['id']}/deliveries").json() == []


def test_the_context_may_be_sent_as_a_file(client, retina):
    files = {"images": retina, "context": b'\xef\xbb\xbf{"order_number": "O-1"}'}
    assert client.post("/v1/screen", files=files).json()["order_number"] == "O-1"


def test_pages_give_every_screening_once_newest_first(client, retina, patient_id):
    made = [post(client, {"x": retina}, patient={"id": patient_id}).json() for _ in range(3)]
    address, pages = f"/v1/screenings?study_uid=&patient_id={patient_id}&triage=&limit=2", []
    while address:
        page = client.get(address).json()
        address, pages = page["next"], [*pages, page["items"]]
    assert pages == [[made[2], made[1]], [made[0]]]
    assert client.get(f"/v1/screenings?patient_id={patient_id}&triage=green").json()["items"] == []


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Basic {key}"])
def test_every_v1_route_needs_the_key(client, service, authorization):
    routes = client.get("/openapi.json").json()["paths"]
    client.headers["Authorization"] = authorization.format(key=service.key)
    for path, methods in routes.items():
        answer = client.request(next(iter(methods)), re.sub(r"\{\w+\}", "0", path))
        if path.startswith("/v1"):
            assert_problem(answer, 401, "Bearer")
        else:
            assert answer.status_code == 200


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda jpeg: b"", "empty"),
        (lambda jpeg: jpeg[:90_000], "truncated"),
        (lambda jpeg: b"Dear colleague", "not a JPEG"),
        (lambda jpeg: bytes(128) + b"DICM", "truncated"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_the_service_carries_on(
    client, retina, spoil, cause
):
    assert_problem(
        post(client, {"good.jpg": retina, "bad.jpg": spoil(retina)}), 422, "bad.jpg", cause
    )
    assert post(client, {"good.jpg": retina}).status_code == 200


@pytest.mark.parametrize(
    ("context", "words"),
    [
        ({"patient_id": "P"}, ["context.patient_id"]),
        ({"eyes": {"x": "both"}}, ["context.eyes.x", "'both'"]),
        ({"eyes": {"y": "left"}}, ["'y'"]),
        ({"clinical": {"left": {"iop_mmhg": 300}}}, ["iop_mmhg", "300"]),
        ({"patient": {"id": "a\rb"}}, ["context.patient.id"]),
        ({"captured_at": "0001-01-01T00:00:00"}, ["context.captured_at"]),
        ({"captured_at": "202701021015"}, ["context.captured_at", "ISO 8601"]),
    ],
)
def test_a_wrong_context_is_named(client, retina, context, words):
    assert_problem(post(client, {"x": retina}, **context), 422, *words)


def test_other_faults_are_problem_documents_too(client, retina):
    assert_problem(client.post("/v1/screen"), 422, "images")
    assert_problem(
        client.post("/v1/screen", files={"images": retina}, data={"context": "{"}), 422, "JSON"
    )
    assert_problem(post(client, {str(n): b"x" for n in range(65)}), 413, "64")
    assert_problem(post(client, {str(n): b"x" for n in range(2049)}), 413, "2,048")
    misspelt = client.post("/v1/screen", files={"images": retina}, data={"contxt": "{}"})
    assert_problem(misspelt, 422, "'context'")
    assert_problem(client.post("/v1/screen", files={"images": b"x", "context": bytes(2**21)}), 413)
    assert_problem(client.post("/v1/erasures", json={"patient_id": "x" * 2**21}), 413, "1 MiB")
    assert_problem(client.get("/v1/screenings/nothing"), 404)
    assert_problem(client.get("/v1/screenings?triage=blue"), 422, "blue")
    assert_problem(client.get("/v1/nothing"), 404)


def test_a_huge_request_is_refused_before_it_is_sent(service):
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=30)
    headers = {"Authorization": f"Bearer {service.key}", "Content-Length": str(2**30)}
    headers["Content-Type"] = "multipart/form-data; boundary=x"
    connection.request("POST", "/v1/screen", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_readiness_and_the_log_say_which_device_is_used(client, service):
    ready = client.get("/readyz").json()
    assert ready["checks"] == {"database": True, "storage": True, "dicom": True}
    assert f"device={ready['device']}" in service.log.read_text()


def test_a_repeated_idempotency_key_gives_the_first_screening(
    client, service, emr, retina, patient_id
):
    key, patient = {"Idempotency-Key": patient_id}, {"id": patient_id}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: post(client, {n: retina}, key, patient=patient), "abcd"))
    first = answers[0].json()
    assert [answer.json() for answer in answers] == [first] * 4
    assert_problem(post(client, {"a": right_eye_jpeg()}, key, patient=patient), 409, first["id"])
    assert_problem(post(client, {"a": retina}, key, patient={"id": "another"}), 409)
    until_idle(service)
    (kept,) = client.get(f"/v1/screenings?patient_id={patient_id}").json()["items"]
    assert (kept["images"], flags_of(kept)) == (first["images"], ["changed_resend"])
    assert len(emr.of_patient(patient_id)) == 1


def polled(client, accepted):
    assert (accepted.status_code, accepted.headers["Preference-Applied"]) == (202, "respond-async")
    wait_for(lambda: client.get(accepted.headers["Location"]).status_code != 202)
    return client.get(accepted.headers["Location"])


def test_a_queued_request_gives_what_a_waiting_one_does(client, service, emr, retina, patient_id):
    context = {"patient": {"id": patient_id}, "eyes": {"x": "left"}, "absent_eye": "right"}
    context |= {"order_number": "O-1", "clinical": {"left": {"iop_mmhg": 33}}}
    queued = {"Prefer": "wait=1, Respond-Async", "Idempotency-Key": patient_id}
    later = polled(client, post(client, {"x": retina}, queued, **context)).json()
    assert post(client, {"x": retina}, queued, **context).json() == later
    until_idle(service)
    assert len(emr.of_patient(patient_id)) == 1
    at_once = post(client, {"x": retina}, **context).json()
    for field in ("patient", "order_number", "decision", "urgency", "eyes", "clinical"):
        assert later[field] == at_once[field]
    assert later["images"][0]["findings"] == at_once["images"][0]["findings"]
    bad = polled(client, post(client, {"bad.jpg": retina[:90_000]}, {"Prefer": "respond-async"}))
    assert_problem(bad, 422, "bad.jpg", "truncated")


def test_the_fhir_server_gets_the_report_that_can_be_downloaded(
    client, service, fhir, retina, patient_id
):
    screening = post(client, {"x": retina}, patient={"id": patient_id}).json()
    until_idle(service)
    download = client.get(f"/v1/screenings/{screening['id']}/report.fhir")
    assert download.headers["content-type"] == "application/fhir+json"
    (report,) = fhir.reports_of(patient_id)
    assert report in [entry["resource"] for entry in download.json()["entry"]]
