"""Which eye an image is taken to be of."""

import numpy as np
import pytest

from demo.camera import b_scans
from ocuscreen.domain.context import Context
from ocuscreen.imaging.file import File
from ocuscreen.screening.fundus.reader import FundusReading
from ocuscreen.screening.identity import labelled, placed
from tests.pictures import file_of
from tests.results import image
from tests.unit.test_scan_assessment import DRUSEN, frame, scan_image

SEEN_AS_LEFT = image("left", eye_source="pixels")


def files(count=1, **tags):
    datasets = b_scans([np.zeros((64, 64), np.uint8)] * count, **tags)
    return [File.of(str(n), file_of(dataset)) for n, dataset in enumerate(datasets)]


def told_of(source, **context):
    return labelled(source, Context(**context), can_refuse=True)


@pytest.mark.parametrize(
    ("chance", "eye"), [(1, "right"), (0.75, "right"), (0.74, None), (0.26, None), (0.25, "left")]
)
def test_the_pixels_tell_the_eye_only_when_they_are_sure_enough(chance, eye):
    assert FundusReading("fundus", None, right_eye_chance=chance).eye(least_chance=0.75) == eye


@pytest.mark.parametrize(
    ("told", "tag", "eye", "source"),
    [
        ({}, "", "left", "pixels"),
        ({}, "R", "right", "tags"),
        ({"0": "left"}, "R", "left", "caller"),
        ({"1": "right"}, "L", "right", "caller"),
        ({}, "L", "left", "tags"),
    ],
)
def test_the_caller_outranks_the_tags_and_the_tags_the_pixels(told, tag, eye, source):
    result = placed(SEEN_AS_LEFT, told_of(files(2, ImageLaterality=tag), eyes=told))
    assert (result.eye, result.eye_source) == (eye, source)


def test_a_plain_picture_keeps_what_its_pixels_say():
    assert placed(SEEN_AS_LEFT, [File("x", b"", None, None)]) == SEEN_AS_LEFT


def test_the_callers_name_for_the_camera_outranks_the_tags():
    source = files(Manufacturer="Acme")
    assert "Acme" in placed(SEEN_AS_LEFT, source).camera
    assert placed(SEEN_AS_LEFT, told_of(source, camera="Room 2")).camera == "Room 2"


@pytest.mark.parametrize(("instances", "pointed_at"), [(3, 2), (1, 0)])
def test_a_volume_points_at_the_instance_that_holds_its_deciding_frame(instances, pointed_at):
    source, scan = files(instances), scan_image(None, frame(), frame(), frame(DRUSEN))
    assert placed(scan, source).dicom == source[pointed_at].header.source


@pytest.mark.parametrize(
    ("seen", "said", "eye", "source"),
    [
        (SEEN_AS_LEFT, "Colour OD", "left", "pixels"),
        (SEEN_AS_LEFT, "Colour OS", "left", "tags"),
        (image(None), "Colour OD", "right", "tags"),
    ],
)
def test_free_text_names_the_eye_unless_the_pixels_show_the_other(seen, said, eye, source):
    result = placed(seen, files(ImageLaterality="", SeriesDescription=said))
    assert (result.eye, result.eye_source) == (eye, source)
