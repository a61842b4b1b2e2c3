import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.sameness import TOLERANCE, shifts
from benchmarks.variants import FRAMINGS, SAVINGS
from tests.pictures import retina_image

RETINA = retina_image().resize((1000, 1000))


@pytest.fixture(scope="module")
def clean(look):
    image = look(SAVINGS["BMP"](RETINA))
    assert image.findings
    return image


@pytest.mark.parametrize("framing", FRAMINGS)
@settings(max_examples=3)
@given(saving=st.sampled_from(list(SAVINGS)))
def test_however_it_is_saved_framed_or_sized_its_findings_stay(look, clean, framing, saving):
    copy = look(SAVINGS[saving](FRAMINGS[framing](RETINA)))
    assert {name: shift for name, shift in shifts(clean, copy).items() if shift > TOLERANCE} == {}
    assert copy.eye == clean.eye
