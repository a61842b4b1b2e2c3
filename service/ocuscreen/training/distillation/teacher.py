"""The retina teacher: DINOv2 tuned on every label of the whole photograph. It is never served."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from timm.layers.pos_embed import resample_abs_pos_embed
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.geometry import field_of_view
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.progress import tracked
from ocuscreen.training.core.loop import (
    Batch,
    Schedule,
    device,
    fit,
)
from ocuscreen.training.core.workspace import Workspace, atomic_write, content_key
from ocuscreen.training.distillation.multitask import (
    DenseOutputs,
    MultiTaskNetwork,
    inside_cells,
    measured,
    network_input,
    predict,
    starting_biases,
)
from ocuscreen.training.distillation.photographs import Photographs, fitting_size
from ocuscreen.training.distillation.targets import (
    LANDMARKS,
    LESIONS,
    OUTPUTS,
    Prediction,
)

PATCH_PX = 14
FROZEN_BLOCKS, POOLED_BLOCKS = 4, (8, 10)
"""Counted from 1. Those after the last that is pooled are cut off."""
LAYER_DECAY = 0.87
HIDDEN = 256
CPU_PIXELS = 3 * 448**2
SETTLING_SAMPLES = 256


class FirstSamplesNorm(nn.Module):
    """Standardises features by the mean and variance of the first training samples.

    Pooled features differ little from eye to eye, and batch statistics need larger batches than
    a CPU's cache allows.
    """

    count: Tensor
    moments: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("moments", torch.zeros(2, width))

    def forward(self, features: Tensor) -> Tensor:
        if self.training and self.count < SETTLING_SAMPLES:
            self.count += len(features)
            seen = torch.stack([features, features**2]).detach().mean(1)
            self.moments.lerp_(seen, len(features) / int(self.count))
        mean, square = self.moments.clone()
        spread: Tensor = ((square - mean**2).clamp(min=0) + 0.01).sqrt()
        return torch.div(features - mean, spread)


class RetinaTeacher(MultiTaskNetwork):
    """A vision transformer over the patches inside the camera's field, at any size.

    A logit has two parts. One reads features pooled over the picture. The other attends to the
    patches where its own evidence is strongest, so that one small lesion can decide.
    """

    cell_px = PATCH_PX

    def __init__(self, name: str) -> None:
        super().__init__()
        net: Any = timm.create_model(name, pretrained=True, num_classes=0)
        net.blocks = net.blocks[: POOLED_BLOCKS[-1]]
        net.requires_grad_(False).blocks[FROZEN_BLOCKS:].requires_grad_(True)
        self.net, width = net, net.embed_dim * len(POOLED_BLOCKS)
        self.normalise = FirstSamplesNorm(3 * width)
        self.readout = nn.Linear(3 * width, len(OUTPUTS))
        self.local = nn.Sequential(nn.Linear(width, HIDDEN), nn.GELU())
        self.evidence = nn.Linear(HIDDEN, len(OUTPUTS))
        self.maps = nn.Linear(HIDDEN, len(LESIONS) + len(LANDMARKS))
        nn.init.zeros_(self.readout.weight)
        self.readout.bias = nn.Parameter(starting_biases())
        nn.init.constant_(self.maps.bias, -4)
        self._positions: dict[tuple[int, torch.device], Tensor] = {}

    def lr_scale(self, parameter_name: str) -> float:
        if block := parameter_name.partition("blocks.")[2].partition(".")[0]:
            return float(LAYER_DECAY ** (POOLED_BLOCKS[-1] - 1 - int(block)))
        return 2.0 if "readout" in parameter_name else 12.0

    def forward(self, pixels: Tensor) -> DenseOutputs:
        tokens, kept = self._tokens(pixels), []
        for number, block in enumerate(self.net.blocks, 1):
            tokens = through_block(block, tokens)
            if number in POOLED_BLOCKS:
                kept.append(functional.layer_norm(tokens, tokens.shape[2:]))
        features = torch.cat(kept, dim=2)
        summary, patches = features[:, 0], features[:, 1:]
        hidden = self.local(patches)
        with torch.autocast(pixels.device.type, enabled=False):
            pooled = torch.cat([summary, patches.mean(1), patches.max(1).values], dim=1)
            overall = self.readout(functional.dropout(self.normalise(pooled), 0.2, self.training))
            evidence, maps = 2 * self.evidence(hidden.float()), self.maps(hidden.float())
            logits = overall + (evidence.softmax(1) * evidence).sum(1)
        return DenseOutputs(logits, maps[..., : len(LESIONS)], maps[..., len(LESIONS) :])

    def _tokens(self, pixels: Tensor) -> Tensor:
        grid = pixels.shape[1] // PATCH_PX
        patches = self.net.patch_embed.proj(network_input(pixels)).flatten(2).transpose(1, 2)
        if (key := (grid, pixels.device)) not in self._positions:
            self._positions[key] = resample_abs_pos_embed(self.net.pos_embed, [grid, grid])
        positions = self._positions[key]
        summary = (self.net.cls_token + positions[:, :1]).expand(len(pixels), -1, -1)
        return torch.cat([summary, (patches + positions[:, 1:])[:, inside_cells(grid)]], dim=1)

    def micro_batches(self, batch: Batch) -> Iterator[Batch]:
        """Pictures of one size; on a CPU, few enough that their activations stay in the cache."""
        for size in sorted(set(batch["size"].tolist())):
            chosen = (batch["size"] == size).nonzero()[:, 0]
            parts = math.ceil(len(chosen) * size**2 / CPU_PIXELS) if device().type == "cpu" else 1
            for part in chosen.tensor_split(parts):
                yield {name: values[part] for name, values in batch.items()}

    def loss(self, batch: Batch) -> Tensor:
        size = int(batch["size"][0])
        return self.losses(self(batch["pixels"][:, :size, :size]), batch).mean()


def through_block(block: Any, tokens: Tensor) -> Tensor:
    """Applies one of timm's transformer blocks."""
    if tokens.is_cuda:
        result: Tensor = block(tokens)
        return result
    # In bfloat16 on a CPU, plain products take under half the time of torch's fused attention.
    attention = block.attn
    projections = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, -1))
    queries, keys, values = projections.permute(2, 0, 3, 1, 4)
    mixed = ((queries * attention.scale) @ keys.transpose(2, 3)).softmax(3) @ values
    tokens = tokens.addcmul(attention.proj(mixed.transpose(1, 2).flatten(2)), block.ls1.gamma)
    return tokens.addcmul(block.mlp(block.norm2(tokens)), block.ls2.gamma)


