"""Runs crops through the trained networks once, so that heads train on features in seconds."""

from pathlib import Path

import numpy as np
import torch
from torch.utils.data import default_collate

from ocuscreen.progress import tracked
from ocuscreen.screening.fundus.disc import measure_structure
from ocuscreen.training.core.loop import Batch, Draw, device
from ocuscreen.training.core.workspace import atomic_write
from ocuscreen.training.fundus.backbones import Backbone
from ocuscreen.training.fundus.outline import OutlineNetwork

CHUNK = 8


@torch.no_grad()
def extract(
    draw: Draw,
    count: int,
    backbone: Backbone | None,
    segmenter: OutlineNetwork,
    cache: Path,
    seed: int,
) -> Batch:
    """Computes, and caches, the features and labels of about `count` drawn crops."""
    if not cache.exists():
        rng = np.random.default_rng(seed)
        chunks = []
        for _ in tracked(range(-(-count // CHUNK)), "extracting features"):
            chunk = default_collate([draw(rng) for _ in range(CHUNK)])
            crops = chunk.pop("crop")
            maps = segmenter(crops.to(device())).cpu().numpy()
            features = [
                measure_structure(*pair).features for pair in zip(crops.numpy(), maps, strict=True)
            ]
            chunk["structure"] = chunk["deep"] = torch.from_numpy(np.stack(features))
            if backbone:
                chunk["deep"] = backbone(crops.to(device())).mean(1).cpu()
            chunks.append(chunk)
        with atomic_write(cache) as partial:
            torch.save(joined(*chunks), partial)
    batch: Batch = torch.load(cache, weights_only=True)
    return batch


def joined(*batches: Batch) -> Batch:
    return {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}


def drawing_from(batch: Batch) -> Draw:
    def draw(rng: np.random.Generator) -> dict[str, torch.Tensor]:
        index = int(rng.integers(len(batch["deep"])))
        return {name: values[index] for name, values in batch.items()}

    return draw
