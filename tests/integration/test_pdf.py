import io
from datetime import datetime

import pytest
from pypdf import PdfReader

from ocuscreen.domain.review import MAX_COMMENT, Opinion
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.reports.pdf import pdf_report, printed_images
from ocuscreen.review.release import released, withdrawn
from ocuscreen.review.signing import signed
from tests.pictures import SMALL, saved
from tests.results import image, screening, with_grade

JPEGS = {n: saved(SMALL.rotate(90 * n)) for n in range(4)}


def page_of(result):
    (page,) = PdfReader(io.BytesIO(pdf_report(result, JPEGS))).pages
    return page


def has_boxes(name):
    """Text extraction gives the letters either way. Only the font that drew them tells."""
    fonts = page_of(screening(image("left"), patient={"name": name}))["/Resources"]["/Font"]
    return any("LastResort" in font["/BaseFont"] for font in fonts.values())


def test_the_page_has_both_eyes_and_the_clinicians_verdict_beside_the_models():
    before = screening(image("right"), image("left", "positive"))
    opinion = Opinion(revision=1, action="override", findings={"left": {"glaucoma": False}})
    page = page_of(signed(before, opinion, "Dr Lee"))
    for words in ("P-1", "No referral", "Dr Lee", "Suspected (94%)", "Absent", "was: refer"):
        assert words in page.extract_text()
    assert len(page.images) == 2


@pytest.mark.parametrize(
    "name", ["<script>alert(1)</script>", "=1+1", '#panic("x") *a* $b$', "山田太郎", "Ñúñez Ковач"]
)
def test_a_name_stays_text(name):
    assert name in page_of(screening(image("left"), patient={"name": name})).extract_text()


@pytest.mark.parametrize(
    "name",
    [
        *("张伟", "김민준", "محمد", "דוד", "สมชาย", "अर्जुन", "রহিম", "முருகன்", "ኃይሌ", "Արամ"),
        *("გიორგი", "પટેલ", "ਸਿੰਘ", "ರಮೇಶ", "മേനോൻ", "ମହାନ୍ତି", "පෙරේරා"),
    ],
)
def test_a_name_in_another_script_is_not_drawn_as_boxes(name):
    assert not has_boxes(name)
    assert has_boxes(name + "\u0378")  # the last is no character


def test_the_longest_report_is_still_one_page_and_the_same_each_time():
    images = [image("right", "positive"), image("left", "red"), *[image(None, "blur")] * 20]
    opinion = Opinion(revision=1, action="agree", comment="word " * (MAX_COMMENT // 5 - 1) + "end")
    result = signed(screening(*images, patient={"name": "Wide " * 39}), opinion, "Dr Lee")
    assert "end" in page_of(result).extract_text().split()
    assert pdf_report(result, JPEGS) == pdf_report(result, JPEGS)


def test_a_withdrawn_report_shows_no_finding():
    page = page_of(withdrawn(screening(image("left", "positive")), Withdrawal(by="", reason="")))
    assert "withdrawn" in page.extract_text()
    assert "laucoma" not in page.extract_text()
    assert not page.images


def test_of_four_images_of_unknown_side_those_with_disease_are_printed():
    result = screening(
        image(None), image(None), image(None, "positive"), image(None, amd="positive")
    )
    assert printed_images(result) == {"image-2": [2], "image-3": [3]}
    assert "(image 3)" in page_of(result).extract_text()


def test_an_eye_shows_each_picture_that_has_a_finding():
    lefts = image("left"), image("left", "positive"), image("left", amd="positive")
    assert printed_images(screening(image("right"), *lefts)) == {"right": [0], "left": [2, 3]}


def test_the_page_says_when_the_images_were_taken_or_else_received():
    taken = screening(image("left"), captured_at=datetime.fromisoformat("2026-03-04T12:00Z"))
    assert "Images taken\n4 Mar 2026" in page_of(taken).extract_text()
    assert "Images received\n2 Jan 2027" in page_of(screening(image("left"))).extract_text()


def test_after_a_late_image_the_page_still_has_the_signer_and_their_verdict():
    opinion = Opinion(
        revision=1, action="override", grades={"left": {"retinopathy": 4}}, comment="Laser"
    )
    verdict = signed(screening(with_grade(image("left"), 0)), opinion, "Dr Lee", english=True)
    late = released(screening(image("left"), image("right")), verdict, "review")
    text = " ".join(page_of(late).extract_text().split())
    for words in ("Refer urgently", "Signed by Dr Lee", "Laser", "grade 4 (proliferative); R3"):
        assert words in text
    assert "automated result is now: no referral" in text
    assert "No clinician has reviewed" not in text


def test_a_long_id_wraps_and_does_not_print_over_the_birth_date():
    lines = set()

    def note(text, matrix, text_matrix, *_):
        if "88" in text or text.strip() == "8":
            lines.add(round(matrix[5] + text_matrix[5]))

    patient = {"id": "8" * 52, "birth_date": "1950-01-02"}
    page_of(screening(image("left"), patient=patient)).extract_text(visitor_text=note)
    assert len(lines) == 2


def test_a_superseded_picture_is_named_and_not_printed():
    poor = image("left", "blur", amd="positive").excluding("superseded")
    result = screening(poor, image("left"), image("right"))
    assert printed_images(result) == {"right": [2], "left": [1]}
    assert "Image 1 (left eye) was superseded" in " ".join(page_of(result).extract_text().split())
