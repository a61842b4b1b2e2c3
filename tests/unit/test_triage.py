import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Release
from ocuscreen.screening.release import released
from ocuscreen.screening.retina import RETINA_FINDINGS
from ocuscreen.screening.triage import side_by_side, triage
from tests.results import (
    FINDINGS,
    UNGRADABLE,
    disc_centred,
    image,
    macula_centred,
    screening,
    with_grade,
)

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
    assert unseen == ["disc_haemorrhage", "macular_oedema"]


@pytest.mark.parametrize("finding", RETINA_FINDINGS)
def test_any_finding_refers_and_is_named(finding):
    verdict = triage([image("right", **{finding: "positive"}), image("left")], NAMED)
    assert (verdict.decision, verdict.triage) == ("refer", "yellow")
    assert verdict.reasons[0] == f"Right eye: {finding.label} suspected (0.94)"


def test_a_disc_centred_and_a_macula_centred_photograph_together_cover_an_eye():
    def verdict(*images):
        return triage([*images, image("left")], NAMED)

    assert verdict(disc_centred("right"), macula_centred("right")).triage == "green"
    for half, unseen in ((disc_centred, "amd"), (macula_centred, "glaucoma")):
        alone = verdict(half("right"))
        assert (alone.decision, alone.triage) == ("no_referral", "yellow")
        assert unseen in alone.eyes["right"].not_assessed
        assert any("not in view; centre it" in reason for reason in alone.reasons)


def test_with_no_patient_a_disc_view_may_be_green_but_a_lost_disc_may_not():
    assert triage([disc_centred("right")], Context()).triage == "green"
    assert triage([macula_centred("right")], Context()).triage == "yellow"


def test_a_glaucoma_programme_needs_only_the_discs():
    discs = [disc_centred("right"), disc_centred("left")]
    assert triage(discs, NAMED, programme=[Finding.GLAUCOMA]).triage == "green"


def test_a_dense_cataract_is_referred_and_not_retaken():
    verdict = triage([image("right", "blur", cataract="positive"), image("left")], NAMED)
    assert verdict.decision == "refer"
    assert verdict.eyes["right"].status == "ungradable"
    assert {"glaucoma", "diabetic_retinopathy", "amd"} < set(verdict.eyes["right"].not_assessed)
    assert "cataract" not in verdict.eyes["right"].not_assessed
    assert any("retina not assessed" in reason for reason in verdict.reasons)
    assert not any("refocus" in reason for reason in verdict.reasons)


@pytest.mark.parametrize(("first", "decision"), [("blur", "no_referral"), ("green", "refer")])
def test_a_clear_retake_cancels_only_a_cataract_seen_through_blur(first, decision):
    images = [image("right", first, cataract="positive"), image("right"), image("left")]
    assert triage(images, NAMED).decision == decision


@pytest.mark.parametrize("others", [[], [image("right")]])
def test_a_wide_field_image_is_never_green_and_never_retaken(others):
    verdict = triage([image("right", "wide_field"), *others, image("left")], NAMED)
    assert (verdict.decision, verdict.triage) == ("no_referral", "yellow" if others else "red")
    assert any("outside the intended use" in reason for reason in verdict.reasons)


@pytest.mark.parametrize(
    ("age", "right", "decision", "colour"),
    [
        (18, "green", "no_referral", "green"),
        (17, "green", "no_referral", "red"),
        (17, "blur", "no_referral", "red"),
        (17, "positive", "refer", "red"),
    ],
)
def test_a_child_is_never_green_and_never_retaken(age, right, decision, colour):
    verdict = triage([image("right", right), image("left")], NAMED, age_years=age)
    assert (verdict.decision, verdict.triage) == (decision, colour)


@pytest.mark.parametrize(
    ("grade", "decision", "urgency", "words"),
    [
        (1, "no_referral", "routine", "mild diabetic retinopathy"),
        (3, "refer", "routine", "grade 3"),
        (4, "refer", "urgent", "grade 4"),
    ],
)
def test_the_worst_grade_of_retinopathy_is_reported(grade, decision, urgency, words):
    verdict = triage([with_grade(image("right"), n) for n in (0, grade)], Context())
    assert (verdict.decision, verdict.urgency) == (decision, urgency)
    assert words in verdict.reasons[0]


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
        ("review", "positive", "preliminary", "corrected"),
    ],
)
def test_status_under_each_release(release, left, earlier, status):
    before = earlier and screening(image("right"), status=earlier)
    result = released(screening(image("right"), image("left", left)), before, Release(release))
    assert (result.status, result.revision) == (status, 2 if earlier else 1)
