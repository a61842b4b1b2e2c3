"""What the small networks over tables of numbers share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidManifest, InvalidSettings
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.training.core.loop import Draw, Learner, Schedule, fit
from ocuscreen.training.core.recipe import TrainingRun
from ocuscreen.training.core.workspace import content_key

FOLDS = 5


def fit_head(
    run: TrainingRun,
    learner: Learner,
    draws: tuple[Draw, Draw],
    schedule: Schedule,
    *depends_on: object,
) -> StageRecord:
    """Trains on `draws`, of training and of validation. `depends_on` tells folds and data apart."""
    if run.weight_by:
        raise InvalidSettings(f"the recipe {run.name} cannot weight groups")
    inputs = run.name, content_key(run.data), schedule, depends_on
    checkpoint = run.workspace.checkpoint("head", [], *inputs)
    record = fit(learner, *draws, schedule, checkpoint, run.workspace.seed)
    learner.cpu()
    return record


def tables_of(run: TrainingRun) -> Path:
    """The folder of tables that lies beside a manifest of photographs."""
    return run.data.parent / "tables"


def folds(patients: Sequence[str]) -> list[Flags]:
    """For each fold, which rows it holds out. No patient is in two."""
    if len(set(patients)) < FOLDS:
        raise InvalidManifest(f"it takes {FOLDS} patients to cross-validate")
    splits = GroupKFold(FOLDS, shuffle=True, random_state=0).split(patients, groups=patients)
    return [np.isin(np.arange(len(patients)), held) for _, held in splits]


class ZScores(nn.Module):
    """Z-scores, held within the training data's range, and a flag for each value that is given.

    NaN is a value not given, and scores 0. So is any value of a column that training never saw.
    """

    mean: Tensor
    spread: Tensor
    least: Tensor
    most: Tensor
    seen: Tensor

    def __init__(self, reference: Floats) -> None:
        super().__init__()
        seen = ~np.isnan(reference).all(0)
        known = np.where(seen, reference, 0)
        columns = {
            "mean": np.nanmean(known, 0),
            "spread": np.nanstd(known, 0) + 1e-6,
            "least": np.nanmin(known, 0),
            "most": np.nanmax(known, 0),
            "seen": seen,
        }
        for name, values in columns.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        missing = values.isnan()
        held = torch.where(missing, self.mean, values).maximum(self.least).minimum(self.most)
        return (held - self.mean) / self.spread, (~missing).float() * self.seen
