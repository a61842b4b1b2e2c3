"""The retina networks against autograd and XGBoost, and what they are taught."""

import numpy as np
import pytest
import torch
from xgboost import XGBClassifier

from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.enhance import evened, simulated_fluorescence
from ocuscreen.training.baselines.cad_eye import Forests, boosted
from ocuscreen.training.fundus.recipes import retina_graph
from ocuscreen.training.fundus.retina import (
    MOBILENET_V3,
    RetinaEncoder,
    RetinaNetwork,
    RetinaTuner,
    pooled,
)
from ocuscreen.training.fundus.retina_views import RETINA_OUTPUTS, targets
from tests.pictures import retina_image
from tests.training.test_export import run

VIEW = np.asarray(retina_image().resize((160, 160)))


def test_the_exported_graph_gives_the_trained_answer_and_autograds_grad_cam():
    torch.manual_seed(0)
    tuner = RetinaTuner(RetinaEncoder(MOBILENET_V3, fixed_stages=3)).eval()
    torch.nn.init.normal_(tuner.readout.weight, std=0.02)
    tuner.normalise.running_var.uniform_(0.5, 2)
    pixels = torch.from_numpy(np.stack([evened(VIEW), evened(VIEW[::-1].copy())]))
    graph = retina_graph(RetinaNetwork(tuner, torch.randn(64, 960)), len(VIEW))
    logits, _, heat = run(graph, pixels=pixels)

    cells = tuner.encoder(pixels).detach().requires_grad_()
    expected = tuner.readout(tuner.normalise(pooled(cells)))
    np.testing.assert_allclose(logits.mean(axis=2), expected.detach(), atol=0.05)
    assert (logits.std(axis=2) > 0).all()
    for finding in range(heat.shape[1]):
        (gradient,) = torch.autograd.grad(expected[:, finding].sum(), cells, retain_graph=True)
        cam = (gradient.sum((2, 3), keepdim=True) * cells).sum(1).relu().detach()
        np.testing.assert_allclose(heat[:, finding], cam, atol=0.03 * cam.max() + 0.01)


def test_the_trees_as_tensors_give_xgboosts_margins():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 12)).astype(np.float32)
    labels = features[:, 0] * features[:, 1] + features[:, 2] > 0
    model = boosted(features[:200], labels[:200])
    assert isinstance(model, XGBClassifier)
    passes = Forests([model, boosted(features, np.zeros(300))])(torch.from_numpy(features))
    np.testing.assert_allclose(
        passes[:, 0].mean(1), model.predict(features, output_margin=True), atol=1e-4
    )
    assert not passes[:, 1].any()


def test_fluorescence_doubles_green_and_removes_blue():
    pixels = np.array([[[10, 20, 30], [200, 200, 200]]], np.uint8)
    assert simulated_fluorescence(pixels).tolist() == [[[10, 40, 0], [200, 255, 0]]]


def test_flash_and_white_balance_barely_change_the_evened_view():
    dimmer = (VIEW * [0.8, 0.7, 0.9]).astype(np.uint8)
    assert np.abs(dimmer.astype(int) - VIEW).mean() > 15
    assert np.abs(evened(dimmer).astype(int) - evened(VIEW)).mean() < 1.5


@pytest.mark.parametrize(
    ("cells", "taught"),
    [
        (
            {"dr_grade": "1"},
            {"diabetic_retinopathy": 0, "grade_1": 1, "grade_3": 0, "grade_4": 0, "abnormal": 1},
        ),
        ({"diabetic_retinopathy": "1"}, {"diabetic_retinopathy": 1, "grade_1": 1, "abnormal": 1}),
        ({"cataract": "1"}, {"cataract": 1}),
    ],
)
def test_only_a_stated_label_is_taught_in_full(cells, taught):
    assert {n: v for n, (v, w) in taught_by(**cells).items() if w == 1} == taught


def taught_by(**cells):
    values, weights = targets(Row(number=1, name="x", path="x", **cells))
    return dict(zip(RETINA_OUTPUTS, zip(values, weights, strict=True), strict=True))


def test_a_disease_that_no_one_looked_for_is_presumed_rare_unless_the_eye_is_unexplained():
    chance, weight = taught_by(dr_grade="3")["amd"]
    assert chance < 0.05
    assert 0 < weight < 1
    assert taught_by(normal="0")["amd"][1] == 0
