"""Fits the temperature, the threshold and the bands of uncertainty to labelled images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.scoring import Scored
from ocuscreen.inference.bundle import Calibration, Fitting
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.screening.glaucoma import LARGE_CDR, vertical_cdr
from ocuscreen.screening.reader import DiscReading
from ocuscreen.screening.uncertainty import judge, margin, probability

FALSE_REFERRAL_RATE = 0.10
GREEN_MISS_RATE = 0.03
"""The share of diseased eyes that may come out green."""
YELLOW_MISS_RATE = 0.10
"""The share of diseased eyes that may be called negative and not be red."""
CONFIDENCE = 0.90
USUAL_NOVELTY_QUANTILE = 0.8
LEAST_OF_EACH_CLASS = 5


def allowed_misses(patients: int, rate: float) -> int | None:
    """The most misses among so many that still show the true rate to be under `rate`.

    None if even no miss would not show it: the one-sided binomial test at CONFIDENCE.
    """
    passing = binom.cdf(np.arange(patients + 1), patients, rate) <= 1 - CONFIDENCE
    return int(passing.sum()) - 1 if passing.any() else None


def patients_needed() -> int:
    return int(np.ceil(np.log(1 - CONFIDENCE) / np.log(1 - GREEN_MISS_RATE)))


def calibrated(bundle: FundusBundle, scored: Sequence[Scored], *, at_site: bool) -> FundusBundle:
    """The same networks, with thresholds fitted to the images that pass the gate."""
    usable = [
        (case.row, case.reading.disc, case.reading.quality.score)
        for case in scored
        if case.row.glaucoma is not None and case.reading.quality.gradable and case.reading.disc
    ]
    diseased = [disc for row, disc, _ in usable if row.glaucoma]
    healthy = [disc for row, disc, _ in usable if not row.glaucoma]
    if min(len(diseased), len(healthy)) < LEAST_OF_EACH_CLASS:
        raise InvalidManifest(
            f"there are too few gradable images to fit: {len(diseased)} with glaucoma and "
            f"{len(healthy)} without. It takes {LEAST_OF_EACH_CLASS} of each, and "
            f"{patients_needed()} patients with glaucoma to promise the miss rate"
        )
    patients = len({row.person for row, _, _ in usable if row.glaucoma})
    calibration = fit_calibration(diseased, healthy, patients)

    discs = diseased + healthy
    results = [judge(disc.logits, disc.novelty, calibration) for disc in discs]
    references = {
        "probability": [result.probability for result in results],
        "uncertainty": [result.uncertainty for result in results],
        "novelty": [disc.novelty for disc in discs],
        "vertical_cdr": [vertical_cdr(disc) for disc in discs],
        "quality": [quality for _, _, quality in usable],
    }
    fitting = Fitting(
        at_site=at_site,
        images=len(usable),
        diseased_patients=patients,
        deciles={
            name: np.quantile(values, np.linspace(0.1, 0.9, 9)).round(4).tolist()
            for name, values in references.items()
        },
    )
    update = {"findings": {Finding.GLAUCOMA: calibration}, "fitting": fitting}
    return replace(bundle, description=bundle.description.model_copy(update=update))


def fit_calibration(
    diseased: Sequence[DiscReading], healthy: Sequence[DiscReading], diseased_patients: int
) -> Calibration:
    discs = [*diseased, *healthy]
    labels = np.arange(len(discs)) < len(diseased)
    line = LogisticRegression(C=10).fit([[disc.logits.mean()] for disc in discs], labels)
    scaled = Calibration(
        # A slope at or below zero would turn the ranking over; it only means "no signal".
        temperature=1 / max(float(line.coef_[0, 0]), 0.05),
        offset=float(line.intercept_[0]),
        usual_novelty=float(np.quantile([d.novelty for d in discs], USUAL_NOVELTY_QUANTILE)),
    )
    chances = [probability(disc.logits, scaled) for disc in healthy]
    threshold = float(np.clip(np.quantile(chances, 1 - FALSE_REFERRAL_RATE), 1e-4, 1 - 1e-4))
    scaled = scaled.model_copy(update={"threshold": threshold})

    def below_threshold(disc: DiscReading) -> float:
        return max(0.0, -margin(disc.logits, disc.novelty, scaled))

    depths = sorted(map(below_threshold, diseased), reverse=True)
    red = max(depths[int(YELLOW_MISS_RATE * len(depths))], 0.25)
    misses = allowed_misses(diseased_patients, GREEN_MISS_RATE)
    if misses is None:
        return scaled.model_copy(update={"red_margin": red})
    # An eye with a large cup is never green, so it cannot be a miss.
    depths = sorted(
        (below_threshold(d) * (vertical_cdr(d) < LARGE_CDR) for d in diseased), reverse=True
    )
    green = max(depths[misses * len(diseased) // diseased_patients], 1.5 * red)
    return scaled.model_copy(update={"red_margin": red, "green_margin": green})


def describe_fit(bundle: FundusBundle) -> str:
    """What the thresholds rest on, and what they promise."""
    fitting, calibration = bundle.description.fitting, bundle.description.findings[Finding.GLAUCOMA]
    assert fitting, "the bundle has been calibrated"
    promise = (
        f"Green is set so that, with {CONFIDENCE:.0%} confidence, at most {GREEN_MISS_RATE:.0%} of "
        "glaucomatous eyes like these come out green."
        if calibration.green_margin
        else f"That is too few to promise a miss rate of {GREEN_MISS_RATE:.0%}, which takes "
        f"{patients_needed()} patients with glaucoma, so this bundle gives no green."
    )
    whose = "a site's own" if fitting.at_site else "the validation split's"
    return (
        f"Fitted on {fitting.images:,} of {whose} gradable images, which include "
        f"{fitting.diseased_patients:,} patients with glaucoma. {promise}"
        f" An eye is referred from a probability of "
        f"{calibration.threshold:.2f}, which refers {FALSE_REFERRAL_RATE:.0%} of the healthy eyes "
        "among them. Probabilities assume these images' prevalence."
    )
