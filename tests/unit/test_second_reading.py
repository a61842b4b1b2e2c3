"""Who reads a case again, and what stands until they have."""

import random
import uuid

import pytest

from ocuscreen.domain.errors import Forbidden
from ocuscreen.domain.review import Opinion, Rank
from ocuscreen.domain.vocabulary import Release
from ocuscreen.review.release import released, unsent
from ocuscreen.review.second_reading import SecondReading, after_reading, check_turn, own_reading
from ocuscreen.review.signing import signed
from ocuscreen.review.worklist import case_of
from tests.results import image, screening
from tests.unit.test_signing import CLEAR, GLAUCOMA, NO_GLAUCOMA, NOTHING, first, told

POLICY = SecondReading(is_on=True)
SEEN = CLEAR | {"left": NOTHING | {"glaucoma": True}}


def read(latest, reader, action, **said):
    blind = action == "grade"
    check_turn(latest, reader, blind=blind)
    opinion = Opinion(revision=latest.revision, action=action, **said)
    verdict = signed(own_reading(latest, reader), opinion, reader, blind=blind)
    after = after_reading(latest, verdict, reader, POLICY)
    return (
        unsent(after) if after.review == latest.review else released(after, latest, Release.REVIEW)
    )


def test_a_referral_is_final_only_when_a_second_reader_agrees():
    once = read(first("positive"), "lee", "agree", comment="A notch")
    assert (once.awaits, once.status, once.reported) == ("second_reader", "preliminary", [1])
    twice = read(once, "kim", "grade", findings=SEEN)
    assert (twice.awaits, twice.reported, told(twice)[0]) == (None, [1, 3], "F")
    assert (twice.review.comment, len(twice.readings)) == ("A notch", 2)


def test_one_reader_cannot_end_a_referral_and_a_third_settles_a_disagreement():
    once = read(first("positive"), "lee", "override", findings=NO_GLAUCOMA)
    twice = read(once, "kim", "grade", findings=SEEN)
    assert (twice.awaits, twice.decision, twice.reported) == ("arbitration", "refer", [1])
    for reader in ("lee", "kim"):
        with pytest.raises(Forbidden, match="third reader"):
            read(twice, reader, "agree")
    thrice = read(twice, "roe", "override", findings=NO_GLAUCOMA)
    assert (thrice.decision, thrice.is_final, thrice.review.reviewer) == (
        "no_referral",
        True,
        "roe",
    )


def test_disease_that_the_model_missed_is_reported_at_once_but_not_as_final():
    once = read(first(), "lee", "override", findings=GLAUCOMA, urgency="urgent")
    assert (once.urgency, once.reported, told(once)[:2]) == ("urgent", [1, 2], ("P", {"P"}))
    case = case_of(once, None, Release.REVIEW, 0)
    assert (case.standing, case.rank, case.reason) == ("waiting", Rank.URGENT, None)
    assert (case.is_hidden_from("kim"), case.is_hidden_from("lee")) == (True, False)
    twice = read(once, "kim", "grade", findings=CLEAR)
    assert (twice.awaits, twice.urgency, twice.is_final) == ("arbitration", "urgent", False)
    thrice = read(twice, "roe", "override", findings=GLAUCOMA)
    assert (thrice.urgency, told(thrice)[0]) == ("urgent", "F")
    assert thrice.reasons == ["Left eye: glaucoma present"]


def test_a_second_reader_who_can_see_the_result_is_refused():
    with pytest.raises(Forbidden, match="must be blind"):
        read(read(first("positive"), "lee", "agree"), "kim", "agree")


def test_the_first_reader_can_amend_their_reading_but_not_confirm_it():
    once = read(first("positive"), "lee", "override", urgency="routine", comment="A ntoch")
    again = read(once, "lee", "override", comment="A notch")
    assert (again.awaits, [r.review.comment for r in again.readings]) == (
        "second_reader",
        ["A notch"],
    )


def test_a_settled_verdict_is_read_twice_again_only_if_it_changes():
    settled = read(read(first("positive"), "lee", "agree"), "kim", "grade", findings=SEEN)
    assert read(settled, "lee", "override", comment="A notch").awaits is None
    changed = read(settled, "lee", "override", findings=NO_GLAUCOMA)
    assert (changed.awaits, changed.decision) == ("second_reader", "refer")


def test_a_retake_is_not_kept_waiting_and_a_late_image_voids_the_readings():
    assert read(first("positive"), "lee", "retake").awaits is None
    once = read(first("positive"), "lee", "agree")
    late = released(screening(*once.images, image("left")), once, Release.REVIEW)
    assert (late.readings, case_of(late, None, Release.REVIEW, 0).is_hidden) == ([], False)


def test_a_tenth_of_the_rest_are_drawn():
    draws, healthy = random.Random(0), first()
    review = signed(healthy, Opinion(revision=1, action="agree"), "lee").review
    ids = (str(uuid.UUID(int=draws.getrandbits(128), version=4)) for _ in range(2000))
    policy = SecondReading(is_on=True, share=0.1)
    drawn = sum(policy.is_due(healthy.model_copy(update={"id": each}), review) for each in ids)
    assert 160 <= drawn <= 240  # three standard deviations of the binomial
