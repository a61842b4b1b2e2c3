"""The disc network as it is exported: backbones, heads, Grad-CAM and novelty in one graph."""

from collections.abc import Sequence

import torch
from sklearn.covariance import LedoitWolf
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.training.core.loop import Batch
from ocuscreen.training.fundus.backbones import Backbone
from ocuscreen.training.fundus.heads import Dense, Head

NOVELTY_DIRECTIONS = 128


class Novelty(nn.Module):
    """Mahalanobis distance from the training data, per dimension: about 1 for a familiar crop."""

    whiten: Tensor

    def __init__(self, reference: Tensor) -> None:
        super().__init__()
        self.standardise = Dense(reference, widths=[])
        covariance = LedoitWolf().fit(self.standardise(reference).numpy()).covariance_
        variances, directions = torch.linalg.eigh(torch.from_numpy(covariance).float())
        whiten = directions / variances.clamp(min=1e-4).sqrt()
        self.register_buffer("whiten", whiten[:, -NOVELTY_DIRECTIONS:].contiguous())

    def forward(self, features: Tensor) -> Tensor:
        distance: Tensor = ((self.standardise(features) @ self.whiten) ** 2).mean(1).sqrt()
        return distance


class EnsembleMember(nn.Module):
    """One backbone with its head. A head that reads only structure needs no backbone."""

    def __init__(self, backbone: Backbone | None, head: Head, reference: Batch) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head
        self.deep_novelty = Novelty(reference["deep"])
        self.structural_novelty = Novelty(reference["structure"])

    def forward(self, crops: Tensor, structure: Tensor) -> dict[str, Tensor]:
        cells, sources = (
            self.backbone.with_attention(crops) if self.backbone else (structure[:, None], None)
        )
        # A lone row takes other kernels, whose last bit differs. With a spare row there is never
        # one, so an image gives the same bits alone as in a batch.
        cells = functional.pad(cells, (0, 0, 0, 0, 0, 1))
        deep, structure = cells.mean(1), functional.pad(structure, (0, 0, 0, 1))
        logits = self.head(deep, structure)
        novelty = (self.deep_novelty(deep) + self.structural_novelty(structure)) / 2
        outputs = {"logits": logits[:-1], "novelty": novelty[:-1]}
        gradient = self.head.gradient(deep, structure)
        if self.backbone and gradient is not None:
            # Grad-CAM of the likelier class. Pooling is a mean, so each cell's gradient is the
            # pooled one over the cell count.
            gradient = gradient * logits.mean(1, keepdim=True).sign() / cells.shape[1]
            heat = (cells * gradient[:, None]).sum(2).relu()[:-1, None] @ sources
            grid = self.backbone.grid
            layout = functional.one_hot(self.backbone.cells, grid**2).float()
            outputs["heat"] = (heat[:, 0] @ layout).unflatten(1, (grid, grid))
        return outputs


class DiscNetwork(nn.Module):
    """The glaucoma graph: its members' dropout passes side by side, and their other means."""

    def __init__(self, members: Sequence[EnsembleMember]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, crops: Tensor, structure: Tensor) -> dict[str, Tensor]:
        answers = [member(crops, structure) for member in self.members]
        return {
            name: torch.cat([answer[name] for answer in answers], dim=1)
            if name == "logits"
            else torch.stack([answer[name] for answer in answers]).mean(0)
            for name in answers[0]
        }
