"""The retina student: a small convolutional network, trained on the teacher's answers."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.geometry import aperture
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.progress import tracked
from ocuscreen.training.core.loop import Batch, Schedule, device, fit
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.distillation.multitask import (
    DenseOutputs,
    MultiTaskNetwork,
    inside_cells,
    measured,
    network_input,
    starting_biases,
)
from ocuscreen.training.distillation.photographs import Photographs
from ocuscreen.training.distillation.targets import LANDMARKS, LESIONS, OUTPUTS, Prediction
from ocuscreen.training.fundus.heads import DROPOUT
from ocuscreen.training.fundus.retina import (
    REFERENCE_VIEWS,
    RetinaEncoder,
    RetinaNetwork,
    RetinaTuner,
    pooled,
)
from ocuscreen.training.fundus.retina_views import RETINA_OUTPUTS

CELL_PX = 16
FIXED_STAGES = 3
MAP_CHANNELS = 64
CONSISTENCY_WEIGHT = 0.5


class StudentEncoder(RetinaEncoder):
    """An encoder that takes the photograph in its own colours, as the teacher does."""

    def maps(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The last feature map whose cells are `CELL_PX` wide, and the last of all."""
        size = pixels.shape[1]
        window = torch.from_numpy(aperture(size)).to(pixels.device)
        light = network_input(pixels.float() * window[..., None])
        maps = [self.fixed.eval()(light.contiguous(memory_format=torch.channels_last))]
        for stage in self.tuned:
            maps.append(stage(maps[-1]))
        return next(m for m in reversed(maps) if m.shape[2] == size // CELL_PX), maps[-1]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.maps(pixels)[1]


class RetinaStudent(MultiTaskNetwork):
    """Learns from pairs of copies of a photograph, and is made to give both the same answer.

    The teacher's lesion maps show it where to look, which a label of the whole picture does not.
    """

    cell_px = CELL_PX

    def __init__(self, name: str) -> None:
        super().__init__()
        self.encoder = StudentEncoder(name, FIXED_STAGES).eval()
        width = self.encoder.width
        fine, _ = self.encoder.maps(torch.zeros(1, 4 * CELL_PX, 4 * CELL_PX, 3))
        self.normalise = nn.BatchNorm1d(2 * width, affine=False, momentum=0.03)
        self.readout = nn.Linear(2 * width, len(OUTPUTS))
        self.lateral = nn.ModuleList(nn.Conv2d(n, MAP_CHANNELS, 1) for n in (fine.shape[1], width))
        self.maps = nn.Conv2d(MAP_CHANNELS, len(LESIONS) + len(LANDMARKS), 3, padding=1)
        nn.init.zeros_(self.readout.weight)
        self.readout.bias = nn.Parameter(starting_biases())
        self.maps.bias = nn.Parameter(torch.full((self.maps.out_channels,), -4.0))

    def lr_scale(self, parameter_name: str) -> float:
        return 0.15 if "readout" in parameter_name else 1.0

    def forward(self, pixels: Tensor) -> DenseOutputs:
        fine, last = self.encoder.maps(pixels)
        coarse = functional.interpolate(self.lateral[1](last), fine.shape[2:], mode="bilinear")
        maps = self.maps((self.lateral[0](fine) + coarse).relu()).float()
        cells = maps.flatten(2).transpose(1, 2)[:, inside_cells(fine.shape[2])]
        with torch.autocast(pixels.device.type, enabled=False):
            features = self.normalise(pooled(last.float()))
            logits = self.readout(functional.dropout(features, DROPOUT, self.training))
        return DenseOutputs(logits, cells[..., : len(LESIONS)], cells[..., len(LESIONS) :])

    def loss(self, batch: Batch) -> Tensor:
        copies = {name: values.flatten(0, 1) for name, values in batch.items()}
        outputs = self(copies["pixels"])
        first, second = outputs.logits.unflatten(0, (-1, 2)).unbind(1)
        # The sum of the Kullback-Leibler divergences, each way. A degraded copy may differ.
        divergences = (first.sigmoid() - second.sigmoid()) * (first - second)
        inconsistency: Tensor = (divergences * self.loss_weights).sum(1) * batch["is_clear"].all(1)
        return self.losses(outputs, copies).mean() + CONSISTENCY_WEIGHT * inconsistency.mean()


def train_student(
    student: RetinaStudent,
    rows: Sequence[Row],
    predictions: Mapping[Row, Prediction],
    size: int,
    schedule: Schedule,
    workspace: Workspace,
    after: str,
) -> tuple[Path, StageRecord]:
    """Trains one stage. `after` names the teacher and the weights that the stage starts from."""
    training = Photographs(rows, "train", workspace, [size], CELL_PX, predictions)
    validation = Photographs(rows, "validation", workspace, [size], CELL_PX)
    checkpoint = workspace.checkpoint(f"student-{size}", training.sampler.rows, schedule, after)
    measure = partial(measured, student, rows, workspace, size)
    seed = workspace.seed + size
    record = fit(student, training.pair, validation.pair, schedule, checkpoint, seed, measure)
    return checkpoint, record


@torch.no_grad()
def served(
    student: RetinaStudent, rows: Sequence[Row], size: int, workspace: Workspace
) -> RetinaNetwork:
    """The student as a retina graph, with the outputs that the service reads."""
    photographs = Photographs(rows, "train", workspace, [size], CELL_PX)
    rng, reference = np.random.default_rng(workspace.seed), []
    count = min(REFERENCE_VIEWS, 2 * len(photographs.sampler.rows))
    for number in tracked(range(count), "describing the training data"):
        sample = photographs.augmented(rng) if number % 2 else photographs.plain(rng)
        cells = student.eval().encoder(torch.from_numpy(sample["pixels"])[None].to(device()))
        reference.append(cells.mean((2, 3)).cpu())
    kept = [OUTPUTS.index(name) for name in RETINA_OUTPUTS]
    tuner = RetinaTuner(student.encoder)
    tuner.normalise = student.normalise
    tuner.readout.load_state_dict({n: v[kept] for n, v in student.readout.state_dict().items()})
    torch.manual_seed(workspace.seed)
    return RetinaNetwork(tuner, torch.cat(reference))
