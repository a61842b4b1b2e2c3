"""Which pictures belong to a visit, and which of them count."""

from datetime import UTC, datetime, timedelta

import pytest

from ocuscreen.domain.quality import Quality
from ocuscreen.domain.visit import Identifiers, date_flags, joins
from ocuscreen.screening.superseding import superseded
from tests.results import disc_centred, image, macula_centred

NOW = datetime(2027, 1, 4, 10, tzinfo=UTC)


def known(order="", accession="", study="", days=0):
    sets = (frozenset(value.split()) for value in (order, accession, study))
    return Identifiers(*sets, frozenset([NOW + timedelta(days)]), NOW)


@pytest.mark.parametrize(
    ("new", "if_complete", "if_incomplete"),
    [
        (known(order="O"), True, True),
        (known(accession="A"), True, True),
        (known(study="S"), True, True),
        (known(), False, False),
        (known("P", "B", "T"), False, False),
        (known("O", "B", "T", days=2), True, True),
        (known("P", "B", "S"), True, True),
        (known("P", "B", "S", days=2), False, False),
        (known("O", "B", "S", days=25), False, False),
        (known("O", "", "T", days=30), False, True),
        (known("O", "", "T", days=365), False, False),
        (known("O", "", "T", days=-30), False, False),
        (known(study="S", days=-730), True, True),
    ],
)
def test_new_files_join_by_an_identifier_that_has_not_been_reused(new, if_complete, if_incomplete):
    assert joins(known("O", "A", "S"), new, is_incomplete=False) == if_complete
    assert joins(known("O", "A", "S"), new, is_incomplete=True) == if_incomplete


def test_a_clock_in_another_time_zone_is_not_in_the_future():
    assert date_flags([NOW + timedelta(hours=20)], NOW) == []
    assert date_flags([NOW, NOW + timedelta(days=3)], NOW) == ["future_capture"]


def flawed(problem, gradable_for, **findings):
    quality = Quality(gradable=True, score=0.6, problems=[problem], gradable_for=gradable_for)
    return image("left", **findings).model_copy(update={"quality": quality})


@pytest.mark.parametrize(
    ("poor", "good", "is_superseded"),
    [
        (image("left", "blur", cataract="positive"), image("left"), True),
        (image("left", "blur"), image("right"), False),
        (image("left", "blur"), image("left", "blur"), False),
        (flawed("blur", ["amd"], amd="positive"), image("left"), True),
        (flawed("blur", ["amd"], amd="positive"), disc_centred("left"), False),
        (flawed("too_bright", ["amd"], amd="positive"), image("left"), False),
        (flawed("shadow", ["glaucoma"], amd="positive"), image("left"), True),
        (image("left", amd="positive"), image("left", added_in=2), False),
        (macula_centred("left"), image("left", added_in=2), False),
        (image("left", "wide_field"), image("left"), False),
        (image("left", "wide_field"), image("left", added_in=2), True),
    ],
)
def test_only_a_good_picture_of_the_same_view_supersedes_a_poor_one(poor, good, is_superseded):
    first, second = superseded([poor, good])
    assert (first.excluded, first.findings) == (
        ("superseded", {}) if is_superseded else (None, poor.findings)
    )
    assert second == good


def test_a_poor_picture_of_unknown_side_goes_once_both_eyes_have_been_taken_after_it():
    images = [image(None, "blur"), image("right"), image("left", added_in=2)]
    assert superseded(images)[0].excluded == "superseded"
    assert superseded(images[::2])[0].excluded is None
