"""Heads that turn pooled deep features and the 22 structural ones into glaucoma logits.

Dropout sits only before a head's last layer, with stored masks. So all passes are one matrix
product, the answer is repeatable, and the gradient that Grad-CAM needs has a closed form.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.training.core.loop import Batch, Learner
from ocuscreen.training.fundus.backbones import glaucoma_loss

PASSES = 50
DROPOUT = 0.3
PROJECTION_WIDTH = 256
ALPHA = 0.7
"""The deep stream's weight (H-UQ-MFF, section 5.1)."""
HALF_UNCERTAIN_SPREAD = 0.03
"""The standard deviation of the passes' probabilities at which the fusion's U is one half."""


class Dense(nn.Module):
    """Standardises its input by a reference sample, then applies ReLU layers."""

    mean: Tensor
    spread: Tensor

    def __init__(self, reference: Tensor, widths: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("mean", reference.mean(0))
        self.register_buffer("spread", reference.std(0) + 0.05 * reference.std(0).median() + 1e-6)
        sizes = [reference.shape[1], *widths]
        self.width = sizes[-1]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def _activations(self, inputs: Tensor) -> list[Tensor]:
        activations = [(inputs - self.mean) / self.spread]
        for layer in self.layers:
            activations.append(layer(activations[-1]).relu())
        return activations

    def forward(self, inputs: Tensor) -> Tensor:
        return self._activations(inputs)[-1]

    def gradient(self, inputs: Tensor, upstream: Tensor) -> Tensor:
        """Carries a gradient at the output back to the input."""
        outputs = self._activations(inputs)[1:]
        for layer, output in reversed(list(zip(self.layers, outputs, strict=True))):
            upstream = (upstream * (output > 0)) @ layer.get_parameter("weight")
        return upstream / self.spread


class DropoutPasses(nn.Module):
    """The last layer: one logit for each stored dropout mask."""

    masks: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1)
        self.register_buffer("masks", functional.dropout(torch.ones(PASSES, width), DROPOUT))

    def forward(self, hidden: Tensor) -> Tensor:
        if not self.training:
            return self.stored(hidden)
        logits: Tensor = self.linear(functional.dropout(hidden, DROPOUT))
        return logits

    def stored(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.masks * self.linear.weight) + self.linear.bias

    def mean_weight(self) -> Tensor:
        return self.masks.mean(0, keepdim=True) * self.linear.weight


class Head(Learner):
    """Turns (deep, structure) features into batch x pass logits."""

    def gradient(self, deep: Tensor, structure: Tensor) -> Tensor | None:
        """The mean logit's gradient at the deep features, for heads that have a heat map."""
        return None

    def loss(self, batch: Batch) -> Tensor:
        return glaucoma_loss(self(batch["deep"], batch["structure"]).mean(1), batch)


class DeepHead(Head):
    def __init__(self, reference: Batch, widths: Sequence[int] = (PROJECTION_WIDTH,)) -> None:
        super().__init__()
        self.dense = Dense(reference["deep"], widths)
        self.passes = DropoutPasses(self.dense.width)

    def forward(self, deep: Tensor, structure: Tensor) -> Tensor:
        logits: Tensor = self.passes(self.dense(deep))
        return logits

    def gradient(self, deep: Tensor, structure: Tensor) -> Tensor:
        return self.dense.gradient(deep, self.passes.mean_weight())


class StructuralHead(Head):
    def __init__(self, reference: Batch) -> None:
        super().__init__()
        self.dense = Dense(reference["structure"], [PROJECTION_WIDTH])
        self.passes = DropoutPasses(self.dense.width)

    def forward(self, deep: Tensor, structure: Tensor) -> Tensor:
        logits: Tensor = self.passes(self.dense(structure))
        return logits


class FusionHead(Head):
    """Joins both projections, weighted by alpha (1 - U) and (1 - alpha) U (H-UQ-MFF, section 3.4).

    U comes from dropout passes over the deep stream alone, and carries no gradient.
    """

    def __init__(self, reference: Batch, *, by_uncertainty: bool = True) -> None:
        super().__init__()
        self.deep, self.structural = DeepHead(reference), StructuralHead(reference)
        self.passes = DropoutPasses(2 * PROJECTION_WIDTH)
        self.by_uncertainty = by_uncertainty

    def _weights(self, projection: Tensor) -> tuple[Tensor, Tensor]:
        chances = self.deep.passes.stored(projection).detach().sigmoid()
        spread = ((chances - chances.mean(1, keepdim=True)) ** 2).mean(1, keepdim=True).sqrt()
        u = spread / (spread + HALF_UNCERTAIN_SPREAD)
        if not self.by_uncertainty:
            u = torch.full_like(u, 0.5)
        return ALPHA * (1 - u), (1 - ALPHA) * u

    def forward(self, deep: Tensor, structure: Tensor) -> Tensor:
        projection = self.deep.dense(deep)
        deep_weight, structural_weight = self._weights(projection)
        streams = [deep_weight * projection, structural_weight * self.structural.dense(structure)]
        logits: Tensor = self.passes(torch.cat(streams, dim=1))
        return logits

    def gradient(self, deep: Tensor, structure: Tensor) -> Tensor:
        deep_weight, _ = self._weights(self.deep.dense(deep))
        upstream = deep_weight * self.passes.mean_weight()[:, :PROJECTION_WIDTH]
        return self.deep.dense.gradient(deep, upstream)

    def loss(self, batch: Batch) -> Tensor:
        # Each stream must also stand alone, or the stronger one leaves the other nothing to learn.
        return (super().loss(batch) + self.deep.loss(batch) + self.structural.loss(batch)) / 3
