"""Kills the service at random moments, while the PACS and the EMR go up and down.

Studies come by every way in, and are sent again until they are acknowledged, as a PACS would.
"""

import argparse
import io
import json
import random
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from PIL import Image, ImageOps
from pydicom import Dataset, uid

from demo.camera import photograph, push, retina_jpeg
from demo.peers import LOOPBACK, Emr, Pacs
from demo.service import Service, closed_port, wait_for

SIDE_PX = 480
SENDERS = 3
WAYS = ("c-store", "c-store", "c-store", "stow", "rest", "rest-async")


@dataclass(frozen=True)
class Outcome:
    acknowledged: int
    kills: int
    outages: int
    repeats: int
    """Reports that came again, identical, because a kill or an outage ate the acknowledgement."""
    faults: list[str]


def related(*datasets: Dataset) -> dict:
    """The arguments of a STOW-RS request."""
    body = io.BytesIO()
    for dataset in datasets:
        body.write(b"--part\r\nContent-Type: application/dicom\r\n\r\n" + _file(dataset) + b"\r\n")
    kind = 'multipart/related; type="application/dicom"; boundary=part'
    return {"content": body.getvalue() + b"--part--\r\n", "headers": {"Content-Type": kind}}


def _file(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _studies(count: int) -> Iterator[list[Dataset]]:
    left = Image.open(io.BytesIO(retina_jpeg())).resize((SIDE_PX, SIDE_PX), Image.LANCZOS)
    jpegs = {"R": io.BytesIO(), "L": io.BytesIO()}
    ImageOps.mirror(left).save(jpegs["R"], "JPEG", quality=92)
    left.save(jpegs["L"], "JPEG", quality=92)
    for number in range(count):
        study = {"StudyInstanceUID": uid.generate_uid(), "PatientID": f"P{number}"}
        yield [photograph(j.getvalue(), ImageLaterality=s, **study) for s, j in jpegs.items()]


def _send(service: Service, client: httpx.Client, pair: list[Dataset], way: str) -> bool:
    """Whether the whole study was acknowledged."""
    with suppress(httpx.TransportError, RuntimeError, AttributeError):  # the last two: pynetdicom
        if way == "c-store":
            return push(service.dicom_port, *pair) == [0, 0]
        if way == "stow":
            return client.post("/v1/dicomweb/studies", **related(*pair)).status_code == 200
        headers = {"Idempotency-Key": pair[0].PatientID}
        headers |= {"Prefer": "respond-async"} if way == "rest-async" else {}
        files = [("images", (image.ImageLaterality, _file(image))) for image in pair]
        return client.post("/v1/screen", files=files, headers=headers).is_success
    return False


def _flap(start: Callable, chance: random.Random, calm: threading.Event) -> int:
    """Runs a peer, with outages, until things calm down. It gives the number of outages."""
    outages = 0
    while not calm.is_set():
        with start():
            calm.wait(chance.uniform(3, 15))
        outages += not calm.wait(chance.uniform(0.2, 3))
    return outages


def run(folder: Path, studies: int, kills: int, seed: int) -> Outcome:
    chance, calm = random.Random(seed), threading.Event()
    pairs, acknowledged, received = list(_studies(studies)), [], {Pacs: [], Emr: []}
    moments = sorted(chance.randrange(1, studies) for _ in range(kills))
    with ExitStack() as stack:
        ports = {kind: stack.enter_context(closed_port()) for kind in received}
        service = Service(
            folder,
            pacs_url=f"dicom://PACS@{LOOPBACK}:{ports[Pacs]}",
            emr_url=f"mllp://{LOOPBACK}:{ports[Emr]}",
            study_quiet_seconds=0.3,
        )
        headers = {"Authorization": f"Bearer {service.key}"}
        client = httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False)
        stack.enter_context(client)
        stack.enter_context(service)
        peers = stack.enter_context(ThreadPoolExecutor())
        senders = stack.enter_context(ThreadPoolExecutor(SENDERS))
        stack.callback(calm.set)

        def start(kind: type) -> Pacs | Emr:
            return kind(ports[kind], received=received[kind])

        def send(pair: list[Dataset], way: str) -> None:
            while not calm.is_set():
                if _send(service, client, pair, way):
                    return acknowledged.append(pair)
                time.sleep(1)
            return None

        flapping = [
            peers.submit(_flap, lambda k=kind: start(k), random.Random(chance.random()), calm)
            for kind in received
        ]
        sending = [senders.submit(send, pair, chance.choice(WAYS)) for pair in pairs]
        for moment in moments:
            wait_for(lambda moment=moment: len(acknowledged) >= moment, 600)
            time.sleep(chance.uniform(0, 1.5))  # a second kill may so land in the start-up
            service.process.kill()
            service.process.wait()
            service.start()
        for sent in sending:
            sent.result(600)
        calm.set()
        outages = sum(each.result() for each in flapping)
        with start(Pacs), start(Emr):
            wait_for(lambda: _is_idle(service), 300 + studies)
        found = [service.screenings(pair[0].StudyInstanceUID) for pair in acknowledged]
        repeats, faults = _audit(acknowledged, found, received[Pacs], received[Emr])
    return Outcome(len(acknowledged), len(moments), outages, repeats, faults)


def _is_idle(service: Service) -> bool:
    time.sleep(0.5)
    with suppress(OSError):
        lines = service.fetch("/metrics").decode().splitlines()
        return all(
            line.endswith(" 0.0") for line in lines if line.startswith("ocuscreen_queue_depth")
        )
    return False


def _audit(
    pairs: list[list[Dataset]], found: list[list[dict]], objects: list[Dataset], messages: list[str]
) -> tuple[int, list[str]]:
    """How many reports were repeats; and whatever was lost, or came under two identities."""
    reports: dict[tuple[str, str], dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for dataset in objects:
        kind = "SR" if dataset.Modality == "SR" else f"overlay {dataset.Laterality}"
        content = dataset.StudyInstanceUID, hash(_file(dataset))
        reports[dataset.PatientID, kind][dataset.SOPInstanceUID].append(content)
    for message in messages:
        patient_id = message.split("\rPID|1||")[1].split("^")[0]
        reports[patient_id, "ORU"][message.split("|")[9]].append(message)
    faults = []
    for (first, _), screenings in zip(pairs, found, strict=True):
        if (seen := [(s["revision"], len(s["images"])) for s in screenings]) != [(1, 2)]:
            faults.append(f"{first.PatientID}: (revision, images) of its screenings are {seen}")
        for kind in ("SR", "ORU", "overlay R", "overlay L"):
            versions = [len(set(tries)) for tries in reports[first.PatientID, kind].values()]
            if versions != [1]:
                faults.append(f"{first.PatientID}: each {kind} identity's versions: {versions}")
    repeats = sum(len(tries) - 1 for sent in reports.values() for tries in sent.values())
    return repeats, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"studies": 1000, "kills": 50, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        outcome = run(Path(folder), **vars(parser.parse_args()))
    print(json.dumps(vars(outcome), indent=2))
    raise SystemExit(bool(outcome.faults))


if __name__ == "__main__":
    main()
