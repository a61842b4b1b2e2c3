"""The whole-image network as it is served: trained further, on quality and framing."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.geometry import Square
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.training.core.loop import Batch, Learner, Schedule, TrainingSample, fit, masked_mean
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus import degrade
from ocuscreen.training.fundus.augment import camera_augmentation
from ocuscreen.training.fundus.whole import WholeNetwork
from ocuscreen.training.fundus.whole_views import framed

QUALITY_OUTPUTS = ("gradable", "macula_in_view", "wide_field")
OUTPUTS = ("modality", "right_eye", "disc_found", "disc", *QUALITY_OUTPUTS)
DEGRADED_SHARE, WIDENED_SHARE, NON_RETINA_SHARE = 0.12, 0.14, 0.3
MACULA_OUT_BELOW, MACULA_IN_ABOVE = 0.3, 0.9
"""From the fovea to the view's edge, in disc diameters. Between the two nothing is taught."""


class GateNetwork(Learner):
    """The whole-image network with a head for gradability, the macula and wide fields."""

    def __init__(self, whole: WholeNetwork) -> None:
        super().__init__()
        self.whole = deepcopy(whole).to(memory_format=torch.channels_last)
        width = whole.picture.in_features
        self.quality = nn.Sequential(nn.BatchNorm1d(width, affine=False), nn.Linear(width, 3))

    def lr_scale(self, parameter_name: str) -> float:
        return 0.5 if "quality" in parameter_name else self.whole.lr_scale(parameter_name)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        outputs = self.whole.outputs(pixels)
        return *self.whole.decode(outputs), *self.quality(outputs.features).sigmoid().unbind(1)

    def loss(self, batch: Batch) -> Tensor:
        outputs = self.whole.outputs(batch["pixels"])
        labels = torch.stack([batch[name] for name in QUALITY_OUTPUTS], dim=1)
        losses = functional.binary_cross_entropy_with_logits(
            self.quality(outputs.features), labels.nan_to_num(), reduction="none"
        )
        return self.whole.loss_of(outputs, batch) + 4 * masked_mean(losses, ~labels.isnan())


def train_gate(
    whole: WholeNetwork,
    rows: Sequence[Row],
    discs: Mapping[Row, Square],
    schedule: Schedule,
    checkpoint: Path,
    workspace: Workspace,
) -> tuple[GateNetwork, StageRecord]:
    def group(row: Row) -> object:
        return (row.source, row.gradable) if row.modality == Modality.FUNDUS else row.modality

    def boost(row: Row) -> float:
        if row.modality != Modality.FUNDUS:
            return 2.5 if row.modality == Modality.OTHER else 0.7
        labelled = 1.8 if row.gradable is not None else 1.5 if row.eye else 0.6
        return labelled * (2.0 if row in discs else 0.5 if row.gradable is None else 0.9)

    torch.manual_seed(workspace.seed)
    network = GateNetwork(whole)
    training, validation = (
        partial(_sample, Sampler(rows, split, group, boost, needs="a picture"), discs, workspace)
        for split in ("train", "validation")
    )
    return network, fit(network, training, validation, schedule, checkpoint, workspace.seed + 2)


def _sample(
    sampler: Sampler, discs: Mapping[Row, Square], workspace: Workspace, rng: Generator
) -> TrainingSample:
    """Draws a picture, at times degraded, with its quality labels. One that is not known is NaN."""
    row = sampler(rng)
    own_field = 1.0 if row.gradable is False else 0.68
    sample = framed(row, workspace.pixels(row), discs.get(row), rng, own_field)
    view, room, chance = sample["pixels"], sample.pop("macula_room"), rng.random()
    gradable, wide = _gradable(row), 0.0
    macula = 0.0 if room < MACULA_OUT_BELOW else 1.0 if room > MACULA_IN_ABOVE else np.nan
    if row.modality != Modality.FUNDUS:
        gradable = wide = np.nan
        if chance < NON_RETINA_SHARE:
            view, sample["modality"] = (
                degrade.non_retina(view, rng),
                list(Modality).index(Modality.OTHER),
            )
    elif gradable != 0 and chance < DEGRADED_SHARE:
        view, gradable, macula = degrade.ungradable(view, rng), 0.0, np.nan
        sample |= {"eye_known": np.float32(0), "disc_known": np.float32(0)}
    elif sample["disc_present"] and macula == 1 and chance > 1 - WIDENED_SHARE:
        view, gradable, macula, wide = (
            degrade.widened(view, sample["disc"], rng),
            np.nan,
            np.nan,
            1.0,
        )
        sample |= {"eye_known": np.float32(0), "disc_known": np.float32(0)}
    quality = dict(
        zip(QUALITY_OUTPUTS, np.array([gradable, macula, wide], np.float32), strict=True)
    )
    return sample | quality | {"pixels": camera_augmentation(view, rng, loss=0.35)}


def _gradable(row: Row) -> float:
    """The gradability target. A photograph that was graded for glaucoma is presumed clear."""
    if row.gradable is not None:
        return float(row.gradable)
    clear = row.glaucoma is not None and not row.cataract
    return 0.97 if clear else np.nan
