"""What the case page loads: the images, their heat maps and the printed report."""

from fastapi import Response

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
from ocuscreen.web.pages import page_router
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


@router.get("/cases/{screening_id}/report.pdf")
def case_report(service: TheService, user: Clinician, screening_id: str) -> Pdf:
    screening = _shown(service, screening_id, user)
    service.archive.record(user.actor, Action.READ, [screening], "case_report")
    return Pdf(service.renderer.pdf(screening))


def _shown(service: Service, screening_id: str, user: User) -> Screening:
    if service.reviews.case(screening_id).is_hidden_from(user.actor):
        raise Forbidden("the result is hidden until the case is graded")
    return service.archive.screening(screening_id)
