"""What every page shares: the templates, the headers, and errors shown as pages."""

import re
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined

from ocuscreen import __version__
from ocuscreen.api.problems import as_response, problem_of
from ocuscreen.domain.errors import OcuscreenError, Unauthorised
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.reports import wording
from ocuscreen.store.database import OUTAGES

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cache-Control": "no-store",  # clinics share their computers
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
TEMPLATES = Environment(
    loader=PackageLoader("ocuscreen.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"disclaimer": DISCLAIMER, "version": __version__}
TEMPLATES.filters |= {
    "person": wording.person,
    "moment": wording.moment,
    "day": wording.day,
    "duration": wording.duration,
    "words": wording.words,
    "percent": wording.percent,
}


def link(address: str, **query: object) -> str:
    """Builds an address, leaving out of its query whatever is None."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{address}?{given}" if given else address


TEMPLATES.globals["link"] = link


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    shared = {name: getattr(request.state, name, None) for name in ("user", "form_token")}
    page = TEMPLATES.get_template(template).render(path=request.url.path, **shared, **values)
    return HTMLResponse(page.encode(errors="replace"), status)


def redirect(address: str, **query: object) -> RedirectResponse:
    return RedirectResponse(link(address, **query), 303)


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except (OcuscreenError, HTTPException, RequestValidationError, *OUTAGES) as error:
                response = _failure(request, error)
            response.headers.update(HEADERS)
            return response

        return answer


def _failure(request: Request, error: Exception) -> Response:
    if request.headers.get("accept") == "application/json":  # our own scripts
        return as_response(error)
    path = request.url.path
    was_signing = request.method == "POST" and bool(re.fullmatch("/cases/[^/]+", path))
    if isinstance(error, Unauthorised):
        returns = path != "/" and (request.method == "GET" or was_signing)
        return redirect(
            "/sign-in", to=path if returns else None, unsigned=1 if was_signing else None
        )
    problem = problem_of(error)
    return render(request, "error.html", problem.status, problem=problem, unsigned=was_signing)


def page_router() -> APIRouter:
    return APIRouter(route_class=_Page, include_in_schema=False)
