"""Each code, UID and status that goes out, against its standard or docs/reference/codes.md."""

import re
import uuid
from importlib import import_module

import hl7
import pytest
from hl7apy.v2_5_1.tables import TABLES
from pydicom.sr._concepts_dict import concepts
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS

from ocuscreen.domain import errors
from ocuscreen.domain.findings import PRIVATE_SCHEME, RETINOPATHY_GRADES, Code, Finding
from ocuscreen.domain.review import Opinion
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.reports.observations import SIDES, groups
from ocuscreen.reports.oru import CHARACTER_SETS, oru
from ocuscreen.reports.sr import DEVICE_UID
from ocuscreen.review.release import withdrawn
from ocuscreen.review.signing import signed
from tests.outside import ROOT
from tests.results import image, screening

PAGE = (ROOT / "docs/reference/codes.md").read_text()
REPORTS = [
    import_module(f"ocuscreen.reports.{path.stem}")
    for path in (ROOT / "service/ocuscreen/reports").glob("[a-z]*.py")
]
STANDARD = {
    code
    for code in (
        *(value for module in REPORTS for value in vars(module).values()),
        *(finding.code for finding in Finding),
        *RETINOPATHY_GRADES,
        *SIDES.values(),
    )
    if isinstance(code, Code) and code.scheme != PRIVATE_SCHEME
}
LENGTHS = {"MSH-7": 26, "MSH-9": 15, "MSH-10": 20, "MSH-18": 16, "ORC-3": 22, "OBR-3": 22}
LENGTHS |= {"OBR-4": 250, "OBR-32": 200, "OBX-3": 250, "OBX-4": 20, "PID-3": 250, "PID-5": 250}
CODED = {"MSH-11": 103, "PID-8": 1, "PV1-2": 4, "ORC-1": 119, "OBR-25": 123, "NTE-2": 105}
CODED |= {"OBX-2": 125, "OBX-8": 78, "OBX-11": 85}


def in_dicom(code):
    meanings = (own.get(code.value, [""])[0] for own in concepts[code.scheme].values())
    return code.meaning.lower() in {
        meaning.lower().removesuffix(" (disorder)") for meaning in meanings
    }


def passes_verhoeff(digits):
    """The check is a product in the dihedral group of order 10."""
    product = 0
    for place, digit in enumerate(map(int, reversed(digits))):
        for _ in range(place % 8):
            digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
        turn = (product + digit if product < 5 else product - digit) % 5
        product = turn + 5 * ((product < 5) != (digit < 5))
    return product == 0


def fully_graded():
    patient = {"id": "1", "name": "A^B", "sex": "U"}
    before = screening(image("left", "positive"), image("right", "blur"), patient=patient)
    grades = {"left": dict.fromkeys(Finding, True)}
    return signed(before, Opinion(revision=1, action="override", findings=grades), "&" * 64)


def test_every_standard_code_is_in_dicom_or_has_its_source_given():
    rows = re.findall(r"^\| (\w+) \| (\d+) \| (.+?) \| .+ \|$", PAGE, re.M)
    at_second_hand = {Code(value, scheme, meaning) for scheme, value, meaning in rows}
    assert {code for code in STANDARD if not in_dicom(code)} == at_second_hand
    assert all(re.search(rf"\b{code.value}\b", PAGE) for code in STANDARD)


def test_every_snomed_identifier_has_its_check_digit():
    assert (passes_verhoeff("2363"), passes_verhoeff("2364")) == (True, False)
    assert all(passes_verhoeff(code.value) for code in STANDARD if code.scheme == "SCT")


@pytest.mark.parametrize("uid", [DEVICE_UID, dicom_uid(screening(image("left")), "sr")])
def test_our_uids_are_uuids(uid):
    assert uuid.UUID(int=int(uid.removeprefix("2.25."))).version in (4, 5)


def test_the_store_statuses_mean_what_we_use_them_for():
    ours = errors.DUPLICATE, errors.OUT_OF_RESOURCES, errors.CANNOT_UNDERSTAND
    assert [STORAGE_SERVICE_CLASS_STATUS[status][1] for status in ours] == [
        *("Duplication SOP Instance", "Refused: Out of Resources", "Cannot Understand")
    ]


def test_each_hl7_field_is_within_its_length_and_its_table():
    result = fully_graded()
    fields = [
        (f"{segment[0]}-{number}", str(segment[number]))
        for report in (result, withdrawn(result, Withdrawal(by="a", reason="b")))
        for segment in hl7.parse(oru(report).decode())
        for number in range(1, len(segment))
        if str(segment[number])
    ]
    assert {name for name, _ in fields} >= {*LENGTHS, *CODED}
    for name, value in fields:
        assert len(value) <= LENGTHS.get(name, len(value)), name
        assert name not in CODED or value in TABLES[f"HL7{CODED[name]:04}"][1], name
    assert set(CHARACTER_SETS.values()) <= set(TABLES["HL70211"][1])


def test_no_observation_is_empty_since_an_sr_may_have_no_such_item():
    assert all(each.value for group in groups(fully_graded()) for each in group.observations)
