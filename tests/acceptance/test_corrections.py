"""Wrong patients, old studies, refusals and erasure, on the shared service."""

from datetime import UTC, datetime, timedelta

import hl7
import pytest
from pydicom import uid

from demo.camera import push
from demo.service import wait_for
from ocuscreen.destinations.health import CONNECTIONS
from tests.calling import assert_problem, command, flags_of, metric, post, until_idle
from tests.outside import dicom_errors
from tests.pictures import file_of
from tests.servers import all_stored

ON_BOTH_SET_UPS = True
WHY = {"reason": "It is Mrs Other's; checked with the operator"}


def pushed(service, *images):
    """The newest screening of the first image's study, once all is sent."""
    assert push(service.dicom_port, *images) == [0] * len(images)
    until_idle(service)
    return service.screenings(images[0].StudyInstanceUID)[0]


def change(client, service, screening, verb, **body):
    answer = client.post(f"/v1/screenings/{screening['id']}/{verb}", json=WHY | body)
    until_idle(service)
    return answer


def states(client, screening, destination):
    listed = client.get(f"/v1/screenings/{screening['id']}/deliveries").json()
    return [each["state"] for each in listed if each["destination"] == destination]


@pytest.mark.parametrize("renamed", ["StudyInstanceUID", "SOPInstanceUID"])
def test_an_image_resent_under_another_patient_is_held_until_released(
    client, service, pacs, emr, pair, patient_id, renamed
):
    first, other, study = pushed(service, *pair), f"{patient_id}-2", uid.generate_uid()
    for image in pair:
        image.PatientID = other
        image[renamed].value = study if renamed == "StudyInstanceUID" else uid.generate_uid()
    second = pushed(service, *pair)
    assert (second["patient"]["id"], second["held"]) == (other, True)
    assert second["triage"] != "green"
    assert {"kind": "other_patient", "other_screening": first["id"]} in second["flags"]
    assert "other_patient" in flags_of(client.get(f"/v1/screenings/{first['id']}").json())
    assert second in client.get("/v1/screenings?held=true&flagged=true").json()["items"]
    assert emr.of_patient(other) == [d for d in pacs.received if d.PatientID == other] == []

    released = change(client, service, second, "release").json()
    assert (released["held"], released["status"], released["flags"]) == (False, "preliminary", [])
    (message,) = emr.of_patient(other)
    assert "replaces" not in message, "the held revision never went out"


def test_an_image_posted_under_another_patient_is_held(
    client, service, emr, pair, retina, patient_id
):
    assert not post(client, {"x": file_of(pair[0])}).json()["held"]
    pair[0].PatientID = f"{patient_id}-2"
    assert post(client, {"x": file_of(pair[0])}).json()["held"]
    picture = {"x": retina + patient_id.encode()}
    first, again, other = (
        post(client, picture, as_is=True, patient={"id": f"{patient_id}-{n}"}).json()
        for n in (3, 3, 4)
    )
    assert first["flags"] == again["flags"] == []
    assert (flags_of(other), other["held"]) == (["other_patient"], True)
    until_idle(service)
    assert [len(emr.of_patient(f"{patient_id}-{n}")) for n in (3, 4)] == [2, 0]


