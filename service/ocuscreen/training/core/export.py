"""From torch to ONNX, with a transformer's large products in 8 bits."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

OPSET = 18
WEIGHT_LEVELS = 63
"""Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, and 127 would overflow."""
SMALLEST_HALVED = 2**12
SMALLEST_QUANTISED = 2**17
"""Smaller weights, such as the heads', cost little and stay exact."""


def export(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    *,
    quantised: bool = False,
    halved: bool = False,
) -> bytes:
    """Exports a network as one self-contained graph that takes a batch of any size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=[{0: "batch"} for _ in inputs],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with paths of the training machine.
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]
    if quantised:
        _quantise(graph)
    if halved:
        _halve(graph)
    return bytes(model.SerializeToString())


def _halve(graph: onnx.GraphProto) -> None:
    """Stores large weights in 16 bits. They are widened once, on loading."""
    casts = []
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and np.prod(weight.dims) >= SMALLEST_HALVED:
            name, values = weight.name, numpy_helper.to_array(weight)
            if np.abs(values).max() < np.finfo(np.float16).max:
                weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
                casts.append(
                    helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
                )
    nodes = [*casts, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)


def _quantise(graph: onnx.GraphProto) -> None:
    """Quantises large matrix products, scaling each token by its own range.

    The stock dynamic quantiser takes one range over the whole batch, which would make an image's
    result depend on its neighbours.
    """
    weights = {tensor.name: tensor for tensor in graph.initializer}
    constants = {
        "q.one": np.float32(1),
        "q.zero": np.uint8(128),
        "q.levels": np.float32(127),
        "q.tiny": np.float32(1e-12),
        "q.last": np.array([-1]),
    }
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items()
    )
    nodes = []
    for node in graph.node:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is None or np.prod(weight.dims) < SMALLEST_QUANTISED:
            nodes.append(node)
            continue
        values = numpy_helper.to_array(weight)
        scales = np.abs(values).max(axis=0).clip(1e-12) / WEIGHT_LEVELS
        weight.CopyFrom(
            numpy_helper.from_array((values / scales).round().astype(np.int8), weight.name)
        )
        graph.initializer.append(numpy_helper.from_array(scales, f"{weight.name}.scales"))
        nodes += _quantised_product(node.input[0], weight.name, node.output[0])
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)


def _quantised_product(tokens: str, weight: str, product: str) -> list[onnx.NodeProto]:
    """The nodes of one 8-bit product. The CPU fuses them; CUDA does the same rounding in floats."""
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{product}.{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    largest = add("ReduceMax", add("Abs", tokens), "q.last")
    step = add("Max", add("Div", largest, "q.levels"), "q.tiny")
    levels = add("QuantizeLinear", add("Div", tokens, step), "q.one", "q.zero")
    rounded = add("DequantizeLinear", levels, "q.one", "q.zero")
    unscaled = add("MatMul", rounded, add("DequantizeLinear", weight, f"{weight}.scales", axis=1))
    return [*nodes, helper.make_node("Mul", [unscaled, step], [product])]
