import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.context import Context
from ocuscreen.domain.vocabulary import Release
from ocuscreen.screening.release import released
from ocuscreen.screening.triage import side_by_side, triage
from tests.results import FINDINGS, UNGRADABLE, image, screening

NAMED = Context(patient={"id": "P-1"})


@pytest.mark.parametrize(
    ("right", "left", "decision", "colour"),
    [
        ("green", "green", "no_referral", "green"),
        ("green", "yellow", "no_referral", "yellow"),
        ("red", "green", "no_referral", "red"),
        ("green", "positive", "refer", "yellow"),
        ("blur", "green", "retake", "red"),
        ("blur", "positive", "refer", "red"),
    ],
)
def test_a_patient_is_as_bad_as_their_worst_eye(right, left, decision, colour):
    verdict = triage([image("right", right), image("left", left)], NAMED)
    assert (verdict.decision, verdict.triage) == (decision, colour)


def test_one_eye_alone_does_not_make_a_patient_green():
    verdict = triage([image("right")], NAMED)
    assert (verdict.decision, verdict.triage) == ("no_referral", "yellow")
    assert verdict.eyes["left"].status == "not_received"
    assert "glaucoma" in verdict.eyes["left"].not_assessed
    assert "Left eye: no image received" in verdict.reasons


def test_two_images_of_unknown_side_do_not_make_a_patient_green():
    assert triage([image(None), image(None)], NAMED).triage == "yellow"


def test_one_eye_is_enough_when_the_other_is_absent_or_nobody_is_named():
    assert (
        triage([image("right")], Context(patient={"id": "P"}, absent_eye="left")).triage == "green"
    )
    assert triage([image("right")], Context()).triage == "green"


def test_an_image_of_the_eye_that_is_said_to_be_absent_is_not_green():
    assert triage([image("left")], Context(absent_eye="left")).triage == "yellow"


def test_a_good_retake_settles_its_eye_but_not_an_image_of_unknown_side():
    both = [image("right"), image("left")]
    assert triage([image("right", "blur"), *both], NAMED).triage == "green"
    assert triage([image(None, "blur"), *both], NAMED).decision == "retake"


def test_an_unreadable_image_keeps_the_study_out_of_green():
    verdict = triage([image("right", "unreadable"), image("right"), image("left")], NAMED)
    assert (verdict.decision, verdict.triage) == ("no_referral", "yellow")


def test_a_picture_of_the_other_eye_is_said_to_be_one():
    verdict = triage([image("right", eye_in_picture="left"), image("left")], NAMED)
    assert verdict.triage == "yellow"
    assert "Right eye: the picture looks like a left eye" in verdict.reasons


@pytest.mark.parametrize(("left", "colour"), [(0.49, "green"), (0.5, "yellow"), (0.1, "yellow")])
def test_ratios_two_tenths_apart_go_to_a_clinician_without_referring(left, colour):
    verdict = triage([image("right", cdr=0.3), image("left", cdr=left)], NAMED)
    assert (verdict.decision, verdict.triage) == ("no_referral", colour)
    assert any("differ between the eyes" in r for r in verdict.reasons) == (colour == "yellow")


def test_the_eye_with_much_the_larger_cup_is_itself_not_green():
    images = side_by_side([image("right", cdr=0.3), image("left", cdr=0.5), image(None)])
    assert [i.findings["glaucoma"].triage for i in images] == ["green", "yellow", "green"]


def test_a_large_cup_is_given_as_a_reason():
    (reason,) = triage([image("right", "positive", cdr=0.7)], Context()).reasons
    assert reason == "Right eye: glaucoma suspected (0.94); vertical cup-to-disc ratio 0.70"


@pytest.mark.parametrize(
    ("iop", "decision", "urgency"),
    [(23.9, "no_referral", "routine"), (24, "refer", "routine"), (32, "refer", "urgent")],
)
def test_high_pressure_refers_on_its_own(iop, decision, urgency):
    verdict = triage([image("right")], Context(clinical={"left": {"iop_mmhg": iop}}))
    assert (verdict.decision, verdict.urgency) == (decision, urgency)


def test_what_no_model_looks_for_is_listed_as_not_assessed():
    unseen = triage([image("right")], NAMED).eyes["right"].not_assessed
    assert {"disc_haemorrhage", "diabetic_retinopathy", "amd"} <= set(unseen)
    assert "glaucoma" not in unseen


eyes_and_kinds = st.tuples(
    st.sampled_from(["right", "left", None]), st.sampled_from([*FINDINGS, *UNGRADABLE])
)


@given(st.lists(eyes_and_kinds, min_size=1, max_size=5))
def test_any_positive_refers_green_needs_both_eyes_and_order_is_nothing(sent):
    images = [image(*each) for each in sent]
    verdict, backwards = triage(images, NAMED), triage(images[::-1], NAMED)
    assert (verdict.decision, verdict.triage) == (backwards.decision, backwards.triage)
    assert (verdict.decision == "refer") == any(kind == "positive" for _, kind in sent)
    if verdict.triage == "green":
        assert {("right", "green"), ("left", "green")} <= set(sent)
        assert {kind for _, kind in sent} <= {"green", "blur"}


@pytest.mark.parametrize(
    ("release", "left", "earlier", "status"),
    [
        ("review", "green", None, "preliminary"),
        ("shadow", "green", None, "preliminary"),
        ("auto", "green", None, "final"),
        ("auto", "yellow", None, "preliminary"),
        ("auto", "positive", "final", "corrected"),
        ("review", "positive", "preliminary", "preliminary"),
    ],
)
def test_status_under_each_release(release, left, earlier, status):
    before = earlier and screening(image("right"), status=earlier)
    result = released(screening(image("right"), image("left", left)), before, Release(release))
    assert (result.status, result.revision) == (status, 2 if earlier else 1)
