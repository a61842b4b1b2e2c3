"""What the teacher and the student share: their input, their loss and how they are measured."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from torch import Tensor
from torch.nn import functional

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.geometry import aperture, cut, field_of_view
from ocuscreen.progress import tracked
from ocuscreen.training.core.loop import Batch, Figures, Learner, device, mixed_precision
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.distillation.targets import (
    LESIONS,
    NOTED_CONDITIONS,
    OUTPUTS,
    Prediction,
    is_photograph,
    stated_labels,
)

DETAIL_GAIN = 2.0
LEAST_CHANCE, MOST_CHANCE = 0.002, 0.98
"""What a negative and a positive label are taken to mean: many come from keywords."""
LOSS_WEIGHTS = {
    "diabetic_retinopathy": 1.5,
    "grade_3": 0.5,
    "grade_4": 0.5,
    "cataract": 0.7,
    "glaucoma": 0.5,
    "abnormal": 0.5,
    "gradable": 0.7,
    **dict.fromkeys(NOTED_CONDITIONS, 0.4),
}
LEAST_OF_EACH_CLASS = 5


SURE_LANDMARK = 0.6
"""The share of a landmark's map that must lie around its peak."""


class DenseOutputs(NamedTuple):
    logits: Tensor
    """Batch x output."""
    lesions: Tensor
    """Batch x cell x kind of lesion, as logits."""
    landmarks: Tensor
    """Batch x cell x landmark, as logits over the cells."""


class MultiTaskNetwork(Learner):
    """Reads every label from a photograph, and maps lesions and landmarks on a grid of cells.

    Only the cells inside the inscribed circle count.
    """

    cell_px: int
    loss_weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        weights = torch.tensor([LOSS_WEIGHTS.get(name, 1.0) for name in OUTPUTS])
        self.register_buffer("loss_weights", weights, persistent=False)

    def losses(self, outputs: DenseOutputs, batch: Batch) -> Tensor:
        """Each sample's loss, for a batch whose pictures are of one size."""
        grid = int(batch["size"][0]) // self.cell_px
        labels = functional.binary_cross_entropy_with_logits(
            outputs.logits + batch["offsets"],
            batch["targets"].clamp(LEAST_CHANCE, MOST_CHANCE),
            batch["weights"] * self.loss_weights,
            reduction="none",
        )
        drawn = batch["lesions"][:, :grid, :grid].flatten(1, 2)[:, inside_cells(grid)]
        return (
            labels.sum(1)
            + (_lesion_losses(outputs.lesions, drawn) * batch["lesions_known"]).sum(1)
            + 0.2 * _graded_lesion_losses(outputs.lesions, batch)
            + 0.2 * _landmark_losses(outputs.landmarks, batch["landmarks"], grid).sum(1)
        )


def starting_biases() -> Tensor:
    """Logits from which a readout starts: diseases are rare, and most pictures are gradable."""
    return torch.tensor([2.0 if name == "gradable" else -2.0 for name in OUTPUTS])


def network_input(pixels: Tensor) -> Tensor:
    """8-bit RGB rows to ImageNet's scale, with the exposure evened out and detail amplified.

    The gain is the same for every picture, so colour and haze, which show a cataract, remain.
    """
    light = pixels.permute(0, 3, 1, 2).float() / 255
    field = (light.amax(1, keepdim=True) > 0.04).float()
    light = light * 0.33 / (light.mean((1, 2, 3), keepdim=True) + 0.04)
    coarse = functional.adaptive_avg_pool2d(torch.cat([light * field, field], dim=1), 28)
    coarse = functional.avg_pool2d(functional.avg_pool2d(coarse, 3, 1, 1), 3, 1, 1)
    surround = coarse[:, :3] / (coarse[:, 3:] + 1e-3)
    detail = light - functional.interpolate(surround, light.shape[2:], mode="bilinear")
    return (light + DETAIL_GAIN * detail.clamp(-0.2, 0.2) * field - 0.45) / 0.226


def inside_cells(grid: int) -> Tensor:
    """The numbers of the cells whose centres lie in the inscribed circle."""
    return torch.from_numpy(np.flatnonzero(aperture(grid)))


def _lesion_losses(logits: Tensor, drawn: Tensor) -> Tensor:
    """Cross-entropy and Dice for each kind. Lesions fill few cells, which Dice weighs."""
    by_cell = functional.binary_cross_entropy_with_logits(logits, drawn, reduction="none")
    chances = logits.sigmoid()
    overlap = (2 * (chances * drawn).sum(1) + 1) / ((chances + drawn).sum(1) + 1)
    return 3 * by_cell.mean(1) + 0.4 * (1 - overlap) * (drawn.amax(1) > 0.5)


