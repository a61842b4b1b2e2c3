from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.results import deciding
from ocuscreen.domain.vocabulary import Release
from ocuscreen.review.release import released
from ocuscreen.screening.triage import side_by_side, triage
from tests.results import (
    FINDINGS,
    RETINA_FINDINGS,
    UNGRADABLE,
    disc_centred,
    image,
    macula_centred,
    screening,
    with_grade,
)
from tests.unit.test_scan_assessment import DRUSEN, frame, scan_image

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


@pytest.mark.parametrize(("right", "left"), list(pairwise(["green", "yellow", "red", "positive"])))
def test_the_first_reason_is_of_the_worse_eye(right, left):
    verdict = triage([image("right", right), image("left", left)], NAMED)
    assert verdict.reasons[0].startswith("Left eye")


def test_one_eye_alone_does_not_make_a_patient_green():
    verdict = triage([image("right")], NAMED)
    assert (verdict.decision, verdict.triage) == ("retake", "yellow")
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
    assert (verdict.decision, verdict.triage) == ("retake", "yellow")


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
        assert (alone.decision, alone.triage) == ("retake", "yellow")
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
def test_a_wide_field_image_is_never_no_referral(others):
    verdict = triage([image("right", "wide_field"), *others, image("left")], NAMED)
    assert (verdict.decision, verdict.triage) == (
        ("undetermined", "yellow") if others else ("retake", "red")
    )
    assert any("outside the intended use" in reason for reason in verdict.reasons)


@pytest.mark.parametrize(
    ("age", "right", "decision", "colour"),
    [
        (18, "green", "no_referral", "green"),
        (17, "green", "undetermined", "red"),
        (17, "blur", "undetermined", "red"),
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


def reasons(*images, context=None):
    return triage(images, context or Context()).reasons


def test_a_patient_with_no_id_is_not_named():
    assert triage([image("right")], Context(patient={"sex": "F"})).triage == "green"


def test_a_reason_from_outside_the_images_counts():
    verdict = triage([image("right")], Context(), [Reason(code="mixed_study")])
    assert (verdict.triage, verdict.reasons[0]) == (
        "yellow",
        "The study also holds images of another patient",
    )


def test_values_without_a_pressure_do_not_refer():
    assert triage([image("right")], Context(clinical={"right": {"cct_um": 540}})).triage == "green"


def test_an_eye_is_assessed_if_any_of_its_images_is():
    assert triage([image("left", "blur"), image("left")], NAMED).eyes["left"].status == "assessed"


def test_an_image_of_unknown_side_may_be_the_missing_eye_and_is_not_the_absent_one():
    said = reasons(image("right"), image(None), context=NAMED)
    assert "Left eye: no image is known to be of it" in said
    assert triage([image(None)], Context()).triage == "green"


def test_the_side_that_a_blurred_picture_seems_to_show_is_not_believed():
    blurred = image("right", "blur", eye_in_picture="left")
    assert triage([blurred, image("right")], Context()).triage == "green"


def test_asymmetry_goes_by_each_eyes_largest_cup_and_touches_only_its_discs():
    sent = [image("right", cdr=0.3), *(image("left", cdr=c) for c in (0.3, 0.5))]
    *_, doubted, untouched = side_by_side([*sent, macula_centred("left")])
    assert (doubted.findings["glaucoma"].triage, untouched) == ("yellow", macula_centred("left"))
    assert side_by_side([image(None)]) == [image(None)]


def test_an_eye_hidden_by_its_lens_is_red():
    assert triage([image("right", "blur", cataract="positive")], Context()).triage == "red"


def test_only_a_green_eye_is_told_what_is_unlikely():
    assert reasons(image("left")) == [
        "Left eye: glaucoma, referable diabetic retinopathy and AMD unlikely"
    ]
    assert reasons(image("left", "yellow")) == ["Left eye: glaucoma not ruled out (0.20)"]
    assert FINDINGS["green"].wording == "unlikely"
    outside = triage([disc_centred("left")], Context(), programme=[Finding.AMD])
    assert outside.reasons[0] == "Left eye: glaucoma unlikely"


def test_only_a_referral_is_given_a_grade():
    doubtful = FINDINGS["yellow"].model_copy(update={"grade": 1})
    sent = image("left").model_copy(update={"findings": {Finding.DIABETIC_RETINOPATHY: doubtful}})
    assert reasons(sent)[0].endswith("not ruled out (0.20)")


def test_a_disc_view_says_what_it_could_not_assess():
    assert reasons(disc_centred("left"))[1] == (
        "Left eye: referable diabetic retinopathy and AMD not assessed: "
        "the macula is not in view; centre it"
    )


@pytest.mark.parametrize(
    ("photographs", "scan", "said"),
    [
        (["positive"], "", ["Left eye: AMD is seen in the photograph, and not in OCT"]),
        (["green"], DRUSEN, ["Left eye: AMD is seen in OCT, and not in the photograph"]),
        (["green", "positive"], DRUSEN, []),
        (["green"], "", []),
    ],
)
def test_a_photograph_and_a_scan_that_disagree_refer_and_say_so(photographs, scan, said):
    images = [scan_image("left", frame(scan)), *(image("left", amd=k) for k in photographs)]
    verdict = triage(images, Context())
    assert [reason for reason in verdict.reasons if " is seen in " in reason] == said
    assert (verdict.decision == "refer") == bool(scan or "positive" in photographs)
    assert ("on OCT, intermediate AMD" in verdict.reasons[0]) == bool(scan)


def test_no_disagreement_is_claimed_within_a_modality_or_with_one_that_does_not_look():
    said = reasons(image("left", "positive"), image("left"), scan_image("left", frame()))
    assert not any(" is seen in " in reason for reason in said)


def test_too_few_b_scans_are_blamed_only_where_they_leave_amd_open():
    def is_blamed(*images):
        return any("too few B-scans" in reason for reason in reasons(*images, context=NAMED))

    assert is_blamed(scan_image("left", frame()))
    assert not is_blamed(scan_image("left", *[frame()] * 12))
    assert not is_blamed(disc_centred("left"))


def test_concern_rises_with_doubt_and_then_with_the_sureness_of_a_referral():
    def like(kind, **changes):
        return FINDINGS[kind].model_copy(update=changes)

    rising = [
        like("green", uncertainty=0.01),
        like("green", uncertainty=0.1),
        like("yellow", uncertainty=0.05),
        like("red"),
        like("positive", uncertainty=0.9, triage="red"),
        like("positive"),
    ]
    assert all(less.concern < more.concern for less, more in pairwise(rising))


def test_the_worst_image_speaks_for_an_eye_or_else_the_clearest():
    ill, blurred = image("left", amd="positive"), image("left", "blur")
    assert deciding([image("left"), ill]) is ill
    worse = blurred.model_copy(update={"quality": blurred.quality.model_copy(update={"score": 0})})
    assert deciding([worse, blurred]) is blurred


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
