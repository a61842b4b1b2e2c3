"""Signing in and signing off, over HTTP. Greens are released at once, and every one is audited."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import hl7
import numpy as np
import pytest
from PIL import Image, ImageFilter
from pypdf import PdfReader

from demo.camera import b_scans, file_of
from demo.service import Service
from ocuscreen.access.keys import Keys
from ocuscreen.domain.vocabulary import Role
from tests.browsing import PASSWORD, add_users, form_token, try_sign_in, visitor
from tests.calling import assert_problem, client_of, command, post, until_idle
from tests.outside import dicom_errors, public_rows
from tests.pictures import retina_image, right_eye_jpeg, saved
from tests.servers import archive_of

EYES = {"r": "right", "l": "left"}
NOTHING = dict.fromkeys(("glaucoma", "diabetic_retinopathy", "amd"), False)
CLEAR = dict.fromkeys(EYES.values(), NOTHING)


@pytest.fixture(scope="module")
def service(tmp_path_factory, pacs, emr):
    with Service(
        tmp_path_factory.mktemp("review"),
        pacs_url=pacs.url,
        pacs_pdf=True,
        emr_url=emr.url,
        release="auto",
        audit_share=1,
        study_quiet_seconds=0.5,
    ) as service:
        add_users(service, lee="review", kim="review", ops="submit")
        yield service


@pytest.fixture(scope="module")
def grader(service):
    with archive_of(service) as archive:
        key = Keys(archive.engine).make("grader", Role.REVIEW, "")
    with client_of(service, key) as client:
        yield client


@pytest.fixture(scope="module")
def lee(service):
    with visitor(service, "lee") as client:
        yield client


@pytest.fixture
def one_eye(client, retina, patient_id):
    """With the other eye missing, it is never green, and so never hidden."""
    return post(client, {"l": retina}, patient={"id": patient_id}, eyes={"l": "left"}).json()


@pytest.fixture
def green(client, retina, patient_id):
    both = {"r": right_eye_jpeg(), "l": retina}
    screening = post(client, both, patient={"id": patient_id}, eyes=EYES).json()
    assert (screening["triage"], screening["status"]) == ("green", "final")
    return screening


def review(client, screening, action, **said):
    opinion = {"revision": screening["revision"], "action": action, **said}
    return client.post(f"/v1/screenings/{screening['id']}/review", json=opinion)


def sign_on_page(client, screening, **fields):
    token = form_token(client.get("/password"))
    fields = {"form_token": token, "revision": screening["revision"], **fields}
    return client.post(f"/cases/{screening['id']}", data=fields)


def statuses(service, emr, patient_id):
    until_idle(service)
    return [str(hl7.parse(each).segment("OBR")[25]) for each in emr.of_patient(patient_id)]


def standings(client, patient_id):
    found = client.get("/v1/worklist", params={"q": patient_id}).json()["items"]
    return {case["screening_id"]: case["standing"] for case in found}


def test_the_first_start_says_how_to_get_in_and_the_cookie_is_safe(service):
    said = service.log.read_text()
    assert f"Open {service.url}/ and sign in as admin" in said
    password = re.search(r"The password.*: (\S+)", said)[1]
    with visitor(service) as browser:
        assert browser.get("/cases/1").headers["location"] == "/sign-in?to=%2Fcases%2F1"
        answer = try_sign_in(browser, "Admin", password, to="//elsewhere.example")
        assert answer.headers["location"] == "/"
        assert re.search("HttpOnly.*SameSite=lax", answer.headers["set-cookie"])
        page, cookies = browser.get("/"), dict(browser.cookies)
        assert "default-src 'self'" in page.headers["content-security-policy"]
        browser.post("/sign-out", data={"form_token": form_token(page)})
        browser.cookies = cookies
        assert browser.get("/").status_code == 303


def test_five_wrong_passwords_shut_a_name_out_and_a_new_password_ends_other_sessions(service):
    add_users(service, roe="review")
    with visitor(service, "roe") as one, visitor(service, "roe") as other:
        change = {"current": PASSWORD, "new": "another password", "again": "another password"}
        one.post("/password", data=change | {"form_token": form_token(one.get("/password"))})
        assert (one.get("/").status_code, other.get("/").status_code) == (200, 303)
        assert [try_sign_in(other, "roe").status_code for _ in range(5)] == [401] * 5
        assert try_sign_in(other, "roe", "another password").status_code == 429


def test_a_user_from_the_command_line_can_sign_in_until_they_are_removed(service):
    password = command(service, "users", "create", "Poe", "--full-name", "Dr Poe").stdout.strip()
    with visitor(service) as browser:
        try_sign_in(browser, "poe", password)
        assert "Dr Poe" in browser.get("/").text
        command(service, "users", "remove", "poe")
        assert browser.get("/").status_code == 303
        assert try_sign_in(browser, "poe", password).status_code == 401


def test_a_change_needs_the_pages_own_token_and_an_operator_sees_no_result(
    service, client, lee, one_eye, retina
):
    address = f"/cases/{one_eye['id']}"
    assert lee.post(address, data={"revision": 1, "action": "agree"}).status_code == 403
    assert lee.post("/camera", files={"images": retina}).status_code == 403
    assert lee.get(f"/v1/screenings/{one_eye['id']}").status_code == 401
    with visitor(service, "ops") as operator:
        assert operator.get("/").headers["location"] == "/camera"
        for path in (address, f"{address}/images/0", f"{address}/report.pdf", "/worklist.csv"):
            assert operator.get(path).status_code == 403
        assert sign_on_page(operator, one_eye, action="agree").status_code == 403
        arrivals = operator.get("/camera/arrivals").text
        assert one_eye["patient"]["id"] in arrivals
        assert not re.search("refer|glaucoma", arrivals, re.I)
    assert client.get(f"/v1/screenings/{one_eye['id']}").json()["review"] is None


def test_signing_off_sends_a_verified_sr_a_pdf_and_a_final_oru(
    service, grader, pacs, emr, pair, patient_id, tmp_path
):
    screening = post(grader, {"l": file_of(pair[1])}).json()
    answer = review(grader, screening, "agree", comment="Fine | by ^ me").json()
    assert (answer["status"], answer["review"]["reviewer"]) == ("final", "grader")
    assert statuses(service, emr, patient_id) == ["P", "F"]
    (draft, report), (_, pdf) = (pacs.of_study(answer["study_uid"], m) for m in ("SR", "DOC"))
    assert (draft.VerificationFlag, report.VerificationFlag) == ("UNVERIFIED", "VERIFIED")
    assert report.PreliminaryFlag == "FINAL"
    assert "by ^ me" in PdfReader(io.BytesIO(pdf.EncapsulatedDocument)).pages[0].extract_text()
    for dataset in (report, pdf):
        dataset.save_as(tmp_path / "sent.dcm", enforce_file_format=True)
        assert dicom_errors(tmp_path / "sent.dcm") == []


def test_of_two_reviewers_at_once_one_signs_and_the_other_is_told(service, client, lee, one_eye):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: review(client, one_eye, "ungradable"), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    late = sign_on_page(lee, one_eye, action="agree", comment="My own words")
    assert late.status_code == 409
    for words in ("has signed it since you opened it", 'value="My own words"'):
        assert words in late.text
    assert client.get(f"/v1/screenings/{one_eye['id']}").json()["revision"] == 2


def test_a_case_that_a_colleague_has_open_says_so_and_is_passed_over(
    service, client, lee, retina, patient_id
):
    urgent = {"clinical": {"left": {"iop_mmhg": 40}}, "patient": {"id": patient_id}}
    first, second, third = (post(client, {"l": retina}, **urgent).json() for _ in range(3))
    with visitor(service, "kim") as kim:
        kim.get(f"/cases/{second['id']}")
    following = sign_on_page(lee, first, action="agree").headers["location"]
    assert following == f"/cases/{third['id']}?signed={first['id']}"
    assert "<strong>kim</strong> opened this case" in lee.get(f"/cases/{second['id']}").text


def test_an_audit_case_hides_the_result_everywhere_until_it_is_graded(
    service, grader, lee, emr, green, patient_id
):
    ours, page = f"/v1/screenings/{green['id']}", f"/cases/{green['id']}"
    for path in ("", "?revision=1", "/report.pdf", "/report.hl7", "/images/0/overlays/glaucoma"):
        assert_problem(grader.get(ours + path), 403, "hidden")
    for path in ("/report.pdf", "/images/0/heat/glaucoma"):
        assert lee.get(page + path).status_code == 403
    shown = [
        grader.get(f"/v1/worklist/{green['id']}"),
        grader.get("/v1/worklist", params={"q": patient_id}),
        grader.get("/v1/screenings", params={"patient_id": patient_id}),
        grader.get("/v1/timeline", params={"patient_id": patient_id}),
        lee.get("/worklist.csv", params={"q": patient_id}),
        lee.get(page),
    ]
    for answer in shown:
        text = re.sub(r"<option.*", "", answer.raise_for_status().text)
        assert not re.search("unlikely|probability|polygon|no.referral|final", text, re.I)
    assert_problem(review(grader, green, "agree"), 422, "hidden")
    two = {eye: {"glaucoma": False} for eye in CLEAR}
    assert_problem(review(grader, green, "grade", findings=two), 422, "retinopathy and AMD")
    card = re.search(f"{patient_id}.*?</article>", lee.get("/camera/arrivals").text, re.S)[0]
    assert not re.search("Good quality|gradable|Retake", card)
    assert review(grader, green, "grade", findings=CLEAR).json()["review"]["blind"]
    assert "Unlikely" in lee.get(page).text
    assert statuses(service, emr, patient_id) == ["F"]


def test_a_later_visits_reasons_do_not_quote_a_hidden_result(client, retina, patient_id):
    cupped = max(
        (r for r in public_rows() if r.source == "origa"), key=lambda r: r.vertical_cdr or 0
    )
    told = {"patient": {"id": patient_id}, "eyes": {"l": "left"}, "absent_eye": "right"}
    last_week = (datetime.now(UTC) - timedelta(7)).isoformat()
    assert post(client, {"l": retina}, captured_at=last_week, **told).json()["triage"] == "green"
    later = post(client, {"l": cupped.path.read_bytes()}, **told)
    assert "the disc differs from an earlier visit's" in " ".join(later.json()["reasons"])
    assert not re.search('risen|"before"', later.text)


def test_an_overturned_green_sends_a_correction(service, client, lee, emr, green, patient_id):
    grades = {f"{eye}.{finding}": "false" for eye in CLEAR for finding in NOTHING}
    grades["left.amd"] = "true"
    assert sign_on_page(lee, green, action="grade", outcome="urgent", **grades).status_code == 303
    assert statuses(service, emr, patient_id) == ["F", "C"]
    assert "Left eye: AMD present" in emr.of_patient(patient_id)[1]
    signed = client.get(f"/v1/screenings/{green['id']}").json()
    assert (signed["urgency"], signed["review"]["model"]["triage"]) == ("urgent", "green")


def test_a_key_that_was_answered_with_a_result_can_read_it_and_does_not_grade_blind(grader, retina):
    own = post(grader, {"l": retina}).json()
    assert grader.get("/v1/worklist", params={"colour": "hidden"}).text.count(own["id"]) == 1
    assert grader.get(f"/v1/screenings/{own['id']}").json()["triage"] == "green"
    assert not review(grader, own, "agree").json()["review"]["blind"]


@pytest.mark.parametrize("operator_is_quicker", [False, True])
def test_a_retake_stays_on_the_worklist_until_the_eye_is_taken_again(
    client, lee, retina, patient_id, operator_is_quicker
):
    told = {"patient": {"id": patient_id}, "eyes": {"l": "left"}, "absent_eye": "right"}
    blurred = {"l": saved(retina_image().filter(ImageFilter.GaussianBlur(30)))}
    asked = post(client, blurred, **told).json()
    if not operator_is_quicker:
        review(client, asked, "retake", comment="Too blurred").raise_for_status()
        post(client, blurred, **told)
        assert standings(client, patient_id)[asked["id"]] == "retake"
        assert re.search(f"{patient_id}.*Left eye", lee.get("/camera").text)
    post(client, {"l": retina}, **told)
    if operator_is_quicker:
        review(client, asked, "retake", comment="Too blurred").raise_for_status()
    # A retake that joins the visit is for the reader to sign. A separate one has its own case.
    expected = "closed" if operator_is_quicker else "waiting"
    assert standings(client, patient_id)[asked["id"]] == expected


def test_a_withdrawn_case_shows_no_finding_and_cannot_be_signed(client, lee, one_eye):
    assert "Probability" in lee.get(f"/cases/{one_eye['id']}").text
    client.post(f"/v1/screenings/{one_eye['id']}/withdraw", json={"reason": "Another's"})
    page = sign_on_page(lee, one_eye, action="agree")
    assert (page.status_code, "Probability" in page.text) == (409, False)


@pytest.mark.parametrize("name", ["=1+1", "<script>alert(1)</script>"])
def test_a_name_stays_text_in_the_csv_file_and_the_pdf(client, lee, retina, patient_id, name):
    screening = post(client, {"l": retina}, patient={"id": patient_id, "name": name}).json()
    rows = csv.DictReader(io.StringIO(lee.get("/worklist.csv").content.decode("utf-8-sig")))
    (row,) = (row for row in rows if row["screening_id"] == screening["id"])
    assert row["patient_name"] == {"=1+1": "'=1+1"}.get(name, name)
    (page,) = PdfReader(io.BytesIO(lee.get(f"/cases/{screening['id']}/report.pdf").content)).pages
    assert name in page.extract_text()


def test_the_zoom_has_the_cameras_own_pixels(client):
    screening = post(client, {"l": saved(retina_image().resize((2400, 2400)))}).json()
    address = f"/v1/worklist/{screening['id']}/images/0"
    sizes = [Image.open(io.BytesIO(client.get(address + q).content)).size for q in ("", "?full=1")]
    assert sizes == [(1200, 1200), (2400, 2400)]


def test_each_b_scan_of_a_series_is_given_in_its_place_even_if_none_is_gradable(service, client):
    scans = b_scans([np.full((64, 64), 10 * n, np.uint8) for n in (1, 2, 3)])
    screening = post(client, {str(n): file_of(scans[n]) for n in (2, 0, 1)}).json()
    (image,) = client.get(f"/v1/worklist/{screening['id']}").json()["images"]
    frames = [client.get(image["picture"], params={"frame": n}) for n in (1, 2, 3, 4)]
    levels = [Image.open(io.BytesIO(frame.content)).getpixel((9, 9)) for frame in frames[:3]]
    assert (image["frames"], levels, frames[3].status_code) == (3, [10, 20, 30], 404)
