"""The service, when a file crashes a native decoder or memory runs out."""

from benchmarks import faulty_decoder
from benchmarks.faulty_decoder import fatal_jpeg
from demo.camera import photograph, push
from demo.service import Service
from tests.calling import assert_problem, post, until_idle


def test_a_file_that_crashes_a_decoder_costs_only_itself(
    tmp_path, monkeypatch, emr, pair, patient_id
):
    monkeypatch.setenv("PYTHONPATH", faulty_decoder.environment()["PYTHONPATH"])
    fatal, study = fatal_jpeg("crash"), pair[0].StudyInstanceUID
    pair[1] = photograph(fatal, StudyInstanceUID=study, PatientID=patient_id, ImageLaterality="L")
    service = Service(tmp_path, emr_url=emr.url, study_quiet_seconds=1, study_incomplete_seconds=1)
    with service, service.client() as client:
        assert push(service.dicom_port, *pair) == [0, 0]
        until_idle(service)
        (screening,) = service.screenings(study)
        assert [image["quality"]["gradable"] for image in screening["images"]] == [True, False]
        assert screening["triage"] == "red"
        assert "crashes the image decoder" in emr.of_patient(patient_id)[-1]
        assert_problem(post(client, {"x.jpg": fatal}), 422, "x.jpg", "crashes the image decoder")
        assert_problem(post(client, {"x.jpg": fatal_jpeg("kill")}), 503, "memory")
