"""The pages in Chromium, as a clinician and a camera operator use them."""

import re

import hl7
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import ImageFilter
from playwright.sync_api import expect

from demo.camera import file_of, photograph, push, volume
from demo.service import Service, wait_for
from tests.browsing import PASSWORD, TABLET, add_users, chromium, signed_in
from tests.calling import post
from tests.pictures import retina_image, right_eye_jpeg, saved
from tests.scans import public_scans

NAME = "<script>alert(1)</script>"
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory, emr):
    """A pushed study is never screened here, so its quality can only come from the live check."""
    settings = {"emr_url": emr.url, "study_quiet_seconds": 3600, "audit_share": 1}
    with Service(tmp_path_factory.mktemp("pages"), **settings) as service:
        add_users(service, lee="review", ops="submit")
        yield service


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_as(browser, service):
    """Any script's error, dialogue or request to another host fails the test."""
    faults = []

    def open_as(name):
        page = signed_in(browser, service, name)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: service.url in r.url or faults.append(r.url))
        return page

    yield open_as
    for context in browser.contexts:
        context.close()
    assert faults == []


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def grade(page, finding):
    return page.get_by_role("radiogroup", name=finding)


def test_a_clinician_uploads_reviews_and_overrides_and_the_emr_gets_the_correction(
    open_as, emr, retina, patient_id
):
    page = open_as("lee")
    page.get_by_role("link", name="Camera").click()
    file = {"name": 'os "1".jpg', "mimeType": "image/jpeg", "buffer": retina}
    page.locator("[type=file]").set_input_files(file)
    page.get_by_label("The eye in").select_option("left")
    page.get_by_label("Patient ID").fill(patient_id)
    page.get_by_label("Family name").fill(NAME)
    page.get_by_role("button", name="Screen").click()
    expect(page.get_by_role("article").filter(has_text=patient_id)).to_contain_text(NAME)
    expect(page.get_by_label("Patient ID")).to_be_empty()
    assert_accessible(page)

    page.get_by_role("link", name="Worklist").click()
    assert_accessible(page)
    page.get_by_role("searchbox").fill(patient_id)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("q="))
    page.get_by_role("link", name=NAME).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(page.locator(".picture")).to_have_attribute("href", re.compile("blob:"))
    for key, layer in (("h", ".heat:not([hidden])"), ("d", ".outlines")):
        expect(page.locator(layer)).to_be_hidden()
        page.keyboard.press(key)
        expect(page.locator(layer)).to_be_visible()
    with page.expect_response(re.compile("full=true")):
        page.get_by_role("img", name="Left eye: Photograph").click()
    assert_accessible(page)

    page.keyboard.press("Enter")  # nothing is chosen yet, so nothing is signed
    page.keyboard.press("o")
    expect(grade(page, "Left eye: AMD").get_by_label("Absent")).to_be_checked()
    first = page.locator(".grade").first.get_attribute("aria-label")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#preview")).to_have_text("Will send: Refer.")
    page.keyboard.press("c")
    page.keyboard.type("Seen at the second look")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(f"Signed for {NAME}: refer")

    wait_for(lambda: len(emr.of_patient(patient_id)) == 2)
    corrected = hl7.parse(emr.of_patient(patient_id)[1])
    values = [str(obx[5]) for obx in corrected.segments("OBX")]
    assert [str(corrected.segment("OBR")[n]) for n in (25, 32)] == ["C", "&Dr Lee"]
    assert {f"{first} present", "Seen at the second look"} <= set(values)
    page.get_by_role("link", name="Open it again").click()
    expect(page.get_by_role("region", name="Result")).to_contain_text("Retake")
    page.set_viewport_size(TABLET)
    assert_accessible(page)


def test_two_keys_agree_and_open_the_next_case_and_a_retake_endorses_no_finding(
    open_as, client, retina, patient_id
):
    urgent = {"clinical": {"left": {"iop_mmhg": 40}}, "patient": {"id": patient_id}}
    first, second = (post(client, {"l": retina}, **urgent).json()["id"] for _ in range(2))
    page = open_as("lee")
    page.goto(f"/cases/{first}")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile(f"/cases/{second}"))
    expect(page.get_by_role("status")).to_contain_text("refer urgently")
    page.keyboard.type("or")
    page.get_by_label("Eyes to take again").select_option("Left eye")
    expect(page.locator("#preview")).to_contain_text("Refer urgently, and retake the left eye")
    page.get_by_label("Comment").focus()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    agreed, retaken = (client.get(f"/v1/screenings/{id_}").json() for id_ in (first, second))
    assert (agreed["status"], agreed["urgency"]) == ("final", "urgent")
    assert (retaken["decision"], retaken["urgency"]) == ("refer", "urgent")
    assert (retaken["review"]["eyes"], retaken["review"]["findings"]) == (["left"], {})


