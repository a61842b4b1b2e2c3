"""The retina network: every finding but glaucoma, from the whole photograph."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.enhance import MID_GREY, evened
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.progress import tracked
from ocuscreen.training.core.loop import Batch, Learner, Schedule, device, fit
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus.disc import Novelty
from ocuscreen.training.fundus.heads import DROPOUT, PASSES
from ocuscreen.training.fundus.retina_views import RETINA_FINDINGS, RETINA_OUTPUTS, RetinaViews

MOBILENET_V3 = "mobilenetv3_large_100.ra_in1k"
REFERENCE_VIEWS = 2000
LEAST_CHANCE, MOST_CHANCE = 0.002, 0.98
"""What a negative and a positive label are taken to mean: many come from keywords."""
LOSS_WEIGHTS = {"diabetic_retinopathy": 1.5, "grade_3": 0.5, "grade_4": 0.5, "cataract": 0.7}


class RetinaEncoder(nn.Module):
    """A pretrained network's last feature map. Its first stages, which cost the most, are fixed."""

    def __init__(self, name: str, fixed_stages: int) -> None:
        super().__init__()
        network: Any = timm.create_model(name, pretrained=True)
        stages = [nn.Sequential(network.conv_stem, network.bn1), *network.blocks]
        if hasattr(network, "bn2"):  # in MobileNetV3 the last convolution comes after the pooling
            stages.append(nn.Sequential(network.conv_head, network.bn2))
        self.fixed = nn.Sequential(*stages[:fixed_stages]).requires_grad_(False)
        self.tuned = nn.Sequential(*stages[fixed_stages:])
        self.width: int = network.num_features
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        light = pixels.permute(0, 3, 1, 2).float() - MID_GREY
        # The floor evens out cameras only in part, so that a hazy picture still looks hazy.
        spread = light.abs().mean((2, 3), keepdim=True)
        cells: Tensor = self.tuned(self.fixed.eval()(light / (1.2 * spread + 8)))
        return cells


def pooled(cells: Tensor) -> Tensor:
    """Each channel's mean and its peak: one small lesion barely moves a mean."""
    return torch.cat([cells.mean((2, 3)), cells.amax((2, 3))], dim=1)


def retina_loss(logits: Tensor, batch: Batch) -> Tensor:
    weights = torch.tensor([LOSS_WEIGHTS.get(name, 1.0) for name in RETINA_OUTPUTS]).to(logits)
    targets = batch["targets"].clamp(LEAST_CHANCE, MOST_CHANCE)
    losses = functional.binary_cross_entropy_with_logits(
        logits, targets, batch["weights"] * weights, reduction="none"
    )
    return losses.sum(1).mean()


class RetinaTuner(Learner):
    """An encoder with a linear readout of its pooled features, as it is trained."""

    def __init__(self, encoder: RetinaEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.normalise = nn.BatchNorm1d(2 * encoder.width, affine=False, momentum=0.03)
        self.readout = nn.Linear(2 * encoder.width, len(RETINA_OUTPUTS))
        nn.init.zeros_(self.readout.weight)
        nn.init.constant_(self.readout.bias, -1.8)

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.normalise(pooled(self.encoder(pixels)))
        logits: Tensor = self.readout(functional.dropout(features, DROPOUT, self.training))
        return logits

    def lr_scale(self, parameter_name: str) -> float:
        return 0.15 if "readout" in parameter_name else 1.0

    def loss(self, batch: Batch) -> Tensor:
        return retina_loss(self(batch["pixels"]), batch)


class RetinaNetwork(nn.Module):
    """The retina graph: dropout passes, novelty and each finding's Grad-CAM."""

    masks: Tensor

    def __init__(self, tuner: RetinaTuner, reference: Tensor) -> None:
        super().__init__()
        self.tuner, self.novelty = tuner, Novelty(reference)
        masks = functional.dropout(torch.ones(PASSES, tuner.readout.in_features), DROPOUT)
        # Centred, so that the passes' mean is the answer that the network was trained to give.
        self.register_buffer("masks", masks / masks.mean(0))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        tuner = self.tuner
        cells = tuner.encoder(pixels)
        features = pooled(cells)
        passes = tuner.readout(tuner.normalise(features)[:, None] * self.masks)
        # A channel's gradient, summed over cells, is its mean's weight plus its peak's.
        assert tuner.normalise.running_var is not None
        slopes = tuner.readout.weight / (tuner.normalise.running_var + tuner.normalise.eps).sqrt()
        weights = slopes[: len(RETINA_FINDINGS)].reshape(len(RETINA_FINDINGS), 2, -1).sum(1)
        spare_row = functional.pad(features[:, : tuner.encoder.width], (0, 0, 0, 1))
        return {
            "logits": passes.transpose(1, 2),
            "novelty": self.novelty(spare_row)[:-1],
            "heat": functional.conv2d(cells, weights[..., None, None]).relu(),
        }


def tune(
    rows: Sequence[Row], schedules: Mapping[int, Schedule], workspace: Workspace
) -> tuple[RetinaTuner, list[StageRecord]]:
    """Trains at each picture size in turn. Small ones teach the coarse signs at half the cost."""
    torch.manual_seed(workspace.seed)
    tuner = RetinaTuner(RetinaEncoder(MOBILENET_V3, fixed_stages=3))
    checkpoint, records = Path(), []
    for size, schedule in schedules.items():
        checkpoint = workspace.checkpoint(f"retina-{size}", rows, schedule, checkpoint.name)
        training = RetinaViews(rows, "train", workspace, size, evened)
        validation = RetinaViews(rows, "validation", workspace, size, evened)
        seed = workspace.seed + size
        records.append(fit(tuner, training.augmented, validation.plain, schedule, checkpoint, seed))
    return tuner, records


@torch.no_grad()
def reference(tuner: RetinaTuner, views: RetinaViews, seed: int) -> Tensor:
    """The mean features of training pictures, from which novelty is measured."""
    rng, features = np.random.default_rng(seed), []
    count = min(REFERENCE_VIEWS, 2 * len(views.sampler.rows))
    for number in tracked(range(count), "describing the training data"):
        sample = views.augmented(rng) if number % 2 else views.plain(rng)
        cells = tuner.encoder(torch.from_numpy(sample["pixels"])[None].to(device()))
        features.append(cells.mean((2, 3)).cpu())
    return torch.cat(features)
