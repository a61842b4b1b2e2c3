"""Which of the networks' answers a photograph is good enough to give."""

import pytest

from ocuscreen.screening.fundus.pipeline import counts
from tests.results import FINDINGS, disc_centred, image, macula_centred

QUALITIES = {
    "whole": image(None).quality,
    "no macula": disc_centred(None).quality,
    "no disc": macula_centred(None).quality,
    "blurred": image(None, "blur").quality,
    "wide": image(None, "wide_field").quality,
}


@pytest.mark.parametrize(
    ("picture", "finding", "kind", "is_given"),
    [
        ("whole", "amd", "green", True),
        ("no macula", "amd", "green", False),
        ("no macula", "amd", "yellow", False),
        ("no macula", "diabetic_retinopathy", "green", False),
        ("no macula", "diabetic_retinopathy", "yellow", True),
        ("no macula", "cataract", "positive", True),
        ("no disc", "glaucoma", "positive", False),
        ("blurred", "amd", "positive", False),
        ("blurred", "cataract", "positive", True),
        ("blurred", "cataract", "red", False),
        ("wide", "cataract", "positive", False),
    ],
)
def test_a_partial_view_can_show_disease_and_never_rules_it_out(picture, finding, kind, is_given):
    assert counts(finding, FINDINGS[kind], QUALITIES[picture]) == is_given
