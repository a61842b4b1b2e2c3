import io

import pytest
from highdicom import sr
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, dcmread, uid
from pydicom.sr.codedict import codes
from pynetdicom.dsutils import decode as decode_dataset
from pynetdicom.dsutils import encode

from demo.camera import photograph
from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import Code, Finding
from ocuscreen.domain.results import DicomSource
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.file import File
from ocuscreen.reports.attachments import secondary_capture
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.reports.observations import Observation, ObservationGroup
from ocuscreen.reports.overlay import draw_overlay
from ocuscreen.reports.sr import structured_report
from ocuscreen.reports.sr_groups import content_sequence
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


def test_the_sr_says_the_same_to_a_pacs_that_takes_only_implicit_vr():
    screening = results.screening(results.image("right", "positive"))
    screening = screening.model_copy(update={"reasons": ["Muñoz 山田"]})
    explicit, implicit = (
        decode_dataset(io.BytesIO(encode(structured_report(screening, None), on, True)), on, True)
        for on in (False, True)
    )
    assert str(implicit) == str(explicit)
    assert "Muñoz 山田" in str(implicit)


CODES = st.builds(Code, st.text("A1_", min_size=1, max_size=20), st.just("99X"), st.just("Ü"))
VALUES = CODES | st.floats(0, 1) | st.text(st.characters(categories="LNPZ"))
SOURCE = DicomSource(
    study_uid="1.2",
    series_uid="1.3",
    sop_class_uid=uid.VLPhotographicImageStorage,
    sop_instance_uid="1.45",
)


@given(st.lists(st.tuples(CODES, VALUES), max_size=4), st.sampled_from([*Eye, None]), st.booleans())
def test_a_measurement_group_is_byte_for_byte_highdicoms(said, eye, is_cited):
    def concept(code):
        return sr.CodedConcept(code.value, code.scheme, code.meaning)

    image = results.image("right").model_copy(update={"dicom": SOURCE}) if is_cited else None
    screening = results.screening(results.image("right"))
    side = {Eye.RIGHT: codes.SCT.Right, Eye.LEFT: codes.SCT.Left}.get(eye)
    source = sr.SourceImageForMeasurementGroup(SOURCE.sop_class_uid, SOURCE.sop_instance_uid)
    (expected,) = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(dicom_uid(screening, "group", "1"), "1 Eye"),
        finding_sites=[sr.FindingSite(codes.SCT.Eye, side)] if eye or image else None,
        source_images=[source] if image else None,
        measurements=[
            sr.Measurement(concept(name), value, codes.UCUM.NoUnits)
            for name, value in said
            if isinstance(value, float)
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(concept(name), concept(value))
            for name, value in said
            if isinstance(value, Code)
        ],
    )
    expected.ContentSequence.extend(
        sr.TextContentItem(concept(name), value, "CONTAINS")
        for name, value in said
        if isinstance(value, str)
    )
    theirs = Dataset()
    theirs.SpecificCharacterSet, theirs.ContentSequence = "ISO_IR 192", [expected]
    group = ObservationGroup("1", "Eye", [Observation(*each) for each in said], eye, image)
    ours, encoded = content_sequence(screening, [group]), io.BytesIO(encode(theirs, False, True))
    assert ours.value == decode_dataset(encoded, False, True).get_item(ours.tag).value
