"""The outline network: disc and cup, from full masks, disc-only masks and bare ratios."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.evaluation.data.manifest import Row, read_mask
from ocuscreen.imaging.geometry import Square, cut
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.training.core.layers import Pyramid, Standardise
from ocuscreen.training.core.loop import Batch, Learner, Schedule, TrainingSample, fit, masked_mean
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus.augment import camera_augmentation, jitter, turn
from ocuscreen.training.fundus.backbones import CROP_PX

_read_mask = lru_cache(maxsize=512)(read_mask)


class OutlineNetwork(Learner):
    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise(CROP_PX, round_view=True)
        self.pyramid = Pyramid(levels=(1, 2, 3), width=32)
        self.regions = nn.Conv2d(32, 2, 1)

    def lr_scale(self, parameter_name: str) -> float:
        return 0.5 if "encoder" in parameter_name else 1.0

    def forward(self, crops: Tensor) -> Tensor:
        """Logit maps of the disc and the cup at a quarter of the crop's size.

        They are the mean over the crop and its mirror image, which steadies the cup.
        """
        return (self._once(crops) + self._once(crops.flip(2)).flip(3)) / 2

    def _once(self, crops: Tensor) -> Tensor:
        logits: Tensor = 3 * self.regions(self.pyramid(self.standardise(crops))[0])
        return logits

    def loss(self, batch: Batch) -> Tensor:
        logits = functional.interpolate(self._once(batch["crop"]), CROP_PX, mode="bilinear")
        inside, drawn = logits.sigmoid(), batch["mask"].permute(0, 3, 1, 2) / 255
        by_pixel = functional.binary_cross_entropy_with_logits(logits, drawn, reduction="none")
        dice = 2 * (inside * drawn).sum((2, 3)) / (inside + drawn).sum((2, 3)).clamp(min=1)
        masks = masked_mean(2 * by_pixel.mean((2, 3)) + 1 - dice, batch["mask_known"])

        # A ratio says nothing of the disc's own edge, so it moves only the cup.
        heights = (3 * logits.amax(3)).sigmoid().sum(2)
        cdr = heights[:, 1] / heights[:, 0].detach().clamp(min=CROP_PX / 5)
        miss = functional.smooth_l1_loss(cdr, batch["cdr"], reduction="none", beta=0.05)
        return masks + masked_mean(miss, batch["cdr_known"])


def train_outlines(
    regions: Mapping[Row, Square], schedule: Schedule, checkpoint: Path, workspace: Workspace
) -> tuple[OutlineNetwork, StageRecord]:
    torch.manual_seed(workspace.seed)
    network = OutlineNetwork()
    rows = [row for row in regions if row.has_disc_reference]
    training, validation = (
        Sampler(rows, split, lambda row: (row.source, not row.mask), needs="a disc mask")
        for split in ("train", "validation")
    )
    record = fit(
        network,
        partial(_sample, training, regions, workspace),
        partial(_sample, validation, regions, workspace),
        schedule,
        checkpoint,
        workspace.seed,
    )
    return network, record


def _sample(
    sampler: Sampler, regions: Mapping[Row, Square], workspace: Workspace, rng: Generator
) -> TrainingSample:
    row = sampler(rng)
    pixels = workspace.pixels(row)
    region = jitter(regions[row], rng, shift=0.03, zoom=0.25)
    # A vertical ratio holds only while the picture stays near upright; a mask holds at any angle.
    upright = row.mask is None or rng.random() < 0.6
    move = partial(
        turn,
        degrees=rng.normal(0, 6) + 180 * (rng.random() < 0.3) if upright else rng.uniform(0, 360),
        mirror=rng.random() < 0.5,
        stretch=np.exp(rng.normal(0, 0.06)),
    )
    mask = np.zeros((CROP_PX, CROP_PX, 2), np.uint8)
    if row.mask:
        mask = move(cut(_read_mask(row.mask, *pixels.shape[1::-1]), region, CROP_PX))
    return {
        "crop": camera_augmentation(move(cut(pixels, region, CROP_PX)), rng),
        "mask": mask,
        "mask_known": mask.any(axis=(0, 1)).astype(np.float32),
        "cdr": np.float32(row.vertical_cdr or 0),
        "cdr_known": np.float32(upright and row.vertical_cdr is not None),
    }
