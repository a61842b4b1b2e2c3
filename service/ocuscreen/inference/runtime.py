"""Runs a bundle's graphs in ONNX Runtime, on CUDA where there is a GPU."""

import ctypes
import os
import sys
from typing import Any, Literal

import onnxruntime
import structlog

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.inference.bundle import Bundle

Device = Literal["auto", "cpu", "cuda"]
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
log = structlog.get_logger()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Networks:
    """Safe to call from several threads. A call uses one core: callers set the parallelism."""

    def __init__(self, bundle: Bundle[Any], device: Device = "auto") -> None:
        self.device: Literal["cpu", "cuda"] = "cpu"
        if device == "cuda" or (device == "auto" and _has_gpu()):
            try:
                self._sessions = _cuda_sessions(bundle)
                self.device = "cuda"
            except RuntimeError as error:
                if device == "cuda":
                    raise InvalidSettings(f"OCUSCREEN_DEVICE is cuda, but {error}") from error
                log.warning("the GPU is not usable, so the CPU is used", cause=str(error))
        if self.device == "cpu":
            self._sessions = _sessions(bundle, [CPU])

    def run(self, graph: str, **inputs: Any) -> dict[str, Floats]:
        session = self._sessions[graph]
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))


def _has_gpu() -> bool:
    """Asks the driver: ONNX Runtime lists CUDA as available whenever it was built with it."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


def _cuda_sessions(bundle: Bundle[Any]) -> dict[str, onnxruntime.InferenceSession]:
    if not _has_gpu() or CUDA not in onnxruntime.get_available_providers():
        raise RuntimeError("there is no usable NVIDIA GPU")
    onnxruntime.preload_dlls()
    # TF32 and timed kernel choice would make answers differ from the CPU's, and between starts.
    options = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
    sessions = _sessions(bundle, [(CUDA, options), CPU])
    if any(CUDA not in session.get_providers() for session in sessions.values()):
        raise RuntimeError("the CUDA libraries did not load; install ocuscreen's 'gpu' extra")
    return sessions


def _sessions(bundle: Bundle[Any], providers: list[Any]) -> dict[str, onnxruntime.InferenceSession]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return {
        name: onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
        for name, graph in bundle.graphs.items()
    }
