"""A clinic's ordinary days: one visit has one result, however and whenever its pictures come."""

import json
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from demo.camera import file_of, push, volume
from demo.service import Service, wait_for
from tests.calling import assert_problem, command, flags_of, metric
from tests.outside import dicom_errors
from tests.pictures import saved
from tests.scans import public_scans
from tests.visiting import Patient, days_ago, outcome, picture

ON_BOTH_SET_UPS = True
GREEN = ("no_referral", "routine", "green")


@pytest.fixture(scope="module")
def service(request, tmp_path_factory, pacs, emr):
    site = request.getfixturevalue("new_site")() if request.param == "postgresql" else {}
    settings = {"study_quiet_seconds": 0.3, "study_incomplete_seconds": 0.3, "release": "auto"}
    folder = tmp_path_factory.mktemp("visits")
    with Service(folder, pacs_url=pacs.url, emr_url=emr.url, **settings, **site) as service:
        yield service


@pytest.fixture
def new_patient(service, client):
    return partial(Patient, service, client)


@pytest.fixture
def patient(new_patient):
    return new_patient()


def pictures_read(service):
    return metric(service, "ocuscreen_stage_seconds_count", stage="decode")


def test_a_retake_of_one_eye_never_withdraws_the_other_eyes_referral(patient, emr):
    first = patient.screen(right="blurred", left="proliferative")
    asked = patient.sign(first, "retake", eyes=["right"]).raise_for_status().json()
    assert patient.standing(asked) == "retake"
    again = patient.screen(right="healthy")
    assert (again["id"], again["revision"]) == (first["id"], 3)
    assert [image["excluded"] for image in again["images"]] == ["superseded", None, None]
    assert patient.standing(again) == "waiting"
    charted = patient.charted(emr, again)
    assert {said[:2] for said in charted} == {("refer", "urgent")}
    assert charted[-1] == outcome(again)


def test_each_eye_as_its_own_study_under_one_order_is_one_result(patient, pacs, tmp_path):
    studies = [uid.generate_uid(), uid.generate_uid()]
    for count, eye, study in zip((1, 2), ("right", "left"), studies, strict=True):
        tags = {"StudyInstanceUID": study, "AccessionNumber": eye}
        patient.push(patient.photograph(eye, order="O-1", **tags))
        (result,) = patient.results(count)
    assert (outcome(result), result["order_number"]) == (GREEN, "O-1")
    assert [each["id"] for each in patient.service.screenings(studies[1])] == [result["id"]]
    patient.delivered(result)
    pacs.of_study(studies[0], "SR")[-1].save_as(tmp_path / "sr.dcm", enforce_file_format=True)
    assert dicom_errors(tmp_path / "sr.dcm") == []
    report = dcmread(tmp_path / "sr.dcm")
    cited = [
        *report.CurrentRequestedProcedureEvidenceSequence,
        *report.PertinentOtherEvidenceSequence,
    ]
    assert {each.StudyInstanceUID for each in cited} == set(studies)


def test_a_study_that_comes_both_ways_is_read_and_reported_once(patient, service, emr):
    pair, before = [patient.photograph("right"), patient.photograph("left")], pictures_read(service)
    patient.push(pair[0])
    patient.results(1)
    posted = patient.client.post("/v1/screen", files=[("images", file_of(d)) for d in pair]).json()
    patient.push(*pair)
    repeated = patient.client.post("/v1/screen", files=[("images", file_of(pair[1]))]).json()
    assert [each["revision"] for each in (posted, repeated, *patient.results(2))] == [2, 2, 2]
    assert pictures_read(service) - before == 2
    assert [said[0] for said in patient.charted(emr, posted)] == ["retake", "no_referral"]


def test_eyes_that_come_at_the_same_moment_make_one_visit(patient):
    def send(eye):
        return patient.screen({"accession_number": "A-1"}, **{eye: "healthy"})["id"]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(send, ["right", "left"] * 2))) == 1
    assert outcome(patient.results(4)[0]) == GREEN


def test_requests_that_share_nothing_but_the_patient_are_separate_visits(patient):
    contexts = [None, None, {"order_number": "O-1"}, {"order_number": "O-2"}]
    assert len({patient.screen(told, left="healthy")["id"] for told in contexts}) == 4


@pytest.mark.parametrize("order", [("blurred", "healthy"), ("healthy", "blurred")])
def test_a_sharp_picture_supersedes_a_blurred_one_of_that_eye(patient, order):
    patient.push(patient.photograph("right"), *(patient.photograph("left", k) for k in order))
    (result,) = patient.results(3)
    blurred = result["images"][1 + order.index("blurred")]
    assert (outcome(result), blurred["excluded"], blurred["findings"]) == (GREEN, "superseded", {})


def test_what_was_not_assessed_is_never_no_referral(patient, new_patient, emr):
    one_eye = patient.screen(left="healthy")
    assert patient.sign(one_eye, "agree").json()["decision"] == "retake"
    assert "no_referral" not in [said[0] for said in patient.charted(emr, one_eye)]
    child = new_patient(birth_date=f"{days_ago(3000):%Y-%m-%d}")
    result = child.screen(right="healthy", left="healthy")
    assert child.charted(emr, result) == [("undetermined", "routine", "red")]
    assert outcome(new_patient().screen({"absent_eye": "right"}, left="healthy")) == GREEN


