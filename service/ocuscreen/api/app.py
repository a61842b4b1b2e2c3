"""Assembles the REST application."""

from collections.abc import Callable

from anyio import CapacityLimiter
from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer

from ocuscreen import __version__
from ocuscreen.access.keys import Keys
from ocuscreen.api import downloads, operations, screenings
from ocuscreen.api.guard import Guard
from ocuscreen.api.operations import Readiness
from ocuscreen.api.problems import answer_errors_as_problems, documented
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.metrics import Metrics
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.intake import Intake


def routes() -> FastAPI:
    """The application with nothing behind it, which is enough to describe it."""
    app = FastAPI(
        title="ocuscreen",
        version=__version__,
        description=f"Screens fundus photographs. {DISCLAIMER}",
        # The stock documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    described_key = Security(HTTPBearer(auto_error=False))  # the guard enforces it
    for router in (screenings.router, downloads.router):
        app.include_router(
            router, prefix="/v1", dependencies=[described_key], responses=documented(401, 422)
        )
    app.include_router(operations.router)
    answer_errors_as_problems(app)
    return app


def create_app(
    intake: Intake,
    archive: Archive,
    keys: Keys,
    metrics: Metrics,
    readiness: Callable[[], Readiness],
) -> FastAPI:
    app = routes()
    app.state.intake, app.state.archive = intake, archive
    app.state.metrics, app.state.readiness = metrics, readiness
    app.state.screening_threads = CapacityLimiter(4 * intake.capacity)
    app.add_middleware(Guard, keys=keys)
    return app