def test_reassigning_retracts_from_the_old_chart_and_reports_to_the_right_one(
    client, service, pacs, emr, fhir, pair, patient_id, tmp_path
):
    for image in pair:
        image.AccessionNumber = "WRONG-ORDER"
    wrong, right_id = pushed(service, *pair), f"RIGHT-{patient_id[3:]}"
    assert_problem(change(client, service, wrong, "reassign", patient={"name": "X"}), 422, "id")
    right = change(client, service, wrong, "reassign", patient={"id": right_id}).json()

    old = client.get(f"/v1/screenings/{wrong['id']}").json()
    assert (old["status"], old["withdrawal"]["reason"]) == ("withdrawn", WHY["reason"])
    assert (old["withdrawal"]["reassigned_to"], right["reassigned_from"]) == (
        right["id"],
        old["id"],
    )
    report, retraction = map(hl7.parse, emr.of_patient(patient_id))
    assert (retraction["OBR.25"], retraction["OBR.3"]) == ("X", report["OBR.3"])
    cleared = {(str(o[3]), str(o[4]), str(o[5]), str(o[11])) for o in retraction.segments("OBX")}
    assert cleared == {(str(o[3]), str(o[4]), '""', "W") for o in report.segments("OBX")}
    first_sr, retracting_sr = pacs.of_study(wrong["study_uid"], "SR")
    assert first_sr.SOPInstanceUID in str(retracting_sr.PredecessorDocumentsSequence[0])
    assert b"result is withdrawn" in file_of(retracting_sr)
    assert b"Probability" not in file_of(retracting_sr)
    assert [each["status"] for each in fhir.reports_of(patient_id)] == ["entered-in-error"]
    for secret in (right_id, "Mrs Other"):
        assert secret not in f"{retraction}{file_of(retracting_sr)}{fhir.reports_of(patient_id)}"

    (new_message,) = emr.of_patient(right_id)
    new_objects = [dataset for dataset in pacs.received if dataset.PatientID == right_id]
    assert {dataset.StudyInstanceUID for dataset in new_objects} == {right["study_uid"]}
    for stale in (patient_id, "Doe", "WRONG-ORDER", wrong["study_uid"]):
        assert stale not in new_message + str(list(map(file_of, new_objects)))
    assert [i["findings"] for i in right["images"]] == [i["findings"] for i in wrong["images"]]
    for dataset in (retracting_sr, *new_objects):
        (tmp_path / "made.dcm").write_bytes(file_of(dataset))
        assert dicom_errors(tmp_path / "made.dcm") == []
    assert_problem(change(client, service, wrong, "withdraw"), 409, "already")


def test_the_wrong_patients_absent_eye_is_not_reassigned(client, service, retina, patient_id):
    wrong = post(client, {"l": retina}, patient={"id": patient_id}, absent_eye="right").json()
    right = change(client, service, wrong, "reassign", patient={"id": f"R{patient_id}"}).json()
    assert wrong["eyes"]["right"]["status"] == "absent"
    assert (right["eyes"]["right"]["status"], right["triage"]) == ("not_received", "yellow")


def test_nothing_brings_a_withdrawn_study_back_into_the_chart(
    client, service, emr, pair, patient_id
):
    change(client, service, pushed(service, *pair), "withdraw")
    assert pushed(service, *pair)["status"] == "withdrawn"
    for image in pair:
        image.SOPInstanceUID = uid.generate_uid()
    later = pushed(service, *pair)
    assert (later["held"], flags_of(later)) == (True, ["after_withdrawal"])
    assert len(emr.of_patient(patient_id)) == 2


def test_a_withdrawal_cancels_the_report_that_had_not_gone_yet(
    client, service, emr, retina, patient_id
):
    emr.answers[patient_id] = "AR|{control_id}"
    screening = post(client, {"x": retina}, patient={"id": patient_id}).json()
    wait_for(lambda: emr.of_patient(patient_id))
    client.post(f"/v1/screenings/{screening['id']}/withdraw", json=WHY)
    wait_for(lambda: "|W\r" in emr.of_patient(patient_id)[-1])
    del emr.answers[patient_id]
    until_idle(service)
    assert states(client, screening, "emr") == ["cancelled", "delivered"]


def test_an_image_after_sign_off_reopens_the_case_and_leaves_the_verdict(
    client, service, emr, pair, patient_id
):
    signed = pushed(service, *pair)
    verdict = {"revision": 1, "action": "override", "decision": "refer"}
    review = client.post(f"/v1/screenings/{signed['id']}/review", json=verdict).json()["review"]
    for image in pair:
        image.SOPInstanceUID = uid.generate_uid()
    reopened = pushed(service, *pair)
    assert reopened["review"] == review | {"reopened": True}
    assert len(reopened["images"]) == 4
    assert reopened["triage"] != "green"
    assert_problem(change(client, service, signed, "release"), 409, "clinician")
    assert len(emr.of_patient(patient_id)) == 2
    (case,) = client.get("/v1/worklist", params={"q": patient_id}).json()["items"]
    assert case["standing"] == "waiting"
    client.post(f"/v1/screenings/{signed['id']}/review", json=verdict | {"revision": 3})
    until_idle(service)
    assert len(emr.of_patient(patient_id)) == 3


