"""Kills the service at random moments, while the PACS and the EMR go up and down.

Studies come by every way in, and are sent again until they are acknowledged, as a PACS would.
"""

import argparse
import io
import json
import random
import re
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

GRADED_PX, THUMBNAIL_PX, GRADED_EVERY = 480, 64, 10
"""Most studies are thumbnails, which are quickly reported as ungradable, with no overlay."""
SENDERS = 3
WAYS = ("c-store", "c-store", "c-store", "stow", "rest", "rest-async")


@dataclass(frozen=True)
class Outcome:
    acknowledged: int
    kills: int
    outages: int
    corrected: int
    repeats: int
    """Reports that came again, identical, because a kill or an outage ate the acknowledgement."""
    faults: list[str]


def related(*datasets: Dataset) -> dict:
    """Builds the arguments of a STOW-RS request."""
    body = io.BytesIO()
    for dataset in datasets:
        body.write(b"--part\r\nContent-Type: application/dicom\r\n\r\n" + _file(dataset) + b"\r\n")
    kind = 'multipart/related; type="application/dicom"; boundary=part'
    return {"content": body.getvalue() + b"--part--\r\n", "headers": {"Content-Type": kind}}


def _file(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def two_eye_studies(count: int) -> Iterator[list[Dataset]]:
    jpegs = defaultdict(dict)
    for size in (GRADED_PX, THUMBNAIL_PX):
        left = Image.open(io.BytesIO(retina_jpeg())).resize((size, size), Image.LANCZOS)
        for side, image in {"R": ImageOps.mirror(left), "L": left}.items():
            image.save(file := io.BytesIO(), "JPEG", quality=92)
            jpegs[size][side] = file.getvalue()
    for number in range(count):
        study = {"StudyInstanceUID": uid.generate_uid(), "PatientID": f"P{number}"}
        eyes = jpegs[THUMBNAIL_PX if number % GRADED_EVERY else GRADED_PX]
        yield [photograph(jpeg, ImageLaterality=side, **study) for side, jpeg in eyes.items()]


def send_study(service: Service, client: httpx.Client, pair: list[Dataset], way: str) -> bool:
    """Sends a study, and says whether all of it was acknowledged."""
    with suppress(httpx.TransportError, RuntimeError, AttributeError):  # the last two: pynetdicom
        if way == "c-store":
            return push(service.dicom_port, *pair) == [0] * len(pair)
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
    pairs, acknowledged, received = list(two_eye_studies(studies)), [], {Pacs: [], Emr: []}
    moments = sorted(chance.randrange(1, studies) for _ in range(kills))
    with ExitStack() as stack:
        ports = {kind: stack.enter_context(closed_port()) for kind in received}
        service = Service(
            folder,
            pacs_url=f"dicom://PACS@{LOOPBACK}:{ports[Pacs]}",
            emr_url=f"mllp://{LOOPBACK}:{ports[Emr]}",
            study_quiet_seconds=0.3,
            study_incomplete_seconds=0.3,  # so a kill between two eyes gives a correction
        )
        client = stack.enter_context(service.client())
        stack.enter_context(service)
        peers = stack.enter_context(ThreadPoolExecutor())
        senders = stack.enter_context(ThreadPoolExecutor(SENDERS))
        stack.callback(calm.set)

        def start(kind: type) -> Pacs | Emr:
            return kind(ports[kind], received=received[kind])

        def send(pair: list[Dataset], way: str) -> None:
            while not calm.is_set():
                if send_study(service, client, pair, way):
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
            wait_for(lambda: is_idle(service), 300 + studies)
        found = {one.PatientID: service.screenings(one.StudyInstanceUID) for one, _ in acknowledged}
    corrected = sum(s["revision"] > 1 for screenings in found.values() for s in screenings)
    repeats, faults = audit(found, received[Pacs], received[Emr])
    return Outcome(len(acknowledged), len(moments), outages, corrected, repeats, faults)


def is_idle(*replicas: Service) -> bool:
    """Whether every queue is empty.

    One replica gives the depths for all. For a moment after its death, none does.
    """
    time.sleep(0.5)
    with suppress(OSError):
        scraped = b"".join(replica.fetch("/metrics") for replica in replicas).decode()
        depths = re.findall(r'^ocuscreen_queue_depth{queue="(\w+)"} (.+)', scraped, re.M)
        return "studies" in dict(depths) and all(depth == "0.0" for _, depth in depths)
    return False


def audit(
    found: dict[str, list[dict]], objects: list[Dataset], messages: list[str]
) -> tuple[int, list[str]]:
    """How many reports were repeats; and whatever was lost, doubled, changed or out of order.

    `found` has each patient's screenings, as the service gives them.
    """
    arrivals = defaultdict(list)  # of each patient and kind: revision, identifier and content
    for dataset in objects:
        kind = "SR" if dataset.Modality == "SR" else f"overlay {dataset.Laterality}"
        arrival = int(dataset.InstanceNumber), dataset.SOPInstanceUID, hash(_file(dataset))
        arrivals[dataset.PatientID, kind].append(arrival)
    for message in messages:
        patient_id = message.split("\rPID|1||")[1].split("^")[0]
        (revision,) = re.findall(r"\|Revision (\d+):", message) or [1]
        arrivals[patient_id, "ORU"].append((int(revision), message.split("|")[9], hash(message)))
    faults = []
    for patient_id, screenings in found.items():
        if [len(screening["images"]) for screening in screenings] != [2]:
            faults.append(f"{patient_id} does not have one screening of two images")
            continue
        last, images = screenings[0]["revision"], screenings[0]["images"]
        overlays = [f"overlay {image['eye'][0].upper()}" for image in images if image["findings"]]
        for kind in ("SR", "ORU", *overlays):
            came = arrivals[patient_id, kind]
            order = [revision for revision, *_ in came]
            # An eye has no overlay in the revisions before it came.
            first = min(order, default=last) if kind in overlays else 1
            distinct = sorted(revision for revision, *_ in set(came))
            if distinct != list(range(first, last + 1)) or order != sorted(order):
                faults.append(f"{patient_id} has {last} revisions, and its {kind} came as {came}")
    return sum(len(came) - len(set(came)) for came in arrivals.values()), faults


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
