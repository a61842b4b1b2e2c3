import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from ocuscreen import statistics
from ocuscreen.evaluation.report.warnings import overfitting_from_curve
from ocuscreen.inference.bundle import StageRecord


def sample(seed, count=80):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3 == 0
    return labels, *(np.round(labels * lift + rng.normal(size=count), 1) for lift in (1.0, 1.5))


def people(count):
    return [f"p{n}" for n in range(count)]


@pytest.mark.parametrize("seed", range(4))
def test_auc_with_ties_is_scikit_learns(seed):
    labels, scores, _ = sample(seed)
    assert statistics.auc(labels, scores, people(80)).value == pytest.approx(
        roc_auc_score(labels, scores)
    )


def test_the_interval_is_scipys_bootstrap():
    labels, scores, _ = sample(0, 200)
    ours = statistics.auc(labels, scores, people(200))
    theirs = stats.bootstrap(
        (labels, scores), roc_auc_score, paired=True, method="percentile", n_resamples=1000, rng=1
    ).confidence_interval
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=0.012)


def test_more_images_of_the_same_patients_do_not_narrow_the_interval():
    labels, scores, _ = sample(0)
    once = statistics.auc(labels, scores, people(80))
    often = statistics.auc(np.tile(labels, 5), np.tile(scores, 5), people(80) * 5)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_no_miss_in_twenty_is_not_certainty():
    rate = statistics.rate(np.zeros(20, bool), people(20))
    assert (rate.count, rate.of, rate.low) == (0, 20, 0)
    assert rate.high == pytest.approx(1 - 0.025 ** (1 / 20))


def test_two_diseased_patients_ranked_first_are_not_certainty():
    auc = statistics.auc(np.arange(50) < 2, -np.arange(50.0), people(50))
    assert (auc.value, auc.low) == pytest.approx((1, stats.binomtest(2, 2).proportion_ci().low))


def test_one_patients_scans_are_not_certainty():
    rate = statistics.rate(np.arange(4) < 3, ["one"] * 4)
    assert (rate.value, rate.low, rate.high) == pytest.approx((0.75, 0.025, 1))


def test_one_class_has_no_auc_and_no_image_has_no_rate():
    assert statistics.auc(np.ones(5, bool), np.arange(5.0), people(5)) is None
    assert statistics.rate(np.zeros(0, bool), []) is None


def test_reliability_is_scikit_learns_and_the_error_is_its_weighted_gap():
    rng = np.random.default_rng(0)
    chances = rng.random(500)
    labels = rng.random(500) < chances**2
    _, said, seen = statistics.reliability(labels, chances)
    np.testing.assert_allclose((seen, said), calibration_curve(labels, chances, n_bins=15))
    by_hand = 3 / 4 * abs(0.1 - 1 / 3) + 1 / 4 * abs(1.0 - 1)
    error = statistics.calibration_error(np.array([0, 0, 1, 1], bool), np.array([0.1, 0.1, 0.1, 1]))
    assert error == pytest.approx(by_hand)


@pytest.mark.parametrize("seed", range(3))
def test_delongs_variance_is_the_jackknifes_of_scikit_learns_auc(seed):
    """DeLong's estimator equals the two-sample jackknife, which needs only AUCs."""
    labels, first, second = sample(seed, 45)

    def gap(kept):
        return roc_auc_score(labels[kept], second[kept]) - roc_auc_score(labels[kept], first[kept])

    without = np.array([gap(np.arange(45) != n) for n in range(45)])
    variance = sum((side.sum() - 1) * without[side].var() for side in (labels, ~labels))
    difference, p = statistics.delong(labels, first, second)
    assert difference == pytest.approx(gap(slice(None)))
    assert p == pytest.approx(2 * stats.norm.sf(abs(difference) / np.sqrt(variance)))


def test_a_model_does_not_differ_from_itself():
    labels, scores, _ = sample(0)
    assert statistics.delong(labels, scores, scores) == (0, 1)
    assert statistics.mcnemar(labels, labels) == (0, 0, 1)


@given(st.integers(0, 20), st.integers(1, 20))
def test_mcnemar_is_the_two_sided_sign_test(first, second):
    right = np.array([True] * first + [False] * second)
    agreeing = np.ones(7, bool)
    *counts, p = statistics.mcnemar(np.r_[right, agreeing], np.r_[~right, agreeing])
    assert counts == [first, second]
    assert p == pytest.approx(min(1, 2 * stats.binom.cdf(min(counts), first + second, 0.5)))


@pytest.mark.parametrize(("last", "warned"), [(0.38, False), (0.42, False), (0.6, True)])
def test_a_rising_validation_loss_warns_of_overfitting(last, warned):
    losses = [(0.7, 0.7), (0.4, 0.4), (0.1, last)]
    curve = [
        {"step": n, "training_loss": t, "validation_loss": v} for n, (t, v) in enumerate(losses)
    ]
    assert (
        bool(list(overfitting_from_curve(StageRecord(name="x", samples=1, minutes=1, curve=curve))))
        == warned
    )


def test_one_miss_in_24_leaves_room_for_one_in_five():
    """Clopper and Pearson's limit, from the beta distribution's quantile."""
    found = statistics.rate(np.arange(24) == 0, [str(n) for n in range(24)])
    assert found.high == pytest.approx(0.2112, abs=1e-3)
