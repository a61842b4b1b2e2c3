from datetime import datetime

import hl7
import pytest
from hl7apy.parser import parse_message
from hypothesis import given, settings
from hypothesis import strategies as st

from ocuscreen.domain.errors import DeliveryRefused
from ocuscreen.domain.review import Opinion
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.domain.vocabulary import Release
from ocuscreen.reports.oru import oru
from ocuscreen.review.release import released, withdrawn
from ocuscreen.review.signing import signed
from ocuscreen.settings import ORDER_FIELDS, Hl7Profile
from tests.outside import ROOT
from tests.results import image, screening


def parsed(result):
    return hl7.parse(oru(result).decode())


def observations(message):
    return [(str(obx[4]), str(obx[3][0][1]), str(obx[5])) for obx in message.segments("OBX")]


@pytest.mark.parametrize(
    ("captured_at", "written"),
    [("2027-01-02T10:15+09:00", "20270102101500+0900"), ("2027-01-02T00:00+09:00", "20270102")],
)
def test_a_capture_with_no_time_is_given_none(captured_at, written):
    result = screening(image("left"), captured_at=datetime.fromisoformat(captured_at))
    assert parsed(result)["OBR.7"] == written


def test_the_header_patient_and_order_are_where_an_emr_looks():
    patient = {
        "id": "P-1",
        "issuer": "H",
        "name": "Muñoz^José^M^Dr^Jr",
        "birth_date": "1960-02-03",
        "sex": "M",
    }
    result = screening(image("left"), patient=patient, order_number="O-1", accession_number="A-1")
    message = parsed(result)
    msh, pid, obr = (message.segment(name) for name in ("MSH", "PID", "OBR"))
    assert [str(segment[0]) for segment in message[:6]] == [
        "MSH",
        "PID",
        "PV1",
        "ORC",
        "OBR",
        "OBX",
    ]
    assert [str(msh[n]) for n in (7, 9, 11, 12, 18)] == [
        *("20270102100000+0000", "ORU^R01^ORU_R01", "P", "2.5.1", "UNICODE UTF-8")
    ]
    assert len(str(msh[10])) == 20
    assert [str(pid[n]) for n in (3, 5, 7, 8)] == [
        "P-1^^^H^MR",
        "Muñoz^José^M^Jr^Dr",
        "19600203",
        "M",
    ]
    assert [str(obr[n]) for n in (2, 18, 25)] == ["O-1", "A-1", "P"]
    assert parse_message(oru(result).decode()).validate()


def test_each_eye_has_its_own_result_and_says_what_was_not_assessed():
    said = observations(parsed(screening(image("left", "positive", cdr=0.78))))
    assert ("1", "Right eye: Eye status", "NOT_RECEIVED^Not received^99OCUSCREEN") in said
    assert ("2.1", "Left eye: Glaucoma", "52101004^Present^SCT") in said
    assert ("2.1", "Left eye: Probability", "0.94") in said
    assert ("2", "Left eye: Cup to disc ratio vertical", "0.78") in said
    right, left = (value for _, name, value in said if name.endswith("Not assessed"))
    assert "glaucoma" in right
    assert "glaucoma" not in left
    assert "macular oedema" in left


@pytest.mark.parametrize("kind", ["blur", "red", "yellow"])
def test_an_eye_that_could_not_be_called_is_never_reported_as_free_of_disease(kind):
    assert "Absent" not in oru(screening(image("left", kind))).decode()


def test_the_worse_of_two_photographs_speaks_for_the_eye():
    said = observations(
        parsed(screening(image("left", "red"), image("left", "positive"), image("left")))
    )
    assert [value for _, name, value in said if "Glaucoma" in name] == ["52101004^Present^SCT"]


def specified(heading):
    """The rows of a table in the interface specification."""
    section = (
        (ROOT / "docs/reference/hl7.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    )
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip(" `") for cell in row] for row in rows[2:]]


def test_each_kind_of_report_has_the_statuses_that_the_specification_gives():
    first = screening(image("left"))
    final = screening(image("left"), status="final", finalised_in=1)
    reports = [
        first,
        final,
        released(first, first, Release.REVIEW),
        released(first, final, Release.REVIEW),
        withdrawn(final, Withdrawal(by="a", reason="b")),
    ]
    sent = [(m["OBR.25"], *{str(o[11]) for o in m.segments("OBX")}) for m in map(parsed, reports)]
    assert sent == [("P", "P"), ("F", "F"), ("C", "P"), ("C", "C"), ("X", "W")]
    assert sent == [tuple(row[1:3]) for row in specified("Status")]
    assert parse_message(oru(reports[-1]).decode()).validate()


def test_the_specification_lists_every_field_that_is_sent_and_no_other():
    patient = {"id": "1", "name": "A^B", "birth_date": "1960-02-03", "sex": "F"}
    result = screening(image("left", "positive"), patient=patient, order_number="O")
    result = result.model_copy(update={"accession_number": "A"})
    result = signed(result, Opinion(revision=1, action="agree"), "Dr Lee")
    profile = Hl7Profile(sending_facility="S", receiving_application="R", receiving_facility="F")
    sent = {
        f"{segment[0]}-{number}"
        for report in (result, withdrawn(result, Withdrawal(by="a", reason="b")))
        for segment in hl7.parse(oru(report, profile).decode())
        for number in range(1, len(segment))
        if str(segment[number])
    }
    assert sent == {field for row in specified("Fields") for field in row[0].split(", ")}


@pytest.mark.parametrize("place", ORDER_FIELDS)
def test_the_accession_number_goes_where_the_emr_wants_it(place):
    profile = Hl7Profile(order_fields=(), accession_fields=(place,))
    result = screening(image("left"), order_number="O-1", accession_number="A|1")
    text = oru(result, profile).decode()
    assert hl7.parse(text)[place.replace("-", ".")] == "A|1"
    assert (text.count("A\\F\\1"), text.count("O-1")) == (1, 0)


def test_a_narrow_encoding_may_lose_a_letter_of_the_name_but_never_of_the_id():
    latin = Hl7Profile(encoding="iso-8859-1")
    sent = oru(screening(image("left"), patient={"id": "1", "name": "Muñoz^山"}), latin)
    assert b"|8859/1\r" in sent
    assert b"|Mu\xf1oz^?" in sent
    with pytest.raises(DeliveryRefused, match="identifier"):
        oru(screening(image("left"), patient={"id": "山1"}), latin)


def test_a_revision_keeps_its_bytes_and_the_next_has_a_new_message_id_for_the_same_order():
    first, second = screening(image("left")), screening(image("left"), revision=2)
    assert oru(first) == oru(first)
    assert parsed(first)["MSH.10"] != parsed(second)["MSH.10"]
    assert parsed(first)["OBR.3"] == parsed(second)["OBR.3"]


@settings(max_examples=30)
@given(
    st.lists(
        st.sampled_from([*"|~&\\#ñ山E", "\\T\\", "\\.br\\", "\r", "\n", "\x1c", "\x0b"]), max_size=8
    )
)
def test_a_name_stays_text(pieces):
    family = f"A{''.join(pieces)}Z"
    message = parsed(screening(image("left"), patient={"id": "P|1^&~", "name": f"{family}^Jo"}))
    assert message["PID.3.1.1"] == "P|1^&~"
    assert message["PID.5.1.1"] == "".join(c if c >= " " else " " for c in family)
    assert message["PID.5.1.2"] == "Jo"