@pytest.mark.parametrize(("days", "held"), [(29, False), (31, True)])
def test_an_old_study_is_screened_but_held(client, service, emr, pair, patient_id, days, held):
    for image in pair:
        image.StudyDate = f"{datetime.now(UTC) - timedelta(days):%Y%m%d}"
    screening = pushed(service, *pair)
    assert (screening["held"], flags_of(screening)) == (held, ["old_study"] * held)
    assert len(emr.of_patient(patient_id)) == (not held)
    change(client, service, screening, "release")
    assert len(emr.of_patient(patient_id)) == 1


def test_a_refusal_is_listed_and_replayed_by_the_api_and_the_command_line(
    client, service, emr, retina, patient_id
):
    emr.answers[patient_id] = f"AE|{{control_id}}|no order for {patient_id}"
    screening = post(client, {"x": retina}, patient={"id": patient_id}).json()
    until_idle(service)
    (refused,) = client.get("/v1/deliveries").json()
    assert (refused["screening_id"], refused["attempts"]) == (screening["id"], 1)
    assert f"no order for {patient_id}" in refused["answer"]
    assert metric(service, "ocuscreen_refused_reports") == 1
    assert screening["id"] in command(service, "deliveries", "list").stdout

    assert client.post("/v1/deliveries/replay", json={"destination": "pacs"}).json() == []
    assert len(client.post("/v1/deliveries/replay", json={}).json()) == 1
    until_idle(service)
    del emr.answers[patient_id]
    assert command(service, "deliveries", "replay", screening["id"]).returncode == 0
    until_idle(service)
    assert states(client, screening, "emr") == ["delivered"]
    assert emr.of_patient(patient_id) == emr.of_patient(patient_id)[:1] * 3
    assert patient_id not in service.log.read_text()


def test_declined_reports_hold_back_no_other_patients(client, service, emr, retina, patient_id):
    emr.answers["unknown"] = "AR|{control_id}"
    for each in [*["unknown"] * (CONNECTIONS + 1), patient_id]:
        post(client, {"x": retina}, patient={"id": each})
    wait_for(lambda: emr.of_patient(patient_id))
    assert len(client.get("/v1/deliveries?state=pending&destination=emr").json()) >= 5
    del emr.answers["unknown"]
    until_idle(service)


def test_erasure_leaves_no_trace_of_the_patient_and_spares_their_namesake(
    client, service, pair, retina, patient_id
):
    def traces():
        return [place for place, content in all_stored(service) if patient_id.encode() in content]

    theirs = [
        pushed(service, *pair),
        post(client, {"x": retina}, patient={"id": patient_id}).json(),
    ]
    change(client, service, theirs[0], "withdraw", reason=f"{patient_id} asked")
    namesake = post(client, {"x": retina}, patient={"id": patient_id, "issuer": "H2"}).json()
    until_idle(service)
    done = client.post("/v1/erasures", json={"patient_id": patient_id}).json()
    assert done["other_issuers"] == ["H2"]
    assert sorted(done["erased"]) == sorted(screening["id"] for screening in theirs)
    assert client.get(f"/v1/screenings?patient_id={patient_id}").json()["items"] == [namesake]
    assert traces()
    assert command(service, "erase", patient_id, "--issuer", "H2", "--yes").returncode == 0
    assert traces() == []
    (last, *_) = client.get(f"/v1/audit?screening_id={namesake['id']}").json()
    assert (last["action"], last["actor"].startswith("(shell")) == ("erase", True)
