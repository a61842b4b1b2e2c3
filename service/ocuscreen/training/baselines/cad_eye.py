"""CAD-EYE: MobileNetV2 and EfficientNet-B0 features, joined by dense layers, under XGBoost."""

import json
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from xgboost import XGBClassifier

from ocuscreen.domain.arrays import Floats
from ocuscreen.progress import tracked
from ocuscreen.training.core.loop import Batch, Learner, device
from ocuscreen.training.fundus.disc import Novelty
from ocuscreen.training.fundus.heads import DROPOUT, PASSES
from ocuscreen.training.fundus.retina import RetinaEncoder, retina_loss
from ocuscreen.training.fundus.retina_views import RETINA_OUTPUTS, RetinaViews

SIZE_PX = 224
NETWORKS = ("mobilenetv2_100.ra_in1k", "efficientnet_b0.ra_in1k")
DENSE_WIDTHS = 512, 256
TREES, DEPTH = 120, 3
MAX_FOREST_ROWS = 3000
NODES = 2**DEPTH - 1


class Fusion(Learner):
    """The two encoders and the dense layers over their joined features."""

    def __init__(self) -> None:
        super().__init__()
        encoders = [RetinaEncoder(name, fixed_stages=5) for name in NETWORKS]
        self.encoders = nn.ModuleList(encoders)
        width, (first, second) = sum(encoder.width for encoder in encoders), DENSE_WIDTHS
        self.dense = nn.Sequential(
            nn.BatchNorm1d(width, affine=False),
            *(nn.Linear(width, first), nn.ReLU(), nn.Dropout(DROPOUT)),
            *(nn.Linear(first, second), nn.ReLU()),
        )
        self.readout = nn.Linear(second, len(RETINA_OUTPUTS))

    def forward(self, pixels: Tensor) -> Tensor:
        joined = torch.cat([encoder(pixels).mean((2, 3)) for encoder in self.encoders], dim=1)
        features: Tensor = self.dense(joined)
        return features

    def loss(self, batch: Batch) -> Tensor:
        return retina_loss(self.readout(self(batch["pixels"])), batch)


class Forests(nn.Module):
    """XGBoost's trees for each output, as tensors. A dropout pass leaves out some trees.

    Every tree is filled out to the same depth, with node n's children at 2n + 1 and 2n + 2.
    """

    columns: Tensor
    cuts: Tensor
    leaves: Tensor
    masks: Tensor
    paths: Tensor

    def __init__(self, models: Sequence[XGBClassifier | None]) -> None:
        super().__init__()
        columns = torch.zeros(len(models), TREES, NODES, dtype=torch.long)
        cuts, leaves = torch.zeros(columns.shape), torch.zeros(len(models), TREES, NODES + 1)

        def fill(where: tuple[int, int], tree: dict[str, list[int]], node: int, place: int) -> None:
            left, right = tree["left_children"][node], tree["right_children"][node]
            if place >= NODES:
                leaves[*where, place - NODES] = tree["split_conditions"][node]
                return
            columns[*where, place] = tree["split_indices"][node]
            cuts[*where, place] = tree["split_conditions"][node]
            for step, child in enumerate((left, right), 1):
                fill(where, tree, node if child < 0 else child, 2 * place + step)

        for output, model in enumerate(models):
            if model is not None:
                saved = json.loads(model.get_booster().save_raw("json"))
                for number, tree in enumerate(
                    saved["learner"]["gradient_booster"]["model"]["trees"]
                ):
                    fill((output, number), tree, 0, 0)
        masks = functional.dropout(torch.ones(TREES, PASSES), DROPOUT / 3)
        tensors = {"columns": columns, "cuts": cuts, "leaves": leaves, "paths": _paths()}
        for name, tensor in (tensors | {"masks": masks / masks.mean(1, keepdim=True)}).items():
            self.register_buffer(name, tensor)

    def forward(self, features: Tensor) -> Tensor:
        goes_right = (features[:, self.columns] >= self.cuts).float() * 2 - 1
        reached = (goes_right @ self.paths > DEPTH - 0.5).float()
        return (reached * self.leaves).sum(3) @ self.masks


def _paths() -> Tensor:
    """For each leaf, +1 at the nodes where its path goes right and -1 where it goes left."""
    paths = torch.zeros(NODES, NODES + 1)
    for leaf in range(NODES + 1):
        place = leaf + NODES
        while place:
            place, is_right = divmod(place - 1, 2)
            paths[place, leaf] = 2 * is_right - 1
    return paths


class CadEyeNetwork(nn.Module):
    """CAD-EYE as it is exported. Trees have no gradient, so it gives no heat map."""

    def __init__(self, fusion: Fusion, forests: Forests, reference: Tensor) -> None:
        super().__init__()
        self.fusion, self.forests, self.novelty = fusion, forests, Novelty(reference)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        features = self.fusion(pixels)
        return {"logits": self.forests(features), "novelty": self.novelty(features)}


def boosted(features: Floats, labels: Floats) -> XGBClassifier | None:
    """Fits XGBoost to one output. None if the labels are all of one class."""
    if len(set(labels)) < 2:
        return None
    model = XGBClassifier(
        n_estimators=TREES,
        max_depth=DEPTH,
        learning_rate=0.06,
        colsample_bytree=0.3,
        base_score=0.5,
        n_jobs=1,
    )
    return model.fit(features, labels)


@torch.no_grad()
def with_forests(fusion: Fusion, views: RetinaViews, seed: int) -> CadEyeNetwork:
    """Fits a forest for each output to the trained network's features."""
    described, targets, weights = [], [], []
    rows = views.sampler.rows
    for row in tracked(
        rows[:: math.ceil(len(rows) / MAX_FOREST_ROWS)], "describing the training data"
    ):
        sample = views.of(row)
        described.append(fusion(torch.from_numpy(sample["pixels"])[None].to(device())).cpu())
        targets.append(sample["targets"])
        weights.append(sample["weights"])
    features, labels, known = torch.cat(described), np.array(targets).T, np.array(weights).T == 1
    models = [boosted(features.numpy()[k], y[k]) for y, k in zip(labels, known, strict=True)]
    torch.manual_seed(seed)
    return CadEyeNetwork(fusion, Forests(models), features)
