"""The routes that give a screening's overlays and reports as files."""

import io
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import JSONResponse
from PIL import Image
from pydicom import Dataset

from ocuscreen.api.dependencies import TheService
from ocuscreen.api.problems import documented
from ocuscreen.api.screenings import Stored
from ocuscreen.domain.findings import Finding
from ocuscreen.imaging.raster import save_overlay
from ocuscreen.reports import pdf
from ocuscreen.reports.fhir import MEDIA_TYPE, fhir_bundle
from ocuscreen.reports.oru import oru

router = APIRouter(
    prefix="/screenings/{screening_id}", tags=["reports"], responses=documented(403, 404)
)
Position = Annotated[int, Path(ge=0, description="In the screening's `images`, from 0")]


class Png(Response):
    media_type = "image/png"

    def render(self, content: Image.Image) -> bytes:
        buffer = io.BytesIO()
        save_overlay(content, buffer)
        return buffer.getvalue()


class Dicom(Response):
    media_type = "application/dicom"

    def render(self, content: Dataset) -> bytes:
        buffer = io.BytesIO()
        content.save_as(buffer, enforce_file_format=True)
        return buffer.getvalue()


class Hl7(Response):
    media_type = "x-application/hl7-v2+er7"


class Pdf(Response):
    media_type = pdf.MEDIA_TYPE


class Fhir(JSONResponse):
    media_type = MEDIA_TYPE


@router.get("/images/{position}/overlays/{finding}", response_class=Png)
def get_overlay(
    service: TheService, screening: Stored, position: Position, finding: Finding
) -> Png:
    """The photograph or the B-scan, with the finding's heat map and result."""
    return Png(service.renderer.overlay(screening, position, finding))


@router.get("/images/{position}/fluorescence", response_class=Png)
def get_simulated_fluorescence(service: TheService, screening: Stored, position: Position) -> Png:
    """The photograph with its green doubled and its blue removed. It is not an angiogram."""
    return Png(service.renderer.fluorescence(screening, position))


@router.get("/images/{position}/overlay.dcm", response_class=Dicom)
def get_secondary_capture(service: TheService, screening: Stored, position: Position) -> Dicom:
    """The overlay as the PACS receives it."""
    return Dicom(service.renderer.capture(screening, position))


@router.get("/report.dcm", response_class=Dicom)
def get_structured_report(service: TheService, screening: Stored) -> Dicom:
    """The TID 1500 SR as the PACS receives it."""
    return Dicom(service.renderer.structured_report(screening))


@router.get("/report.pdf", response_class=Pdf)
def get_pdf(service: TheService, screening: Stored) -> Pdf:
    """The one-page report."""
    return Pdf(service.renderer.pdf(screening))


@router.get("/report.hl7", response_class=Hl7)
def get_oru(service: TheService, screening: Stored) -> Hl7:
    """The ORU^R01 as the EMR receives it."""
    profile = service.settings.hl7
    return Hl7(oru(screening, profile), media_type=f"{Hl7.media_type}; charset={profile.encoding}")


@router.get("/report.fhir", response_class=Fhir)
def get_diagnostic_report(screening: Stored) -> Fhir:
    """The FHIR R4 DiagnosticReport and its Observations, as the FHIR server receives them."""
    return Fhir(fhir_bundle(screening))
