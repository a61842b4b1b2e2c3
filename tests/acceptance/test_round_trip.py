"""From DCMTK's storescu to the PACS and the EMR."""

import io
from itertools import pairwise

import hl7
import pytest
from PIL import Image
from pydicom import dcmread, uid

from demo.camera import photograph, push
from demo.service import wait_for
from tests.calling import flags_of, metric, until_idle
from tests.outside import dicom_errors, public_rows, run
from tests.pictures import file_of, retina_image, saved


def test_a_pair_of_eyes_gives_exactly_one_sr_and_one_oru(service, pacs, emr, patient_id, tmp_path):
    odir = [r for r in public_rows() if (r.source, r.split, r.glaucoma) == ("odir", "test", False)]
    eyes = next(pair for pair in pairwise(odir) if pair[0].patient == pair[1].patient)
    study, paths = uid.generate_uid(), []
    for row in eyes:
        paths.append(tmp_path / f"{row.eye}.dcm")
        Image.open(row.path).save(tmp_path / "eye.jpg", quality=95)
        keys = {
            "SpecificCharacterSet": "ISO_IR 192",
            "PatientName": "Muñoz^José",
            "PatientID": patient_id,
            "StudyInstanceUID": study,
            "ImageLaterality": row.eye[0].upper(),
            "AccessionNumber": "A-7",
            "AcquisitionDeviceTypeCodeSequence[0].CodeValue": "409898007",
            "AcquisitionDeviceTypeCodeSequence[0].CodingSchemeDesignator": "SCT",
            "AcquisitionDeviceTypeCodeSequence[0].CodeMeaning": "Fundus Camera",
        }
        options = [word for key, value in keys.items() for word in ("-k", f"{key}={value}")]
        run("img2dcm", "-oph", *options, tmp_path / "eye.jpg", paths[-1])

    node = "-aec", "OCUSCREEN", "127.0.0.1", service.dicom_port
    run("echoscu", *node)
    run("storescu", "-R", "-xy", *node, *paths)
    until_idle(service)

    (screening,) = service.screenings(study)
    assert [eye["status"] for eye in screening["eyes"].values()] == ["assessed", "assessed"]
    (report,), overlays = pacs.of_study(study, "SR"), pacs.of_study(study, "OT")
    assert sorted(overlay.Laterality for overlay in overlays) == ["L", "R"]
    for received in (report, *overlays):
        (tmp_path / "received.dcm").write_bytes(file_of(received))
        assert dicom_errors(tmp_path / "received.dcm") == []
        kept = dcmread(tmp_path / "received.dcm")
        assert (kept.PatientName, kept.PatientID, kept.AccessionNumber) == (
            "Muñoz^José",
            patient_id,
            "A-7",
        )
    (text,) = emr.of_patient(patient_id)
    message = hl7.parse(text)
    assert str(message.segment("PID")[5]) == "Muñoz^José"
    assert (message["OBR.18"], message["OBR.25"], report.PreliminaryFlag) == (
        "A-7",
        "P",
        "PRELIMINARY",
    )
    assert study in text
    assert service.fetch(f"/v1/screenings/{screening['id']}/report.hl7").decode() == text
    assert "Muñoz" not in service.log.read_text()
    assert patient_id not in service.log.read_text()


def test_a_resend_and_our_own_reports_coming_back_change_nothing(
    service, pacs, emr, pair, patient_id
):
    study = pair[0].StudyInstanceUID
    push(service.dicom_port, *pair)
    until_idle(service)
    ours = pacs.of_study(study, "SR") + pacs.of_study(study, "OT")
    assert push(service.dicom_port, *pair, *ours) == [0] * 5
    until_idle(service)
    assert [s["revision"] for s in service.screenings(study)] == [1]
    assert (len(pacs.of_study(study, "SR")), len(emr.of_patient(patient_id))) == (1, 1)


@pytest.mark.parametrize("changed", ["PixelData", "ImageLaterality"])
def test_other_pixels_or_another_eye_under_a_stored_uid_are_refused(service, pair, changed):
    assert push(service.dicom_port, *pair) == [0, 0]
    pair[0][changed] = pair[1][changed]
    assert push(service.dicom_port, pair[0]) == [0x0111]
    until_idle(service)
    (screening,) = service.screenings(pair[0].StudyInstanceUID)
    assert flags_of(screening) == ["changed_resend"]
    kept = [(image["eye"], image["eye_in_picture"]) for image in screening["images"]]
    assert kept == [("right", "right"), ("left", "left")]


def test_a_resend_that_the_pacs_has_decompressed_is_still_a_resend(service, pair):
    assert push(service.dicom_port, *pair) == [0, 0]
    right, left = (dcmread(io.BytesIO(file_of(image))) for image in pair)
    for image in (right, left):
        image.decompress(generate_instance_uid=False)
    assert push(service.dicom_port, right) == [0]
    left.PixelData = right.PixelData
    assert push(service.dicom_port, left) == [0x0111]


