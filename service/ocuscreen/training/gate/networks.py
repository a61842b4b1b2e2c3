"""The gate's networks: an untuned backbone, and the small parts that are fitted over it."""

from itertools import pairwise
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.domain.arrays import Floats
from ocuscreen.inference.gate import ORIENTATION_PX
from ocuscreen.training.core.loop import Batch, Learner, masked_mean

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
IMAGENET_MEAN, IMAGENET_SPREAD = (124, 116, 104), 58
VARIANCE_FLOOR, HIDDEN = 0.003, 96


class Backbone(nn.Module):
    """Pretrained features, averaged over the picture.

    Never tuned: tuning on retinas would discard what tells other pictures from them. The last stage
    is left off, since severe disease lies as far out in its features as a cornea does.
    """

    def __init__(self) -> None:
        super().__init__()
        self.network: Any = timm.create_model(
            BACKBONE, pretrained=True, features_only=True, out_indices=(1, 2, 3)
        )
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor) -> Tensor:
        """Each stage's means, then their spreads. `pixels` may be grey."""
        light = (pixels[:, None] if pixels.ndim == 3 else pixels.permute(0, 3, 1, 2)).float()
        stages = self.network(
            (light - light.new_tensor(IMAGENET_MEAN)[:, None, None]) / IMAGENET_SPREAD
        )
        means = [stage.mean((2, 3), keepdim=True) for stage in stages]
        spreads = [
            (stage - mean).abs().mean((2, 3), keepdim=True)
            for stage, mean in zip(stages, means, strict=True)
        ]
        return torch.cat([*means, *spreads], dim=1).flatten(1)


class Distance(nn.Module):
    """Mahalanobis distance from the reference features, per dimension: about 1 among them."""

    mean: Tensor
    whiten: Tensor

    def __init__(self, reference: Floats) -> None:
        super().__init__()
        mean, spread = reference.mean(0), reference.std(0)
        spread += 0.1 * np.median(spread)  # some channels hardly ever respond to a retina
        variances, directions = np.linalg.eigh(np.cov((reference - mean) / spread, rowvar=False))
        whiten = directions / np.sqrt(variances + VARIANCE_FLOOR) / spread[:, None]
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("whiten", torch.tensor(whiten, dtype=torch.float32))

    def forward(self, features: Tensor) -> Tensor:
        return (((features - self.mean) @ self.whiten) ** 2).mean(1).sqrt()


class SignsHead(Learner):
    """One hidden layer over a picture's features and measures, with a logit for each sign."""

    mean: Tensor
    spread: Tensor

    def __init__(self, reference: Floats, signs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(reference.mean(0)))
        self.register_buffer("spread", torch.tensor(reference.std(0) + 1e-3))
        self.layers = nn.Sequential(
            *(nn.Dropout(0.1), nn.Linear(reference.shape[1], HIDDEN), nn.ReLU()),
            *(nn.Dropout(0.2), nn.Linear(HIDDEN, signs)),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.layers(((inputs - self.mean) / self.spread).clamp(-6, 6))
        return logits

    def loss(self, batch: Batch) -> Tensor:
        signs = batch["signs"]
        losses = functional.binary_cross_entropy_with_logits(
            self(batch["inputs"]), signs.nan_to_num(), reduction="none"
        )
        return masked_mean(losses, ~signs.isnan())


class SignsNetwork(nn.Module):
    """As it is exported. A scan comes with no `detail`."""

    def __init__(self, head: SignsHead, distance: Distance) -> None:
        super().__init__()
        self.backbone, self.head, self.distance = Backbone(), head, distance

    def forward(self, pixels: Tensor, detail: Tensor | None = None) -> tuple[Tensor, Tensor]:
        features = self.backbone(pixels)
        inputs = features if detail is None else torch.cat([features, detail], dim=1)
        return self.head(inputs), self.distance(features)


class OrientationNetwork(Learner):
    """Scores how like an upright right eye the square round a disc is, under each reflection.

    The fovea lies to the temporal side of the disc, and a little below it.
    """

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise((3, 8, 16, 24, 32)):
            layers += (
                nn.Conv2d(before, after, 4, 2, 1, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(),
            )
        cells = 32 * (ORIENTATION_PX // 16) ** 2
        self.score = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.3), nn.Linear(cells, 1))

    def logits(self, pixels: Tensor) -> Tensor:
        light = (pixels.permute(0, 3, 1, 2).float() + 12).log()
        coarse = functional.interpolate(
            functional.avg_pool2d(light, 12), scale_factor=12, mode="bilinear"
        )
        local = (8 * (light - coarse)).tanh()
        views = torch.cat([local, local.flip(3), local.flip(2), local.flip(2, 3)])
        scores: Tensor = self.score(views).reshape(4, -1).T
        return scores

    def forward(self, pixels: Tensor) -> Tensor:
        """The chances of a right eye, a left, and each of those flipped from top to bottom."""
        return self.logits(pixels).softmax(1)

    def loss(self, batch: Batch) -> Tensor:
        # Bounded, since a few pictures that are taken for upright are not.
        return -(self.forward(batch["pixels"])[:, 0] + 0.01).log().mean()
