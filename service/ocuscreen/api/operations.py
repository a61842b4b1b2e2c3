"""The routes that probes and Prometheus call. They need no key and give no patient data."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from ocuscreen.domain.vocabulary import Modality

router = APIRouter(tags=["operations"])


class Readiness(BaseModel):
    ready: bool
    checks: dict[str, bool]
    device: Literal["cpu", "cuda"]
    models: dict[Modality, str]


class Exposition(Response):
    media_type = CONTENT_TYPE_PLAIN_0_0_4


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness}})
def readyz(request: Request, response: Response) -> Readiness:
    """HTTP and DICOM both take work."""
    readiness: Readiness = request.app.state.readiness()
    response.status_code = 200 if readiness.ready else 503
    return readiness


@router.get("/metrics", response_class=Exposition)
def metrics(request: Request) -> Exposition:
    return Exposition(generate_latest(request.app.state.service.metrics.registry))
