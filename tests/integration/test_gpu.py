"""The GPU's graphs and processes. Each test runs on the CPU's kernels, and on CUDA if it can."""

import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from urllib.error import HTTPError

import numpy as np
import onnx
import psutil
import pytest
from PIL import Image

from demo.camera import volume
from demo.service import Service, wait_for
from ocuscreen.domain.errors import Busy, UnreadableImage
from ocuscreen.imaging.file import File
from ocuscreen.imaging.geometry import Square, cut
from ocuscreen.inference.cpu import CpuGraph
from ocuscreen.inference.gpu import cuda
from ocuscreen.inference.gpu.fp16 import in_half
from ocuscreen.inference.runtime import Networks
from ocuscreen.metrics import Metrics
from ocuscreen.screening import executors
from ocuscreen.screening.models import read_models
from ocuscreen.screening.pipeline import Task
from tests.pictures import DISC, file_of, retina_image, right_eye_jpeg, saved
from tests.scans import public_scans

MODELS = read_models()
GRAPHS = MODELS.fundus.graphs | MODELS.oct.graphs | MODELS.gate.graphs
STAND_IN = cuda.Gpu(1, "CPUExecutionProvider", {})
needs_gpu = pytest.mark.skipif(not cuda.has_gpu(), reason="needs an NVIDIA GPU")
GPUS = [pytest.param(STAND_IN, id="cpu"), pytest.param(cuda.Gpu(), id="cuda", marks=needs_gpu)]


def crops(count):
    size, pixels = MODELS.fundus.description.preprocessing.crop_px, np.asarray(retina_image())
    return np.stack([cut(pixels, Square(*DISC[:2], 380 + 9 * n), size) for n in range(count)])


def outliner(gpu):
    return cuda.load({"outline": MODELS.fundus.graphs["outline"]}, gpu)["outline"]


@pytest.fixture(scope="module", params=GPUS)
def executor(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(executors, "MOST_WORKERS", 1)
        patch.setattr(executors, "RETRY_SECONDS", 0.1)
        with closing(executors.GpuExecutor(MODELS, Metrics(), request.param)) as executor:
            yield executor


def see(executor, data):
    return executor.submit(Task([File.of("x", data)])).result(120).served


def test_the_backbone_is_halved_and_the_head_is_not():
    graph = onnx.load_from_string(in_half(MODELS.fundus.graphs["disc"], 4))
    onnx.checker.check_model(graph, full_check=True)
    operators = {node.op_type for node in graph.graph.node}
    assert not operators & {"QuantizeLinear", "DequantizeLinear", "Shape"}
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in graph.graph.initializer}
    halved = sum(each.size for each in weights.values() if each.dtype == np.float16)
    assert halved > 0.8 * sum(each.size for each in weights.values())
    assert {each.dtype.name for name, each in weights.items() if ".head." in name} == {"float32"}


@pytest.mark.parametrize("gpu", GPUS)
def test_any_number_of_images_get_the_cpus_answers_whatever_is_beside_them(gpu):
    graph, given = outliner(replace(gpu, batch=2)), crops(3)
    found = graph({"crops": given})["regions"]
    expected = Networks(MODELS.fundus, "cpu").run("outline", crops=given)["regions"]
    assert ((found > 0) == (expected > 0)).mean() > 0.995
    np.testing.assert_array_equal(graph({"crops": given[1:2]})["regions"][0], found[1])


def test_out_of_memory_splits_the_batch(monkeypatch):
    graph, given = outliner(replace(STAND_IN, batch=2)), {"crops": crops(2)}
    expected, run = graph(given)["regions"], cuda._Bound._run

    def cramped(bound, inputs):
        if len(bound.blanks["crops"]) > 1:
            raise RuntimeError("CUDA failure 2: out of memory")
        return run(bound, inputs)

    monkeypatch.setattr(cuda._Bound, "_run", cramped)
    np.testing.assert_allclose(graph(given)["regions"], expected, atol=0.05)
    assert graph.batch == 1


