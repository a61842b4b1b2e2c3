"""Sends DICOM objects by STOW-RS (PS3.18 10.5)."""

import io
import uuid
from collections.abc import Sequence

from pydicom import Dataset

from ocuscreen.destinations.pacs import check_failure
from ocuscreen.destinations.web import HttpEndpoint
from ocuscreen.domain.errors import DeliveryDeclined

ACCEPT = {"Accept": "application/dicom+json"}
NONE_STORED = 409
PROCESSING_FAILURE = 0x0110


def store(web: HttpEndpoint, datasets: Sequence[Dataset]) -> None:
    """Sends the objects, and returns once the peer has listed every one as stored."""
    boundary, body = uuid.uuid4().hex, []
    for dataset in datasets:
        file = io.BytesIO()
        dataset.save_as(file, enforce_file_format=True)
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\n"
        body += [f"{head}Content-Length: {file.tell()}\r\n\r\n".encode(), file.getvalue(), b"\r\n"]
    kind = f'multipart/related; type="application/dicom"; boundary={boundary}'
    answer = web.call(
        "POST",
        "/studies",
        also=NONE_STORED,
        content=b"".join([*body, f"--{boundary}--\r\n".encode()]),
        headers={"Content-Type": kind, **ACCEPT},
    )
    receipt = Dataset.from_json(web.json(answer), lambda *_: b"")
    failed = receipt.get("FailedSOPSequence") or []
    for item in failed:
        check_failure(item.get("FailureReason") or PROCESSING_FAILURE)
    listed = [*failed, *(receipt.get("ReferencedSOPSequence") or [])]
    named = {item.get("ReferencedSOPInstanceUID") for item in listed}
    if not named >= {dataset.SOPInstanceUID for dataset in datasets}:
        raise DeliveryDeclined("the PACS did not list every object as stored")


def probe(web: HttpEndpoint) -> str:
    web.call("GET", "/studies", params={"StudyInstanceUID": "2.25.0"}, headers=ACCEPT)
    return "it answers a DICOMweb search"