def test_a_study_with_one_eye_is_screened_once(service, pair):
    until_idle(service)
    before = metric(service, "ocuscreen_stage_seconds_count", stage="decode")
    push(service.dicom_port, pair[0])
    until_idle(service)
    assert len(service.screenings(pair[0].StudyInstanceUID)) == 1
    assert metric(service, "ocuscreen_stage_seconds_count", stage="decode") == before + 1


def test_the_node_waits_while_the_operator_changes_eyes(service, emr, pair, patient_id):
    def stage_count():
        return metric(service, "ocuscreen_stage_seconds_count", stage="decode")

    until_idle(service)
    before = stage_count()
    push(service.dicom_port, pair[0])
    wait_for(lambda: stage_count() > before)  # the study went quiet and was looked at
    push(service.dicom_port, pair[1])
    until_idle(service)
    (screening,) = service.screenings(pair[0].StudyInstanceUID)
    assert (screening["revision"], len(screening["images"])) == (1, 2)
    assert len(emr.of_patient(patient_id)) == 1


def test_an_image_after_the_report_corrects_it(service, pacs, emr, pair, patient_id, client):
    study = pair[0].StudyInstanceUID
    for image in pair:
        push(service.dicom_port, image)
        until_idle(service)
    (latest,) = service.screenings(study)
    first = client.get(f"/v1/screenings/{latest['id']}?revision=1").json()
    assert (first["eyes"]["left"]["status"], first["triage"] == "green") == ("not_received", False)
    assert (latest["revision"], latest["eyes"]["left"]["status"]) == (2, "assessed")
    earlier, later = pacs.of_study(study, "SR")
    (replaced,) = (
        later.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    )
    assert replaced.ReferencedSOPInstanceUID == earlier.SOPInstanceUID
    assert (latest["status"], later.CompletionFlagDescription) == ("corrected", "CORRECTED")
    messages = [hl7.parse(text) for text in emr.of_patient(patient_id)]
    assert [message["OBR.25"] for message in messages] == ["P", "P"]
    assert messages[0]["OBR.3"] == messages[1]["OBR.3"]
    assert (later.PreliminaryFlag, messages[1]["OBX.11"]) == ("PRELIMINARY", "P"), "still unsigned"


def test_patients_under_one_study_uid_are_kept_apart_and_flagged(service, pair, retina, patient_id):
    study = pair[0].StudyInstanceUID
    pair[1].IssuerOfPatientID = "only on one image"
    others = [
        photograph(retina, StudyInstanceUID=study, PatientID=number, PatientName=name)
        for number, name in (("another id", "Doe^Jo"), (patient_id, "Roe^Al"))
    ]
    push(service.dicom_port, *pair, *others)
    until_idle(service)
    found = {
        (s["patient"]["id"], s["patient"]["name"]): len(s["images"])
        for s in service.screenings(study)
    }
    assert found == {
        (patient_id, "Doe^Jo"): 2,
        ("another id", "Doe^Jo"): 1,
        (patient_id, "Roe^Al"): 1,
    }
    for screening in service.screenings(study):
        assert "mixed_study" in flags_of(screening)
        assert screening["triage"] != "green"


def test_companions_are_listed_and_a_broken_image_does_not_stop_the_rest(
    service, pacs, pair, retina
):
    study = {key: pair[0][key].value for key in ("StudyInstanceUID", "PatientID")}
    pdf = photograph(retina, SOPClassUID=uid.EncapsulatedPDFStorage, **study)
    broken = photograph(retina[: len(retina) // 2], ImageLaterality="L", **study)
    infrared = photograph(retina, ImageType=["ORIGINAL", "PRIMARY", "", "INFRARED"], **study)
    assert push(service.dicom_port, pdf, infrared, broken, *pair) == [0] * 5
    until_idle(service)
    (screening,) = service.screenings(pair[0].StudyInstanceUID)
    assert [image["quality"]["problems"] for image in screening["images"]] == [
        ["unreadable"],
        [],
        [],
    ]
    assert "Encapsulated PDF" in screening["not_screened"][0]["reason"]
    assert "infrared" in screening["not_screened"][1]["reason"]
    assert screening["triage"] != "green"
    assert len(pacs.of_study(pair[0].StudyInstanceUID, "OT")) == 2


@pytest.mark.parametrize(
    ("sop_class", "reports"),
    [("1.2.826.0.1.3680043.8.498.1", 0), (uid.SecondaryCaptureImageStorage, 1)],
)
def test_an_ungradable_study_is_reported_and_an_empty_one_is_not(
    service, pacs, emr, patient_id, sop_class, reports
):
    dark = saved(retina_image().point(lambda value: value // 16))
    sent = photograph(dark, SOPClassUID=sop_class, PatientID=patient_id)
    assert push(service.dicom_port, sent) == [0]
    until_idle(service)
    assert (
        len(pacs.of_study(sent.StudyInstanceUID, "SR"))
        == len(emr.of_patient(patient_id))
        == reports
    )
    assert not pacs.of_study(sent.StudyInstanceUID, "OT")
