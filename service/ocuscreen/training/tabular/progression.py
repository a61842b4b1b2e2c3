"""The `progression` recipe: a mixture density network over an eye's earlier fields."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.cards.tabular import progression_card
from ocuscreen.inference.bundle import Bundle
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Batch, Learner, Schedule, TrainingSample
from ocuscreen.training.core.recipe import Recipe, TrainingRun, record_of
from ocuscreen.training.tabular.fitting import ZScores, fit_head
from ocuscreen.visual_field.backtest import fit_alert
from ocuscreen.visual_field.forecast import Forecaster, ProgressionBundle, ProgressionDescription
from ocuscreen.visual_field.series import AGE_FEATURE, PSD_FEATURES, FieldSeries, features
from ocuscreen.visual_field.visits import read_cohort

MEMBERS, COMPONENTS, WIDTH = 4, 3, 32
FURTHEST_YEARS = 10
WITHHELD_SHARE = 0.2
"""How often PSD is hidden in training, and how often age is: a caller need not give them."""
FALLING_SHARE = 0.1
"""How many simulated eyes that fall steadily are added, for each real one.

Real eyes that do so are few and get treated: alone, they teach that every fall will stop.
"""
USUAL_RATE_DB, USUAL_DRIFT_DB, LEAST_NOISE_DB = 0.3, 0.2, 0.1


class ForecastNetwork(Learner):
    """Forecasts a mixture of straight courses, each with test noise and a doubt about its rate.

    Time enters only through those, so a forecast is smooth in it and widens with it.
    """

    def __init__(self, reference: Floats) -> None:
        super().__init__()
        self.scores = ZScores(reference)
        inputs, outputs = reference.shape[1] + 2, 5 * COMPONENTS
        self.direct = nn.Linear(inputs, MEMBERS * outputs)
        nn.init.zeros_(self.direct.weight)
        self.members = nn.ModuleList(
            nn.Sequential(
                *(nn.Linear(inputs, WIDTH), nn.SiLU(), nn.Dropout(0.1)),
                *(nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, outputs)),
            )
            for _ in range(MEMBERS)
        )

    def _mixtures(self, values: Tensor, years: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log weights, centres and scales, each batch x member x component."""
        scores, given = self.scores(values)
        inputs = torch.cat([scores, given[:, -2:]], 1)  # whether PSD is given, and whether age is
        raw = self.direct(inputs) + torch.cat([member(inputs) for member in self.members], 1)
        weight, level, rate, noise, drift = raw.unflatten(1, (MEMBERS, 5, COMPONENTS)).unbind(2)
        years = years[:, None, None]
        wander = USUAL_DRIFT_DB * functional.softplus(drift) * years
        scales = (functional.softplus(noise) ** 2 + wander**2 + LEAST_NOISE_DB**2).sqrt()
        return weight.log_softmax(2), level + USUAL_RATE_DB * rate * years, scales

    def forward(self, features: Tensor, years: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_weights, changes, scales = self._mixtures(features, years)
        return log_weights.exp().flatten(1) / MEMBERS, changes.flatten(1), scales.flatten(1)

    def loss(self, batch: Batch) -> Tensor:
        log_weights, changes, scales = self._mixtures(batch["features"], batch["years"])
        z = (batch["change"][:, None, None] - changes) / scales
        densities = -z - 2 * functional.softplus(-z) - scales.log()
        return -(log_weights + densities).logsumexp(2).mean()


class _Pairs:
    """Draws an eye's first visits as features, with the change at one later visit."""

    def __init__(self, cuts: Iterable[tuple[FieldSeries, int]], split: str) -> None:
        self.features: list[Floats] = []
        self._pairs: list[tuple[int, float, float]] = []
        for series, count in cuts:
            known = series.first(count)
            ahead = series.years[count:] - known.years[-1]
            changes = series.md_db[count:] - known.current_db
            self._pairs += [
                (len(self.features), years, change)
                for years, change in zip(ahead, changes, strict=True)
                if years <= FURTHEST_YEARS
            ]
            self.features.append(features(known))
        if not self._pairs:
            raise InvalidManifest(f"the {split} split has no eye with two visits")

    def __call__(self, rng: Generator) -> TrainingSample:
        index, years, change = self._pairs[rng.integers(len(self._pairs))]
        values = self.features[index].copy()
        for optional in (PSD_FEATURES, AGE_FEATURE):
            if rng.random() < WITHHELD_SHARE:
                values[optional] = np.nan
        return {"features": values, "years": np.float32(years), "change": np.float32(change)}


def _cuts(eyes: Iterable[FieldSeries]) -> list[tuple[FieldSeries, int]]:
    return [(series, count) for series in eyes for count in range(1, len(series))]


def _falling(like: FieldSeries, rng: Generator) -> tuple[FieldSeries, int]:
    """Simulates an eye that falls in a line from a real start, then at up to that rate."""
    count = int(rng.integers(5, 14))
    known = np.arange(count) * rng.uniform(0.35, 1)
    ahead = np.sort(rng.uniform(0.5, 6, 3))
    fallen = rng.uniform(0.5, 3) * np.r_[known, known[-1] + ahead * rng.uniform(0, 1.2)]
    md_db = (like.md_db[0] - fallen).clip(-31) + rng.normal(0, rng.uniform(0.1, 1), len(fallen))
    psd_db = rng.choice(like.psd_db, len(fallen))
    return FieldSeries(
        np.r_[known, known[-1] + ahead], md_db, psd_db, like.age_at_first_visit
    ), count


@dataclass(frozen=True)
class ProgressionRecipe(Recipe):
    kind = "progression"
    summary: str = "an ensemble of small mixture density networks"
    head: Schedule = Schedule(steps=1000, learning_rate=5e-3, batch_size=256, weight_decay=0.5)

    def train(self, run: TrainingRun) -> tuple[ProgressionBundle, str]:
        bundle = _train(self, run)
        return bundle, progression_card(bundle)


def _train(recipe: ProgressionRecipe, run: TrainingRun) -> ProgressionBundle:
    if run.leave_out:
        raise InvalidManifest("a table of visits has no sources to leave out")
    cohort = read_cohort(run.data)
    real, held_out = ([eye.series for eye in cohort.get(s, [])] for s in ("train", "validation"))
    rng = np.random.default_rng(run.workspace.seed)
    simulated = [_falling(series, rng) for series in real if rng.random() < FALLING_SHARE]
    training = _Pairs(_cuts(real) + simulated, "train")
    validation = _Pairs(_cuts(held_out), "validation")
    reference = np.stack(training.features)
    torch.manual_seed(run.workspace.seed)
    network = ForecastNetwork(reference)
    stage = fit_head(run, network, (training, validation), recipe.head)
    inputs = {"features": torch.zeros(2, reference.shape[1]), "years": torch.zeros(2)}
    description = ProgressionDescription(
        version=run.version,
        table=run.data.name,
        training_eyes=len(real),
        training=record_of(recipe, run, [], [stage]),
    )
    graph = export(network, inputs, ["weights", "changes", "scales"])
    bundle = Bundle(description, {"forecast.onnx": graph})
    return bundle.described(alert_from=fit_alert(Forecaster(bundle), held_out))