def train_teacher(
    teacher: RetinaTeacher,
    stage: str,
    rows: Sequence[Row],
    sizes: Sequence[int],
    schedule: Schedule,
    workspace: Workspace,
    after: str,
    unseen: Sequence[str] = (),
) -> tuple[Path, StageRecord]:
    """Trains one stage at a mix of sizes. The `unseen` sources are measured, and not learnt from.

    `after` names the weights that the stage starts from.
    """
    seen = [row for row in rows if row.source not in unseen] or rows
    training = Photographs(seen, "train", workspace, sizes, PATCH_PX)
    validation = Photographs(seen, "validation", workspace, sizes, PATCH_PX)
    checkpoint = workspace.checkpoint(stage, training.sampler.rows, sizes, schedule, after)
    measure = partial(measured, teacher, rows, workspace, max(sizes))
    seed = workspace.seed + max(sizes)
    record = fit(teacher, training.augmented, validation.plain, schedule, checkpoint, seed, measure)
    return checkpoint, record


def teacher_predictions(
    teacher: RetinaTeacher,
    checkpoint: Path,
    rows: Sequence[Row],
    sizes: Sequence[int],
    workspace: Workspace,
) -> dict[Row, Prediction]:
    """Labels each photograph. Each answer is kept beside the checkpoint, so the work resumes."""
    folder, predictions = checkpoint.with_suffix(".labels"), {}
    folder.mkdir(exist_ok=True)
    for row in tracked(rows, "labelling"):
        cached = folder / f"{content_key(row.path)}.npz"
        if not cached.exists():
            pixels = workspace.pixels(row)
            size = fitting_size(field_of_view(pixels), sizes, max(sizes))
            with atomic_write(cached) as unfinished:
                np.savez(unfinished, **asdict(predict(teacher, pixels, size, with_mirror=True)))
        with np.load(cached) as arrays:
            predictions[row] = Prediction(**arrays)
    return predictions
