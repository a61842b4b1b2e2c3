"""The one training loop: seeded by step, resumable, and on a GPU where there is one."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, default_collate

from ocuscreen.inference.bundle import CurvePoint, StageRecord
from ocuscreen.progress import console, progress_bar
from ocuscreen.training.core.workspace import atomic_write

TrainingSample = dict[str, Any]
Batch = dict[str, Tensor]
Draw = Callable[[Generator], TrainingSample]

CURVE_POINTS = 10
SECONDS_BETWEEN_CHECKPOINTS = 120


@dataclass(frozen=True)
class Schedule:
    """How long and how fast one stage trains."""

    steps: int
    learning_rate: float
    batch_size: int = 16
    weight_decay: float = 0.05


class Learner(nn.Module):
    """A network with its loss."""

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def lr_scale(self, parameter_name: str) -> float:
        """A parameter's learning rate, as a multiple of the schedule's."""
        return 1.0


class _Batches(Dataset[Batch]):
    """Batches by step. Each depends only on the seed and its number, so resuming changes none."""

    def __init__(self, draw: Draw, size: int, seed: int) -> None:
        self.draw, self.size, self.seed = draw, size, seed

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        batch: Batch = default_collate([self.draw(rng) for _ in range(self.size)])
        return batch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def masked_mean(values: Tensor, known: Tensor) -> Tensor:
    """The mean over samples whose label is known; zero if none is."""
    return (values * known).sum() / known.sum().clamp(min=1)


def fit(
    learner: Learner,
    training: Draw,
    validation: Draw,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
) -> StageRecord:
    """Trains to the end of the schedule, going on from the checkpoint if there is one."""
    name = checkpoint.stem.rpartition("-")[0]
    learner.to(device())
    optimiser = _optimiser(learner, schedule)
    done, seconds, curve = 0, 0.0, []
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device(), weights_only=True)
        learner.load_state_dict(saved["weights"])
        optimiser.load_state_dict(saved["optimiser"])
        done, seconds, curve = saved["done"], saved["seconds"], saved["curve"]

    batches = DataLoader(
        _Batches(training, schedule.batch_size, seed),
        batch_size=None,
        sampler=range(done, schedule.steps),
        num_workers=min(12, os.cpu_count() or 1) if device().type == "cuda" else 0,
    )
    held_out = _Batches(validation, schedule.batch_size, seed + 1)
    between_points = math.ceil(schedule.steps / CURVE_POINTS)
    losses: list[float] = []
    saved_at = time.monotonic()
    with progress_bar() as progress:
        task = progress.add_task(name, total=schedule.steps, completed=done)
        for step, batch in enumerate(batches, done + 1):
            torch.manual_seed(seed * 1_000_003 + step)
            losses.append(_update(learner, optimiser, batch, _rate(step, schedule)))
            progress.advance(task)
            at_point = step % between_points == 0 or step == schedule.steps
            if at_point:
                checks = range(min(16, math.ceil(between_points / 10)))
                mean, held = float(np.mean(losses)), _loss(learner, [held_out[n] for n in checks])
                curve.append({"step": step, "training_loss": mean, "validation_loss": held})
                console.print(
                    f"{name} {step}/{schedule.steps}: loss {mean:.3f}, validation {held:.3f}"
                )
                losses = []
            if at_point or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                seconds += time.monotonic() - saved_at
                _save(checkpoint, learner, optimiser, done=step, seconds=seconds, curve=curve)
                saved_at = time.monotonic()
    learner.eval()
    return StageRecord(
        name=name,
        samples=schedule.steps * schedule.batch_size,
        minutes=round(seconds / 60, 1),
        curve=[CurvePoint(**point) for point in curve],
    )


def _optimiser(learner: Learner, schedule: Schedule) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [parameter],
            "lr_scale": learner.lr_scale(name),
            "weight_decay": schedule.weight_decay if parameter.ndim > 1 else 0.0,
        }
        for name, parameter in learner.named_parameters()
        if parameter.requires_grad
    ]
    return torch.optim.AdamW(groups, fused=True)


def _rate(step: int, schedule: Schedule) -> float:
    """The learning rate: a linear warm-up over 8% of the steps, under a cosine decay."""
    share = step / (schedule.steps + 1)
    return schedule.learning_rate * min(1, share / 0.08) * (1 + math.cos(math.pi * share)) / 2


def _update(learner: Learner, optimiser: torch.optim.Optimizer, batch: Batch, rate: float) -> float:
    for group in optimiser.param_groups:
        group["lr"] = rate * group["lr_scale"]
    learner.train().zero_grad()
    loss = learner.loss(_on_device(batch))
    torch.autograd.backward(loss)
    nn.utils.clip_grad_norm_(learner.parameters(), 1.0)
    optimiser.step()
    return loss.item()


@torch.no_grad()
def _loss(learner: Learner, batches: Sequence[Batch]) -> float:
    learner.eval()
    return float(np.mean([learner.loss(_on_device(batch)).item() for batch in batches]))


def _on_device(batch: Batch) -> Batch:
    return {name: values.to(device()) for name, values in batch.items()}


def _save(path: Path, learner: Learner, optimiser: torch.optim.Optimizer, **state: Any) -> None:
    with atomic_write(path) as partial:
        weights = {"weights": learner.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save(weights | state, partial)
