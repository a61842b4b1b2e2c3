"""A case's pictures: the images, their heat maps, the printed report, and removing a stray one."""

from typing import Annotated

from fastapi import Form, Request, Response

from ocuscreen.access.users import User
from ocuscreen.api.dependencies import TheService
from ocuscreen.api.downloads import Pdf, Position
from ocuscreen.api.reviews import Frame, Jpeg, plain_picture
from ocuscreen.domain.amd import Biomarker
from ocuscreen.domain.errors import Forbidden
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import Screening
from ocuscreen.reports.overlay import heat_png
from ocuscreen.store.audit import Action
from ocuscreen.web.auth import Clinician
from ocuscreen.web.pages import page_router, redirect, render
from ocuscreen.workflows.service import Service

router = page_router()


@router.get("/cases/{screening_id}/images/{position}")
def case_picture(
    service: TheService,
    user: Clinician,
    screening_id: str,
    position: Position,
    frame: Frame = None,
    full: bool = False,
) -> Jpeg:
    return plain_picture(service, user.actor, screening_id, position, frame, full)


@router.get("/cases/{screening_id}/images/{position}/heat/{name}")
def case_heat_map(
    service: TheService,
    user: Clinician,
    screening_id: str,
    position: Position,
    name: Finding | Biomarker,
) -> Response:
    image = _shown(service, screening_id, user).image(position)
    return Response(heat_png(image, name), media_type="image/png")


@router.get("/cases/{screening_id}/images/{position}/remove")
def removal_page(
    request: Request, service: TheService, user: Clinician, screening_id: str, position: Position
) -> Response:
    screening = service.archive.screening(screening_id)
    service.archive.record(user.actor, Action.READ, [screening], "removal_page")
    return render(
        request,
        "remove.html",
        address=f"/cases/{screening.id}",
        patient_name=screening.patient and screening.patient.name,
        image=screening.image(position),
        position=position,
    )


@router.post("/cases/{screening_id}/images/{position}/remove")
def remove_picture(
    service: TheService,
    user: Clinician,
    screening_id: str,
    position: Position,
    reason: Annotated[str, Form(max_length=1000, pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")],
) -> Response:
    service.corrections.remove_image(screening_id, position, reason, user.actor, is_reader=True)
    return redirect(f"/cases/{screening_id}")


@router.get("/cases/{screening_id}/report.pdf")
def case_report(service: TheService, user: Clinician, screening_id: str) -> Pdf:
    screening = _shown(service, screening_id, user)
    service.archive.record(user.actor, Action.READ, [screening], "case_report")
    return Pdf(service.renderer.pdf(screening))


def _shown(service: Service, screening_id: str, user: User) -> Screening:
    if service.reviews.case(screening_id).is_hidden_from(user.actor):
        raise Forbidden("the result is hidden until the case is graded")
    return service.archive.screening(screening_id)
