from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.evaluation.calibration.bands import (
    Eyes,
    allowed_misses,
    joint_margins,
    patients_needed,
)
from ocuscreen.evaluation.calibration.fundus import fit_threshold
from ocuscreen.inference.bundle import Calibration
from ocuscreen.screening.fundus.disc import glaucoma_finding
from ocuscreen.screening.uncertainty import judge

FITTED = Calibration(red_margin=1, green_margin=3)


def disc(logit, cdr=0.4):
    structure = SimpleNamespace(vertical_cdr=cdr)
    return SimpleNamespace(logits=np.full(50, logit), novelty=1.0, structure=structure)


def population(mean, count, seed):
    """At means of +-1.5 and unit variance, the true log odds are three times the logit."""
    return [disc(logit) for logit in np.random.default_rng(seed).normal(mean, 1, count)]


@pytest.mark.parametrize(
    ("logit", "colour", "positive"),
    [
        (-3, "green", False),
        (-1, "yellow", False),
        (-0.2, "red", False),
        (0.2, "red", True),
        (9, "yellow", True),
    ],
)
def test_uncertainty_sets_the_colour_and_a_referral_is_never_green(logit, colour, positive):
    result = glaucoma_finding(disc(logit), FITTED)
    assert (result.triage, result.positive) == (colour, positive)
    assert result.probability == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-4)


@pytest.mark.parametrize(("cdr", "colour"), [(0.69, "green"), (0.696, "yellow"), (0.9, "yellow")])
def test_a_large_cup_is_never_green_and_does_not_refer(cdr, colour):
    result = glaucoma_finding(disc(-9, cdr), FITTED)
    assert (result.triage, result.positive) == (colour, False)


@given(st.floats(-5, -0.5))
def test_disagreeing_passes_and_an_unfamiliar_image_raise_uncertainty(logit):
    steady = np.full(50, logit)
    usual = judge(steady, 1, FITTED).uncertainty
    assert judge(steady + np.tile([-1, 1], 25), 1, FITTED).uncertainty > usual
    assert judge(steady, 2, FITTED).uncertainty > usual


def test_the_sample_sizes_match_the_binomial_tables():
    # Acceptance sampling at 90% confidence: 5% takes 45, 77 and 105 for 0, 1 and 2 failures.
    assert [allowed_misses(n, 0.05) for n in (44, 45, 76, 77, 105)] == [None, 0, 0, 1, 2]
    assert patients_needed() == 76


def test_a_fitted_threshold_holds_on_new_patients():
    healthy = population(-1.5, 1500, 2)
    fitted = fit_threshold(population(1.5, 1500, 1), healthy, healthy, 0.1)
    assert fitted.temperature == pytest.approx(1 / 3, rel=0.1)
    referred = [glaucoma_finding(each, fitted).positive for each in population(-1.5, 4000, 3)]
    assert np.mean(referred) == pytest.approx(0.1, abs=0.025)


def clinic(count, seed, patients=None):
    """Each of three diseases in a tenth of eyes. One disease also unsettles the other findings."""
    rng = np.random.default_rng(seed)
    diseased = np.arange(count)[:, None] % 10 == np.arange(3)
    depths = rng.normal(4, 1.5, (count, 3)) - 3 * diseased - diseased.any(axis=1, keepdims=True)
    return Eyes(
        depths=depths,
        diseased=diseased,
        is_clear=np.ones(count, bool),
        is_severe=np.zeros(count, bool),
        is_healthy=~diseased.any(axis=1),
        patients=[str(n % (patients or count)) for n in range(count)],
    )


def greens(eyes, margins):
    return (eyes.depths > margins).all(axis=1)


def test_joint_bands_hold_the_miss_rate_and_release_more_than_separate_ones():
    fitting, new = clinic(5000, 1), clinic(100_000, 2)
    joint = greens(new, [each["green_margin"] for each in joint_margins(fitting)])
    separate = [np.quantile(fitting.depths[fitting.diseased[:, n], n], 0.98) for n in range(3)]
    assert joint[new.is_diseased].mean() <= 0.03
    assert joint[new.is_healthy].mean() > greens(new, separate)[new.is_healthy].mean() + 0.1


def test_a_disease_is_held_by_its_own_band_even_where_another_would_hold_it():
    eyes = clinic(5000, 1)
    eyes.depths[eyes.diseased[:, 1], 0] = -1
    margin = joint_margins(eyes)[1]["green_margin"]
    assert (eyes.depths[eyes.diseased[:, 1], 1] > margin).mean() <= 0.11


def test_no_severe_eye_is_green_whatever_it_costs():
    eyes = clinic(3000, 1)
    eyes.depths[0], eyes.is_severe[0] = 3.5, True
    assert not greens(eyes, [each["green_margin"] for each in joint_margins(eyes)])[0]


def test_too_few_diseased_patients_give_no_green_however_many_images_they_have():
    (margins, *_) = joint_margins(clinic(3000, 1, patients=100))
    assert glaucoma_finding(disc(-50), Calibration(**margins)).triage == "yellow"


@pytest.mark.parametrize(
    ("logit", "verdict"), [(0, (True, "red")), (-0.5, (False, "yellow")), (-1.5, (False, "yellow"))]
)
def test_an_answer_on_an_edge_refers_or_is_yellow(logit, verdict):
    """With passes that agree the spread is half a logit, so the margins are 0, 1 and 3."""
    result = judge(np.full(50, logit), 1.0, FITTED)
    assert (result.positive, result.triage) == verdict


def test_an_audit_of_one_green_in_fifty_promises_only_what_a_fiftieth_of_the_patients_would():
    everyone = clinic(3000, 1)
    assert joint_margins(everyone)[0]["green_margin"]
    assert joint_margins(replace(everyone, stands_for=50))[0]["green_margin"] is None
