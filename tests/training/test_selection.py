"""NSGA-II's choice among fourteen biomarkers, against brute force."""

import math
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from ocuscreen.cli.oct import select
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.biomarker_selection import Candidate, brute_force_front, nsga2_front

STRONG = ["td", "md", "gv", "ga", "fopes", "sr"]
WEAK = ["sd", "la", "nvm", "irzh", "srzh", "nrt", "mpes", "nezh"]
HEADER = "biomarker,youden,early,intermediate,atrophic,neovascular,fibrotic\n"


def fourteen(seed):
    """Made-up values, in the ranges that section 3.1 gives for the strong and the weak ones."""
    rng = np.random.default_rng(seed)
    youdens = [*rng.uniform(0.7, 0.9, 6), *rng.uniform(0.08, 0.42, 8)]
    levels = rng.integers(5, size=(14, 5)) / 4
    return list(map(Candidate, STRONG + WEAK, youdens, levels))


def plain_front(candidates):
    """Equations 2 to 8, one subset at a time."""
    points = []
    for size in range(1, len(candidates) + 1):
        for chosen in combinations(candidates, size):
            first = sum(c.youden + 3 / (1 + math.exp(3 - 5 * c.youden)) - 1.5 for c in chosen)
            cover = min(
                sum(x * (1 + math.atan(5 * x - 2.5) / math.pi + 0.5) for x in stage)
                for stage in zip(*(c.significance for c in chosen), strict=True)
            )
            second = sum(sum(c.significance) / 5 for c in chosen) + cover / 2
            if first >= 1.5 and cover >= 1.5:
                points.append((first, second, tuple(c.name for c in chosen)))
    return {n for a, b, n in points if not any(x > a and y >= b for x, y, _ in points)}


def test_brute_force_follows_the_papers_equations():
    candidates = fourteen(0)[2:11]
    expected = plain_front(candidates)
    assert len(expected) > 2
    assert {choice.names for choice in brute_force_front(candidates)} == expected


@pytest.mark.parametrize("seed", [0, 1])
def test_nsga2_finds_the_whole_front_and_always_keeps_the_core_biomarkers(seed):
    front = nsga2_front(fourteen(seed))
    assert front == brute_force_front(fourteen(seed))
    assert len(front) > 5
    assert all(set(STRONG) <= set(choice.names) for choice in front)


def test_the_command_plots_the_front_of_a_table(tmp_path, capsys):
    table, plot = tmp_path / "candidates.csv", tmp_path / "front.png"
    rows = ["a,0.9" + ",Defining" * 5, "b,0.8" + ",rare" * 5, "c,0.3" + ",common" * 5]
    table.write_text(HEADER + "\n".join(rows))
    select(table, plot, None, 0)
    assert "found 2 of the 2 points" in capsys.readouterr().out
    assert Image.open(plot).format == "PNG"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,93" + ",rare" * 5, "row 3"),
        ("b,0.9" + ",often" * 5, "OFTEN"),
        ("a,0.9" + ",rare" * 5, "different biomarkers"),
        ("b,0.9" + ",rare" * 5, "covers every stage"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, row, cause):
    (tmp_path / "t.csv").write_text(f"{HEADER}a,0.9{',rare' * 5}\n{row}")
    with pytest.raises(InvalidManifest, match=cause):
        select(tmp_path / "t.csv", tmp_path / "front.png", None, 0)
