"""The B-scan network: a map of evidence for each output, pooled into one logit a dropout pass."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.training.core.loop import Batch, Learner, masked_mean
from ocuscreen.training.fundus.heads import DROPOUT, PASSES

WIDTH_PX, HEIGHT_PX = 320, 128
CELL_PX = 8
CHANNELS = 64
LABEL_SMOOTHING = 0.003
"""Label smoothing."""


class PyramidEncoder(nn.Module):
    """MobileNetV4-small, with its two coarsest maps merged into one of 8-pixel cells."""

    channels = CHANNELS

    def __init__(self, name: str) -> None:
        super().__init__()
        net: Any = timm.create_model(name, pretrained=True)
        # The first layers find edges in any picture, and cost a third of a training step.
        self.fixed = nn.Sequential(net.conv_stem, net.bn1, net.blocks[0]).requires_grad_(False)
        self.pretrained = nn.ModuleList(net.blocks[1:4])
        self.lateral = nn.ModuleList(
            nn.Sequential(nn.Conv2d(count, CHANNELS, 1, bias=False), nn.BatchNorm2d(CHANNELS))
            for count in (64, 96, 128)
        )
        self.merge = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, groups=CHANNELS, bias=False),
                nn.Conv2d(CHANNELS, CHANNELS, 1, bias=False),
                nn.BatchNorm2d(CHANNELS),
                nn.ReLU(),
            )
            for _ in range(2)
        )

    def forward(self, light: Tensor) -> Tensor:
        maps = [self.fixed(light)]
        for stage in self.pretrained:
            maps.append(stage(maps[-1]))
        merged: Tensor = self.lateral[2](maps[3])
        for level in (1, 0):
            coarse = functional.interpolate(merged, scale_factor=2.0, mode="bilinear")
            merged = self.merge[level](self.lateral[level](maps[level + 1]) + coarse)
        return merged


class ClassifierEncoder(nn.Module):
    """A classifier's own last map."""

    def __init__(self, name: str) -> None:
        super().__init__()
        net: Any = timm.create_model(name, pretrained=True, num_classes=0)
        self.pretrained, self.channels = net, net.num_features

    def forward(self, light: Tensor) -> Tensor:
        maps: Tensor = self.pretrained.forward_features(light)
        return maps


class ScanNetwork(Learner):
    """Reads a B-scan. Each output attends to the cells where its own evidence is strongest.

    So one small lesion can decide a scan, and the map that is shown is the one that decided. A
    `direct` network averages its cells instead, as a stock classifier does.
    """

    masks: Tensor
    usual: Tensor
    whitening: Tensor

    def __init__(self, backbone: str, outputs: int, *, direct: bool) -> None:
        super().__init__()
        self.direct = direct
        self.encoder = ClassifierEncoder(backbone) if direct else PyramidEncoder(backbone)
        channels = self.encoder.channels
        self.readout = nn.Linear(channels, outputs)
        nn.init.constant_(self.readout.bias, 0 if direct else -3)
        self.gain = nn.Parameter(torch.ones(outputs))
        self.shift = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("masks", functional.dropout(torch.ones(channels, PASSES), DROPOUT))
        self.register_buffer("usual", torch.zeros(channels))
        self.register_buffer("whitening", torch.eye(channels))
        self.encoder.to(memory_format=torch.channels_last)

    def lr_scale(self, parameter_name: str) -> float:
        return 0.4 if "pretrained" in parameter_name else 2.0

    def cells(self, scans: Tensor) -> Tensor:
        """Batch x row x column x channel, from 8-bit flattened scans."""
        light = ((scans.float() - 70) / 60)[..., None].expand(-1, -1, -1, 3)
        maps: Tensor = self.encoder(light.contiguous().permute(0, 3, 1, 2))
        return maps.permute(0, 2, 3, 1)

    def _evidence(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Each output's map, and what each channel adds to its logit."""
        maps = self.readout(cells).permute(0, 3, 1, 2)
        attention = (maps.flatten(2) * (0.0 if self.direct else 1.0)).softmax(2)
        return maps, (attention @ cells.flatten(1, 2)) * self.readout.weight

    def _logits(self, totals: Tensor) -> Tensor:
        return (totals + self.readout.bias[:, None]) * self.gain[:, None] + self.shift[:, None]

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Batch x output x pass logits, each output's map, and the distance from training data."""
        cells = self.cells(scans)
        maps, terms = self._evidence(cells)
        offsets = (cells.mean((1, 2)) - self.usual)[:, None] @ self.whitening
        maps = maps * self.gain[:, None, None] + self.shift[:, None, None]
        return self._logits(terms @ self.masks), maps, (offsets**2).mean((1, 2)).sqrt()

    def loss(self, batch: Batch) -> Tensor:
        maps, terms = self._evidence(self.cells(batch["scan"]))
        logits = self._logits(functional.dropout(terms, DROPOUT, self.training).sum(2, True))
        known = batch["known"]
        misses = functional.binary_cross_entropy_with_logits(
            logits[..., 0],
            batch["labels"] * (1 - 2 * LABEL_SMOOTHING) + LABEL_SMOOTHING,
            reduction="none",
        )
        loss = masked_mean(misses, known)
        if self.direct:
            return loss
        drawn, target = batch["drawn"], batch["outlines"]
        by_cell = functional.binary_cross_entropy_with_logits(maps, target, reduction="none")
        # Lesions fill a few cells in a hundred, which Dice weighs and cross-entropy would not.
        chances = maps.sigmoid()
        overlap = (2 * (chances * target).sum((2, 3)) + 1) / ((chances + target).sum((2, 3)) + 1)
        outlined = drawn * (target.amax((2, 3)) > 0)
        cellwise = 4 * masked_mean(by_cell.mean((2, 3)), drawn)
        return loss + cellwise + 0.3 * masked_mean(1 - overlap, outlined)

    @torch.no_grad()
    def fit_novelty(self, scans: Tensor) -> None:
        """Fits the mean and covariance from which novelty is measured to these scans."""
        features = torch.cat(
            [self.eval().cells(part).mean((1, 2)) for part in torch.split(scans, 16)]
        )
        covariance = features.T.cov()
        values, vectors = torch.linalg.eigh(covariance)
        self.usual.copy_(features.mean(0))
        self.whitening.copy_(vectors / (values + 0.05 * values.mean() + 1e-6).sqrt())