def _graded_lesion_losses(logits: Tensor, batch: Batch) -> Tensor:
    """Asks for a lesion somewhere in a referable eye, and for none in a healthy one.

    It carries the lesion maps to the cameras that have grades and no masks.
    """
    referable, mild, abnormal = (
        OUTPUTS.index(name) for name in (Finding.DIABETIC_RETINOPATHY, "grade_1", "abnormal")
    )
    targets, weights = batch["targets"], batch["weights"]
    has_some = targets[:, referable] * weights[:, referable]
    has_none = (1 - targets[:, mild]) * weights[:, mild] * (1 - targets[:, abnormal])
    strongest = logits.flatten(1).topk(3).values.mean(1)
    return has_some * functional.softplus(-strongest) + has_none * functional.softplus(strongest)


def _centres(grid: int) -> Tensor:
    """The x and y of each cell that counts, as shares of the side."""
    inside = inside_cells(grid)
    return (torch.stack([inside % grid, inside // grid], dim=1) + 0.5) / grid


def _landmark_losses(logits: Tensor, places: Tensor, grid: int) -> Tensor:
    """The divergence from a narrow Gaussian on each landmark; 0 where its place is NaN."""
    centres = _centres(grid).to(logits.device)
    distance = (centres[:, None] - places.nan_to_num()[:, None]).norm(dim=3) * grid
    near = (-(distance**2)).softmax(1)
    losses = functional.kl_div(logits.log_softmax(1), near, reduction="none").sum(1)
    return losses * places[..., 0].isfinite()


@torch.no_grad()
def predict(
    network: MultiTaskNetwork, pixels: Pixels, size: int, *, with_mirror: bool = False
) -> Prediction:
    """Reads a photograph as it is, or takes the mean over it and its mirror image."""
    view = cut(pixels, field_of_view(pixels), size) * aperture(size)[..., None]
    views = np.stack([view, view[:, ::-1]] if with_mirror else [view])
    with mixed_precision():
        outputs: DenseOutputs = network.eval()(torch.from_numpy(views).to(device()))
    grid = size // network.cell_px
    inside = inside_cells(grid)
    chances = torch.cat([outputs.lesions.sigmoid(), outputs.landmarks.softmax(1)], dim=2)
    maps = torch.zeros(len(views), grid**2, chances.shape[2]).index_copy(1, inside, chances.cpu())
    maps = maps.reshape(len(views), grid, grid, -1)
    maps[1:] = maps[1:].flip(2)
    lesions, landmarks = maps.mean(0).tensor_split([len(LESIONS)], dim=2)
    return Prediction(
        outputs.logits.mean(0).cpu().numpy(),
        (255 * lesions).round().byte().numpy(),
        np.array([_peak(each.flatten()[inside], grid) for each in landmarks.unbind(2)]),
    )


def _peak(chances: Tensor, grid: int) -> Floats:
    """The centre of mass around a map's peak. NaN if much of the mass lies elsewhere."""
    centres = _centres(grid)
    near = chances * ((centres - centres[chances.argmax()]).norm(dim=1) < 2.5 / grid)
    return (
        (near @ centres / near.sum()).numpy() if near.sum() >= SURE_LANDMARK else np.full(2, np.nan)
    )


def measured(
    network: MultiTaskNetwork, rows: Sequence[Row], workspace: Workspace, size: int
) -> Figures:
    """The network's figures on the labelled validation photographs."""
    chosen = [r for r in rows if r.split == "validation" and is_photograph(r) and r.is_labelled]
    return figures_by_source(
        {
            row: predict(network, workspace.pixels(row), size).logits
            for row in tracked(chosen, "measuring")
        }
    )


def figures_by_source(logits: Mapping[Row, Floats]) -> Figures:
    """Each output's AUC and the grade's quadratic kappa, in each source that has the labels."""
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    for source in sorted({row.source for row in logits}):
        rows = [row for row in logits if row.source == source]
        labels = np.stack([stated_labels(row) for row in rows])
        scores = np.stack([logits[row] for row in rows])
        for name, label, score in zip(OUTPUTS, labels.T, scores.T, strict=True):
            if min((label == 0).sum(), (label == 1).sum()) >= LEAST_OF_EACH_CLASS:
                known = np.isfinite(label)
                figures[f"{name} AUC"][source] = roc_auc_score(label[known], score[known])
        graded = [row for row in rows if row.dr_grade is not None]
        if len({row.dr_grade for row in graded}) > 1:
            steps = [OUTPUTS.index(f"grade_{n}") for n in (1, 3, 4)]
            steps.append(OUTPUTS.index(Finding.DIABETIC_RETINOPATHY))
            figures["grade kappa"][source] = cohen_kappa_score(
                [row.dr_grade for row in graded],
                [int((logits[row][steps] > 0).sum()) for row in graded],
                labels=range(len(steps) + 1),
                weights="quadratic",
            )
    return dict(sorted(figures.items()))
