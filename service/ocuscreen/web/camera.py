"""The camera operator's page: each image's quality as it arrives, and a place to drop images."""

from typing import Annotated

import anyio
from fastapi import Header, Query, Request, Response
from fastapi.responses import JSONResponse

from ocuscreen.api.dependencies import TheArchive, TheService
from ocuscreen.api.downloads import Position
from ocuscreen.api.reviews import Jpeg
from ocuscreen.api.screenings import screen
from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.review import Standing
from ocuscreen.domain.vocabulary import Release, Role
from ocuscreen.review.retakes import wanted_again
from ocuscreen.store import audit, cases
from ocuscreen.web.auth import SESSION_COOKIE, Operator, PollingOperator, TheSessions
from ocuscreen.web.pages import page_router, render

POLLS, POLL_SECONDS = 20, 0.15
"""A request for news waits so long for some. It is short, so that it delays no shutdown."""
MOST_RETAKES = 10
THUMBNAIL_PX = 320
Sender = Annotated[str, Query(max_length=200)]
router = page_router()


@router.get("/camera")
def camera_page(
    request: Request, archive: TheArchive, user: Operator, sender: Sender = ""
) -> Response:
    with archive.engine.begin() as connection:
        retakes = cases.listed(connection, cases.Filter(Standing.RETAKE), None, MOST_RETAKES)
        subjects = [(case.screening_id, None) for case in retakes]
        audit.record(connection, user.actor, audit.Action.READ, subjects, "retakes")
    wanted = {case: wanted_again(archive.screening(case.screening_id)) for case in retakes}
    return render(request, "camera.html", sender=sender, retakes=wanted)


@router.post("/camera")
async def drop_images(
    request: Request,
    service: TheService,
    _: Operator,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Response:
    """Screens dropped images. The list of arrivals shows what this user may see of the result."""
    await screen(request, service, request.state.caller, idempotency_key)
    return JSONResponse({})


@router.get("/camera/arrivals")
async def arrivals(
    request: Request,
    service: TheService,
    sessions: TheSessions,
    user: PollingOperator,
    sender: Sender = "",
    seen: str = "",
) -> Response:
    """Waits a while for the list to differ from the one that the page has `seen`."""
    for _ in range(POLLS):
        listing = await anyio.to_thread.run_sync(service.arrivals.listing, sender)
        if listing.digest != seen:
            shown = await anyio.to_thread.run_sync(service.arrivals.read, listing, user.actor)
            if sender or len(listing.senders) == 1:  # whoever watches one camera is working it
                await anyio.to_thread.run_sync(sessions.user, request.cookies[SESSION_COOKIE])
            sees_results = user.role.includes(Role.REVIEW)
            # The gate's answer is part of the result, which a reader may have yet to grade blind.
            is_shadow = service.settings.release == Release.SHADOW
            hidden = {
                each.arrival.id
                for each in shown
                if sees_results and (each.case.is_hidden if each.case else is_shadow)
            }
            values = {"listing": listing, "arrivals": shown, "hidden": hidden}
            return render(request, "arrivals.html", 200, sees_results=sees_results, **values)
        if not await anyio.to_thread.run_sync(service.arrivals.check_one, listing):
            await anyio.sleep(POLL_SECONDS)
    return Response(status_code=204)


@router.get("/camera/{screening_id}/images/{position}")
def thumbnail(
    service: TheService, _: PollingOperator, screening_id: str, position: Position
) -> Jpeg:
    if screening_id not in {each.id for each in service.arrivals.recent()}:
        raise NotFound("no such image has lately come")
    return Jpeg(service.renderer.jpeg(screening_id, position, longest_px=THUMBNAIL_PX))
