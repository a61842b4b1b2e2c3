import numpy as np
import pytest

from demo.camera import b_scans, localiser, volume
from ocuscreen.screening.file import File, requested
from ocuscreen.screening.series import picture_of_series, series_of
from tests.pictures import file_of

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
