"""Makes studies, sends them by every way in, and audits the reports that come out."""

import io
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import httpx
from PIL import Image, ImageOps
from pydicom import Dataset, uid

from demo.camera import photograph, push, retina_jpeg
from demo.service import Service

GRADED_PX, THUMBNAIL_PX, GRADED_EVERY = 480, 64, 10
"""Most studies are thumbnails, which are quickly reported as ungradable, with no overlay."""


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
