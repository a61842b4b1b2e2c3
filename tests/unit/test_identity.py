"""When two records are of one person."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.context import Patient
from ocuscreen.domain.identity import conflict, is_known_as


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Muñoz^José", "MUNOZ^JOSE"),
        ("Smith^Mary", "Jones^Mary"),
        ("Smith^Robert", "Smith^Rob"),
        ("Smith^John", "Smith^J"),
        ("Smith^Jon", "Smith^John"),
        ("Smith^John^Paul", "John Smith"),
        ("Smith^John", "John^Smith"),
        ("Yamada^Tarou=山田^太郎", "山田^太郎"),
        ("Smith^John", None),
    ],
)
def test_under_one_id_a_name_may_be_shortened_misspelt_or_changed_by_marriage(one, other):
    assert conflict(Patient(id="1", name=one), Patient(id="1", name=other)) is None


@pytest.mark.parametrize(
    ("one", "other", "field"),
    [
        ({"name": "Smith^John"}, {"name": "Smith^Mary"}, "name"),
        ({"name": "Smith^John"}, {"name": "Smith^Joan"}, "name"),
        ({"name": "John Smith"}, {"name": "Mary Smith"}, "name"),
        ({"name": "山田^太郎"}, {"name": "山田^花子"}, "name"),
        ({"name": "Rossi^Daniel", "sex": "M"}, {"name": "Rossi^Daniela", "sex": "F"}, "sex"),
        ({"birth_date": "1950-01-01"}, {"birth_date": "1980-01-01"}, "birth_date"),
        ({"issuer": "A"}, {"issuer": "B"}, "issuer"),
    ],
)
def test_relatives_under_one_id_are_told_apart(one, other, field):
    assert conflict(Patient(id="1", **one), Patient(id="1", **other)) == field


def test_with_no_id_only_the_very_same_name_will_do():
    assert conflict(Patient(name="Smith^Mary"), Patient(name="Jones^Mary")) == "name"


def test_an_id_with_no_issuer_leads_to_no_other_sites_patient():
    assert not is_known_as(Patient(id="1"), Patient(id="1", issuer="A"))
    assert not is_known_as(Patient(), Patient())


NAMES = st.text("abJ ^", max_size=8)


@given(NAMES, NAMES)
def test_the_rule_does_not_depend_on_who_came_first(one, other):
    pair = Patient(id="1", name=one), Patient(id="1", name=other)
    assert conflict(*pair) == conflict(*pair[::-1])
