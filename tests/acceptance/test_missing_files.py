"""A stored file that has gone from the folder or the bucket."""

from demo.camera import push
from demo.service import Service, wait_for
from ocuscreen.store import visits
from tests.calling import metric, until_idle
from tests.servers import archive_of

ON_BOTH_SET_UPS = True


def lose(service, dataset):
    with archive_of(service) as archive, archive.engine.connect() as connection:
        own = visits.files.c.sop_instance_uid == dataset.SOPInstanceUID
        archive.storage.remove(connection.execute(visits.files.select().where(own)).one().key)


def test_the_rest_is_reported_an_alert_is_raised_and_a_resend_mends_it(
    service, client, pacs, emr, pair, patient_id
):
    def latest():
        until_idle(service)
        (screening,) = service.screenings(study)
        return screening

    study, errors = pair[0].StudyInstanceUID, metric(service, "ocuscreen_errors_total")
    assert push(service.dicom_port, pair[0]) == [0]
    lose(service, pair[0])
    assert push(service.dicom_port, pair[1]) == [0]
    screening = latest()
    assert screening["patient"]["id"] == patient_id
    assert screening["images"][1]["findings"]
    assert emr.of_patient(patient_id)
    assert [each.Laterality for each in pacs.of_study(study, "OT")][-1] == "L"
    assert metric(service, "ocuscreen_errors_total") > errors
    assert client.get(f"/v1/screenings/{screening['id']}/report.pdf").status_code == 200

    assert push(service.dicom_port, pair[0]) == [0]
    images = latest()["images"]
    assert [client.get(each["overlays"]["glaucoma"]).status_code for each in images] == [200, 200]


def test_a_visit_whose_only_file_has_gone_is_still_reported_to_its_chart(
    tmp_path, emr, pair, patient_id
):
    service = Service(tmp_path, emr_url=emr.url, study_quiet_seconds=5, study_incomplete_seconds=5)
    with service:
        assert push(service.dicom_port, pair[0]) == [0]
        service.process.kill()
    lose(service, pair[0])
    with service:
        (message,) = wait_for(lambda: emr.of_patient(patient_id))
        (screening,) = service.screenings(pair[0].StudyInstanceUID)
    assert "the stored file is missing" in message
    assert screening["triage"] == "red"
