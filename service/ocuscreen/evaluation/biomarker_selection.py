"""The choice of biomarkers by NSGA-II (AMD staging paper, section 3.2).

Both objectives are maximised. Stage `none` is left out of the coverage, as nothing is a sign of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from scipy.special import expit

from ocuscreen.domain.amd import Stage
from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.inference.oct import OctBundle, rules_of
from ocuscreen.inference.rules import Significance
from ocuscreen.spreadsheet import read_table

DISEASE_STAGES = [stage for stage in Stage if stage != Stage.NONE]
LEAST_PERFORMANCE = LEAST_COVERAGE = 1.5
COVERAGE_BONUS = 0.5
"""The paper's beta, whose value it does not give."""
POPULATION, GENERATIONS = 120, 60
MAX_CANDIDATES, MAX_FOR_BRUTE_FORCE = 64, 16


@dataclass(frozen=True)
class Candidate:
    name: str
    youden: float
    significance: Sequence[float]
    """For each of DISEASE_STAGES."""


@dataclass(frozen=True, order=True)
class Choice:
    performance: float
    significance: float
    names: tuple[str, ...]


def performance(youden: Floats) -> Floats:
    """Transforms Youden's index by equation 3, with alpha 5, theta 0.6 and M 3."""
    transformed: Floats = youden + 3 * (expit(5 * (youden - 0.6)) - 0.5)
    return transformed


def boosted(significance: Floats) -> Floats:
    """Transforms significance by equation 5, with mu 0.5 and M 2.

    The 0.5 is read as bringing the arctangent to 0..1.
    """
    transformed: Floats = significance * (1.5 + np.arctan(5 * (significance - 0.5)) / np.pi)
    return transformed


def _measure(candidates: Sequence[Candidate], chosen: Flags) -> tuple[Floats, Floats]:
    """Returns each choice's two objectives, and how far it falls short of the two constraints."""
    table = np.array([candidate.significance for candidate in candidates])
    statistical = chosen @ performance(np.array([candidate.youden for candidate in candidates]))
    coverage = (chosen @ boosted(table)).min(axis=1)
    clinical = chosen @ table.mean(axis=1) + COVERAGE_BONUS * coverage
    shortfalls = [LEAST_PERFORMANCE - statistical, LEAST_COVERAGE - coverage]
    return np.column_stack([statistical, clinical]).round(9), np.column_stack(shortfalls)


def _front(candidates: Sequence[Candidate], chosen: Flags) -> list[Choice]:
    """Keeps the allowed choices that no other beats on both objectives, best performance first."""
    objectives, shortfalls = _measure(candidates, chosen)
    names, allowed = np.array([c.name for c in candidates]), (shortfalls <= 0).all(axis=1)
    choices = [
        Choice(statistical, clinical, tuple(names[row].tolist()))
        for (statistical, clinical), row in zip(
            objectives[allowed].tolist(), chosen[allowed], strict=True
        )
    ]
    front: list[Choice] = []
    for choice in sorted(choices, reverse=True):
        if not front or choice.significance > front[-1].significance:
            front.append(choice)
    return front


def nsga2_front(candidates: Sequence[Candidate], seed: int = 0) -> list[Choice]:
    class Selection(Problem):  # type: ignore[misc]
        def _evaluate(self, x: Flags, out: dict[str, Any], *_: Any, **__: Any) -> None:
            objectives, out["G"] = _measure(candidates, x)
            out["F"] = -objectives

    algorithm = NSGA2(
        # A small space holds too few different choices to fill a large population.
        pop_size=min(POPULATION, max(2, 2 ** len(candidates) // 4)),
        sampling=BinaryRandomSampling(),
        crossover=UniformCrossover(),
        mutation=BitflipMutation(),
    )
    problem = Selection(n_var=len(candidates), n_obj=2, n_ieq_constr=2, xl=0, xu=1, vtype=bool)
    result = minimize(problem, algorithm, ("n_gen", GENERATIONS), seed=seed)
    return _front(candidates, result.pop.get("X").astype(bool))


def brute_force_front(candidates: Sequence[Candidate]) -> list[Choice]:
    count = len(candidates)
    return _front(candidates, (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool))


def most_balanced(front: Sequence[Choice]) -> Choice:
    """Picks the choice nearest to the best of both objectives, each scaled to the front's range."""
    points = np.array([(choice.performance, choice.significance) for choice in front])
    losses = (points.max(axis=0) - points) / (np.ptp(points, axis=0) + 1e-12)
    return front[int(np.hypot(*losses.T).argmin())]


def plot_front(front: Sequence[Choice], exact: Sequence[Choice]) -> Figure:
    figure = Figure((7, 5), dpi=110, layout="constrained")
    axes = figure.subplots()
    styles: list[tuple[Sequence[Choice], str, dict[str, Any]]] = [
        (exact, "Brute force", {"s": 130, "facecolors": "none", "edgecolors": "grey"}),
        (front, "NSGA-II", {"s": 30}),
        ([most_balanced(front)], "Most balanced", {"s": 110, "marker": "*"}),
    ]
    for choices, label, style in styles:
        if choices:
            points = [(choice.performance, choice.significance) for choice in choices]
            axes.scatter(*np.transpose(points), label=label, **style)
    for number, choice in enumerate(front, 1):
        place = choice.performance, choice.significance
        axes.annotate(str(number), place, (7, 7), textcoords="offset points")
    axes.set(xlabel="Statistical performance", ylabel="Clinical significance", title="Pareto front")
    axes.margins(0.08)
    axes.legend()
    return figure


def bundle_candidates(bundle: OctBundle) -> list[Candidate]:
    rules = rules_of(bundle)
    return [
        Candidate(str(marker), youden, [rules[marker][stage].value for stage in DISEASE_STAGES])
        for marker, youden in bundle.description.youden.items()
    ]


def read_candidates(path: Path) -> list[Candidate]:
    """Reads a CSV with the columns biomarker and youden, and a word for each stage of disease."""
    candidates = []
    for number, cells in read_table(path, "biomarker").items():
        try:
            youden = float(cells["youden"].replace(",", "."))
            levels = [Significance[cells[stage].upper()].value for stage in DISEASE_STAGES]
            if not -1 <= youden <= 1:
                raise ValueError(youden)
            candidates.append(Candidate(cells["biomarker"], youden, levels))
        except (KeyError, ValueError) as error:
            words = ", ".join(level.name.lower() for level in Significance)
            raise InvalidManifest(
                f"{path}, row {number}: it needs a biomarker, a youden from -1 to 1, and one of "
                f"{words} under each of {', '.join(DISEASE_STAGES)}; see {error}"
            ) from error
    if not 2 <= len({c.name for c in candidates}) == len(candidates) <= MAX_CANDIDATES:
        raise InvalidManifest(f"{path} must list from 2 to {MAX_CANDIDATES} different biomarkers")
    return candidates
