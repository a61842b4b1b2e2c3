"""Every error as an RFC 9457 problem document."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ocuscreen.domain.errors import (
    Busy,
    ConflictingInstance,
    Forbidden,
    Misdirected,
    NotFound,
    OcuscreenError,
    TooLarge,
    Unauthorised,
    WrongState,
)
from ocuscreen.store.database import OUTAGES

MEDIA_TYPE = "application/problem+json"
STATUSES = {
    Unauthorised: 401,
    Forbidden: 403,
    NotFound: 404,
    ConflictingInstance: 409,
    WrongState: 409,
    TooLarge: 413,
    Misdirected: 421,
    Busy: 429,
}
"""Any other error of ours is a 422."""
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "2"},
    503: {"Retry-After": "10"},
}
log = structlog.get_logger()


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses}


def describe(faults: Sequence[Any], within: str = "") -> str:
    """Puts pydantic's errors on one line, each with its place and, if short, its value."""

    def one(fault: Any) -> str:
        place = ".".join(str(part) for part in (within, *fault["loc"]) if part not in ("", "body"))
        value = fault.get("input")
        shown = isinstance(value, int | float | str) and len(str(value)) <= 40
        return f"{place}: {fault['msg']}" + (f" (got {value!r})" if shown else "")

    return "; ".join(map(one, faults[:5]))


def problem_of(error: Exception) -> ProblemDocument:
    match error:
        case OcuscreenError():
            return _problem(STATUSES.get(type(error), 422), error.code, str(error))
        case HTTPException(__cause__=OcuscreenError() | OSError() as cause):
            return problem_of(cause)  # FastAPI wraps whatever is raised while it reads a body
        case ClientDisconnect():
            return _problem(400, "bad_request", "the request was cut off")
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return _problem(error.status_code, code, error.detail)
        case RequestValidationError():
            return _problem(422, "invalid_request", describe(error.errors()))
        case MemoryError():
            log.error("the service is short of memory", exc_info=error)
            return _problem(503, "unavailable", "the service is short of memory; try again later")
        case _ if isinstance(error, OUTAGES):
            log.error("the store is unavailable", exc_info=error)
            detail = "the database or the image folder is unavailable; nothing was stored"
            return _problem(503, "unavailable", detail)
        case _:
            return _problem(500, "internal_error", "the service's log has the cause")


def as_response(error: Exception) -> JSONResponse:
    problem = problem_of(error)
    own = error.headers if isinstance(error, HTTPException) else None
    headers = own or HEADERS.get(problem.status)
    return JSONResponse(problem.model_dump(), problem.status, headers, MEDIA_TYPE)


def _problem(status: int, code: str, detail: str) -> ProblemDocument:
    detail = detail.encode(errors="replace").decode()  # JSON input can hold a lone surrogate
    return ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)


def answer_errors_as_problems(app: FastAPI) -> None:
    async def handle(_request: Request, error: Exception) -> JSONResponse:
        return as_response(error)

    for kind in (
        OcuscreenError,
        HTTPException,
        RequestValidationError,
        ClientDisconnect,
        MemoryError,
        *OUTAGES,
        Exception,
    ):
        app.add_exception_handler(kind, handle)
