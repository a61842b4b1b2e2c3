"""A bundle's graph as a GPU runs it best: one batch size, and a backbone in half precision.

It is derived on loading, so a bundle holds each network once.
"""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16


def in_half(graph: bytes, batch: int) -> bytes:
    model = onnx.load_from_string(graph)
    large = _without_rounding(model.graph)
    model = _folded(model, batch)
    _halve(model.graph, _backbone(model.graph.node, large))
    return bytes(model.SerializeToString())


def in_float(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    _without_rounding(model.graph)
    return bytes(model.SerializeToString())


def _without_rounding(graph: GraphProto) -> set[str]:
    """Undoes the export's 8-bit products, which CUDA has no kernel for. Gives their weights."""
    makers = {node.output[0]: node for node in graph.node}
    weights = {tensor.name: tensor for tensor in graph.initializer}
    large = set()
    for node in graph.node:
        product = makers.get(node.input[0]) if node.op_type == "Mul" else None
        widen = makers.get(product.input[1]) if product and product.op_type == "MatMul" else None
        if product and widen and widen.op_type == "DequantizeLinear":
            levels, scales = (numpy_helper.to_array(weights[name]) for name in widen.input)
            name = widen.input[0]
            weights[name].CopyFrom(numpy_helper.from_array(levels * scales, name))
            tokens = product.input[0]
            for _ in ("DequantizeLinear", "QuantizeLinear", "Div"):
                tokens = makers[tokens].input[0]
            node.CopyFrom(helper.make_node("MatMul", [tokens, name], node.output))
            large.add(name)
    used = _upstream(graph.node, (output.name for output in graph.output))
    _keep(graph, [node for node in graph.node if used.intersection(node.output)])
    return large


def _folded(model: onnx.ModelProto, batch: int) -> onnx.ModelProto:
    """Folds constants in float32.

    With the batch size fixed, no sum over shapes is left for the CPU.
    """
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    for each in model.graph.input:
        each.type.tensor_type.shape.dim[0].dim_value = batch
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = path = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return onnx.shape_inference.infer_shapes(onnx.load(path))


def _backbone(nodes: Sequence[NodeProto], large: set[str]) -> set[str]:
    """The values from the first costly node up to the last, which stays exact with the heads."""
    costly = [node for node in nodes if node.op_type == "Conv" or large.intersection(node.input)]
    after = {node.output[0] for node in costly}
    for node in nodes:
        if node.op_type != "Cast" and after.intersection(node.input):
            after.update(node.output)
    return after & _upstream(nodes, (name for node in costly for name in node.input))


def _halve(graph: GraphProto, halved: set[str]) -> None:
    floats = {
        value.name
        for value in (*graph.input, *graph.output, *graph.value_info)
        if value.type.tensor_type.elem_type == FLOAT
    }
    weights = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type == FLOAT}
    floats |= weights.keys()
    halved = halved - {output.name for output in graph.output}
    nodes, made = [], set()
    for node in graph.node:
        is_half = node.output[0] in halved
        # Resize takes its scales in float32, whatever it resizes.
        for n, name in enumerate(node.input[: 1 if node.op_type == "Resize" else None]):
            if name not in floats or (name in halved) == is_half:
                continue
            node.input[n] = cast = f"{name}.cast"
            if cast in made:
                continue
            made.add(cast)
            if name in weights:
                values = numpy_helper.to_array(weights[name]).astype(np.float16)
                graph.initializer.append(numpy_helper.from_array(values, cast))
            else:
                nodes.append(
                    helper.make_node("Cast", [name], [cast], to=HALF if is_half else FLOAT)
                )
        nodes.append(node)
    _keep(graph, nodes)


def _upstream(nodes: Sequence[NodeProto], names: Iterable[str]) -> set[str]:
    found = set(names)
    for node in reversed(nodes):
        if found.intersection(node.output):
            found.update(node.input)
    return found


def _keep(graph: GraphProto, nodes: list[NodeProto]) -> None:
    """Drops all but these nodes and the weights that they use."""
    used = {name for node in nodes for name in node.input}
    weights = [tensor for tensor in graph.initializer if tensor.name in used]
    del graph.node[:], graph.initializer[:], graph.value_info[:]
    graph.node.extend(nodes)
    graph.initializer.extend(weights)
