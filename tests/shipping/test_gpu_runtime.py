"""What is installed for a GPU, and what those who have the wrong one are told."""

import mmap
import struct
import tomllib
from pathlib import Path

import onnxruntime
import pytest
from packaging.requirements import Requirement

from ocuscreen.inference.gpu import cuda
from tests.outside import ROOT

LIBRARY = Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so"
FATBIN = bytes.fromhex("50ed55ba01001000")
with_cuda = pytest.mark.skipif(not LIBRARY.exists(), reason="needs ONNX Runtime's CUDA build")


@pytest.mark.parametrize(
    ("system", "machine", "runtime"),
    [
        ("linux", "x86_64", "onnxruntime-gpu"),
        ("win32", "AMD64", "onnxruntime-gpu"),
        ("linux", "aarch64", "onnxruntime"),
        ("darwin", "arm64", "onnxruntime"),
        ("darwin", "x86_64", "onnxruntime"),
    ],
)
def test_the_gpu_extra_leaves_each_platform_with_one_runtime(system, machine, runtime):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    asked = map(Requirement, project["dependencies"] + project["optional-dependencies"]["gpu"])
    platform = {"sys_platform": system, "platform_machine": machine}
    names = {each.name for each in asked if not each.marker or each.marker.evaluate(platform)}
    assert {name for name in names if name.startswith("onnxruntime")} == {runtime}


@with_cuda
def test_the_gpus_that_are_named_are_those_that_the_runtime_has_kernels_for():
    found, start = set(), 0
    with LIBRARY.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        while (start := data.find(FATBIN, start)) >= 0:
            start, end = start + 16, start + 16 + struct.unpack_from("<Q", data, start + 8)[0]
            while start < end:
                kind, header, payload, version = struct.unpack_from("<HxxIQ12xI", data, start)
                found.add(("ptx" if kind == 1 else "binary", divmod(version, 10)))
                start += header + payload
    assert found == {("binary", capability) for capability in cuda.KERNELS}


@with_cuda
@pytest.mark.parametrize(
    ("capability", "says"),
    [((7, 0), "capability is 7.0"), ((10, 0), "capability is 10.0"), ((8, 7), "'gpu' extra")],
)
def test_a_gpu_that_fails_is_explained_and_nothing_is_printed(
    capability, says, monkeypatch, capsys
):
    monkeypatch.setattr(cuda, "compute_capability", lambda: capability)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcublas"))
    with pytest.raises(cuda.NoGpu, match=says):
        cuda.load({"graph": b"not one that loads"}, cuda.Gpu())
    assert capsys.readouterr().out == ""
