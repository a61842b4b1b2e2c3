from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes

from demo.camera import b_scans, localiser, volume
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.file import File, picture_of_series, requested, series_of
from tests.outside import run
from tests.pictures import file_of, item

SCANS = np.random.default_rng(0).integers(0, 256, (5, 63, 81), np.uint8)


def file(dataset):
    return File.of("x", file_of(dataset))


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_volume_gives_its_frames_and_their_scale(tmp_path, on_disk):
    content = file_of(volume(SCANS, (3.9, 11.7)))
    (tmp_path / "v").write_bytes(content)
    picture = File.of("v", tmp_path / "v" if on_disk else content).picture()
    assert np.array_equal(list(picture.frames), SCANS)
    assert np.array_equal(list(picture.frames[::-2]), SCANS[::-2])
    assert np.array_equal(picture.pixels, np.dstack([SCANS[2]] * 3))
    assert (picture.width, picture.height, picture.spacing_um) == (81, 63, (3.9, 11.7))


def test_single_frames_are_joined_by_series_and_eye_in_the_order_of_their_numbers():
    right = b_scans(SCANS, ImageLaterality="R")
    left = b_scans(SCANS[:2], ImageLaterality="L", SeriesInstanceUID=right[0].SeriesInstanceUID)
    sent = [right[3], left[1], right[0], right[4], volume(SCANS), left[0], right[2], right[1]]
    pictures = [picture_of_series(group) for group in series_of([file(d) for d in sent])]
    for picture, scans in zip(pictures, [SCANS, SCANS[:2], SCANS], strict=True):
        assert np.array_equal(list(picture.frames), scans)


def test_a_localiser_is_a_companion_unless_it_is_all_that_the_caller_sent():
    infrared, scan = requested([file(localiser()), file(volume(SCANS))])
    assert "infrared" in infrared.why_not_screened
    assert scan.why_not_screened is None
    assert requested([infrared])[0].why_not_screened is None


@pytest.mark.parametrize(
    "command",
    ["dcmconv +tb", "dcmconv +td", "dcmcrle", "dcmcjpeg +e1", "dcmcjpeg +e1 +fs 1 -ot", "dcmcjpls"],
)
@pytest.mark.filterwarnings("ignore:The end of the encapsulated pixel data")
@pytest.mark.parametrize("scans", [SCANS, SCANS * np.uint16(9)], ids=["8 bits", "16 bits"])
def test_what_dcmtk_makes_of_a_volume_gives_the_same_frames_to_any_thread(tmp_path, command, scans):
    (tmp_path / "in").write_bytes(file_of(volume(scans)))
    run(*command.split(), tmp_path / "in", tmp_path / "out")
    frames = File.of("v", tmp_path / "out").picture().frames
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(frames.__getitem__, range(len(frames)))), SCANS)
    whole = (tmp_path / "out").read_bytes()
    with pytest.raises(UnreadableImage, match="truncated"):
        File.of("v", whole[:-900]).picture()


def test_a_scale_of_0_to_100_in_sixteen_bits_is_not_left_dark():
    frames = file(volume(np.rint(SCANS / 2.55).astype(np.uint16))).picture().frames
    assert np.abs(np.array(list(frames), int) - SCANS).max() <= 2


def test_a_grey_multi_frame_secondary_capture_has_frames_too():
    dataset = volume(SCANS, SOPClassUID=uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage)
    assert np.array_equal(list(file(dataset).picture().frames), SCANS)


@pytest.mark.parametrize("spacing_um", [None, (0, 0), (1000, 1000)])
def test_a_placeholder_is_no_scale(spacing_um):
    assert file(volume(SCANS, spacing_um)).picture().spacing_um is None


@pytest.mark.parametrize(
    ("tags", "is_disc_scan"),
    [
        ({"SeriesDescription": "Optic Disc Cube 200x200"}, False),
        ({"AnatomicRegionSequence": item(CodeValue=codes.SCT.OpticNerveHead.value)}, True),
        ({"ScanPatternTypeCodeSequence": item(CodeValue=codes.DCM.CircleBScanPattern.value)}, True),
        ({"SeriesDescription": "Volume IR", "StudyDescription": "Disc"}, False),
        ({"SeriesDescription": "3D Wide (disc and macula)"}, False),
        ({"AnatomicRegionSequence": item(CodeValue=codes.SCT.Retina.value)}, False),
    ],
)
def test_only_the_codes_say_for_certain_when_a_scan_is_of_the_disc(tags, is_disc_scan):
    scan = file(volume(SCANS, **tags))
    assert (scan.why_not_screened, scan.picture().is_disc_scan) == (None, is_disc_scan)
