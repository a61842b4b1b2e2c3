import io

import pytest
from pypdf import PdfReader

from ocuscreen.domain.review import MAX_COMMENT, Opinion
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.reports.pdf import pdf_report
from ocuscreen.review.release import withdrawn
from ocuscreen.review.signing import signed
from tests.pictures import SMALL, saved
from tests.results import image, screening

JPEGS = {"right": saved(SMALL), "left": saved(SMALL.rotate(180))}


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
    ["张伟", "김민준", "محمد", "דוד", "สมชาย", "अर्जुन", "রহিম", "முருகன்", "ኃይሌ", "Արամ", "გიორგი"],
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
