"""What a clinician's verdict does to the result, and to what the EMR is told."""

from contextlib import suppress

import hl7
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.context import Clinical, Context
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Act, Opinion
from ocuscreen.domain.vocabulary import Eye, Release
from ocuscreen.reports.oru import oru
from ocuscreen.review.release import released
from ocuscreen.review.retakes import wanted_again
from ocuscreen.review.second_reading import gravity
from ocuscreen.review.signing import signed
from ocuscreen.review.worklist import case_of
from ocuscreen.screening.triage import triage
from tests.results import disc_centred, image, screening, with_grade

GLAUCOMA, NO_GLAUCOMA = ({"left": {"glaucoma": is_there}} for is_there in (True, False))
NOTHING = dict.fromkeys(("glaucoma", "diabetic_retinopathy", "amd"), False)
CLEAR = {"right": NOTHING, "left": NOTHING}


def first(left="green", right="green", release=Release.REVIEW):
    return released(screening(image("right", right), image("left", left)), None, release)


def sign(latest, action, blind=False, **said):
    opinion = Opinion(revision=latest.revision, action=action, **said)
    return released(signed(latest, opinion, "Dr Lee", blind=blind), latest, Release.REVIEW)


def told(result):
    """OBR-25, every OBX-11, and each observation's value by its name."""
    message = hl7.parse(oru(result).decode())
    lines = message.segments("OBX")
    values = {str(obx[3][0][1]): str(obx[5]) for obx in lines}
    return str(message.segment("OBR")[25]), {str(obx[11]) for obx in lines}, values


def test_agreeing_makes_the_report_final_and_names_the_clinician():
    result = sign(first("positive"), "agree", comment="Seen\r\nbefore")
    status, statuses, values = told(result)
    assert (result.decision, status, statuses) == ("refer", "F", {"F"})
    assert values["Left eye: Glaucoma"] == "52101004^Present^SCT"
    assert values["Clinician's comment"] == "Seen before"
    assert str(hl7.parse(oru(result).decode()).segment("OBR")[32]) == "&Dr Lee"


def test_an_override_corrects_the_report_and_keeps_the_models_result_beside_it():
    before = first("positive")
    result = sign(before, "override", findings=NO_GLAUCOMA)
    status, statuses, values = told(result)
    assert (result.decision, status, statuses) == ("no_referral", "C", {"C"})
    assert values["Left eye: Glaucoma"] == "272519000^Absent^SCT"
    assert b"Automated result^99OCUSCREEN|2.1|suspected|" in oru(result)
    assert (result.review.model.decision, result.images) == ("refer", before.images)
    assert not any("suspected" in reason for reason in result.reasons)


def test_overriding_one_eye_leaves_the_other_eyes_referral():
    result = sign(first("positive", "positive"), "override", findings=NO_GLAUCOMA)
    assert (result.decision, result.reasons[0]) == ("refer", "Right eye: glaucoma present")
    assert result.review.findings == NO_GLAUCOMA, "what no one graded is left blank"


def test_an_overturned_green_is_corrected_and_is_green_no_longer():
    marks = CLEAR | {"left": NOTHING | {"glaucoma": True}}
    result = sign(first(release=Release.AUTO), "grade", blind=True, findings=marks)
    assert (result.decision, result.triage, told(result)[:2]) == ("refer", "yellow", ("C", {"C"}))
    assert result.review.overturns_green
    assert result.reported == [1, 2]


def test_a_final_green_that_an_audit_confirms_is_not_sent_again():
    result = sign(first(release=Release.AUTO), "grade", blind=True, findings=CLEAR)
    assert (result.status, result.reported, result.review.overturns_green) == ("final", [1], False)


def test_an_eye_that_no_one_could_read_is_retaken_until_a_clinician_grades_it():
    blurred = first(right="blur")
    assert sign(blurred, "override", findings=NO_GLAUCOMA).decision == "retake"
    assert sign(blurred, "override", findings=CLEAR).decision == "no_referral"


