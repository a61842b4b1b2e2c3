"""What devices send, through the whole pipeline."""

import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from demo.camera import localiser, photograph, volume
from ocuscreen.domain.context import Context
from ocuscreen.imaging.file import File
from tests.pictures import file_of, saved, uncompressed
from tests.scans import public_scans


def test_a_scrambled_volume_stops_nothing_and_the_result_says_what_to_export(screener, retina):
    scrambled = photograph(retina, SOPClassUID=uid.OphthalmicTomographyImageStorage)
    scrambled.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    scrambled.PixelData = encapsulate([bytes(range(256))])
    report = photograph(retina, SOPClassUID=uid.EncapsulatedPDFStorage)
    sent = {
        "scan": scrambled,
        "report": report,
        "infrared": localiser(),
        "colour": photograph(retina),
    }
    files = [File.of(name, file_of(dataset)) for name, dataset in sent.items()]
    screening = screener.screen(files, Context(), keep_unreadable=True)
    assert [(i.name, bool(i.findings)) for i in screening.images] == [
        ("scan", False),
        ("colour", True),
    ]
    assert [each.name for each in screening.not_screened] == ["report", "infrared"]
    assert screening.triage != "green"
    assert any("export the scan again" in reason for reason in screening.reasons)


def test_a_photograph_tagged_as_wide_field_is_not_graded(look, retina):
    image = look(file_of(photograph(retina, HorizontalFieldOfView=200)))
    assert (image.quality.problems, image.findings) == (["wide_field"], {})


def test_a_b_scan_gives_the_same_findings_however_it_is_wrapped(look):
    scan = public_scans("DRUSEN")[0]
    capture = uncompressed(scan, "MONOCHROME2", SOPClassUID=uid.SecondaryCaptureImageStorage)
    plain = look(saved(Image.fromarray(scan), "PNG"))
    assert (plain.modality, bool(plain.findings)) == ("oct", True)
    for dataset in (capture, volume([scan], None), volume([scan.astype("uint16") * 16], None)):
        found = look(file_of(dataset)).findings
        for name, result in plain.findings.items():
            assert found[name].probability == pytest.approx(result.probability, abs=0.05)


def test_a_tomography_class_cannot_make_a_scan_of_a_photograph(look, retina):
    image = look(file_of(photograph(retina, SOPClassUID=uid.OphthalmicTomographyImageStorage)))
    assert (image.quality.gradable, image.findings) == (False, {})