@needs_gpu
def test_a_gpu_with_little_memory_gets_a_smaller_batch():
    options = {**cuda.Gpu().options, "gpu_mem_limit": str(96 * 2**20)}
    graph = outliner(cuda.Gpu(256, options=options))
    assert graph.batch < 256
    assert len(graph({"crops": crops(3)})["regions"]) == 3


@needs_gpu
def test_threads_share_a_bundle_on_the_gpu():
    networks, given = Networks(MODELS.fundus, "cuda"), crops(8)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda crop: networks.run("outline", crops=crop[None]), given))
    together = networks.run("outline", crops=given)["regions"]
    np.testing.assert_array_equal([each["regions"][0] for each in found], together)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_gpu_that_gives_stale_misplaced_or_overflowed_answers_is_refused(monkeypatch, name):
    cpu, first = CpuGraph(GRAPHS[name]), {}
    blanks = {
        each.name: np.zeros([4, *each.shape[1:]], cuda.TYPES[each.type])
        for each in cpu._session.get_inputs()
    }
    monkeypatch.setattr(cuda, "CpuGraph", lambda graph: cpu)
    for fault in (
        lambda output, values: first.setdefault(output, values),
        lambda output, values: values[::-1],
        lambda output, values: values * np.nan,
    ):

        def run(inputs, fault=fault):
            return {output: fault(output, values) for output, values in cpu(inputs).items()}

        faulty = SimpleNamespace(run=run, blanks=blanks)
        monkeypatch.setattr(cuda, "_Bound", lambda *_, faulty=faulty: faulty)
        with pytest.raises(cuda.NoGpu, match="not the CPU's"):
            cuda.load({name: GRAPHS[name]}, STAND_IN)


def test_an_overflow_is_an_error_and_never_a_result():
    with pytest.raises(OverflowError, match="OCUSCREEN_DEVICE=cpu"):
        cuda.finite({"logits": np.array([0, np.nan])})


@needs_gpu
def test_the_service_is_not_ready_while_its_gpu_is_lost(tmp_path):
    def checks():
        try:
            return json.loads(service.fetch("/readyz"))["checks"]
        except HTTPError as error:
            return json.load(error)["checks"] | {"status": error.code}

    with Service(tmp_path, device="cuda") as service:
        assert checks()["gpu"]
        max(psutil.Process(service.process.pid).children(), key=lambda p: p.pid).kill()
        assert wait_for(lambda: checks().get("status")) == 503
        wait_for(lambda: checks()["gpu"])


def test_each_caller_gets_the_cpus_result(executor, look, retina):
    scan = public_scans("DRUSEN")[0]
    files = [
        retina,
        right_eye_jpeg(),
        saved(Image.fromarray(scan)),
        file_of(volume([scan] * 5, None)),
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda data: see(executor, data), files))
    for found, expected in zip(results, map(look, files), strict=True):
        assert (found.modality, found.width) == (expected.modality, expected.width)
        assert found.findings.keys() == expected.findings.keys() != set()
        for name, result in expected.findings.items():
            assert found.findings[name].probability == pytest.approx(result.probability, abs=0.04)


def test_a_script_with_no_main_guard_is_not_run_again_by_the_workers(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from ocuscreen.inference.gpu.cuda import Gpu\n"
        "from ocuscreen.screening import models, router, worker_pool\n"
        "print('started', flush=True)\n"
        "m, gpu = models.read_models(), Gpu(1, 'CPUExecutionProvider', {})\n"
        "worker_pool.WorkerPool(m.oct.graphs, router.Descriptions.of(m), gpu, 1).stop()\n"
    )
    assert subprocess.check_output([sys.executable, script], timeout=300) == b"started\n"


def test_a_damaged_file_fails_alone(executor, retina):
    with pytest.raises(UnreadableImage, match="truncated"):
        see(executor, retina[:5000])
    assert executor.works


def test_a_lost_gpu_refuses_work_until_it_is_back(executor, retina):
    before = see(executor, retina)
    driver = executor._pool._processes[-1]
    assert driver in multiprocessing.active_children()
    driver.kill()
    wait_for(lambda: not executor.works)
    with pytest.raises(Busy, match="GPU"):
        see(executor, retina)
    wait_for(lambda: executor.works)
    assert (executor.device, see(executor, retina)) == ("cuda", before)
