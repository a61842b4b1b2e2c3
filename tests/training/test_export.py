"""The exported graphs against torch, and Grad-CAM against autograd."""

from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnxruntime.quantization import quantize_dynamic
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from ocuscreen.imaging.geometry import Square, cut
from ocuscreen.training.baselines.classical import DecisionFunction
from ocuscreen.training.core.export import export
from ocuscreen.training.fundus.backbones import CROP_PX, pretrained
from ocuscreen.training.fundus.disc import DiscNetwork, EnsembleMember
from ocuscreen.training.fundus.heads import DeepHead, Dense, FusionHead, StructuralHead
from ocuscreen.training.fundus.outline import OutlineNetwork
from ocuscreen.training.fundus.stages import DINOV2
from ocuscreen.training.fundus.whole import WholeNetwork
from ocuscreen.training.fundus.whole_views import SIZE_PX
from ocuscreen.training.recipes import MOBILENET_V2
from tests.pictures import DISC, retina_image


def views(size, *regions):
    return torch.from_numpy(np.stack([cut(np.asarray(retina_image()), r, size) for r in regions]))


CROPS = views(CROP_PX, *(Square(DISC[0] + 30 * n, DISC[1], 380 + 20 * n) for n in range(3)))
STRUCTURE = torch.randn(3, 22, generator=torch.Generator().manual_seed(0))


def member(network, make_head):
    torch.manual_seed(0)
    backbone = pretrained(network).eval()
    with torch.no_grad():
        deep = backbone(CROPS).mean(1).mean(0)
    reference = {"deep": deep + 0.3 * torch.randn(64, len(deep)), "structure": torch.randn(64, 22)}
    return EnsembleMember(backbone, make_head(reference), reference).eval()


def run(graph, **inputs):
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    return session.run(None, {name: values.numpy() for name, values in inputs.items()})


def autograd_cam(one):
    """Grad-CAM by autograd, carried back through the attention that timm itself computes."""
    sources = [torch.eye(len(one.backbone.cells))]
    if hasattr(one.backbone.net, "pos_embed"):
        attention = one.backbone.net.blocks[-1].attn
        attention.fused_attn = False
        attention.attn_drop.register_forward_hook(
            lambda _module, _inputs, weights: sources.append(weights.mean(1)[:, 1:, 1:])
        )
    cells = one.backbone(CROPS).detach().requires_grad_()
    likelier_class = one.head(cells.mean(1), STRUCTURE).mean(1).abs()
    (gradient,) = torch.autograd.grad(likelier_class.sum(), cells)
    cam = (gradient.mean(1, keepdim=True) * cells).sum(2).relu()
    heat = torch.zeros(len(CROPS), one.backbone.grid**2)
    heat[:, one.backbone.cells] = (cam[:, None] @ sources[-1])[:, 0].detach()
    return heat.unflatten(1, (one.backbone.grid, -1))


@pytest.mark.parametrize(
    ("network", "make_head"),
    [(DINOV2, FusionHead), (MOBILENET_V2, partial(DeepHead, widths=(256, 128)))],
)
def test_onnx_agrees_with_torch_and_its_grad_cam_with_autograd(network, make_head):
    one = member(network, make_head)
    inputs = {"crops": CROPS, "structure": STRUCTURE}
    disc = DiscNetwork([one]).eval()
    expected = {name: value.detach() for name, value in disc(CROPS, STRUCTURE).items()}
    logits, novelty, heat = run(export(disc, inputs, list(expected)), **inputs)
    assert logits.shape == (3, 50)
    np.testing.assert_allclose(logits, expected["logits"], atol=1e-3)
    np.testing.assert_allclose(novelty, expected["novelty"], rtol=1e-3)
    by_autograd = autograd_cam(one)
    assert by_autograd.max() > 0
    np.testing.assert_allclose(heat, by_autograd, atol=1e-3 * by_autograd.max())


def test_a_head_with_no_hidden_layer_has_the_same_grad_cam():
    one = member(MOBILENET_V2, partial(DeepHead, widths=()))
    torch.testing.assert_close(one(CROPS, STRUCTURE)["heat"], autograd_cam(one))


def test_eight_bits_are_closer_to_torch_than_onnx_runtimes_own_quantiser(tmp_path):
    backbone = pretrained(DINOV2).eval()
    exact, ours = (export(backbone, {"crops": CROPS}, ["x"], quantised=on) for on in (False, True))
    model = onnx.load_from_string(exact)
    del model.graph.value_info[:]
    options = {"per_channel": True, "reduce_range": True, "op_types_to_quantize": ["MatMul"]}
    quantize_dynamic(model, tmp_path / "stock.onnx", **options)
    expected = backbone(CROPS).detach().numpy()
    our_error, stock_error = (
        np.abs(run(graph, crops=CROPS)[0] - expected).mean()
        for graph in (ours, (tmp_path / "stock.onnx").read_bytes())
    )
    assert our_error < stock_error
    assert len(ours) < len(exact) / 3


@pytest.mark.parametrize(
    ("network", "pictures", "outputs"),
    [
        (WholeNetwork, views(SIZE_PX, Square(705, 705, 1411), Square(500, 700, 999)), "abcd"),
        (OutlineNetwork, CROPS, "a"),
    ],
)
def test_the_other_graphs_agree_with_torch(network, pictures, outputs):
    torch.manual_seed(0)
    network = network().eval()
    with torch.no_grad():
        expected = network(pictures)
    found = run(export(network, {"x": pictures}, list(outputs)), x=pictures)
    for ours, theirs in zip(found, expected if len(outputs) > 1 else [expected], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3, rtol=2e-3)


def test_an_ensemble_has_every_members_passes_and_a_heat_map_is_optional():
    reference = {"deep": torch.randn(64, 22), "structure": torch.randn(64, 22)}
    disc = DiscNetwork(
        [EnsembleMember(None, StructuralHead(reference), reference) for _ in range(2)]
    ).eval()
    inputs = {"crops": CROPS, "structure": STRUCTURE}
    logits, _ = run(export(disc, inputs, list(disc(CROPS, STRUCTURE))), **inputs)
    assert logits.shape == (3, 100)


@pytest.mark.parametrize("model", [LogisticRegression(), SVC(gamma=0.1)])
def test_a_classical_head_scores_as_scikit_learn_does(model):
    deep = torch.randn(60, 8, generator=torch.Generator().manual_seed(0))
    standardise = Dense(deep, widths=[])
    model.fit(standardise(deep).numpy(), deep[:, 0] > 0)
    found = DecisionFunction(standardise, model)(deep, deep)[:, 0]
    np.testing.assert_allclose(found, model.decision_function(standardise(deep).numpy()), atol=1e-4)