def test_a_scan_that_the_gate_refuses_is_named_and_keeps_the_visit_from_green(patient):
    dim = volume(
        [(public_scans("DRUSEN")[0] * 0.1).astype(np.uint8)] * 3,
        ImageLaterality="L",
        **patient.tags(),
    )
    patient.push(patient.photograph("right"), patient.photograph("left"), dim)
    (result,) = patient.results(3)
    assert (result["decision"], result["triage"], result["status"]) == (
        "retake",
        "yellow",
        "preliminary",
    )
    assert result["reasons"][0].startswith(f"Left eye: OCT '{dim.SOPInstanceUID}' was not")


@pytest.mark.parametrize(
    ("days", "flag"), [((0, 730), "mixed_dates"), ((-3650, -3650), "future_capture")]
)
def test_impossible_dates_are_flagged_and_hold_the_result(patient, emr, days, flag):
    eyes = zip(("right", "left"), map(days_ago, days), strict=True)
    pair = [patient.photograph(eye, taken=taken) for eye, taken in eyes]
    result = patient.client.post("/v1/screen", files=[("images", file_of(d)) for d in pair]).json()
    assert (flags_of(result), result["held"], result["triage"]) == ([flag], True, "yellow")
    assert patient.charted(emr, result) == []


def test_an_old_picture_that_is_pushed_into_a_green_study_takes_it_out_of_green(patient):
    patient.push(patient.photograph("right"), patient.photograph("left"))
    assert outcome(patient.results(2)[0]) == GREEN
    patient.push(patient.photograph("left", taken=days_ago(730)))
    (result,) = patient.results(3)
    assert (flags_of(result), result["held"], result["triage"]) == (["mixed_dates"], True, "yellow")


def test_a_later_visit_that_reuses_the_study_uid_is_a_new_visit(patient):
    for count, days, accession in [(2, 25, "A-1"), (4, 0, "A-2")]:
        tags = {"taken": days_ago(days), "AccessionNumber": accession}
        patient.push(patient.photograph("right", **tags), patient.photograph("left", **tags))
        results = patient.results(count)
    assert [(r["accession_number"], flags_of(r), outcome(r)) for r in results] == [
        ("A-1", [], GREEN),
        ("A-2", [], GREEN),
    ]


def test_relatives_under_one_id_and_study_are_kept_apart_however_late_the_second_comes(
    new_patient, emr
):
    john = new_patient("Smith^John", sex="M")
    mary = new_patient("Smith^Mary", sex="F", id=john.id)
    mary.study_uid = john.study_uid
    john.push(john.photograph("right"), john.photograph("left"))
    (alone,) = john.results(2)
    assert (outcome(alone), alone["status"]) == (GREEN, "final")
    john.delivered(alone)
    mary.push(mary.photograph("right"), mary.photograph("left"))
    results = john.results(4)
    assert [(r["patient"]["name"], flags_of(r), r["triage"]) for r in results] == [
        ("Smith^John", ["mixed_study"], "yellow"),
        ("Smith^Mary", ["mixed_study"], "yellow"),
    ]
    john.delivered(alone)
    to_john = [message for message in emr.of_patient(john.id) if "Smith^John" in message]
    assert ["another patient" in message for message in to_john] == [False, True]


def test_another_person_under_a_known_id_is_flagged_and_shares_no_history(new_patient):
    first = new_patient()
    asked = first.sign(first.screen(right="healthy", left="blurred"), "retake").json()
    other = new_patient("Roe^Al", "1971-02-03", id=first.id).screen(right="healthy", left="healthy")
    assert other["id"] != asked["id"]
    assert (flags_of(other), other["held"], other["triage"]) == (["other_identity"], True, "yellow")
    assert first.standing(asked) == "retake"
    timeline = first.client.get("/v1/timeline", params={"patient_id": first.id}).json()
    assert [point["screening_id"] for point in timeline["eyes"]["right"]] == [asked["id"]]
    assert flags_of(first.screen(left="healthy")) == []


def test_an_intact_copy_takes_the_place_of_a_truncated_object(patient, service):
    right, intact = patient.photograph("right"), patient.photograph("left")
    cut = deepcopy(intact)
    del cut.PixelData
    cut.PixelData = encapsulate([picture("left")[:4000]])
    cut["PixelData"].is_undefined_length = True
    patient.push(right, cut)
    (damaged,) = patient.results(2)
    assert (damaged["decision"], damaged["images"][1]["quality"]["problems"]) == (
        "retake",
        ["unreadable"],
    )
    patient.push(intact)
    wait_for(lambda: patient.screenings()[0]["revision"] > damaged["revision"])
    (mended,) = patient.screenings()
    assert (outcome(mended), flags_of(mended), len(mended["images"])) == (GREEN, [], 2)
    assert push(service.dicom_port, cut) == [0x0111]


