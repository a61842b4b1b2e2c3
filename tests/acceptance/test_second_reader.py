"""A site that reads referrals twice and uses English grades, and one that moves to shadow mode."""

import csv
import re

import pytest
from PIL import ImageFilter

from demo.service import Service, wait_for
from tests.acceptance.test_review import CLEAR, EYES, NOTHING, review, sign_on_page, statuses
from tests.browsing import add_users, visitor
from tests.calling import assert_problem, client_of, command, post
from tests.pictures import retina_image, right_eye_jpeg, saved


@pytest.fixture(scope="module")
def service(tmp_path_factory, emr):
    settings = {"second_reader": True, "english_grades": True, "audit_share": 0}
    with Service(tmp_path_factory.mktemp("twice"), emr_url=emr.url, **settings) as service:
        add_users(service, lee="review", kim="review", roe="review")
        yield service


def screened(client, retina, patient_id):
    both = {"r": right_eye_jpeg(), "l": retina}
    return post(client, both, patient={"id": patient_id}, eyes=EYES).json()


def test_two_readers_differ_a_third_settles_and_only_that_verdict_is_final_and_exported(
    service, client, emr, retina, patient_id, tmp_path
):
    case = screened(client, retina, patient_id)
    page, absent = f"/cases/{case['id']}", {f"{e}.{f}": "false" for e in CLEAR for f in NOTHING}
    with visitor(service, "lee") as lee, visitor(service, "kim") as kim:
        signed = sign_on_page(
            lee, case, action="override", comment="IRMA", **{"left.retinopathy": 3}
        )
        assert "A second reader must confirm" in lee.get(signed.headers["location"]).text
        assert patient_id not in lee.get("/").text
        assert 'value="IRMA"' in lee.get(page).text
        assert statuses(service, emr, patient_id) == ["P", "P"]

        assert "Second reader" in kim.get("/").text
        for address in (page, f"/?signed={case['id']}", "/worklist.csv", "/camera/arrivals"):
            assert not re.search(
                "IRMA|Dr Lee|severe non|: refer|checked|Probab", kim.get(address).text
            )
        assert kim.get(f"{page}/report.pdf").status_code == 403
        assert_problem(review(client, case | {"revision": 2}, "agree"), 403, "must be blind")
        assert (
            sign_on_page(kim, case | {"revision": 2}, action="grade", **absent).status_code == 303
        )
        assert 'id="sign"' not in kim.get(page).text
    with visitor(service, "roe") as roe:
        assert re.search("Arbitration.*Dr Lee.*IRMA.*Dr Kim", roe.get(page).text, re.S)
        grades = {"left.retinopathy": 2, "left.maculopathy": "true"}
        sign_on_page(roe, case | {"revision": 3}, action="override", **grades)
    assert statuses(service, emr, patient_id) == ["P", "P", "C"]
    assert "|R2M1|" in emr.of_patient(patient_id)[-1]
    command(service, "monitor", "export", tmp_path / "out")
    with (tmp_path / "out/verdicts.csv").open(encoding="utf-8-sig") as file:
        (row,) = (row for row in csv.DictReader(file) if row["eye"] == "left")
    assert (row["diabetic_retinopathy"], row["dr_grade"], row["maculopathy"]) == ("1", "2", "1")


def test_shadow_mode_corrects_what_was_sent_and_shows_readers_nothing_of_the_rest(
    tmp_path, emr, retina, patient_id
):
    with Service(tmp_path, emr_url=emr.url, audit_share=0) as live, client_of(live) as client:
        sent = screened(client, retina, patient_id)
        wait_for(lambda: emr.of_patient(patient_id))
    with (
        Service(tmp_path, emr_url=emr.url, release="shadow") as shadow,
        client_of(shadow) as client,
    ):
        unsent = screened(client, retina, f"new-{patient_id}")
        for each in (unsent, sent):
            review(client, each, "override", grades={"left": {"retinopathy": 4}}).raise_for_status()
        assert statuses(shadow, emr, patient_id) == ["P", "C"]
        client.post(f"/v1/screenings/{sent['id']}/withdraw", json={"reason": "Another's"})
        assert len(statuses(shadow, emr, patient_id)) == 3

        add_users(shadow, lee="review", ops="submit")
        blurred = saved(retina_image().filter(ImageFilter.GaussianBlur(30)))
        post(client, {"l": blurred}, patient={"id": f"blurred-{patient_id}"})
        for name, is_told in (("lee", False), ("ops", True)):
            with visitor(shadow, name) as user:
                assert ("Retake" in user.get("/camera/arrivals").text) == is_told
    assert emr.of_patient(f"new-{patient_id}") == []
