"""A graph on the GPU: one batch size, warmed on loading, its inputs and outputs bound."""

import ctypes
import io
import re
import sys
import threading
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnxruntime

from ocuscreen.domain.arrays import Floats
from ocuscreen.inference.cpu import CpuGraph
from ocuscreen.inference.gpu.self_test import excess

CUDA = "CUDAExecutionProvider"
ADVICE = "install ocuscreen's 'gpu' extra"
KERNELS = ((7, 5), (8, 0), (8, 6), (8, 9), (9, 0), (12, 0))
"""The compute capabilities that onnxruntime-gpu is compiled for. It has no PTX for any other.

A kernel also runs on the later minor versions of its major one.
"""
OUT_OF_MEMORY = re.compile("out of memory|Failed to allocate|Available memory|ALLOC_FAILED")
"""As CUDA, ONNX Runtime's arena, cuDNN and cuBLAS say it."""
TYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}
Rows = Mapping[str, Any]
"""For each input, an array or a list with one row for each image."""


class NoGpu(Exception):
    """The graphs cannot be loaded on a GPU."""


@dataclass(frozen=True)
class Gpu:
    batch: int = 16
    """A short batch is padded, so that an image meets the same kernels whatever is beside it."""
    provider: str = CUDA
    options: Mapping[str, str] = field(
        # TF32 would blunt the heads, and timed kernel choice would differ between starts.
        default_factory=lambda: {
            "use_tf32": "0",
            "cudnn_conv_algo_search": "HEURISTIC",
            "arena_extend_strategy": "kSameAsRequested",
        }
    )


def _driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return driver if driver.cuInit(0) == 0 else None


def has_gpu() -> bool:
    """Whether there is a usable NVIDIA GPU.

    Asks the driver: ONNX Runtime lists CUDA as available whenever it was built with it.
    """
    return _driver() is not None


def compute_capability() -> tuple[int, int] | None:
    """That of the first GPU, which is the one that is used."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    driver = _driver()
    if not driver or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0):
        return None
    return major.value, minor.value


def _advice() -> str:
    """What to do when the networks do not load."""
    capability = compute_capability()
    if not capability or any(built <= capability < (built[0] + 1, 0) for built in KERNELS):
        return ADVICE
    return (
        "ONNX Runtime has no kernels for this GPU, whose compute capability is {}.{}; "
        "use one of 7.5, 8.x, 9.0 or 12.x, or set OCUSCREEN_DEVICE=cpu"
    ).format(*capability)


def load(graphs: Mapping[str, bytes], gpu: Gpu) -> dict[str, "GpuGraph"]:
    if gpu.provider not in onnxruntime.get_available_providers():
        raise NoGpu(f"this build of ONNX Runtime has no CUDA; on x86-64, {ADVICE}")
    try:
        if gpu.provider == CUDA:
            with redirect_stdout(io.StringIO()):  # it prints each library that it cannot find
                onnxruntime.preload_dlls()
        return {name: GpuGraph(graph, gpu) for name, graph in graphs.items()}
    except NoGpu:
        raise
    except Exception as error:  # ONNX Runtime's own errors have no common root
        raise NoGpu(f"the networks did not load on it ({error}); {_advice()}") from error


def finite(outputs: dict[str, Floats]) -> dict[str, Floats]:
    """Passes outputs on only if all are finite: an overflow must not be read as a healthy eye."""
    if not all(np.isfinite(values).all() for values in outputs.values()):
        raise OverflowError("a network overflowed in half precision; set OCUSCREEN_DEVICE=cpu")
    return outputs


class GpuGraph:
    """One graph on the GPU.

    Takes any number of rows. When memory runs out, it halves its batch size for good.
    """

    def __init__(self, graph: bytes, gpu: Gpu) -> None:
        self._graph, self._gpu, self.batch = graph, gpu, gpu.batch
        self._bound: _Bound | None = None
        self._lock = threading.Lock()
        self(None)

    def __call__(self, inputs: Rows | None) -> dict[str, Floats]:
        """Runs a batch; with no inputs, a blank one."""
        with self._lock:
            while True:
                try:
                    self._bound = self._bound or self._self_tested()
                    return self._bound.run(inputs or self._bound.blanks)
                except Exception as error:
                    if self.batch == 1 or not OUT_OF_MEMORY.search(str(error)):
                        raise
                self._bound, self.batch = None, self.batch // 2

    def _self_tested(self) -> "_Bound":
        bound = _Bound(self._graph, self._gpu, self.batch)
        if not excess(bound.run, CpuGraph(self._graph), bound.blanks) <= 1:  # which NaN is not
            raise NoGpu("its answers for test pictures are not the CPU's")
        return bound


class _Bound:
    def __init__(self, graph: bytes, gpu: Gpu, batch: int) -> None:
        from ocuscreen.inference.gpu.fp16 import in_half

        options, place = onnxruntime.SessionOptions(), "cpu"
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if gpu.provider == CUDA:
            place = "cuda"
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        providers = [(gpu.provider, dict(gpu.options))]
        self._session = session = onnxruntime.InferenceSession(
            in_half(graph, batch), options, providers, enable_fallback=False
        )
        if gpu.provider not in session.get_providers():
            raise RuntimeError("the CUDA libraries are missing")
        self._batch, self._binding = batch, session.io_binding()
        self.blanks, answers = (
            {each.name: np.zeros(each.shape, TYPES[each.type]) for each in side}
            for side in (session.get_inputs(), session.get_outputs())
        )
        self._staged = {name: blank.copy() for name, blank in self.blanks.items()}
        self._inputs, self._outputs = (
            {n: onnxruntime.OrtValue.ortvalue_from_numpy(a.copy(), place) for n, a in side.items()}
            for side in (self.blanks, answers)
        )
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        for name, value in self._outputs.items():
            self._binding.bind_ortvalue_output(name, value)

    def run(self, inputs: Rows) -> dict[str, Floats]:
        parts = [
            self._run({name: rows[start : start + self._batch] for name, rows in inputs.items()})
            for start in range(0, len(next(iter(inputs.values()))), self._batch)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in self._outputs}

    def _run(self, inputs: Rows) -> dict[str, Floats]:
        for name, rows in inputs.items():
            np.stack(rows, out=self._staged[name][: len(rows)])
            self._inputs[name].update_inplace(self._staged[name])
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding)
        return {name: value.numpy()[: len(rows)].copy() for name, value in self._outputs.items()}
