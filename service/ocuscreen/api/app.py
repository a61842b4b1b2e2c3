"""Assembles the REST application."""

from collections.abc import Callable

from anyio import CapacityLimiter
from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer

from ocuscreen import __version__
from ocuscreen.access.keys import Keys
from ocuscreen.api import (
    administration,
    clinical,
    dicomweb,
    downloads,
    operations,
    reviews,
    screenings,
)
from ocuscreen.api.guard import Guard
from ocuscreen.api.operations import Readiness
from ocuscreen.api.problems import answer_errors_as_problems, documented
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.workflows.service import Service

ROUTERS = (
    screenings.router,
    downloads.router,
    reviews.router,
    dicomweb.router,
    administration.router,
    clinical.router,
)


def routes() -> FastAPI:
    """Builds the application with no service behind it, which is enough to describe it."""
    app = FastAPI(
        title="ocuscreen",
        version=__version__,
        description=f"Screens fundus photographs and OCT scans. {DISCLAIMER}",
        # The stock documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    described_key = Security(HTTPBearer(auto_error=False))  # the guard enforces it
    anywhere = documented(400, 401, 413, 422, 503)
    for router in ROUTERS:
        app.include_router(router, prefix="/v1", dependencies=[described_key], responses=anywhere)
    app.include_router(operations.router)
    answer_errors_as_problems(app)
    return app


def create_app(service: Service, keys: Keys, readiness: Callable[[], Readiness]) -> FastAPI:
    app = routes()
    app.state.service, app.state.readiness = service, readiness
    app.state.screening_threads = CapacityLimiter(4 * service.intake.capacity)
    app.add_middleware(
        Guard, keys=keys, max_uploads=service.settings.max_uploads, metrics=service.metrics
    )
    return app