def test_an_audit_case_is_graded_blind_from_the_keyboard(open_as, client, retina):
    audited = post(client, {"l": retina}).json()["id"]
    page = open_as("lee")
    page.goto(f"/cases/{audited}")
    assert_accessible(page)
    grade(page, "Cataract").get_by_label("Present").click()
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("Not ready to sign: grade each eye")
    assert client.get(f"/v1/screenings/{audited}").json()["review"] is None
    page.keyboard.press("x")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    review = client.get(f"/v1/screenings/{audited}").json()["review"]
    (grades,) = review["findings"].values()
    assert (review["blind"], grades["cataract"], grades["amd"]) == (True, True, False)
    assert list(review["grades"].values()) == [{"retinopathy": 0, "maculopathy": False}]


@pytest.fixture
def case(open_as, client, retina, patient_id):
    """A reader on the page of a case that the model does not refer, and a way to fetch it."""
    told = {"patient": {"id": patient_id}, "eyes": {"l": "left"}, "absent_eye": "right"}
    told["eyes"]["m"] = "right"  # which is said to be absent, so it is not green, and not hidden
    screening_id = post(client, {"l": retina, "m": right_eye_jpeg()}, **told).json()["id"]
    page = open_as("lee")
    page.goto(f"/cases/{screening_id}")
    expect(page.locator("#preview")).to_contain_text("Choose an action")
    return page, lambda: client.get(f"/v1/screenings/{screening_id}").json()


def sign(page):
    with page.expect_navigation():
        page.get_by_role("button", name=re.compile("^Sign (and|again)")).click()


def test_a_readers_grade_is_previewed_sent_and_kept_when_the_comment_is_mended(
    case, emr, patient_id
):
    page, stored = case
    grade(page, "Left eye: diabetic retinopathy").get_by_label("Proliferative").click()
    grade(page, "Left eye: maculopathy").get_by_label("Present").click()
    expect(page.locator("#preview")).to_have_text("Will send: Refer urgently.")
    page.get_by_label("Comment").fill("New vesels")
    sign(page)
    expect(page.get_by_role("status")).to_contain_text("refer urgently")
    page.get_by_role("link", name="Open it again").click()
    expect(page.get_by_label("Comment")).to_have_value("New vesels")
    expect(page.locator("#unsigned")).to_be_hidden()
    page.get_by_label("Comment").fill("New vessels")
    sign(page)
    result = stored()
    assert (result["urgency"], result["review"]["comment"]) == ("urgent", "New vessels")
    assert result["review"]["grades"]["left"] == {"retinopathy": 4, "maculopathy": True}
    wait_for(lambda: "New vessels" in "".join(emr.of_patient(patient_id)))
    assert "59276001^Proliferative" in emr.of_patient(patient_id)[-1]


def test_a_referral_with_no_finding_outlasts_a_mended_comment_and_its_end_is_announced(case):
    page, stored = case
    page.get_by_label("Decision").select_option("Refer urgently")
    sign(page)
    page.get_by_role("link", name="Open it again").click()
    page.get_by_label("Comment").fill("Flashes")
    sign(page)
    assert (stored()["decision"], stored()["urgency"]) == ("refer", "urgent")
    page.get_by_role("link", name="Open it again").click()
    page.get_by_label("Agree").click()
    expect(page.locator("#preview")).to_have_text("Will send: No referral. This ends the referral.")


def test_stray_typing_and_enter_on_a_switch_neither_sign_nor_erase_a_mark(case):
    page, stored = case
    mark = grade(page, "Left eye: glaucoma").get_by_label("Present")
    page.keyboard.type("A ")
    mark.click()
    page.keyboard.type("A fe")
    page.get_by_role("switch", name="Heat map").press("Enter")
    page.get_by_label("Decision").press("Enter")
    page.reload()
    expect(mark).to_be_checked()
    assert stored()["review"] is None


