"""The gate admits only what the networks can read, and says why it turns the rest away."""

import cv2
import numpy as np
import pytest

from benchmarks import degradations, foreign
from benchmarks.degradations import encoded
from demo.camera import volume
from ocuscreen.domain.context import Context
from ocuscreen.imaging.bscan import clean, find_retina, flatten, levelled
from ocuscreen.imaging.file import File
from ocuscreen.training.gate.faults import off_the_fovea
from tests.pictures import file_of, retina_image
from tests.scans import public_scans

RETINA = np.asarray(retina_image().resize((512, 512)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (degradations.gaussian(3), "blur"),
        (degradations.defocus(6), "blur"),
        (degradations.shake(21), "blur"),
        (degradations.haze(0.8), "blur"),
        (degradations.noise(20), "noise"),
    ],
    ids=["Gaussian", "defocus", "shake", "haze", "noise"],
)
def test_a_spoilt_healthy_eye_is_a_retake_and_never_a_referral(screener, rng, spoil, problem):
    screening = screener.screen([File.of("x", encoded(spoil(RETINA, rng)))], Context())
    (image,) = screening.images
    assert (screening.decision, screening.triage) == ("retake", "red")
    assert (image.quality.problems, image.findings) == ([problem], {})


@pytest.mark.parametrize(
    "spoil", [degradations.gaussian(1), degradations.haze(0.2), degradations.noise(3)]
)
def test_a_slight_fault_turns_no_photograph_away(look, rng, spoil):
    assert look(encoded(spoil(RETINA, rng))).quality.problems == []


def test_a_macula_in_black_shadow_gives_no_retinal_finding(look, rng):
    image = look(encoded(degradations.shadow(0.9)(RETINA, rng)))
    assert (image.quality.problems, list(image.findings)) == (["shadow"], ["glaucoma"])


@pytest.mark.parametrize(
    "pixels",
    [RETINA[..., ::-1], np.asarray(retina_image().convert("YCbCr")), 255 - RETINA],
    ids=["BGR", "YCbCr", "negative"],
)
def test_a_photographs_wrong_colours_are_named(look, pixels):
    image = look(encoded(pixels))
    assert (image.quality.problems, image.findings) == (["false_colour"], {})


def test_a_laser_wide_field_is_named_with_no_help_from_tags(look, rng):
    image = look(encoded(foreign.wide_field(RETINA, rng, by_laser=True)))
    assert (image.quality.problems, image.findings) == (["wide_field"], {})


def test_an_upside_down_photograph_is_graded_and_not_given_to_the_other_eye(look):
    image = look(encoded(RETINA[::-1, ::-1]))
    assert (image.eye, image.eye_in_picture, image.quality.gradable) == (None, None, True)


@pytest.mark.parametrize("draw", [foreign.cornea, foreign.anterior_chamber, foreign.skin_scan])
def test_a_scan_of_anything_but_a_retina_has_no_finding(look, rng, draw):
    scans = [draw(rng) for _ in range(3)]
    for data in (*map(encoded, scans), file_of(volume(scans))):
        image = look(data)
        assert (image.quality.gradable, image.findings) == (False, {})


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda scan: scan[::-1], "upside_down"),
        (lambda scan: cv2.applyColorMap(scan, cv2.COLORMAP_RAINBOW), "false_colour"),
    ],
)
def test_a_scan_that_was_exported_wrongly_is_told_how(look, change, problem):
    image = look(encoded(change(public_scans("DRUSEN")[0])))
    assert (image.quality.problems, image.findings) == ([problem], {})


def test_a_scan_round_the_disc_is_known_by_its_pixels(look, rng):
    grey = clean(public_scans("NORMAL")[0])
    retina = find_retina(grey)
    flat = levelled(flatten(grey, retina.band, 320, 128), retina)
    circle = np.pad(off_the_fovea(flat, rng, round_the_disc=True), ((64, 64), (0, 0)))
    assert look(encoded(circle)).quality.problems == ["disc_scan"]
