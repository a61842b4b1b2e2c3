"""The `field-loss` recipe: one head for the loss, a defect and the slope."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cards.tabular import field_loss_card
from ocuscreen.evaluation.cases import graded_photographs
from ocuscreen.inference.bundle import Bundle, StageRecord
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Batch, Learner, Schedule, TrainingSample, masked_mean
from ocuscreen.training.core.recipe import Recipe, TrainingRun, record_of
from ocuscreen.training.core.sampling import training_rows
from ocuscreen.training.tabular.fitting import ZScores, fit_head, folds, tables_of
from ocuscreen.visual_field.estimate import OUTPUTS, FieldLossBundle, FieldLossDescription, ratios
from ocuscreen.visual_field.targets import SOURCE, errors, field_targets

WIDTHS = (32, 16)
"""The paper's three layers, narrowed from 256 and 128 for a few hundred photographs."""
REGRESSION_WEIGHT = 5.0
"""Lambda (Fair-Eye Net, equation 5)."""
UNIT_DB = 5.0
"""Losses are learnt in this unit, about their spread."""


class FieldHead(Learner):
    def __init__(self, reference: Floats) -> None:
        super().__init__()
        self.scores = ZScores(reference)
        self.layers = nn.Sequential(
            *(nn.Linear(reference.shape[1], WIDTHS[0]), nn.SiLU(), nn.Linear(*WIDTHS), nn.SiLU()),
            nn.Linear(WIDTHS[1], len(OUTPUTS)),
        )

    def forward(self, ratios: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        loss, defect, slope = self.layers(self.scores(ratios)[0]).unbind(1)
        return UNIT_DB * loss, defect.sigmoid(), slope

    def loss(self, batch: Batch) -> Tensor:
        (loss, defect, slope), targets = self(batch["ratios"]), batch["targets"]
        slope_errors = functional.smooth_l1_loss(
            slope, targets[:, 2].nan_to_num(), reduction="none"
        )
        regression = functional.smooth_l1_loss(loss, targets[:, 0]) / UNIT_DB + masked_mean(
            slope_errors, ~targets[:, 2].isnan()
        )
        return (
            functional.binary_cross_entropy(defect, targets[:, 1]) + REGRESSION_WEIGHT * regression
        )


@dataclass(frozen=True)
class FieldLossRecipe(Recipe):
    kind = "field-loss"
    summary: str = "a multi-task head on three cup-to-disc ratios"
    head: Schedule = Schedule(steps=300, learning_rate=4e-3, batch_size=64, weight_decay=1.0)

    def train(self, run: TrainingRun) -> tuple[FieldLossBundle, str]:
        bundle = _train(self, run)
        return bundle, field_loss_card(bundle)


def _train(recipe: FieldLossRecipe, run: TrainingRun) -> FieldLossBundle:
    known = field_targets(training_rows(run), tables_of(run))
    usable = [
        (row, image) for row, image in graded_photographs(list(known), run.models_dir) if image.disc
    ]
    is_training = np.array([row.split == "train" for row, _ in usable], bool)
    if is_training.all() or not is_training.any():
        raise InvalidManifest(f"train and validation both need `{SOURCE}` photographs with fields")
    discs = np.stack([ratios(image.disc) for _, image in usable if image.disc])
    targets = np.stack([known[row] for row, _ in usable])

    def drawing(among: Flags) -> Callable[[Generator], TrainingSample]:
        indices = np.flatnonzero(among)

        def draw(rng: Generator) -> TrainingSample:
            index = indices[rng.integers(len(indices))]
            return {"ratios": discs[index], "targets": targets[index]}

        return draw

    def fitted(held: Flags) -> tuple[FieldHead, StageRecord]:
        torch.manual_seed(run.workspace.seed)
        head, data = FieldHead(discs[~held]), (discs.tobytes(), targets.tobytes(), held.tobytes())
        return head, fit_head(run, head, (drawing(~held), drawing(held)), recipe.head, data)

    # The validation split alone has too few patients to say which outputs are worth serving.
    unseen = np.zeros_like(targets)
    for held in folds([row.person for row, _ in usable]):
        outputs = fitted(held)[0](torch.from_numpy(discs[held]))
        unseen[held] = torch.stack(outputs, 1).detach().numpy()

    # Among the eyes that get an estimate, cups differ less and a guess is harder to beat.
    served = np.array([image.findings[Finding.GLAUCOMA].positive for _, image in usable])
    if not served.any():
        raise InvalidManifest(f"no `{SOURCE}` photograph is found glaucomatous")
    patients = [row.person for row, _ in compress(usable, served)]

    head, stage = fitted(~is_training)
    description = FieldLossDescription(
        version=run.version,
        cross_validated=errors(unseen[served], targets[served], targets[served], patients),
        training=record_of(recipe, run, (row for row, _ in usable), [stage]),
    )
    graph = export(head, {"ratios": torch.zeros(2, discs.shape[1])}, OUTPUTS)
    return Bundle(description, {"field.onnx": graph})
