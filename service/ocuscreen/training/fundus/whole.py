"""The whole-image network: what kind of picture this is, of which eye, and where its disc lies."""

import json
import math
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.data.manifest import Row, read_mask
from ocuscreen.imaging.geometry import Square, cut, field_of_view
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.progress import tracked
from ocuscreen.training.core.layers import Pyramid, Standardise
from ocuscreen.training.core.loop import Batch, Learner, Schedule, device, fit, masked_mean
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace, atomic_write, content_key
from ocuscreen.training.fundus.whole_views import SIZE_PX, TYPICAL_DISC, whole_sample

GRID = SIZE_PX // 16
SELF_LABELLED_ROWS = 1500
SELF_LABEL_CONFIDENCE = 0.85


class WholeOutputs(NamedTuple):
    features: Tensor
    picture: Tensor
    """A logit for each modality, and one for a right eye."""
    places: Tensor
    """A logit for each cell, and one for "no disc"."""
    discs: Tensor
    """The disc that each cell points at."""


class WholeNetwork(Learner):
    centres: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise(SIZE_PX, round_view=False)
        self.pyramid = Pyramid(levels=(3, 4), width=64)
        self.cells = nn.Conv2d(64, 4, 1)
        self.picture = nn.Linear(self.pyramid.coarsest_channels, len(Modality) + 1)
        steps = (torch.arange(GRID) + 0.5) / GRID
        centres = torch.cartesian_prod(steps, steps).flip(1)
        self.register_buffer("centres", centres, persistent=False)

    def lr_scale(self, parameter_name: str) -> float:
        return 0.4 if "encoder" in parameter_name else 1.0

    def outputs(self, pixels: Tensor) -> WholeOutputs:
        merged, coarsest = self.pyramid(self.standardise(pixels))
        cells = self.cells(merged).flatten(2).transpose(1, 2)
        places = functional.pad(cells[..., 0] - 3, (0, 1))
        discs = torch.cat([self.centres + cells[..., 1:3] / GRID, cells[..., 3:] / 2], dim=2)
        features = coarsest.mean((2, 3))
        return WholeOutputs(features, self.picture(features), places, discs)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.decode(self.outputs(pixels))

    def decode(self, outputs: WholeOutputs) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Probabilities of each modality, of a right eye and of a disc; its x, y and diameter."""
        _, picture, places, discs = outputs
        chances = places.softmax(1)[:, :-1]
        best = discs.gather(1, chances.argmax(1)[:, None, None].expand(-1, 1, 3))
        # Cells that point at the same disc as the likeliest one vote together.
        distance = ((discs[..., :2] - best[..., :2]) ** 2).sum(2).sqrt()
        votes = chances * (distance < TYPICAL_DISC * best[..., 2].exp() / 2)
        found = votes.sum(1)
        disc = (discs * votes[..., None]).sum(1) / (found[:, None] + 1e-12)
        disc = torch.cat([disc[:, :2], TYPICAL_DISC * disc[:, 2:].exp()], dim=1)
        return picture[:, :-1].softmax(1), picture[:, -1].sigmoid(), found, disc

    def loss(self, batch: Batch) -> Tensor:
        return self.loss_of(self.outputs(batch["pixels"]), batch)

    def loss_of(self, outputs: WholeOutputs, batch: Batch) -> Tensor:
        _, picture, places, discs = outputs
        disc, present = batch["disc"], batch["disc_present"]
        distance = (self.centres - disc[:, None, :2]).norm(dim=2)
        near = (-((distance / (0.25 * disc[:, 2:]).clamp(min=0.5 / GRID)) ** 2) / 2).softmax(1)
        target = torch.cat([near * present[:, None], 1 - present[:, None]], dim=1)
        place = functional.kl_div(places.log_softmax(1), target, reduction="none").sum(1)
        offset = (discs[..., :2] - disc[:, None, :2]).abs().sum(2) / disc[:, 2:]
        size = (discs[..., 2] - (disc[:, 2:] / TYPICAL_DISC).log()).abs()
        eye = functional.binary_cross_entropy_with_logits(
            picture[:, -1], batch["right_eye"], reduction="none"
        )
        return (
            functional.cross_entropy(picture[:, :-1], batch["modality"])
            + masked_mean(eye, batch["eye_known"])
            + masked_mean(place, batch["disc_known"])
            + 4 * masked_mean(((offset + size) * near).sum(1), batch["disc_known"] * present)
        )


def drawn_discs(rows: Sequence[Row], workspace: Workspace) -> dict[Row, Square]:
    """The disc of each row whose mask shows one."""
    discs = {}
    for row in rows:
        if row.mask and row.modality == Modality.FUNDUS:
            mask = read_mask(row.mask, *workspace.pixels(row).shape[1::-1])
            left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask[..., 0]))
            if width:
                discs[row] = Square(left + width / 2, top + height / 2, max(width, height))
    return discs


@torch.no_grad()
def find_discs(
    network: WholeNetwork,
    checkpoint: Path,
    rows: Sequence[Row],
    workspace: Workspace,
    confidence: float,
) -> dict[Row, Square]:
    """The disc of each row in which the network is at least that sure of one."""
    notes = checkpoint.with_suffix(".discs.json")
    seen = json.loads(notes.read_text()) if notes.exists() else {}
    keys = {row: content_key(row.path) for row in rows}
    for row in tracked([row for row in rows if keys[row] not in seen], "finding discs"):
        pixels = workspace.pixels(row)
        field = field_of_view(pixels).snapped()
        *_, found, disc = network(torch.from_numpy(cut(pixels, field, SIZE_PX))[None].to(device()))
        seen[keys[row]] = found.item(), astuple(field.part(*disc[0].tolist()))
    with atomic_write(notes) as partial_notes:
        partial_notes.write_text(json.dumps(seen))
    return {row: Square(*seen[key][1]) for row, key in keys.items() if seen[key][0] >= confidence}


def has_whole_labels(row: Row) -> bool:
    labelled = row.mask or row.eye or row.gradable is not None
    return row.view == "whole" and bool(labelled or row.modality != Modality.FUNDUS)


def train_whole(
    rows: Sequence[Row], schedule: Schedule, workspace: Workspace
) -> tuple[WholeNetwork, Path, list[StageRecord]]:
    """Learns from the few drawn discs, then from its own sure answers on many more cameras."""
    torch.manual_seed(workspace.seed)
    network = WholeNetwork()
    rows = [row for row in rows if has_whole_labels(row)]
    discs = drawn_discs(rows, workspace)

    def run(stage: str, rows: Sequence[Row], steps: int) -> tuple[Path, StageRecord]:
        def group(row: Row) -> tuple[str, bool]:
            return row.source if row.modality == Modality.FUNDUS else row.modality, row in discs

        def boost(row: Row) -> float:
            if row in discs:
                return 1.5 if row.mask else 1.0
            return 1.5 if row.modality == Modality.OTHER else 0.4

        training = Sampler(rows, "train", group, boost, needs="a disc mask")
        validation = Sampler(rows, "validation", group, boost, needs="a disc mask")
        checkpoint = workspace.checkpoint(stage, rows, schedule)
        return checkpoint, fit(
            network,
            partial(whole_sample, training, discs, workspace),
            partial(whole_sample, validation, discs, workspace),
            replace(schedule, steps=steps),
            checkpoint,
            workspace.seed,
        )

    first, drawn = run("whole-drawn", list(discs), math.ceil(schedule.steps / 4))
    undrawn = [
        r for r in rows if r.modality == Modality.FUNDUS and not r.mask and r.split == "train"
    ]
    chosen = np.random.default_rng(workspace.seed).permutation(len(undrawn))[:SELF_LABELLED_ROWS]
    undrawn = [undrawn[n] for n in chosen]
    discs |= find_discs(network, first, undrawn, workspace, SELF_LABEL_CONFIDENCE)
    checkpoint, record = run("whole", rows, schedule.steps)
    return network, checkpoint, [drawn, record]
