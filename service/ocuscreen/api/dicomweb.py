"""STOW-RS (PS3.18 10.5): DICOM objects over HTTP, taken as the node takes a C-STORE."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from pydicom import Dataset

from ocuscreen.api.dependencies import Submitter, TheService
from ocuscreen.api.multipart import boundary_of, parts_of
from ocuscreen.api.problems import documented
from ocuscreen.domain.errors import Busy, Misdirected, OcuscreenError, status_of
from ocuscreen.domain.results import DicomSource
from ocuscreen.imaging.file import File
from ocuscreen.workflows.service import Service


class DicomJson(JSONResponse):
    media_type = "application/dicom+json"


_RECEIPT = {"content": {DicomJson.media_type: {"schema": {"type": "object"}}}}
router = APIRouter(
    prefix="/dicomweb",
    tags=["dicomweb"],
    default_response_class=DicomJson,
    responses={
        200: {"description": "Every object is stored", **_RECEIPT},
        202: {"description": "Some are stored", **_RECEIPT},
        409: {"description": "None is stored", **_RECEIPT},
        **documented(415, 421, 429),
    },
)
BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"multipart/related": {"schema": {"type": "string", "format": "binary"}}},
    }
}


@router.post("/studies", openapi_extra=BODY)
async def store_instances(request: Request, service: TheService, caller: Submitter) -> DicomJson:
    """Each study is screened once it has gone quiet."""
    return await _store(request, service, caller.name, None)


@router.post("/studies/{study_uid}", openapi_extra=BODY)
async def store_in_study(
    request: Request, service: TheService, caller: Submitter, study_uid: str
) -> DicomJson:
    """An object of another study is refused."""
    return await _store(request, service, caller.name, study_uid)


async def _store(request: Request, service: Service, sender: str, study: str | None) -> DicomJson:
    if not (boundary := boundary_of(request, "multipart/related")):
        raise HTTPException(415, 'send multipart/related; type="application/dicom"; boundary=...')
    async with parts_of(request, boundary) as received:
        if not (parts := [part.path for part in received]):
            raise HTTPException(400, "the body has no part")
        threads = request.app.state.screening_threads
        return await to_thread.run_sync(_accept, service, parts, sender, study, limiter=threads)


def _accept(service: Service, parts: Sequence[Path], sender: str, study: str | None) -> DicomJson:
    """Stores each part and builds the receipt.

    An outage or a full backlog fails the whole request, which is safe to send again.
    """
    stored, failed = [], []
    for part in parts:
        try:
            stored.append(_item(service.intake.accept(part, sender, study)))
        except (Busy, Misdirected):
            raise
        except OcuscreenError as error:
            service.metrics.refusals.labels("stow", error.code).inc()
            failed.append(_item(_source(part)))
            failed[-1].FailureReason = status_of(error)
    receipt = Dataset()
    receipt.RetrieveURL = ""  # required, and empty where there is no WADO-RS
    if stored:
        receipt.ReferencedSOPSequence = stored
    if failed:
        receipt.FailedSOPSequence = failed
    return DicomJson(receipt.to_json_dict(), 200 if not failed else 202 if stored else 409)


def _source(part: Path) -> DicomSource | None:
    with suppress(OcuscreenError):
        if header := File.of(part.name, part).header:
            return header.source
    return None


def _item(source: DicomSource | None) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = source.sop_class_uid if source else ""
    item.ReferencedSOPInstanceUID = source.sop_instance_uid if source else ""
    return item
