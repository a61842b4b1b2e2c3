"""The `clinical` recipe: the densely connected encoder, its thresholds and the fusion's weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cards.tabular import clinical_card
from ocuscreen.evaluation.cases import graded_photographs
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.data.measurements import ClinicalTable, inputs_of, read_measurements
from ocuscreen.inference.bundle import Bundle
from ocuscreen.screening.fundus.clinical import (
    INPUTS,
    MEASUREMENTS,
    ClinicalBundle,
    ClinicalDescription,
    fused,
)
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Batch, Learner, Schedule, TrainingSample
from ocuscreen.training.core.recipe import Recipe, TrainingRun, record_of
from ocuscreen.training.core.sampling import training_rows
from ocuscreen.training.tabular.fitting import ZScores, fit_head, folds, tables_of

TABLE = "kim2017.csv"
GROWTH, LAYERS = 32, 3
DIRECTIONS = {"iop_mmhg": 1, "cct_um": -1, "rnfl_um": -1, "md_db": -1, "age": 1}
"""Which way each input raises the risk. A few hundred eyes cannot be trusted to show it."""
PREVALENCE = 0.1
"""What the probabilities assume. Training sees both classes equally often."""
HEALTHY_DOUBTED, HEALTHY_REFERRED = 0.05, 0.01
PAPER_WEIGHT, WEIGHTS = 0.6, np.arange(6, 20) / 20
AUC_THAT_MATTERS = 0.002
MOST_PHOTOGRAPHS_A_CLASS = 150
PATTERNS: Flags = np.array(
    [p for p in product((False, True), repeat=len(INPUTS)) if any(p[: len(MEASUREMENTS)])]
)
"""Every choice of inputs that the stream runs on."""


class _MonotoneLinear(nn.Module):
    """A layer whose outputs never fall as its first inputs rise."""

    def __init__(self, rising: int, free: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.rand(outputs, rising) * 2 / rising)
        self.free = nn.Linear(free, outputs)

    def forward(self, rising: Tensor, free: Tensor) -> Tensor:
        outputs: Tensor = functional.linear(rising, self.weight.abs()) + self.free(free)
        return outputs


class ClinicalEncoder(Learner):
    """A monotone network whose layers read the inputs and all earlier layers, as in DenseNet."""

    directions: Tensor

    def __init__(self, reference: Floats) -> None:
        super().__init__()
        self.scores = ZScores(reference)
        self.register_buffer("directions", torch.tensor(list(DIRECTIONS.values())).float())
        widths = [len(DIRECTIONS) + n * GROWTH for n in range(LAYERS + 1)]
        free = 2 * len(INPUTS) - len(DIRECTIONS)
        self.layers = nn.ModuleList(_MonotoneLinear(width, free, GROWTH) for width in widths[:-1])
        self.last = _MonotoneLinear(widths[-1], free, 1)

    def forward(self, values: Tensor) -> Tensor:
        scores, given = self.scores(values)
        features = scores[:, : len(DIRECTIONS)] * self.directions
        free = torch.cat([scores[:, len(DIRECTIONS) :], given], 1)
        for layer in self.layers:
            features = torch.cat([features, layer(features, free).tanh()], 1)
        logits: Tensor = self.last(features, free)[:, 0]
        return logits

    def loss(self, batch: Batch) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self(batch["values"]), batch["glaucoma"])


class Ensemble(nn.Module):
    def __init__(self, members: Sequence[ClinicalEncoder]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, values: Tensor) -> Tensor:
        logits = torch.stack([member(values) for member in self.members]).mean(0)
        return (logits + float(np.log(PREVALENCE / (1 - PREVALENCE)))).sigmoid()


class MissingInputSampler:
    """Draws which inputs are given, then a class by a fair coin, and only then an eye.

    So which values are missing says nothing of the class, even in a table where it does.
    """

    def __init__(self, table: ClinicalTable, among: Flags) -> None:
        values, diseased = table.values[among], table.diseased[among]
        self._values, self._choices = values, []
        for pattern in PATTERNS:
            fits = ~np.isnan(values[:, pattern]).any(1)
            classes = [np.flatnonzero(fits & (diseased == label)) for label in (False, True)]
            if all(map(len, classes)):
                self._choices.append((pattern, classes))
        if not self._choices:
            raise InvalidManifest("too few eyes with and without glaucoma share a measurement")

    def __call__(self, rng: Generator) -> TrainingSample:
        pattern, classes = self._choices[rng.integers(len(self._choices))]
        label = int(rng.integers(2))
        values = self._values[classes[label][rng.integers(len(classes[label]))]]
        return {"values": np.where(pattern, values, np.nan), "glaucoma": np.float32(label)}


@dataclass(frozen=True)
class ClinicalRecipe(Recipe):
    kind = "clinical"
    summary: str = "an ensemble of densely connected encoders, one for each fold"
    head: Schedule = Schedule(steps=400, learning_rate=4e-3, batch_size=64, weight_decay=0.5)

    def train(self, run: TrainingRun) -> tuple[ClinicalBundle, str]:
        bundle = _train(self, run)
        return bundle, clinical_card(bundle)


def _train(recipe: ClinicalRecipe, run: TrainingRun) -> ClinicalBundle:
    table = read_measurements(tables_of(run) / TABLE)
    members, stages = [], []
    unseen = np.zeros((len(PATTERNS), len(table.values)))
    for fold, held in enumerate(folds(table.patients)):
        torch.manual_seed(run.workspace.seed + fold)
        member = ClinicalEncoder(table.values[~held])
        draws = MissingInputSampler(table, ~held), MissingInputSampler(table, held)
        stages.append(fit_head(run, member, draws, recipe.head, table.values.tobytes(), fold))
        members.append(member)
        for number, pattern in enumerate(PATTERNS):
            unseen[number, held] = _chances([member], np.where(pattern, table.values[held], np.nan))

    def auc(*given: str) -> float:
        number = PATTERNS.tolist().index([name in given for name in INPUTS])
        return round(float(roc_auc_score(table.diseased, unseen[number])), 3)

    healthy = unseen[:, ~table.diseased]
    description = ClinicalDescription(
        version=run.version,
        image_weight=_image_weight(run, members, table, unseen),
        doubt_from=round(np.quantile(healthy, 1 - HEALTHY_DOUBTED), 3),
        refer_from=round(np.quantile(healthy, 1 - HEALTHY_REFERRED), 3),
        eyes=len(table.values),
        unused_inputs=np.array(INPUTS)[np.isnan(table.values).all(0)].tolist(),
        cross_validated_auc={
            "all": auc(*INPUTS),
            **{name: auc(name) for name in MEASUREMENTS},
            "iop_mmhg, cct_um, age": auc("iop_mmhg", "cct_um", "age"),
        },
        training=record_of(recipe, run, [], stages),
    )
    graph = export(Ensemble(members), {"values": torch.zeros(2, len(INPUTS))}, ["probability"])
    return Bundle(description, {"clinical.onnx": graph})


@torch.no_grad()
def _chances(members: Sequence[ClinicalEncoder], values: Floats) -> Floats:
    return np.asarray(Ensemble(members)(torch.from_numpy(values)))


def _image_weight(
    run: TrainingRun, members: Sequence[ClinicalEncoder], table: ClinicalTable, unseen: Floats
) -> float:
    """The weight nearest the paper's, among those that rank validation photographs best.

    A photograph with no measurements of its own borrows those of the table's eyes of its class.
    """
    rng = np.random.default_rng(run.workspace.seed)
    rows = [row for row in training_rows(run) if row.split == "validation"]
    chosen: list[Row] = []
    for label in (False, True):
        own = [row for row in rows if row.glaucoma is label]
        chosen += [own[n] for n in rng.permutation(len(own))[:MOST_PHOTOGRAPHS_A_CLASS]]
    images, clinical, labels = [], [], []
    for row, image in graded_photographs(chosen, run.models_dir):
        values = inputs_of(row)
        if np.isnan(values[: len(MEASUREMENTS)]).all():
            lenders = rng.choice(np.flatnonzero(table.diseased == row.glaucoma), len(PATTERNS))
            clinical.append(unseen[np.arange(len(PATTERNS)), lenders])
        else:
            clinical.append(_chances(members, np.where(PATTERNS, values, np.nan)))
        images.append(image.findings[Finding.GLAUCOMA].probability)
        labels.append(bool(row.glaucoma))
    if len(set(labels)) < 2:
        raise InvalidManifest("the validation split needs photographs with glaucoma and without")
    alone, truth = np.repeat(images, len(PATTERNS)), np.repeat(labels, len(PATTERNS))
    served = [np.maximum(alone, fused(alone, np.ravel(clinical), weight)) for weight in WEIGHTS]
    aucs = np.array([roc_auc_score(truth, chances) for chances in served])
    best = WEIGHTS[aucs >= aucs.max() - AUC_THAT_MATTERS]
    return float(best[np.abs(best - PAPER_WEIGHT).argmin()])
