import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import norm

from ocuscreen.cli.validate import calibrate
from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.calibration.equalising import lower_thresholds
from ocuscreen.evaluation.cases import LabelledResult, graded_photographs
from ocuscreen.evaluation.data.groups import grouping, weighted
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.report.fairness import by_column, fairness
from ocuscreen.evaluation.report.figures import figures
from ocuscreen.imaging.file import File
from ocuscreen.inference.fundus import Equalised
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.training.core.sampling import Sampler
from tests.outside import public_rows
from tests.results import image


def row(number, **cells):
    located = {"number": number, "name": str(number), "path": str(number)}
    return Row.model_validate({**cells, **located, "cells": tuple(cells.items())})


def test_each_groups_errors_and_the_largest_gap_are_counted():
    counts = {  # (ethnicity, glaucoma, result): eyes
        ("A", "1", "positive"): 3,
        ("a ", "1", "yellow"): 1,
        ("A", "0", "green"): 4,
        ("B", "1", "positive"): 2,
        ("B", "1", "green"): 3,
        ("B", "0", "positive"): 1,
        ("B", "0", "green"): 1,
        ("C", "0", "green"): 2,  # no miss rate, which is not a rate of 0
    }
    cases = [
        LabelledResult(row(n, ethnicity=group, glaucoma=label), *[image("left", kind)] * 2)
        for n, (group, label, kind) in enumerate(Counter(counts).elements())
    ]
    groups = by_column(cases, "ethnicity")
    each = {name: figures(own, Finding.GLAUCOMA) for name, own in groups.items()}
    found = fairness(groups, each, Finding.GLAUCOMA)
    missed = found.groups["b"].miss_rate
    assert (missed.count, missed.of, found.groups["c"].miss_rate) == (3, 5, None)
    assert missed.low < 0.6 < missed.high
    assert found.largest_gap.miss_rate == pytest.approx(3 / 5 - 1 / 4)
    assert found.largest_gap.false_alarm_rate == pytest.approx(1 / 2)


def test_only_the_worse_served_group_is_lowered_and_only_as_far_as_needed():
    healthy = np.full(20, 0.01)
    groups = {
        "served": (np.repeat([0.2, 0.6, 0.7, 0.8, 0.9], 20), healthy),
        "missed": (np.repeat([0.01, 0.3, 0.4, 0.6, 0.7], 20), healthy),
    }
    assert lower_thresholds(groups, 0.5) == {"missed": pytest.approx(0.3, abs=1e-4)}
    groups["missed"] = groups["missed"][0], np.full(20, 0.35)  # it would refer every one of these
    assert lower_thresholds(groups, 0.5) == {"missed": pytest.approx(0.4, abs=1e-4)}


@pytest.mark.parametrize(("shift", "eyes"), [(0, 20), (1.2, 500)])
def test_a_real_gap_is_closed_and_none_is_opened_by_chance(shift, eyes):
    """Diseased logits are normal, so the miss rates of new patients are known exactly."""
    rng, means, left = np.random.default_rng(0), {"a": 1, "b": 1 - shift}, []
    for _ in range(100):
        groups = {g: (expit(rng.normal(m, 1.5, eyes)), np.zeros(9)) for g, m in means.items()}
        lowered = lower_thresholds(groups, 0.5)
        left.append(
            np.ptp([norm.cdf(logit(lowered.get(g, 0.5)), m, 1.5) for g, m in means.items()])
        )
    assert np.mean(left) < 0.04


CHANCES = st.lists(st.integers(0, 10_000), min_size=2, max_size=12).map(lambda n: np.array(n) / 1e4)


@given(st.dictionaries(st.sampled_from("abc"), st.tuples(CHANCES, CHANCES), min_size=1))
def test_no_threshold_is_raised_and_no_group_ends_further_from_the_best(groups):
    lowered = lower_thresholds(groups, 0.5)
    before = {name: np.mean(diseased < 0.5) for name, (diseased, _) in groups.items()}
    for name, threshold in lowered.items():
        assert 0 < threshold < 0.5
        after = np.mean(groups[name][0] < threshold)
        assert before[name] > min(before.values())
        assert abs(after - min(before.values())) <= before[name] - min(before.values())


@pytest.mark.parametrize(
    ("column", "group", "member"),
    [
        ("sex", "female", {"patient": {"sex": "F"}}),
        ("age", "65 and over", {"patient": {"birth_date": "1940-01-01"}}),
        ("home_clinic", "north", {"groups": {"Home clinic": "North"}}),
    ],
)
def test_a_groups_threshold_applies_to_it_alone_and_the_result_says_so(
    retina, column, group, member
):
    models = read_models()
    assert models.fundus.description.equalised is None
    equalised = Equalised(column=column, thresholds={"glaucoma": {group: 1e-6}})
    models = replace(models, fundus=models.fundus.described(equalised=equalised))
    with Screener(models, "cpu") as screener:
        inside, outside = (
            screener.screen([File.of("photo", retina)], Context(**told)) for told in (member, {})
        )
    assert [s.images[0].findings["glaucoma"].positive for s in (inside, outside)] == [True, False]
    assert (inside.threshold_group, outside.threshold_group) == (f"{column}: {group}", None)
    assert f"({column}: {group})" in inside.reasons[-1]


def test_calibrating_by_a_column_lowers_the_group_that_is_missed(tmp_path, capsys):
    """Eyes are labelled by their rank, so that all of West's disease lies under the threshold."""
    odir = [r for r in public_rows() if (r.source, r.split) == ("odir", "validation")]
    seen = graded_photographs(
        [r for r in odir if r.glaucoma][:12] + [r for r in odir if r.normal][:18]
    )
    seen.sort(key=lambda pair: -pair[1].findings["glaucoma"].probability)
    marks = ["East,1,test", "West,1,test"] + [
        f"{mark},validation"
        for mark in ["East,1"] * 5 + ["East,0"] * 3 + ["West,1"] * 5 + ["West,0", "East,0"] * 8
    ]
    lines = [f"{r.path},{mark}" for (r, _), mark in zip(seen, marks, strict=False)]
    (tmp_path / "eyes.csv").write_text("\n".join(["path,Home clinic,glaucoma,split", *lines]))

    calibrate(tmp_path / "eyes.csv", tmp_path / "out", None, "Home clinic")
    described = read_models(tmp_path / "out").fundus.description
    ((group, threshold),) = described.equalised.thresholds["glaucoma"].items()
    assert group == "west"
    assert threshold < described.findings["glaucoma"].threshold
    assert "glaucoma for 'west'" in capsys.readouterr().out
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    compared = report["bundles"][1]["findings"]["glaucoma"]["fairness"]["home_clinic"]
    assert list(compared["groups"]) == ["east", "west"]
    assert "Largest gap" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_column_that_makes_no_groups_is_named():
    rows = [row(n, age=str(20 + n), patient=str(n)) for n in range(60)]
    assert grouping(rows, "Age band") == "age"
    for column, count in (("ethnicty", 0), ("patient", 60)):
        with pytest.raises(InvalidManifest, match=f"'{column}' has {count} different values"):
            grouping(rows, column)


def test_weighted_groups_are_drawn_equally_often():
    rows = weighted([row(n, split="train", sex="M" if n % 5 else "F") for n in range(50)], "sex")
    draw, rng = Sampler(rows, "train", lambda row: 0, needs=""), np.random.default_rng(0)
    assert np.mean([draw(rng).sex == "female" for _ in range(2000)]) == pytest.approx(0.5, abs=0.04)