def test_marks_and_a_comment_survive_another_page_and_an_expired_sign_in(case):
    page, stored = case
    mark = grade(page, "Left eye: glaucoma").get_by_label("Present")

    def assert_restored():
        expect(page.locator("#unsigned")).to_be_visible()
        expect(mark).to_be_checked()
        expect(page.get_by_label("Comment")).to_have_value("A notch")
        assert stored()["review"] is None

    mark.click()
    page.get_by_label("Comment").fill("A notch")
    page.get_by_role("link", name="Camera").click()
    page.go_back()
    assert_restored()

    page.context.clear_cookies()
    sign(page)
    expect(page.get_by_role("alert")).to_contain_text("nothing was signed")
    page.get_by_label("User name").fill("lee")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    assert_restored()
    sign(page)
    assert stored()["reasons"][0] == "Left eye: glaucoma present"
    page.wait_for_function("sessionStorage.length === 0")


def test_a_superseded_picture_says_so_and_a_stray_one_can_be_removed(
    open_as, client, retina, patient_id
):
    blurred = saved(retina_image().filter(ImageFilter.GaussianBlur(14)))
    files = {"b": blurred, "l": retina, "stray": right_eye_jpeg()}
    told = {"patient": {"id": patient_id}, "eyes": dict.fromkeys(files, "left")}
    screening_id = post(client, files, **told).json()["id"]
    page = open_as("lee")
    page.goto(f"/cases/{screening_id}")
    page.get_by_role("button", name="1 · Superseded").click()
    expect(page.locator("#view-0")).to_contain_text("does not count")
    page.get_by_role("button", name="3 · Photograph").click()
    page.get_by_role("link", name="Remove image 3").click()
    assert_accessible(page)
    page.get_by_label("Reason").fill("The last patient's")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Image 3 (left eye) was removed")).to_be_visible()
    expect(page.locator("#view-2")).to_have_count(0)
    entries = client.get("/v1/audit", params={"screening_id": screening_id}).json()
    (removal,) = (each for each in entries if each["action"] == "remove_image")
    assert (removal["actor"], removal["detail"]) == ("user:lee", "image 2: The last patient's")


def test_a_volume_has_a_slider_and_both_charts(open_as, client, patient_id):
    frames = [public_scans("CNV")[0]] * 3
    scanned = post(client, {"r": file_of(volume(frames, PatientID=patient_id))}).json()
    page = open_as("lee")
    page.goto(f"/cases/{scanned['id']}")
    picture, shown = page.locator(".picture"), set()
    expect(picture).to_have_attribute("href", re.compile("^blob:"))
    for key, frame in (("Home", 1), ("ArrowRight", 2), ("End", 3)):
        page.get_by_role("slider").press(key)
        expect(page.locator(".slider")).to_contain_text(f"B-scan {frame} of 3")
        shown.add(picture.get_attribute("href"))
    assert len(shown) == 3
    expect(page.locator(".bars")).to_contain_text("Subretinal fluid")
    expect(page.locator(".radar")).to_contain_text("Neovascular")
    page.keyboard.press("h")
    expect(page.locator(".heat:not([hidden])")).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("o")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert client.get(f"/v1/screenings/{scanned['id']}").json()["review"]["action"] == "override"


def test_an_operator_sees_each_images_quality_before_the_study_is_screened(
    open_as, service, pair, patient_id
):
    page = open_as("ops")
    expect(page.get_by_role("status")).to_have_text("Live")
    study = {name: pair[1].get(name) for name in ("StudyInstanceUID", "PatientID", "PatientName")}
    blurred = saved(retina_image().filter(ImageFilter.GaussianBlur(14)))
    images = page.get_by_role("article").filter(has_text=patient_id).get_by_role("listitem")
    push(service.dicom_port, photograph(blurred, ImageLaterality="L", **study))
    expect(images).to_contain_text([re.compile("Left eye.*Retake.*blurred", re.S)])
    push(service.dicom_port, pair[1])
    expect(images).to_contain_text(["Superseded", "Good quality"])
    assert service.screenings(study["StudyInstanceUID"]) == []

    dragged = page.evaluate_handle("new DataTransfer()")
    dragged.evaluate("dragged => void dragged.items.add(new File(['no'], 'a.jpg'))")
    page.dispatch_event(".zone", "drop", {"dataTransfer": dragged})
    page.get_by_role("button", name="Screen").click()
    expect(page.get_by_role("alert")).to_contain_text("a.jpg: the file is not a JPEG")
    page.set_viewport_size(TABLET)
    assert_accessible(page)


def test_the_other_pages_are_accessible(open_as):
    page = open_as("lee")
    for address in ("/password", "/cases/none", "/monitoring", "/sign-in"):
        page.goto(address)
        assert_accessible(page)
