"""Fuzzy staging, against the behaviour that section 3.3 of the paper describes."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ocuscreen
from ocuscreen.domain.amd import MODEL_LABELLED, Biomarker, Stage
from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.inference.rules import Significance, parse_rules
from ocuscreen.screening.oct.staging import membership, stage_amd

TABLE = (Path(ocuscreen.__file__).parent / "training/oct/rules.csv").read_bytes()
RULES = parse_rules(TABLE, "rules.csv")
ANY_VALUES = st.fixed_dictionaries({marker: st.floats(0, 1) for marker in Biomarker})


def staged(baseline=0.02, **values):
    return stage_amd({m: values.get(m, baseline) for m in Biomarker}, RULES, MODEL_LABELLED)


@pytest.mark.parametrize(
    ("word", "expected"),
    [("ABSENT", -0.9051), ("RARE", 0.2263), ("COMMON", 0.6789), ("DEFINING", 2.7154)],
)
def test_membership_is_equation_11(word, expected):
    """At 0.8, tanh(5 x 0.3) is 0.9051."""
    assert membership(0.8, Significance[word]) == pytest.approx(expected, abs=1e-4)
    assert membership(0.5, Significance[word]) == 0


@pytest.mark.parametrize(
    ("seen", "stage", "urgency"),
    [
        ("", "none", "routine"),
        ("intraretinal_fluid subretinal_fluid", "none", "routine"),
        ("drusen", "early", "routine"),
        ("drusen large_drusen", "intermediate", "routine"),
        ("drusen large_drusen intraretinal_fluid", "intermediate", "routine"),
        ("geographic_atrophy", "atrophic", "routine"),
        ("drusen large_drusen geographic_atrophy", "atrophic", "routine"),
        ("neovascular", "neovascular", "urgent"),
        ("fibrovascular_detachment", "neovascular", "urgent"),
        ("drusen large_drusen geographic_atrophy neovascular", "neovascular", "urgent"),
        ("fibrosis", "fibrotic", "routine"),
        ("fibrosis neovascular subretinal_fluid intraretinal_fluid", "fibrotic", "urgent"),
    ],
)
def test_the_textbook_pictures_get_their_stages(seen, stage, urgency):
    result = staged(**dict.fromkeys(seen.split(), 0.95))
    assert (result.stage, result.urgency) == (stage, urgency)


@pytest.mark.parametrize(
    ("marker", "stage"),
    [("drusen", "early"), ("geographic_atrophy", "atrophic"), ("fibrosis", "fibrotic")],
)
def test_a_defining_feature_makes_its_stage_surge_near_one_half(marker, stage):
    curve = [staged(**{marker: x}).stages[stage] for x in np.linspace(0, 1, 11)]
    assert curve == sorted(curve)
    assert curve[2] < 0.1 < 0.9 < curve[7]
    assert np.diff(curve).argmax() in (3, 4, 5)


def test_from_the_papers_baseline_fluid_has_a_milder_effect_than_fibrosis():
    def effect(marker):
        low, high = (staged(0.5, **{marker: x}).stages for x in (0, 1))
        return max(abs(high[stage] - low[stage]) for stage in Stage)

    assert effect("intraretinal_fluid") < 0.2 < 0.8 < effect("fibrosis")


def test_contributions_say_what_each_biomarker_did():
    """Twice tanh(2.5) is 1.97, times 3 for defining, 0.75 for common and -1 for absent."""
    given = staged(0, drusen=1).contributions
    assert [given[s]["drusen"] for s in ("none", "early", "intermediate")] == [-1.97, 5.92, 1.48]
    assert given["early"]["fibrosis"] == 0


def test_what_has_no_value_is_not_assessed_and_never_absent():
    result = stage_amd({Biomarker.DRUSEN: 0, Biomarker.FIBROSIS: 0}, RULES, MODEL_LABELLED)
    assert list(result.stages) == ["none", "early", "fibrotic"]
    assert result.stages_not_assessed == ["intermediate", "atrophic", "neovascular"]
    seen, open_question, missing = result.summary.split("; ")
    assert (seen, open_question) == ("no drusen seen", "subretinal fibrosis not ruled out")
    assert "geographic atrophy" in missing
    assert missing.endswith("not assessed")


@given(ANY_VALUES)
def test_stage_probabilities_add_up_to_one(values):
    result = stage_amd(values, RULES)
    assert sum(result.stages.values()) == pytest.approx(1, abs=1e-3)
    assert result.stages[result.stage] == max(result.stages.values())


@given(ANY_VALUES)
@example({Biomarker.NEOVASCULAR: 0.47, Biomarker.FIBROSIS: 0.9})
def test_model_labelled_biomarkers_never_undo_a_referral_or_its_urgency(values):
    without = stage_amd({m: v for m, v in values.items() if m not in MODEL_LABELLED}, RULES)
    result = stage_amd(values, RULES, MODEL_LABELLED)
    assert result.stage.refers >= without.stage.refers
    assert result.urgency == "urgent" or without.urgency == "routine"


def test_a_table_saved_by_a_spreadsheet_reads_the_same():
    saved = b"\xef\xbb\xbf" + TABLE.replace(b",", b";").replace(b"\n", b";;\r\n").title()
    assert parse_rules(saved, "x") == RULES


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"defining, common", b"defining, often", "the row drusen needs six of the words"),
        (b"defining, common,", b"defining,", "the row drusen needs six of the words"),
        (b"\nfibrosis", b"\ndrusen", "one row for each"),
        (b"atrophic, neo", b"dry, neo", "its columns must be"),
        (b"absent, defining,", b"absent, rare,", "needs a defining feature; see early"),
        (TABLE, b"", "its columns must be"),
        (TABLE, b"\xff\xfe", "utf-8"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(InvalidBundle, match=cause):
        parse_rules(TABLE.replace(old, new), "rules.csv")
