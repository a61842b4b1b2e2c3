"""Flattening, on a drawn retina whose layers lie at known depths."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from ocuscreen.imaging.bscan import clean, find_retina, flatten, levelled
from tests.scans import EPITHELIUM, drawn, surface


def view(scan):
    grey = clean(scan)
    retina = find_retina(grey)
    return levelled(flatten(grey, retina.band, 320, 128), retina)


def epithelium_rows(flat):
    return cv2.blur(flat, (15, 5)).argmax(axis=0)[8:-8]


def with_white_corners(scan):
    scan = scan.copy()
    cv2.fillPoly(scan, [np.array([[0, 0], [512, 0], [0, 90]])], 255)
    cv2.fillPoly(scan, [np.array([[0, 496], [512, 496], [512, 380]])], 255)
    return scan


def test_a_tilted_and_curved_retina_comes_out_level():
    assert np.ptp(surface(70, 60)) > 130
    assert np.ptp(epithelium_rows(view(drawn(70, 60)))) <= 8


def test_the_band_follows_the_retina():
    band = find_retina(drawn(70, 60)).band
    top = band.top_at(512)
    assert (top < surface(70, 60) - 10).all()
    assert (top + band.depth > surface(70, 60) + EPITHELIUM + 30).all()


@pytest.mark.parametrize(
    "change",
    [
        with_white_corners,
        lambda scan: scan[110:350],
        lambda scan: cv2.resize(scan, (1536, 300), interpolation=cv2.INTER_AREA),
        lambda scan: cv2.resize(scan, (256, 1024)),
        lambda scan: scan // 2 + 30,
        lambda scan: 255 - scan,
        lambda scan: np.pad(scan, 60),
        lambda scan: np.pad(scan, 60, constant_values=255),
        lambda scan: np.dstack([scan] * 3),
    ],
    ids=["corners", "cropped", "wide", "tall", "dim", "inverted", "in-black", "in-white", "rgb"],
)
def test_how_a_scan_was_exported_does_not_matter(change):
    scan = drawn(30, 20, druse=True)
    plain, changed = (cv2.blur(view(s), (9, 9)).ravel() for s in (scan, change(scan)))
    assert np.corrcoef(plain, changed)[0, 1] > 0.93


def test_a_saturated_layer_that_touches_a_white_margin_is_not_taken_for_it():
    """Blacked out, it would look like fluid."""
    scan = with_white_corners(drawn())
    scan[:, :4] = scan[254:262, :60] = 255
    cleaned = clean(scan)
    assert (cleaned[254:262, 8:60] == 255).all()
    assert not cleaned[:, :4].any()


def test_a_druse_is_not_ironed_out():
    rows = epithelium_rows(view(drawn(druse=True)))
    assert np.median(rows) - rows[350 * 320 // 512 - 8] >= 10


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_any_grey_picture_can_be_flattened(scan):
    assert view(scan).shape == (128, 320)
