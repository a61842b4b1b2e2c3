"""The one rule for telling patients apart."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

from ocuscreen.domain.context import Patient
from ocuscreen.domain.vocabulary import Sex

SAME_SPELLING = 0.85
"""The similarity from which two words are one name: Jon and John, but not Joan and John."""


def folded(text: str) -> str:
    """Removes case and accents, so that Müller and MULLER compare equal."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def conflict(one: Patient, other: Patient) -> str | None:
    """The field that shows two records to be of different people, if any does."""
    for field in ("id", "issuer", "birth_date"):
        if len({getattr(one, field), getattr(other, field)} - {None}) > 1:
            return field
    if {one.sex, other.sex} == {Sex.FEMALE, Sex.MALE}:
        return "sex"
    return None if _is_same_name(one, other) else "name"


def is_same_person(patient: Patient, records: Iterable[Patient]) -> bool:
    """Whether the patient fits every record.

    One with no birth date fits two people who differ in theirs, so no single record is enough.
    """
    return not any(conflict(patient, record) for record in records)


def share_a_chart(one: Patient, other: Patient) -> bool:
    """Whether two records have one id and issuer. An id with no issuer may be another site's."""
    return bool(one.id) and (one.id, one.issuer) == (other.id, other.issuer)


def is_known_as(patient: Patient, record: Patient) -> bool:
    """Whether a record is this patient's, where only the id leads from one to the other."""
    return share_a_chart(patient, record) and not conflict(patient, record)


def combined(records: Iterable[Patient]) -> Patient | None:
    """Gathers one person's details. The first record that gives a field is believed."""
    details = {
        field: value
        for record in reversed(list(records))
        for field, value in record
        if value is not None
    }
    return Patient(**details) if details else None


def _is_same_name(one: Patient, other: Patient) -> bool:
    """Whether two names can be one person's.

    Under one id a name may be shortened, misspelt or changed by marriage. A shared family name
    proves nothing, since relatives are who is most often mistaken. With no id the name is all that
    there is, so one must hold the other's every word.
    """
    words, other_words = _words(one.name), _words(other.name)
    if set(words) <= set(other_words) or set(other_words) <= set(words):
        return True
    if not (one.id and other.id):
        return False
    given, other_given = (_words(f"{p.name}^".split("^")[1])[:1] for p in (one, other))
    if given and other_given and _resembles(given[0], other_given[0]):
        return True
    return _covers(words, other_words) or _covers(other_words, words)


def _covers(words: list[str], fewer: list[str]) -> bool:
    return all(any(_resembles(each, word) for word in words) for each in fewer)


def _resembles(word: str, other: str) -> bool:
    first, second = sorted([word, other])
    return second.startswith(first) or SequenceMatcher(None, first, second).ratio() >= SAME_SPELLING


def _words(name: str | None) -> list[str]:
    return re.findall(r"\w+", folded(name or ""))
