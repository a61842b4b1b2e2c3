from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.training.core.loop import Learner, Schedule, fit
from ocuscreen.training.core.workspace import Workspace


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


PLAIN = Schedule(100, 0.05, batch_size=8)


def trained(checkpoint, schedule=PLAIN, seed=0, until=None):
    learner = Line()
    record = fit(learner, points(until), points(), schedule, checkpoint, seed)
    return learner.layers[0].weight.flatten().tolist(), record


@pytest.mark.parametrize(
    "schedule", [PLAIN, replace(PLAIN, mixed_precision=True, averaged_share=0.1)]
)
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, schedule):
    unbroken, record = trained(tmp_path / "line-a.pt", schedule)
    assert record.curve[-1].validation_loss < 0.05 < record.curve[0].training_loss
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "line-b.pt", schedule, until=55 * 8)
    # Too few samples to start afresh.
    resumed, again = trained(tmp_path / "line-b.pt", schedule, until=50 * 8)
    assert (resumed, again.curve) == (unbroken, record.curve)
    assert trained(tmp_path / "line-b.pt", schedule, until=1)[0] == unbroken
    assert trained(tmp_path / "line-c.pt", schedule, seed=1)[0] != unbroken


class Level(Learner):
    """Learns the mean of its samples, in micro-batches of `part`."""

    def __init__(self, part=8):
        super().__init__()
        self.level, self.part = nn.Parameter(torch.zeros(())), part

    def micro_batches(self, batch):
        return [{"x": part} for part in batch["x"].split(self.part)]

    def loss(self, batch):
        return (self.level - batch["x"]).pow(2).mean()


def test_averaged_weights_lie_nearer_the_optimum_than_the_last_ones(tmp_path):
    def misses(name, averaged_share):
        schedule = Schedule(500, 1.0, batch_size=1, averaged_share=averaged_share, curve_points=20)
        record = fit(Level(), points(), lambda rng: {"x": 0.0}, schedule, tmp_path / name, 0)
        return np.mean([point.validation_loss for point in record.curve[5:15]])

    assert misses("averaged-a.pt", 0.2) < misses("last-a.pt", 0) / 2


def test_uneven_micro_batches_train_as_the_whole_batch_does(tmp_path):
    whole, parts = Level(), Level(part=3)
    curves = [
        fit(learner, points(), points(), PLAIN, tmp_path / f"level-{learner.part}.pt", 0).curve
        for learner in (whole, parts)
    ]
    assert parts.level.item() == pytest.approx(whole.level.item(), abs=1e-5)
    assert curves[1][0].training_loss == pytest.approx(curves[0][0].training_loss)


def test_a_checkpoint_is_named_for_the_data_and_not_for_where_it_lies(tmp_path):
    def named(folder, picture=b"eye", mask=b"disc", label=1):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.png").write_bytes(picture)
        (tmp_path / folder / "mask.png").write_bytes(mask)
        manifest = tmp_path / folder / "labels.csv"
        manifest.write_text(f"path,mask,glaucoma\n{folder}.png,mask.png,{label}")
        return Workspace(tmp_path, 0).checkpoint("stage", read_manifest(manifest), PLAIN).name

    first = named("a")
    assert named("copied") == first
    assert first not in {named("b", picture=b"other"), named("c", mask=b"cup"), named("d", label=0)}
