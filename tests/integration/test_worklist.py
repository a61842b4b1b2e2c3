"""The worklist's order, pages and search, on both databases; and the draw for audit."""

import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from ocuscreen.domain.review import Rank, Standing
from ocuscreen.domain.vocabulary import Release
from ocuscreen.review.worklist import case_of
from ocuscreen.store import audit, cases, deletion, visits
from ocuscreen.store.visits import StoredFile, VisitRow
from tests.results import image, screening, with_grade

NOW = datetime.now(UTC)
KINDS = {
    "urgent": with_grade(image("left"), 4),
    "unspecified": image("left", other_abnormality="positive"),
    "referral": image("left", "positive"),
    "red": image("left", "red"),
    "green": image("left"),
}


def case(kind, hours=0, release=Release.REVIEW, share=0, id_=None, **patient):
    result = screening(
        image("right"),
        KINDS[kind],
        patient=patient,
        id=id_ or str(uuid.uuid4()),
        created_at=NOW - timedelta(hours=hours),
    )
    return case_of(result, None, release, share)


def file(connection, *filed):
    for each in filed:
        study = VisitRow(each.screening_id, settled_count=1)
        visits.add(connection, study, [StoredFile("key", "x", None)])
        cases.put(connection, each, None)


def test_the_worst_come_first_then_the_oldest_and_pages_miss_none(engine):
    ages = [("urgent", 2), ("urgent", 1), ("unspecified", 3), ("referral", 9), ("referral", 4)]
    due = [case(*each) for each in [*ages, ("green", 50), ("red", 40)]]
    with engine.begin() as connection:
        file(connection, *random.Random(0).sample(due, len(due)))
        found = cases.listed(connection, cases.Filter(), None, 2)
        while more := cases.listed(connection, cases.Filter(), cases.cursor_of(found[-1]), 2):
            found += more
        assert found == due
        referrals = cases.Filter(rank=Rank.REFERRAL)
        assert cases.listed(connection, referrals, cases.cursor_of(due[3]), 9) == [due[4]]
        assert cases.count(connection, cases.Filter(rank=Rank.URGENT)) == 2
        assert cases.listed(connection, cases.Filter(Standing.CLOSED), None, 9) == []


def test_a_search_takes_the_starts_of_words_without_case_or_accents(engine):
    hans, anna = (
        case("red", id="P-17", name="Müller^Hans"),
        case("red", id="Q2", name="Muller^Anna"),
    )
    with engine.begin() as connection:
        file(connection, hans, anna)
        for text, found in {
            "MULL": {hans, anna},
            "han müller": {hans},
            "p-17": {hans},
            "ller": set(),
            "%": set(),
            "' OR 1=1 --\0": set(),
        }.items():
            assert set(cases.search(connection, text, 9)) == found, text


def test_a_case_that_a_clinician_must_yet_read_keeps_its_images(engine):
    expiring = [case("green"), case("referral", release=Release.SHADOW)]
    with engine.begin() as connection:
        file(connection, case("referral"), case("green", share=1), *expiring)
        expired = deletion.expire_images(connection, datetime.now(UTC) + timedelta(1), 9)
    assert set(expired) == {each.screening_id for each in expiring}


def test_arrivals_name_their_first_sender_and_a_case_its_other_reader(engine):
    hidden = case("green", share=1)
    own, subject = [hidden.screening_id], [(hidden.screening_id, None)]
    with engine.begin() as connection:
        file(connection, hidden)
        for actor in ("CAMERA", "PACS"):
            audit.record(connection, actor, audit.Action.SUBMIT, subject, "how")
        (arrival,) = visits.latest_arrivals(connection, NOW, 9)
        assert (arrival.sender, arrival.is_judged) == ("CAMERA", True)
        assert audit.readers(connection, own, "how", NOW, but="PACS") == {own[0]: "CAMERA"}
        assert cases.hidden_among(connection, own, "a key") == set(own)


def test_two_greens_in_a_hundred_are_drawn_for_audit_and_nothing_else_is():
    draws = random.Random(0)
    ids = [str(uuid.UUID(int=draws.getrandbits(128), version=4)) for _ in range(5000)]
    green = screening(image("right"), image("left"))
    drawn = [
        each
        for each in ids
        if case_of(green.model_copy(update={"id": each}), None, Release.AUTO, 0.02).is_hidden
    ]
    assert 70 <= len(drawn) <= 130  # three standard deviations of the binomial
    assert case("green", share=0.02, id_=drawn[0]).audit_probability == 0.02
    assert not case("referral", share=1).is_hidden


def test_shadow_cases_cannot_be_told_apart_on_the_list():
    same = str(uuid.uuid4())
    assert len({case(kind, release=Release.SHADOW, id_=same) for kind in KINDS}) == 1


@pytest.mark.parametrize(("kind", "hours"), [("urgent", 4), ("referral", 72), ("red", 168)])
def test_a_case_is_overdue_after_its_ranks_wait(kind, hours):
    assert (case(kind, hours - 1).is_overdue, case(kind, hours + 1).is_overdue) == (False, True)
