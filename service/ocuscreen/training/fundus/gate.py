"""The whole-image network as it is served: taught further, to judge quality and framing."""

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
from ocuscreen.training.core.loop import Batch, Learner, Sample, Schedule, fit, masked_mean
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus import degrade
from ocuscreen.training.fundus.augment import another_camera
from ocuscreen.training.fundus.whole import WholeNetwork
from ocuscreen.training.fundus.whole_views import framed

JUDGEMENTS = ("gradable", "macula_in_view", "wide_field")
OUTPUTS = ("modality", "right_eye", "disc_found", "disc", *JUDGEMENTS)
SPOILT_SHARE, WIDENED_SHARE, STRANGE_SHARE = 0.12, 0.14, 0.3
MACULA_OUT_BELOW, MACULA_IN_ABOVE = 0.3, 0.9
"""From the fovea to the view's edge, in disc diameters. Between the two nothing is taught."""


class GateNetwork(Learner):
    def __init__(self, whole: WholeNetwork) -> None:
        super().__init__()
        self.whole = deepcopy(whole).to(memory_format=torch.channels_last)
        width = whole.picture.in_features
        self.judge = nn.Sequential(nn.BatchNorm1d(width, affine=False), nn.Linear(width, 3))

    def pace(self, parameter_name: str) -> float:
        return 0.5 if "judge" in parameter_name else self.whole.pace(parameter_name)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        raw = self.whole.raw(pixels)
        return *self.whole.answers(raw), *self.judge(raw.features).sigmoid().unbind(1)

    def loss(self, batch: Batch) -> Tensor:
        raw = self.whole.raw(batch["pixels"])
        labels = torch.stack([batch[name] for name in JUDGEMENTS], dim=1)
        losses = functional.binary_cross_entropy_with_logits(
            self.judge(raw.features), labels.nan_to_num(), reduction="none"
        )
        return self.whole.errors(raw, batch) + 4 * masked_mean(losses, ~labels.isnan())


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
) -> Sample:
    """A judgement that is not known is NaN."""
    row = sampler(rng)
    own_field = 1.0 if row.gradable is False else 0.68
    sample = framed(row, workspace.pixels(row), discs.get(row), rng, own_field)
    view, room, chance = sample["pixels"], sample.pop("macula_room"), rng.random()
    gradable, wide = _gradable(row), 0.0
    macula = 0.0 if room < MACULA_OUT_BELOW else 1.0 if room > MACULA_IN_ABOVE else np.nan
    if row.modality != Modality.FUNDUS:
        gradable = wide = np.nan
        if chance < STRANGE_SHARE:
            view, sample["modality"] = (
                degrade.strange(view, rng),
                list(Modality).index(Modality.OTHER),
            )
    elif gradable != 0 and chance < SPOILT_SHARE:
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
    judgements = dict(zip(JUDGEMENTS, np.array([gradable, macula, wide], np.float32), strict=True))
    return sample | judgements | {"pixels": another_camera(view, rng, loss=0.35)}


def _gradable(row: Row) -> float:
    """Where no one said, a photograph that could be graded for glaucoma was probably clear."""
    if row.gradable is not None:
        return float(row.gradable)
    clear = row.glaucoma is not None and not row.cataract
    return 0.97 if clear else np.nan
