from datetime import UTC, datetime

import pytest

from ocuscreen.domain.context import Context
from ocuscreen.domain.glaucoma import Streams
from ocuscreen.domain.reasons import sentences
from ocuscreen.imaging.file import File
from ocuscreen.screening.fundus.timeline import points, rises
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from tests.results import FINDINGS, image, screening

MODEL = "1.0.0+abc"


def eye(probability=0.01, cdr=0.4, side="left", **changes):
    photograph = image(side, cdr=cdr)
    glaucoma = FINDINGS["green"].model_copy(update={"probability": probability, **changes})
    return photograph.model_copy(update={"findings": {"glaucoma": glaucoma}})


def visit(year, *images, **fields):
    return screening(*images, captured_at=datetime(year, 5, 1, tzinfo=UTC), **fields)


def reasons(now, *history):
    found = rises([now], datetime(2026, 5, 1, tzinfo=UTC), history, MODEL, temperature=1)
    return sentences(found)


@pytest.mark.parametrize(
    ("now", "said"),
    [
        (eye(0.02, 0.50), None),
        (eye(0.0001, 0.2), None),
        (eye(0.002, 0.51), "Left eye: vertical cup-to-disc ratio has risen from 0.4 on 2024-05-01"),
        (eye(0.1, 0.4), "Left eye: glaucoma risk has risen from 0.002 on 2024-05-01 to 0.1"),
        (eye(0.1, 0.6, "right"), None),
        (eye(0.3, streams=Streams(image=0.002, clinical=0.6, fused=0.3, model="")), None),
    ],
)
def test_only_a_rise_of_that_eye_beyond_repeatability_counts(now, said):
    found = reasons(now, visit(2024, eye(0.002, 0.40)))
    assert [text[: len(said)] for text in found] == [said] if said else not found


def test_a_slow_creep_is_seen_against_the_first_visit():
    history = [visit(2025, eye(cdr=0.48)), visit(2020, eye(cdr=0.4)), visit(2023, eye(cdr=0.44))]
    assert "from 0.4 on 2020-05-01" in reasons(eye(cdr=0.52), *history)[0]


def test_a_photograph_taken_later_is_no_earlier_visit():
    assert not reasons(eye(0.2, 0.6), visit(2027, eye(0.001, 0.3)))


def test_risks_from_another_bundle_are_not_compared():
    assert not reasons(eye(0.2), visit(2024, eye(0.001), models={"fundus": "0.9.0+old"}))


def test_an_ungradable_visit_is_no_point():
    history = [visit(2024, image("left", "blur")), visit(2025, eye(cdr=0.4), eye(cdr=0.5))]
    assert [(p.captured_at.year, p.vertical_cdr) for p in points(history, "left")] == [(2025, 0.45)]


def test_a_rise_takes_a_screening_out_of_green(retina):
    history = [visit(2024, eye(cdr=0.05))]
    context = Context(patient={"id": "P-1"}, absent_eye="right")
    with Screener(read_models(), "cpu", history=lambda patient: history) as screener:
        result = screener.screen([File.of("photo", retina)], context)
    assert result.triage != "green"
    assert any("ratio has risen from 0.05 on 2024-05-01" in why for why in result.reasons)
