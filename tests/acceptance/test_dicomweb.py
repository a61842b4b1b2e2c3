"""STOW-RS into the service."""

from pydicom import Dataset

from benchmarks.traffic import related
from tests.calling import assert_problem, until_idle

STOW = "/v1/dicomweb/studies"


def listed(answer, keyword):
    assert answer.headers["content-type"] == "application/dicom+json"
    items = Dataset.from_json(answer.json()).get(keyword, [])
    return [(item.ReferencedSOPInstanceUID, item.get("FailureReason")) for item in items]


def test_stored_objects_are_screened_as_one_study_and_a_resend_changes_nothing(
    client, service, emr, pair, patient_id
):
    study = pair[0].StudyInstanceUID
    for address, images in ((STOW, pair[:1]), (f"{STOW}/{study}", pair), (STOW, pair)):
        answer = client.post(address, **related(*images))
        assert answer.status_code == 200
        assert listed(answer, "ReferencedSOPSequence") == [(i.SOPInstanceUID, None) for i in images]
    until_idle(service)
    (screening,) = service.screenings(study)
    assert (len(screening["images"]), len(emr.of_patient(patient_id))) == (2, 1)


def test_each_refused_object_is_named_with_its_reason(client, service, pair):
    right, left = pair
    elsewhere = client.post(f"{STOW}/1.2.3", **related(right))
    assert elsewhere.status_code == 409
    assert listed(elsewhere, "FailedSOPSequence") == [(right.SOPInstanceUID, 0xC000)]
    client.post(STOW, **related(right))
    right.PixelData = left.PixelData
    partly = client.post(STOW, **related(right, left))
    assert partly.status_code == 202
    assert listed(partly, "FailedSOPSequence") == [(right.SOPInstanceUID, 0x0111)]
    until_idle(service)


def test_a_body_that_is_not_whole_dicom_multipart_stores_nothing(client, service, pair):
    request = related(*pair)
    assert_problem(client.post(STOW, files={"images": b"x"}), 415, "multipart/related")
    for body in (request["content"][:-5000], b"", b"no boundary here"):
        assert_problem(client.post(STOW, content=body, headers=request["headers"]), 400)
    text = b"--part\r\n\r\nDear colleague\r\n--part--"
    assert client.post(STOW, content=text, headers=request["headers"]).status_code == 409
    until_idle(service)
    assert service.screenings(pair[0].StudyInstanceUID) == []
