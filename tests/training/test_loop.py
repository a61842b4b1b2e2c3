import numpy as np
import pytest
import torch
from torch import nn

from ocuscreen.training.core.loop import Learner, Schedule, fit


class Line(Learner):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(1, 16), nn.Dropout(0.1), nn.Linear(16, 1))

    def loss(self, batch):
        return (self.layers(batch["x"]) - 3 * batch["x"]).pow(2).mean()


def points(until=None):
    drawn = 0

    def draw(rng):
        nonlocal drawn
        drawn += 1
        if until and drawn > until:
            raise KeyboardInterrupt
        return {"x": rng.normal(size=1).astype(np.float32)}

    return draw


def trained(checkpoint, seed=0, until=None):
    learner = Line()
    record = fit(
        learner, points(until), points(), Schedule(100, 0.05, batch_size=8), checkpoint, seed
    )
    return learner.layers[0].weight.flatten().tolist(), record


def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path):
    unbroken, record = trained(tmp_path / "line-a.pt")
    assert record.curve[-1].validation_loss < 0.05 < record.curve[0].training_loss
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "line-b.pt", until=55 * 8)
    resumed, again = trained(tmp_path / "line-b.pt", until=50 * 8)  # too few to start afresh
    assert (resumed, again.curve) == (unbroken, record.curve)
    assert trained(tmp_path / "line-c.pt", seed=1)[0] != unbroken
