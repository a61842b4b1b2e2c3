"""How an opinion from clinical values changes a photograph's result."""

import pytest

from ocuscreen.domain.reasons import sentences
from ocuscreen.screening.fundus.clinical import (
    ClinicalRisk,
    clinical_reasons,
    joined,
    with_clinical,
)
from tests.results import FINDINGS, image, macula_centred


def opinion(probability, doubts=False, refers=False):
    return ClinicalRisk(probability, doubts=doubts, refers=refers, image_weight=0.5, model="")


@pytest.mark.parametrize(
    ("kind", "clinical", "threshold", "expected"),
    [
        ("green", opinion(0.01), 0.5, (False, "green", 0.01)),
        ("green", opinion(0.21, doubts=True), 0.5, (False, "yellow", 0.11)),
        ("green", opinion(0.71, doubts=True, refers=True), 0.5, (True, "yellow", 0.36)),
        ("green", opinion(0.09), 0.05, (True, "yellow", 0.05)),
        ("positive", opinion(0), 0.5, (True, "yellow", 0.94)),
    ],
)
def test_either_stream_or_their_mean_refers(kind, clinical, threshold, expected):
    result = joined(FINDINGS[kind], clinical, threshold)
    assert (result.positive, result.triage, result.probability) == expected


def test_an_eyes_values_reach_only_a_view_of_that_eyes_disc():
    opinions = {"left": opinion(0.9, doubts=True, refers=True)}
    assert with_clinical(image("left"), opinions, 0.5).findings["glaucoma"].positive
    for other in (image("right"), image(None), macula_centred("left")):
        assert with_clinical(other, opinions, 0.5) == other


def test_values_that_only_raise_a_doubt_do_not_refer():
    opinions = {"right": opinion(0.3, True), "left": opinion(0.9, True, True)}
    assert [(*sentences([r]), r.decision) for r in clinical_reasons(opinions)] == [
        ("Right eye: the clinical values raise the risk of glaucoma (0.30)", "no_referral"),
        ("Left eye: the clinical values suggest glaucoma (0.90)", "refer"),
    ]
    assert not list(clinical_reasons({"left": opinion(0.01)}))