def test_referring_as_ungradable_confirms_none_of_the_models_findings():
    result = sign(first("positive"), "ungradable")
    values = told(result)[2]
    assert result.decision == "refer"
    assert values["Left eye: Glaucoma"] == values["Right eye: Glaucoma"]
    assert values["Left eye: Glaucoma"] == "373068000^Undetermined^SCT"


def test_an_urgent_referral_stays_urgent_while_its_cause_stands():
    urgent = released(screening(with_grade(image("left"), 4)), None, Release.REVIEW)
    assert sign(urgent, "override", findings=GLAUCOMA).urgency == "urgent"
    lesser = {"left": {"glaucoma": True, "diabetic_retinopathy": False}}
    assert sign(urgent, "override", findings=lesser).urgency == "routine"


def test_a_high_pressure_refers_whatever_the_images_show():
    clinical = {Eye.LEFT: Clinical(iop_mmhg=35)}
    images = [image("left", "positive")]
    verdict = dict(triage(images, Context(clinical=clinical)))
    pressed = screening(*images, clinical=clinical).model_copy(update=verdict)
    result = sign(pressed, "override", findings=NO_GLAUCOMA)
    assert (result.decision, result.urgency) == ("refer", "urgent")


def test_the_cause_of_a_referral_is_the_first_reason():
    images, clinical = [image("right"), image("left", "positive")], {"left": {"iop_mmhg": 35}}
    pressure, glaucoma, _ = triage(images, Context(clinical=clinical)).reasons
    assert ("35 mmHg" in pressure, "glaucoma suspected" in glaucoma) == (True, True)


def test_values_that_refer_an_unphotographed_eye_outlast_an_override_of_the_other():
    reason = "Right eye: the clinical values suggest glaucoma (0.91)"
    by_values = Reason(
        code="clinical_referral", eye="right", values={"probability": 0.91}, decision="refer"
    )
    before = screening(image("left", "positive"), others=[by_values])
    result = sign(before, "override", findings=NO_GLAUCOMA)
    assert (result.decision, result.reasons[0]) == ("refer", reason)


@pytest.mark.parametrize(
    ("right", "circumstances", "reason"),
    [
        (image("right"), {"age_years": 9}, "Patients under 18 are outside the intended use"),
        (
            image("right"),
            {"others": [Reason(code="mixed_study")]},
            "The study also holds images of another patient",
        ),
        (
            disc_centred("right"),
            {},
            "Right eye: referable diabetic retinopathy not assessed: "
            "the macula is not in view; centre it",
        ),
    ],
)
def test_an_override_keeps_what_the_clinician_did_not_settle(right, circumstances, reason):
    before = screening(right, image("left"), **circumstances)
    result = sign(before, "override", findings=GLAUCOMA | {"right": {"amd": False}})
    assert result.reasons == ["Left eye: glaucoma present", reason]


def graded(grade, right="green"):
    return released(
        screening(image("right", right), with_grade(image("left"), grade)), None, Release.REVIEW
    )


def left(retinopathy, **more):
    return {"left": {"retinopathy": retinopathy, **more}}


@pytest.mark.parametrize("action", ["agree", "override"])
def test_the_readers_grade_is_reported_and_not_the_models(action):
    result = sign(graded(3), action, grades=left(4))
    status, _, values = told(result)
    assert (result.review.action, result.urgency, status) == ("override", "urgent", "C")
    assert values["Left eye: Diabetic retinopathy grade"].startswith("59276001^Proliferative")
    assert b"Severe" not in oru(result)
    assert "Left eye: proliferative diabetic retinopathy" in result.reasons


def test_a_reader_who_marks_retinopathy_with_no_grade_is_not_given_the_models():
    result = sign(graded(3), "override", findings={"left": {"diabetic_retinopathy": True}})
    assert "Undetermined" in told(result)[2]["Left eye: Diabetic retinopathy grade"]
    assert "Severe" in told(sign(graded(3), "agree"))[2]["Left eye: Diabetic retinopathy grade"]


