"""Runs a bundle's graphs in ONNX Runtime, on CUDA where there is a GPU."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeVar

import joblib
import structlog

from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.inference.bundle import Bundle
from ocuscreen.inference.cpu import load_checked
from ocuscreen.inference.gpu import cuda

Device = Literal["auto", "cpu", "cuda"]
Opened = TypeVar("Opened")
log = structlog.get_logger()


def cores() -> int:
    """The number of cores that this process may use, within a container's CPU limit."""
    return int(joblib.cpu_count())


def on_gpu(device: Device, load: Callable[[], Opened]) -> Opened | None:
    """Loads something on the GPU, or gives None where the CPU is to be used."""
    if device == "cpu" or (device == "auto" and not cuda.has_gpu()):
        return None
    try:
        if not cuda.has_gpu():
            raise cuda.NoGpu("there is no usable NVIDIA GPU")
        return load()
    except cuda.NoGpu as error:
        if device == "cuda":
            raise InvalidSettings(f"OCUSCREEN_DEVICE is cuda, but {error}") from error
        log.warning("the GPU is not usable, so the CPU is used", cause=str(error))
        return None


class Runner(Protocol):
    def run(self, graph: str, **inputs: Any) -> dict[str, Floats]: ...


class Networks:
    """A bundle's graphs, loaded and checked. Safe to call from several threads."""

    def __init__(self, bundle: Bundle[Any], device: Device = "auto") -> None:
        on_cpu = load_checked(bundle)
        self._on_gpu = on_gpu(device, lambda: cuda.load(bundle.graphs, cuda.Gpu()))
        self.device: Literal["cpu", "cuda"] = "cuda" if self._on_gpu else "cpu"
        self._on_cpu = {} if self._on_gpu else on_cpu

    def run(self, graph: str, **inputs: Any) -> dict[str, Floats]:
        if self._on_gpu:
            return cuda.finite(self._on_gpu[graph](inputs))
        return self._on_cpu[graph](inputs)
