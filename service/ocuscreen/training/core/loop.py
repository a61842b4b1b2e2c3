"""The one training loop: seeded by step, resumable, and on a GPU where there is one."""

import json
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from scipy.special import expit
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, default_collate

from ocuscreen.domain.arrays import Floats
from ocuscreen.inference.bundle import CurvePoint, StageRecord
from ocuscreen.progress import console, progress_bar
from ocuscreen.training.core.workspace import atomic_write

TrainingSample = dict[str, Any]
Batch = dict[str, Tensor]
Draw = Callable[[Generator], TrainingSample]
Figures = Mapping[str, Mapping[str, float]]
"""Validation figures, by measure and then by source."""

SECONDS_BETWEEN_CHECKPOINTS = 120


@dataclass(frozen=True)
class Schedule:
    """How long and how fast one stage trains."""

    steps: int
    learning_rate: float
    batch_size: int = 16
    weight_decay: float = 0.05
    mixed_precision: bool = False
    """Whether products are in bfloat16, on a device that has instructions for it."""
    averaged_share: float = 0.0
    """The span of the weights' exponential moving average, as a share of the steps. 0 is none."""
    curve_points: int = 10


class Learner(nn.Module):
    """A network with its loss."""

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def micro_batches(self, batch: Batch) -> Iterable[Batch]:
        """The parts of a batch that go through the network in turn, with their gradients added."""
        return [batch]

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


class _MovingAverage:
    """An exponential moving average of a network's weights and running statistics."""

    def __init__(self, learner: Learner, span: float) -> None:
        self._span = span
        state = learner.state_dict() if span > 1 else {}
        frozen = {name for name, p in learner.named_parameters() if not p.requires_grad}
        self._live = {n: v for n, v in state.items() if v.is_floating_point() and n not in frozen}
        self.values = {name: values.clone() for name, values in self._live.items()}

    def update(self, step: int) -> None:
        # The span grows with the run, so that the starting weights are soon forgotten.
        share = 1 / max(1, min(self._span, step / 5))
        for name, values in self._live.items():
            self.values[name].lerp_(values, share)

    def swap(self) -> None:
        """Exchanges the network's weights with the averaged ones."""
        for name, live in self._live.items():
            averaged, self.values[name] = self.values[name], live.clone()
            live.copy_(averaged)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def mixed_precision(enabled: bool = True) -> Iterator[None]:
    """Runs products in bfloat16 where the device has it. Emulated, it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast(device().type, torch.bfloat16, enabled=enabled and native):
        yield


def masked_mean(values: Tensor, known: Tensor) -> Tensor:
    """The mean over samples whose label is known; zero if none is."""
    return (values * known).sum() / known.sum().clamp(min=1)


def soft_labels(labels: Floats, teacher_logits: Floats) -> Floats:
    """Targets for distillation: the teacher's chance, averaged with the label where not NaN."""
    chances = expit(teacher_logits)
    return np.asarray(np.where(np.isnan(labels), chances, (labels + chances) / 2), np.float32)


def fit(
    learner: Learner,
    training: Draw,
    validation: Draw,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
    measure: Callable[[], Figures] | None = None,
) -> StageRecord:
    """Trains to the end of the schedule, going on from the checkpoint if there is one.

    The learner is left with its averaged weights, which are also those of the learning curve.
    `measure` is called at each of its points, and its figures are kept beside the checkpoint.
    """
    name = checkpoint.stem.rpartition("-")[0]
    learner.to(device())
    optimiser = _optimiser(learner, schedule)
    average = _MovingAverage(learner, schedule.averaged_share * schedule.steps)
    state: dict[str, Any] = {"done": 0, "seconds": 0.0, "curve": [], "losses": []}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device(), weights_only=True)
        learner.load_state_dict(state.pop("weights"))
        optimiser.load_state_dict(state.pop("optimiser"))
        average.values = state.pop("average")

    batches = DataLoader(
        _Batches(training, schedule.batch_size, seed),
        batch_size=None,
        sampler=range(state["done"], schedule.steps),
        num_workers=min(12, os.cpu_count() or 1) if device().type == "cuda" else 0,
    )
    held_out = _Batches(validation, schedule.batch_size, seed + 1)
    between_points = math.ceil(schedule.steps / schedule.curve_points)
    checks = range(min(16, math.ceil(between_points / 10)))
    saved_at = time.monotonic()
    with progress_bar() as progress:
        task = progress.add_task(name, total=schedule.steps, completed=state["done"])
        for step, batch in enumerate(batches, state["done"] + 1):
            torch.manual_seed(seed * 1_000_003 + step)
            state["losses"].append(_update(learner, optimiser, batch, step, schedule))
            average.update(step)
            progress.advance(task)
            at_point = step % between_points == 0 or step == schedule.steps
            if at_point:
                average.swap()
                mean = float(np.mean(state["losses"]))
                held = _loss(learner, [held_out[n] for n in checks], schedule)
                console.print(
                    f"{name} {step}/{schedule.steps}: loss {mean:.3f}, validation {held:.3f}"
                )
                if measure:
                    _record_figures(checkpoint.with_suffix(".json"), step, measure())
                average.swap()
                point = {"step": step, "training_loss": mean, "validation_loss": held}
                state |= {"curve": [*state["curve"], point], "losses": []}
            if at_point or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                state |= {"done": step, "seconds": state["seconds"] + time.monotonic() - saved_at}
                _save(checkpoint, learner, optimiser, average=average.values, **state)
                saved_at = time.monotonic()
    average.swap()
    learner.eval().zero_grad()
    return StageRecord(
        name=name,
        samples=schedule.steps * schedule.batch_size,
        minutes=round(state["seconds"] / 60, 1),
        curve=[CurvePoint(**point) for point in state["curve"]],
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


def _update(
    learner: Learner, optimiser: torch.optim.Optimizer, batch: Batch, step: int, schedule: Schedule
) -> float:
    for group in optimiser.param_groups:
        group["lr"] = _rate(step, schedule) * group["lr_scale"]
    learner.train().zero_grad()
    total = 0.0
    for loss in _partial_losses(learner, batch, schedule):
        torch.autograd.backward(loss)
        total += loss.item()
    nn.utils.clip_grad_norm_(learner.parameters(), 1.0)
    optimiser.step()
    return total


@torch.no_grad()
def _loss(learner: Learner, batches: Sequence[Batch], schedule: Schedule) -> float:
    learner.eval()
    parts = (loss for batch in batches for loss in _partial_losses(learner, batch, schedule))
    return sum(loss.item() for loss in parts) / len(batches)


def _partial_losses(learner: Learner, batch: Batch, schedule: Schedule) -> Iterator[Tensor]:
    """Each micro-batch's share of the batch's loss."""
    for part in learner.micro_batches(batch):
        with mixed_precision(schedule.mixed_precision):
            loss = learner.loss({name: values.to(device()) for name, values in part.items()})
        yield loss * (len(next(iter(part.values()))) / schedule.batch_size)


def _record_figures(path: Path, step: int, figures: Figures) -> None:
    for measure, by_source in figures.items():
        listed = ", ".join(f"{source} {value:.3f}" for source, value in by_source.items())
        console.print(f"  {measure}: {listed}")
    by_step = json.loads(path.read_text()) if path.exists() else {}
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(by_step | {str(step): figures}, indent=1))


def _save(path: Path, learner: Learner, optimiser: torch.optim.Optimizer, **state: Any) -> None:
    with atomic_write(path) as partial:
        weights = {"weights": learner.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save(weights | state, partial)