@pytest.mark.parametrize(
    ("model", "grade", "maculopathy", "outcome", "english"),
    [
        (0, 0, False, ("no_referral", "routine"), "R0M0"),
        (4, 1, False, ("no_referral", "routine"), "R1M0"),
        (0, 1, True, ("refer", "routine"), "R1M1"),
        (0, 2, False, ("refer", "routine"), "R2M0"),
        (4, 3, False, ("refer", "routine"), "R2M0"),
        (0, 4, True, ("refer", "urgent"), "R3M1"),
    ],
)
def test_the_readers_grades_decide_and_have_english_names(
    model, grade, maculopathy, outcome, english
):
    opinion = Opinion(revision=1, action="override", grades=left(grade, maculopathy=maculopathy))
    result = signed(graded(model), opinion, "Dr Lee", english=True)
    values = told(result)[2]
    assert (result.decision, result.urgency) == outcome
    assert any(reason.endswith("maculopathy") for reason in result.reasons) == maculopathy
    assert values["Left eye: English programme grade"] == english
    assert ("Present" in values["Left eye: Maculopathy"]) == maculopathy
    assert b"English" not in oru(signed(graded(model), opinion, "Dr Lee"))


@pytest.mark.parametrize("blind", [False, True])
def test_asking_for_a_retake_keeps_an_urgent_referral(blind):
    result = sign(graded(4, right="blur"), "retake", blind=blind)
    assert (result.decision, result.urgency, result.review.eyes) == ("refer", "urgent", ["right"])
    assert result.reasons[:2] == [
        "Left eye: referable diabetic retinopathy suspected (0.94, grade 4)",
        "Right eye: the clinician asks for a new image",
    ]
    assert case_of(result, None, Release.REVIEW, 0).standing == "retake"


@pytest.mark.parametrize(
    "retake",
    [
        {"action": "retake", "eyes": ["left"]},
        {"action": "retake", "eyes": ["left"], "urgency": "routine"},
        {"action": "override", "eyes": ["left"], "decision": "retake"},
    ],
)
@pytest.mark.parametrize(
    "referral", [{"action": "override", "decision": "refer"}, {"action": "ungradable"}]
)
def test_a_retake_keeps_a_referral_that_a_reader_made(referral, retake):
    result = sign(sign(first(), **referral, urgency="urgent"), **retake)
    assert (result.decision, result.urgency, wanted_again(result)) == ("refer", "urgent", ["left"])


def test_an_urgency_that_a_retake_left_standing_goes_with_the_picture_that_gave_it():
    images = with_grade(image("right"), 4), image("left", "positive")
    asked = sign(released(screening(*images), None, Release.REVIEW), "retake", eyes=["right"])
    retaken = screening(images[0].excluding("superseded"), images[1], image("right"))
    result = sign(released(retaken, asked, Release.REVIEW), "override", findings=GLAUCOMA)
    assert (asked.urgency, result.decision, result.urgency) == ("urgent", "refer", "routine")


def test_a_retake_is_no_referral_once_the_reader_has_marked_its_cause_absent():
    assert sign(first("positive"), "retake", findings=NO_GLAUCOMA).decision == "retake"


@pytest.mark.parametrize(
    ("before", "said"),
    [
        (first(), {"action": "override", "decision": "refer", "urgency": "urgent"}),
        (first(), {"action": "ungradable", "urgency": "urgent"}),
        (first(), {"action": "retake", "eyes": ["left"]}),
        (first("positive"), {"action": "override", "decision": "no_referral"}),
        (first("positive"), {"action": "override", "findings": NO_GLAUCOMA}),
        (graded(4), {"action": "override", "urgency": "routine"}),
        (graded(4), {"action": "grade", "findings": CLEAR, "blind": True}),
    ],
)
def test_mending_the_comment_changes_nothing_else(before, said):
    once = sign(before, **said, comment="Flashse")
    twice = sign(once, "override", comment="Flashes")
    assert (twice.decision, twice.urgency, twice.reasons) == (
        once.decision,
        once.urgency,
        once.reasons,
    )
    changed = {name for name, value in twice.review if value != getattr(once.review, name)}
    assert changed - {"amends"} == {"comment", "signed_at"}
    assert sign(twice, "override").review.comment == "Flashes"


