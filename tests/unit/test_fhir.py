import json
from collections import Counter
from datetime import datetime

import hl7
import pytest
from fhir.resources.R4B.bundle import Bundle
from hypothesis import given, settings
from hypothesis import strategies as st

from ocuscreen.reports.fhir import fhir_bundle
from ocuscreen.reports.oru import oru
from tests.results import image, screening, with_grade

# fhir.resources checks no code against its value set. These are in both the report's and the
# observation's in R4, and R4B changed neither resource.
STATUSES = {"preliminary", "final", "corrected", "entered-in-error"}
SNOMED, GLAUCOMA, PRESENT, ABSENT = "http://snomed.info/sct", "23986001", "52101004", "272519000"
BOTH = image("right", "positive"), image("left")


def leaves(value):
    members = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list) and value:
        return [leaf for member in members for leaf in leaves(member)]
    return [value]


def valid(result):
    """The report and its observations, once the Bundle has passed."""
    bundle = json.loads(json.dumps(fhir_bundle(result), allow_nan=False))
    Bundle.model_validate(bundle)
    assert not [leaf for leaf in leaves(bundle) if leaf in (None, "", [], {})]
    addresses = [entry["fullUrl"] for entry in bundle["entry"]]
    report, *observations = resources = [entry["resource"] for entry in bundle["entry"]]
    assert len(set(addresses)) == len(addresses)
    assert [each["reference"] for each in report["result"]] == addresses[1:]
    assert {resource["status"] for resource in resources} == {report["status"]} <= STATUSES
    assert not any("dataAbsentReason" in each and value_of(each) for each in observations)
    return report, observations


def code_of(concept):
    return concept["coding"][0]["code"]


def value_of(part):
    if "valueCodeableConcept" in part:
        return code_of(part["valueCodeableConcept"])
    return (
        f"{part['valueQuantity']['value']:g}"
        if "valueQuantity" in part
        else part.get("valueString")
    )


def glaucoma(observations):
    return {o["bodySite"]["text"]: o for o in observations if code_of(o["code"]) == GLAUCOMA}


def post(server, result):
    """What a server does with a transaction of updates."""
    for entry in fhir_bundle(result)["entry"]:
        resource = entry["resource"]
        address = f"{resource['resourceType']}/{resource['id']}"
        assert entry["request"] == {"method": "PUT", "url": address}
        server[address] = resource
    return server


def test_each_eye_has_its_own_finding_under_the_patient_order_and_study():
    patient = {"id": "P-1", "issuer": "1.2.3", "name": "Doe^Jane^^Dr"}
    told = {"study_uid": "1.2.4", "order_number": "O-7", "accession_number": "A-9"}
    report, observations = valid(screening(*BOTH, patient=patient, **told))
    right, left = glaucoma(observations)["Right eye"], glaucoma(observations)["Left eye"]
    assert right["code"]["coding"][0]["system"] == SNOMED
    assert (value_of(right), code_of(right["interpretation"][0])) == (PRESENT, "A")
    assert (value_of(left), left.get("interpretation")) == (ABSENT, None)
    assert [value_of(part) for part in right["component"][:2]] == ["24028007", "0.94"]
    assert value_of(left["component"][0]) == "7771000"
    subject = report["subject"]
    assert all(each["subject"] == subject for each in observations)
    assert (
        subject["identifier"]["system"],
        subject["identifier"]["value"],
        subject["display"],
    ) == ("urn:oid:1.2.3", "P-1", "Jane Doe")
    orders = {code_of(o["identifier"]["type"]): o["identifier"]["value"] for o in report["basedOn"]}
    assert orders == {"PLAC": "O-7", "ACSN": "A-9"}
    assert report["imagingStudy"][0]["identifier"]["value"] == "urn:oid:1.2.4"
    assert report["conclusion"].startswith("Refer")


@pytest.mark.parametrize("images", [BOTH, [image("left", "blur"), image(None, "yellow")]])
def test_it_says_all_that_the_oru_says(images):
    result = screening(*images)
    message = hl7.parse(oru(result).decode())
    in_oru = [
        (str(obx[3]).split("^")[0], message.unescape(str(obx[5]).split("^")[0]))
        for obx in message.segments("OBX")
        if str(obx[5])
    ]
    parts = [part for each in valid(result)[1] for part in (each, *each.get("component", []))]
    in_fhir = [(code_of(part["code"]), value_of(part)) for part in parts if value_of(part)]
    assert Counter(said for said in in_fhir if said[0] != "272741003") == Counter(in_oru)


def test_an_eye_that_was_not_graded_has_no_value_and_never_a_negative_one():
    for observation in glaucoma(valid(screening(image("left", "blur")))[1]).values():
        assert (value_of(observation), code_of(observation["dataAbsentReason"])) == (
            None,
            "not-performed",
        )


def test_posting_again_adds_nothing_and_a_revision_leaves_nothing_stale():
    first = screening(*BOTH)
    assert post(post({}, first), first) == post({}, first)
    second = screening(image("right", "blur"), image("left"), revision=2)
    assert post(post({}, first), second) == post({}, second)
    other = screening(*BOTH, id="00000000-52a4-4b53-9a57-0b6f3c1f6a11")
    assert not post({}, first).keys() & post({}, other).keys()


def test_a_withdrawal_clears_every_value_from_the_chart():
    withdrawn = screening(*BOTH, status="withdrawn", revision=2)
    report, observations = valid(withdrawn)
    chart = post(post({}, screening(*BOTH)), withdrawn)
    assert {resource["status"] for resource in chart.values()} == {"entered-in-error"}
    assert not any(map(value_of, observations))
    assert "withdrawn" in report["conclusion"]
    assert not {0.94, PRESENT} & set(leaves(chart))


@pytest.mark.parametrize(
    ("status", "finalised_in", "expected"),
    [
        ("final", 2, "final"),
        ("corrected", 2, "corrected"),
        ("corrected", 1, "preliminary"),
        ("corrected", None, "preliminary"),
    ],
)
def test_a_correction_is_preliminary_until_it_is_released(status, finalised_in, expected):
    result = screening(*BOTH, status=status, revision=2, finalised_in=finalised_in)
    assert valid(result)[0]["status"] == expected


@settings(max_examples=15)
@given(name=st.text(max_size=20), issuer=st.sampled_from([None, "St Mary's", "https://x.org/mrn"]))
def test_any_name_and_a_time_with_no_offset_give_a_valid_document(name, issuer):
    patient = {"id": "a|b&c", "name": name, "issuer": issuer}
    captured_at = datetime.fromisoformat("2027-01-02T10:15")
    report, _ = valid(screening(image("left"), patient=patient, captured_at=captured_at))
    assert report["subject"]["identifier"]["value"] == "a|b&c"
    assert report["effectiveDateTime"][:20] in ("2027-01-02T10:15:00+", "2027-01-02T10:15:00-")


@pytest.mark.parametrize(("grade", "flag", "priority"), [(2, "A", "routine"), (4, "AA", "urgent")])
def test_an_urgent_referral_has_its_own_interpretation_and_priority(grade, flag, priority):
    _, (summary, *_) = valid(screening(with_grade(image("left"), grade)))
    assert summary["interpretation"][0]["coding"][0]["code"] == flag
    codings = summary["component"][0]["valueCodeableConcept"]["coding"]
    assert {"system": "http://hl7.org/fhir/request-priority", "code": priority} in codings
