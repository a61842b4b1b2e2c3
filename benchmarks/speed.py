"""Times each way in on camera-sized JPEGs, beside one bare ResNet-50 pass. Linux only.

The clients, the PACS and the EMR run on the same cores as the service.
"""

import argparse
import http.client
import io
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydicom import uid

from demo.camera import photograph, push, retina_jpeg
from demo.peers import Emr, Pacs
from demo.service import Service, wait_for
from ocuscreen.imaging.geometry import cut, field_of_view
from ocuscreen.inference.runtime import cores

SIZES = {"0.3": (640, 480), "3": (2048, 1536), "24": (6000, 4000)}
BOUNDARY = "benchmark"


def as_camera_jpeg(image: Image.Image, size: tuple[int, int], seed: int) -> bytes:
    """Scaled up and given sensor noise, which is most of what makes a JPEG slow to decode."""
    pixels = np.asarray(image.convert("RGB"))
    field = Image.fromarray(cut(pixels, field_of_view(pixels), size[1]))
    clean = np.asarray(ImageOps.pad(field, size))
    noise = np.random.default_rng(seed).standard_normal(clean.shape, np.float32) * 2.5
    buffer = io.BytesIO()
    Image.fromarray((clean + noise).clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=95)
    return buffer.getvalue()


def post(service: Service, jpeg: bytes, context: str) -> tuple[float, bool]:
    """The latency, and whether the image went through every network."""
    part = f"--{BOUNDARY}\r\nContent-Disposition: form-data; name="
    head = f'{part}"context"\r\n\r\n{context}\r\n{part}"images"; filename="x"\r\n\r\n'
    headers = {
        "Authorization": f"Bearer {service.key}",
        "Content-Type": f"multipart/form-data; boundary={BOUNDARY}",
    }
    body = head.encode() + jpeg + f"\r\n--{BOUNDARY}--\r\n".encode()
    started = time.perf_counter()
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"))
    connection.request("POST", "/v1/screen", body, headers)
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    assert response.status == 200, answer
    return time.perf_counter() - started, b'"probability"' in answer


def rest(
    service: Service, jpegs: list[bytes], clients: int, count: int, context: str = "{}"
) -> str:
    rates, latencies, graded = [], [], []
    with ThreadPoolExecutor(clients) as pool:
        for _ in range(3):
            started = time.perf_counter()
            for latency, was_graded in pool.map(
                lambda jpeg: post(service, jpeg, context), islice(cycle(jpegs), count)
            ):
                latencies.append(1000 * latency)
                graded.append(was_graded)
            rates.append(count / (time.perf_counter() - started))
    median, slow = np.quantile(latencies, [0.5, 0.95])
    return (
        f"{statistics.median(rates):.1f}/s ({min(rates):.1f} to {max(rates):.1f}), "
        f"median {median:.0f} ms, p95 {slow:.0f} ms, {np.mean(graded):.0%} graded"
    )


def dicom(service: Service, pacs: Pacs, emr: Emr, jpegs: list[bytes], studies: int) -> str:
    pairs, images = [], cycle(jpegs)
    for _ in range(studies):
        study = {"StudyInstanceUID": uid.generate_uid(), "PatientID": "pushed"}
        pairs.append([photograph(next(images), ImageLaterality=side, **study) for side in "RL"])
    started = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: push(service.dicom_port, *pair), pairs))
    wait_for(lambda: len(emr.of_patient("pushed")) >= studies)
    wait_for(lambda: b'queue="pacs"} 0.0' in service.fetch("/metrics"))
    assert sum(dataset.Modality == "SR" for dataset in pacs.received) == studies
    return f"{2 * studies / (time.perf_counter() - started):.1f} images/s"


def command_line(folder: Path, jpegs: list[bytes], count: int) -> str:
    folder.mkdir()
    for number, jpeg in enumerate(islice(cycle(jpegs), count)):
        (folder / f"{number}.jpg").write_bytes(jpeg)
    started = time.perf_counter()
    subprocess.check_output([sys.executable, "-m", "ocuscreen", "screen", "--json", folder])
    seconds = time.perf_counter() - started
    return f"{seconds:.1f} s, {count / seconds:.1f}/s"


def resnet50() -> str:
    """The least that the H-UQ-MFF paper's own pipeline can cost: one pass at 512 px."""
    import onnxruntime
    import timm
    import torch

    from ocuscreen.training.export import export

    image = torch.zeros(2, 3, 512, 512)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    graph = export(timm.create_model("resnet50"), {"x": image}, ["y"])
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    seconds = []
    for _ in range(15):
        started = time.perf_counter()
        session.run(None, {"x": image[:1].numpy()})
        seconds.append(time.perf_counter() - started)
    return f"{1 / statistics.median(seconds):.1f}/s, {1000 * statistics.median(seconds):.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", nargs="*", type=Path, help="else the CC0 photograph")
    sources = parser.parse_args().photographs or [io.BytesIO(retina_jpeg())] * 8
    jpegs = {
        name: [
            as_camera_jpeg(Image.open(source), size, seed)
            for seed, source in enumerate(sources[: 2 if name == "24" else 40])
        ]
        for name, size in SIZES.items()
    }
    usual = jpegs["3"]
    print(f"{cores()} cores; 3 MP files of {np.mean([len(j) for j in usual]) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as folder, Pacs() as pacs, Emr() as emr:
        peers = {"pacs_url": pacs.url, "emr_url": emr.url}
        started = time.perf_counter()
        with Service(Path(folder), study_quiet_seconds=1, **peers) as service:
            print(f"Ready after: {time.perf_counter() - started:.1f} s")
            for clients, count in ((1, 20), (8, 96), (64, 128)):
                print(f"REST, 3 MP, {clients} clients:", rest(service, usual, clients, count))
            named = '{"patient": {"id": "posted"}}'
            print("REST, 3 MP, 8 clients, with ORUs:", rest(service, usual, 8, 96, named))
            for name, count in (("0.3", 48), ("24", 16)):
                print(f"REST, {name} MP, 8 clients:", rest(service, jpegs[name], 8, count))
            print("C-STORE to SR, overlays and ORU:", dicom(service, pacs, emr, usual, 60))
            status = Path(f"/proc/{service.process.pid}/status").read_text()
            peak_kib = int(re.findall(r"VmHWM:\s+(\d+)", status)[0])
            print(f"The service's peak memory: {peak_kib * 1024 / 1e6:.0f} MB")
        for count in (1, 200):
            print(
                f"Command line, {count} files:",
                command_line(Path(folder, str(count)), usual, count),
            )
    print("One bare ResNet-50 pass at 512 px:", resnet50())


if __name__ == "__main__":
    main()
