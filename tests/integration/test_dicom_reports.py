import io

import pytest
from highdicom import sr
from pydicom import dcmread
from pydicom.sr.codedict import codes

from demo.camera import photograph
from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import Finding
from ocuscreen.imaging.decode import decode
from ocuscreen.reports.capture import secondary_capture
from ocuscreen.reports.overlay import draw_overlay
from ocuscreen.reports.sr import structured_report
from ocuscreen.screening.file import File
from tests import results
from tests.outside import dicom_errors, run
from tests.pictures import file_of

HEADERS = {
    "bare": {},
    "latin-1": {
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": "Muñoz^José",
        "PatientID": "1",
    },
    "japanese": {
        "SpecificCharacterSet": ["", "ISO 2022 IR 87"],
        "PatientName": "Yamada^Tarou=山田^太郎",
        "PatientID": "1",
        "IssuerOfPatientID": "H",
    },
    "impossible": {"PatientBirthDate": "00010101", "StudyDate": "20271399", "StudyTime": "256199"},
    "malformed": {
        "PatientID": "1",
        "PatientSex": "Male",
        "PatientBirthDate": "00000000",
        "StudyDate": "2027-01-02",
        "StudyTime": "10:10:10",
    },
}


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_the_sr_and_overlay_are_valid_and_in_the_sources_study(screener, retina, tmp_path, header):
    data = file_of(photograph(retina, ImageLaterality="L", **header))
    source = dcmread(io.BytesIO(data))
    screening = screener.screen([File.of("x", data)], Context()).model_copy(update={"revision": 2})
    overlay = draw_overlay(decode(data), screening.images[0], Finding.GLAUCOMA)
    for make in (
        lambda: structured_report(screening, source),
        lambda: secondary_capture(screening, 0, overlay, source),
    ):
        (tmp_path / "made.dcm").write_bytes(file_of(make()))
        made = dcmread(tmp_path / "made.dcm")
        assert dicom_errors(tmp_path / "made.dcm") == []
        assert made.StudyInstanceUID == source.StudyInstanceUID
        assert made.SeriesInstanceUID != source.SeriesInstanceUID
        for keyword in ("PatientName", "PatientID", "IssuerOfPatientID"):
            assert made.get(keyword, "") == header.get(keyword, "")
        assert file_of(make()) == (tmp_path / "made.dcm").read_bytes(), (
            "a repeat is the same object"
        )
    assert made.Laterality == "L"
    assert made.SourceImageSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID


@pytest.mark.parametrize(
    ("right", "status", "flag"),
    [
        ("green", "preliminary", "PRELIMINARY"),
        ("green", "final", "FINAL"),
        ("positive", "corrected", "PRELIMINARY"),
    ],
)
def test_only_a_released_green_is_a_final_sr(right, status, flag):
    screening = results.screening(
        results.image("right", right), results.image("left"), status=status
    )
    assert structured_report(screening, None).PreliminaryFlag == flag


def test_the_sr_gives_each_eye_its_own_finding(tmp_path):
    images = results.image("right", "positive"), results.image("left")
    path = tmp_path / "sr.dcm"
    path.write_bytes(file_of(structured_report(results.screening(*images), None)))
    report = sr.srread(path)
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    calls = {
        group.finding_sites[0].laterality.meaning: evaluation.value
        for group in report.content.get_image_measurement_groups()
        for evaluation in group.get_qualitative_evaluations()
        if evaluation.name.meaning == "Glaucoma"
    }
    assert calls == {"Right": codes.SCT.Present, "Left": codes.SCT.Absent}
    assert dicom_errors(path) == []
    assert "diabetic retinopathy" in run("dsrdump", "+Pl", path).stdout
