"""What the SR, the ORU and the FHIR report all say of each finding."""

import pytest

from ocuscreen.reports.observations import groups
from tests.results import disc_centred, image, macula_centred, screening, with_grade


def said(*images):
    return {
        each.name.value: getattr(each.value, "value", each.value)
        for group in groups(screening(*images))
        if group.eye == "right"
        for each in group.observations
    }


@pytest.mark.parametrize(
    ("grade", "presence", "code"),
    [
        (0, "NOT_REFERABLE", "NO_LESION_SEEN"),
        (1, "312903003", "312903003"),
        (2, "52101004", "312904009"),
        (3, "52101004", "312905005"),
        (4, "52101004", "59276001"),
    ],
)
def test_retinopathy_has_its_snomed_grade_and_is_never_charted_absent(grade, presence, code):
    found = said(with_grade(image("right"), grade))
    assert (found["4855003"], found["DR_GRADE"]) == (presence, code)


def test_a_finding_with_no_promised_miss_rate_is_not_charted_absent():
    found = said(image("right"))
    assert found["23986001"] == found["267718000"] == "272519000"
    assert found["6962006"] == found["193570009"] == "NOT_DETECTED"


def test_each_finding_comes_from_the_image_that_shows_it():
    found = said(image("right", amd="positive"), image("right", "positive"))
    assert found["23986001"] == found["267718000"] == "52101004"
    halves = said(disc_centred("right"), macula_centred("right"))
    assert halves["NOT_ASSESSED"] == "disc haemorrhage, macular oedema"


def test_reports_say_that_photographs_do_not_show_oedema():
    summary, *_ = groups(screening(image("right")))
    values = [each.value for each in summary.observations]
    assert "Macular oedema is not assessed from photographs." in values
