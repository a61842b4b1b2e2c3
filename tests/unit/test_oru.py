import re
import time
from datetime import datetime

import hl7
import pytest
from hl7apy.parser import parse_message
from hypothesis import given, settings
from hypothesis import strategies as st

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import DeliveryRefused
from ocuscreen.domain.review import Opinion
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.domain.vocabulary import Release
from ocuscreen.imaging.file import File
from ocuscreen.monitoring.reports import finished
from ocuscreen.reports.oru import oru
from ocuscreen.reports.sr import structured_report
from ocuscreen.review.release import released, withdrawn
from ocuscreen.review.signing import signed
from ocuscreen.settings import ORDER_FIELDS, Hl7Profile, Settings, read_settings
from tests.outside import ROOT
from tests.results import image, screening, with_grade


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
        released(first, final, Release.REVIEW),
        screening(image("left"), status="corrected", revision=2, finalised_in=2),
        withdrawn(final, Withdrawal(by="a", reason="b")),
    ]
    sent = [(m["OBR.25"], *{str(o[11]) for o in m.segments("OBX")}) for m in map(parsed, reports)]
    assert sent == [("P", "P"), ("F", "F"), ("P", "P"), ("C", "C"), ("X", "W")]
    assert sent == [tuple(row[1:3]) for row in specified("Status")]
    assert parsed(released(first, first, Release.REVIEW))["OBR.25"] == "P"
    assert parse_message(oru(reports[-1]).decode()).validate()


def test_the_specification_lists_every_field_that_is_sent_and_no_other():
    patient = {"id": "1", "name": "A^B", "birth_date": "1960-02-03", "sex": "F"}
    result = screening(with_grade(image("left"), 4), patient=patient, order_number="O")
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


def test_a_revision_made_again_after_a_restore_shares_no_identifier_with_the_lost_one():
    first = released(screening(image("left")), None, Release.REVIEW)
    lost, again = (released(first, first, Release.REVIEW) for _ in range(2))
    assert lost.revision == again.revision
    assert parsed(lost)["MSH.10"] != parsed(again)["MSH.10"]
    reports = [structured_report(each, None) for each in (first, lost, again)]
    assert len({report.SOPInstanceUID for report in reports}) == 3
    (series,) = reports[2].PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == reports[0].SOPInstanceUID


def flagged(message):
    return {str(obx[3][0][1]): str(obx[8]) for obx in message.segments("OBX") if str(obx[8])}


def test_an_urgent_referral_is_flagged_and_prioritised_above_a_routine_one():
    routine, urgent = (screening(with_grade(image("left"), grade)) for grade in (2, 4))
    assert set(flagged(parsed(routine)).values()) == {"A"}
    assert b"TQ1" not in oru(routine)
    message = parsed(urgent)
    assert {name for name, flag in flagged(message).items() if flag == "AA"} == {
        *("Decision", "Urgency", "Left eye: Diabetic retinopathy")
    }
    assert [message[field] for field in ("TQ1.9.1.1", "OBR.27.1.6", "ORC.7.1.6")] == ["S"] * 3
    assert parse_message(oru(urgent).decode()).validate()
    retraction = oru(withdrawn(urgent, Withdrawal(by="a", reason="b")))
    assert not re.search(rb"TQ1|\|AA\||\^S\b", retraction)


def test_a_receiver_that_keys_on_name_and_sub_id_keeps_every_observation():
    result = screening(image("right", "positive"), with_grade(image("left"), 3), study_uid="1.2")
    assert len(result.reasons) > 1
    keys = [(str(obx[3][0][0]), str(obx[4])) for obx in parsed(result).segments("OBX")]
    assert len(set(keys)) == len(keys)


def test_what_a_clinician_needs_comes_first_and_is_all_that_the_short_form_holds():
    result = screening(image("right"), image("left", "positive"))
    full = observations(parsed(result))
    short = observations(hl7.parse(oru(result, Hl7Profile(form="short")).decode()))
    assert full[: len(short)] == short
    assert len(short) < len(full) / 2
    names = [name for _, name, _ in short]
    assert names[:2] == ["Decision", "Urgency"]
    assert next(name for name in names if " eye: " in name) == "Left eye: Glaucoma"
    assert "Right eye: Glaucoma" in names
    assert not any("Probability" in name for name in names)


def test_a_test_emr_gets_its_own_processing_id():
    profile = Settings(hl7_processing_id="T").hl7
    assert hl7.parse(oru(screening(image("left")), profile).decode())["MSH.11"] == "T"


@pytest.fixture
def sydney(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.setenv("OCUSCREEN_TIME_ZONE", "Australia/Sydney")
        read_settings()
        yield
    time.tzset()


@pytest.mark.parametrize(("day", "offset"), [("20270102", "+1100"), ("20260702", "+1000")])
def test_a_time_with_no_offset_is_in_the_sites_zone(sydney, day, offset):
    result = screening(image("left"), captured_at=datetime.fromisoformat(f"{day}T1015"))
    assert parsed(result)["OBR.7"] == f"{day}101500{offset}"


def test_a_month_runs_between_the_sites_midnights(sydney):
    first, now = map(datetime.fromisoformat, ("2026-10-09T00:00Z", "2026-10-31T14:00Z"))
    (october,) = finished(1, first, now)
    assert str(october.start) == "2026-10-01 00:00:00+10:00"
    assert str(october.end) == "2026-11-01 00:00:00+11:00"


@pytest.mark.parametrize(("pressure", "flag"), [(25, "A"), (45, "AA")])
def test_a_very_high_pressure_is_flagged_above_a_raised_one(screener, retina, pressure, flag):
    context = Context(patient={"id": "P"}, clinical={"left": {"iop_mmhg": pressure}})
    result = screener.screen([File.of("x", retina)], context)
    assert flagged(parsed(result))["Decision"] == flag
