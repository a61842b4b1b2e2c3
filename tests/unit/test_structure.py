import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.vocabulary import Eye
from ocuscreen.imaging.geometry import Square, cut, field_of_view, fill
from ocuscreen.screening.fundus.disc import measure_structure

GREY = np.full((168, 168, 3), 128, np.uint8)


def ellipse(x, y, width, height):
    places = (np.arange(42) + 0.5) / 42
    return 20 * (1 - np.hypot((places - x) / (width / 2), (places[:, None] - y) / (height / 2)))


def test_known_ellipses_give_their_ratios_areas_and_rims():
    maps = np.stack([ellipse(0.5, 0.5, 0.5, 0.5), ellipse(0.45, 0.48, 0.3, 0.2)])
    found = measure_structure(GREY, maps, Eye.RIGHT)
    assert (found.vertical_cdr, found.horizontal_cdr) == pytest.approx((0.4, 0.6), abs=0.01)
    assert found.disc_area == pytest.approx(np.pi * 0.25**2, rel=0.02)
    assert found.cup_area == pytest.approx(np.pi * 0.15 * 0.1, rel=0.03)
    rims = found.inferior, found.superior, found.nasal, found.temporal
    assert rims == pytest.approx((0.34, 0.26, 0.3, 0.1), abs=0.01)
    assert not found.follows_isnt
    assert found.features.shape == (22,)
    assert measure_structure(GREY, maps, Eye.LEFT).nasal == pytest.approx(0.1, abs=0.01)


def test_a_rim_that_narrows_from_inferior_to_temporal_follows_isnt():
    maps = np.stack([ellipse(0.5, 0.5, 0.5, 0.5), ellipse(0.48, 0.49, 0.3, 0.2)])
    assert measure_structure(GREY, maps, Eye.RIGHT).follows_isnt


@given(st.integers(0, 2**32 - 1), st.sampled_from([-30, 0, 30]), st.sampled_from([0, 5]))
def test_any_maps_give_finite_features(seed, level, noise):
    rng = np.random.default_rng(seed)
    found = measure_structure(
        rng.integers(256, size=GREY.shape, dtype=np.uint8), rng.normal(level, noise, (2, 42, 42))
    )
    assert np.isfinite(found.features).all()
    assert 0 <= found.vertical_cdr <= 1


def test_a_filled_outline_has_the_outlines_area():
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.column_stack([50 + 30 * np.cos(angles), 50 + 30 * np.sin(angles)])
    assert fill(circle, 100, 100).sum() == pytest.approx(np.pi * 30**2, rel=0.005)


def test_a_cut_past_the_edge_is_black_there():
    piece = cut(np.full((10, 20, 3), 9, np.uint8), Square(0, 5, 10), 4)
    assert piece[..., 0].tolist() == [[0, 0, 9, 9]] * 4


@pytest.mark.parametrize("surround", [0, 255])
def test_the_field_is_found_without_its_margins_or_burned_in_text(surround):
    pixels = np.full((200, 250, 3), surround, np.uint8)
    pixels[40:160, 100:220] = (160, 70, 40)
    pixels[5:15, 5:60] = 128
    assert field_of_view(pixels) == Square(160, 100, 120)