def test_a_retake_is_closed_by_later_gradable_pictures_of_those_eyes_and_that_kind(patient):
    patient.screen(right="healthy", left="healthy")
    asked = patient.sign(patient.screen(right="blurred", left="blurred"), "retake").json()
    assert patient.standing(asked) == "retake", "an earlier screening does not answer it"
    for eye in "RL":
        patient.push(volume(public_scans("NORMAL")[:1] * 12, ImageLaterality=eye, **patient.tags()))
    patient.results(6)
    assert patient.standing(asked) == "retake", "nor does OCT"
    for eye, kind, standing in [
        ("right", "healthy", "retake"),
        ("left", "blurred", "retake"),
        ("left", "healthy", "waiting"),
    ]:
        result = patient.screen(**{eye: kind})
        assert (result["id"], patient.standing(asked)) == (asked["id"], standing)
    assert patient.screen(left="healthy")["id"] != asked["id"]


def test_a_readers_referral_outlasts_a_later_picture(patient, emr):
    first = patient.screen(right="healthy", left="healthy")
    patient.sign(first, "override", findings={"left": {"amd": True}}, urgency="urgent")
    later = patient.add(first, left="healthy")
    assert (outcome(later)[:2], later["held"]) == (("refer", "urgent"), True)
    assert patient.charted(emr, later)[-1][:2] == ("refer", "urgent")


def test_a_second_pressure_cannot_end_the_first_ones_referral(patient):
    for iop in (35, 15):
        told = {"order_number": "O-1", "clinical": {"left": {"iop_mmhg": iop}}}
        result = patient.screen(told, left="healthy")
    assert (result["revision"], outcome(result)[:2]) == (2, ("refer", "urgent"))


def test_added_pictures_keep_their_own_labels_and_can_be_queued_or_repeated(patient):
    first = patient.screen(left="healthy")
    path = f"/v1/screenings/{first['id']}"
    added = patient.client.post(
        f"{path}/images",
        files=[("images", ("image.jpg", right := picture("right")))],
        headers=(headers := {"Prefer": "respond-async", "Idempotency-Key": patient.id}),
    )
    assert (added.status_code, added.headers["location"]) == (202, path)
    result = wait_for(lambda: (got := patient.client.get(path)).status_code == 200 and got.json())
    assert [(i["eye"], i["eye_source"]) for i in result["images"]] == [
        ("left", "caller"),
        ("right", "pixels"),
    ]
    assert outcome(result) == GREEN
    again = patient.client.post(f"{path}/images", files=[("images", right)], headers=headers)
    assert again.json()["revision"] == result["revision"] == 2


def test_pictures_that_cannot_be_added_change_nothing(patient, new_patient):
    first = patient.screen(left="healthy")
    path = f"/v1/screenings/{first['id']}"
    assert_problem(new_patient().post(f"{path}/images", right="healthy"), 422, "patient's id")
    twin = new_patient("Doe^Al", id=patient.id)
    assert_problem(twin.post(f"{path}/images", right="healthy"), 422, "patient's name")
    assert_problem(patient.client.post(f"{path}/images", files=[("images", b"text")]), 422)
    assert_problem(patient.post("/v1/screenings/none/images", right="healthy"), 404)
    assert patient.screenings() == [first]
    patient.client.post(f"{path}/withdraw", json={"reason": "A test"}).raise_for_status()
    assert_problem(patient.post(f"{path}/images", right="healthy"), 409, "withdrawn")


def test_an_operator_removes_a_stray_picture_unless_it_shows_disease(service, client):
    made = command(service, "keys", "create", "camera", "--role", "submit")
    with service.client(made.stdout.split()[-1]) as operator:
        patient, theirs = (
            Patient(service, operator),
            Patient(service, client).screen(left="healthy"),
        )
        visit = patient.screen(right="healthy", left="healthy")
        path = f"/v1/screenings/{visit['id']}/images"
        grey = saved(Image.new("RGB", (600, 400), "grey"))
        assert operator.post(path, files=[("images", grey)]).json()["decision"] == "retake"
        patient.add(visit, left="proliferative")

        def remove(caller, position, path=path):
            return caller.post(f"{path}/{position}/remove", json={"reason": "Not theirs"})

        assert remove(operator, 2).json()["images"][2]["excluded"] == "removed"
        assert_problem(remove(operator, 2), 409, "already removed")
        assert_problem(remove(operator, 3), 403, "clinician")
        assert_problem(remove(operator, 9), 404)
        assert_problem(remove(operator, 0, f"/v1/screenings/{theirs['id']}/images"), 404)
    assert_problem(remove(client, 0, f"/v1/screenings/{theirs['id']}/images"), 409, "only image")
    assert outcome(remove(client, 3).json()) == GREEN
    trail = client.get("/v1/audit", params={"screening_id": visit["id"]}).json()
    removals = [each for each in trail if each["action"] == "remove_image"]
    assert sorted(each["detail"] for each in removals) == [
        "image 2: Not theirs",
        "image 3: Not theirs",
    ]
    assert "camera" in json.dumps(removals)
