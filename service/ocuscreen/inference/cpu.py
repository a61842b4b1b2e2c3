"""Loads graphs on the CPU, and checks them against what their bundle says."""

import re
from collections.abc import Mapping
from typing import Any

import onnxruntime

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.inference.bundle import Bundle, Shape, Signature


class CpuGraph:
    """One graph on the CPU.

    Safe to call from several threads. A call uses one core: callers set the parallelism.
    """

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._names = [output.name for output in self._session.get_outputs()]

    def fault(self, signature: Signature) -> str | None:
        """The first way in which the graph is not as the signature says."""
        inputs, outputs = (
            {each.name: tuple(each.shape[1:]) for each in side}
            for side in (self._session.get_inputs(), self._session.get_outputs())
        )
        if inputs.keys() != signature.inputs.keys():
            return f"takes {', '.join(inputs)}, and not {', '.join(signature.inputs)}"
        if missing := signature.outputs.keys() - outputs.keys():
            return f"has no output '{min(missing)}'"
        for found, wanted in [
            (inputs, signature.inputs),
            (outputs, {**signature.outputs, **signature.optional_outputs}),
        ]:
            for name, shape in wanted.items():
                if name in found and not _fits(found[name], shape):
                    sizes = ", ".join(str(size or "any") for size in shape)
                    return f"has '{name}' of shape {list(found[name])}, and not [{sizes}]"
        return None

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Floats]:
        try:
            return dict(zip(self._names, self._session.run(self._names, inputs), strict=True))
        except Exception as error:  # ONNX Runtime's own errors have no common root
            if re.search("bad_alloc|bad allocation|Failed to allocate", str(error)):
                raise MemoryError from error
            raise


def _fits(found: tuple[object, ...], wanted: Shape) -> bool:
    """Whether a shape is the one wanted.

    A size that the graph gives as a symbol is not known until it runs.
    """
    return len(found) == len(wanted) and all(
        size is None or size == given or not isinstance(given, int)
        for given, size in zip(found, wanted, strict=True)
    )


def load_checked(bundle: Bundle[Any]) -> dict[str, CpuGraph]:
    """The bundle's graphs. Raises `InvalidBundle` if serving could not use them."""
    graphs = {}
    for name, signature in bundle.description.signatures().items():
        what = f"{name}.onnx of the {bundle.description.kind} bundle"
        if name not in bundle.graphs:
            raise InvalidBundle(f"{what} is not among the checksums in its bundle.json")
        try:
            graphs[name] = CpuGraph(bundle.graphs[name])
        except Exception as error:  # ONNX Runtime's own errors have no common root
            raise InvalidBundle(f"{what} does not load: {error}") from error
        if fault := graphs[name].fault(signature):
            raise InvalidBundle(f"{what} {fault}")
    return graphs