def test_a_readers_referral_outlasts_a_change_that_does_not_touch_its_cause():
    referred = sign(first(), "override", decision="refer", urgency="urgent", comment="Flashes")
    regraded = sign(referred, "override", grades=left(1))
    assert (regraded.decision, regraded.urgency) == ("refer", "urgent")
    assert sign(regraded, "override", decision="no_referral").decision == "no_referral"


def test_a_reader_who_grades_a_childs_eyes_decides_for_them():
    child = screening(image("right"), image("left"), age_years=9)
    assert sign(child, "override", findings=NO_GLAUCOMA).decision == "undetermined"
    result = sign(child, "override", findings=CLEAR)
    assert (result.decision, result.reasons[-1][:17]) == ("no_referral", "Patients under 18")


def test_a_blind_reader_is_not_reported_as_having_seen_what_only_the_model_suspects():
    before = screening(image("right"), image("left", cataract="positive"))
    result = sign(before, "grade", blind=True, findings=CLEAR)
    assert result.decision == "no_referral"
    assert "Undetermined" in told(result)[2]["Left eye: Cataract"]


@pytest.mark.parametrize(
    ("action", "said", "fault"),
    [
        ("override", {}, "needs a finding"),
        ("override", {"decision": "no_referral"}, "say why"),
        (
            "override",
            {
                "grades": {"left": {"retinopathy": 1}},
                "findings": {"left": {"diabetic_retinopathy": True}},
            },
            "contradicts",
        ),
        ("override", {"grades": {"image-7": {"retinopathy": 1}}}, "grades: no image"),
        ("agree", {"grades": {"left": {"maculopathy": True}}}, "override the result"),
        ("agree", {"eyes": ["left"]}, "ask for a retake"),
        ("grade", {"findings": CLEAR | NO_GLAUCOMA}, "retinopathy and AMD for the left eye"),
        ("override", {"findings": NO_GLAUCOMA, "urgency": "urgent"}, "only a referral"),
        ("override", {"findings": {"image-7": {"amd": True}}}, "no image is of 'image-7'"),
        ("agree", {"findings": NO_GLAUCOMA}, "override the result"),
        ("agree", {"blind": True}, "hidden"),
        ("grade", {"findings": NO_GLAUCOMA}, "grade each eye"),
    ],
)
def test_a_verdict_that_contradicts_itself_or_drops_a_referral_in_silence_is_refused(
    action, said, fault
):
    with pytest.raises(InvalidRequest, match=fault):
        sign(first("positive"), action, **said)


KINDS = st.sampled_from(["green", "yellow", "red", "positive", "blur"])
OPINIONS = st.fixed_dictionaries(
    {"action": st.sampled_from(Act)},
    optional={
        "findings": st.dictionaries(
            st.sampled_from(["right", "left"]),
            st.dictionaries(st.sampled_from(["glaucoma", "macular_oedema"]), st.booleans()),
        ),
        "grades": st.dictionaries(
            st.sampled_from(["right", "left"]),
            st.fixed_dictionaries({"retinopathy": st.integers(0, 4)}),
            max_size=1,
        ),
        "comment": st.text(max_size=5),
    },
)


@given(KINDS, KINDS, st.lists(OPINIONS, min_size=1, max_size=4))
def test_through_any_verdicts_the_models_result_stays_and_no_disease_is_dropped_unexplained(
    left, right, opinions
):
    original = latest = first(left, right)
    for opinion in opinions:
        before = latest
        with suppress(InvalidRequest):
            latest = sign(latest, **opinion)
        if opinion["action"] == "retake" and not (opinion.get("findings") or opinion.get("grades")):
            assert gravity(latest) >= gravity(before)
        assert Screening.model_validate_json(latest.model_dump_json()) == latest
        assert (latest.proposal, latest.images) == (original.proposal, original.images)
        is_present = "52101004^Present^SCT" in told(latest)[2].values()
        assert latest.decision == "refer" or not is_present or latest.review.comment
