"""Checks the key, the size of a request and the room for it before its body is read.

FastAPI reads a body before it runs a route's dependencies, so as a dependency these checks would
let anyone fill the memory.
"""

import re
import time

import anyio
import structlog
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocuscreen.access.keys import Caller, Keys
from ocuscreen.api.problems import as_response
from ocuscreen.domain.errors import Busy, InvalidRequest, OcuscreenError, TooLarge, Unauthorised
from ocuscreen.metrics import Metrics
from ocuscreen.store.database import OUTAGES

MAX_UPLOAD_BYTES = 1000 * 2**20
"""Two OCT volumes of 500 MB, and their photographs."""
MAX_BODY_BYTES = 2**20
"""For any other body, since that is parsed in memory."""
STALLED_SECONDS, SLOWEST_BYTES_PER_SECOND = 60, 8 * 1024
OPEN_PATHS = {"/healthz", "/readyz", "/metrics", "/openapi.json"}
KEYED_PATHS = "/v1/"
"""The rest are pages, which check their own cookie and read no upload before they have."""
UPLOAD_PATHS = re.compile(
    r"(/v1/screen|/v1/screenings/[^/]+/images|/v1/dicomweb/studies|/camera)(/|$)"
)
log = structlog.get_logger()


class Guard:
    """ASGI middleware that authenticates, limits and logs each request."""

    def __init__(self, app: ASGIApp, keys: Keys, max_uploads: int, metrics: Metrics) -> None:
        self._app, self._keys, self._metrics = app, keys, metrics
        self._room = max_uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._admit(scope, receive, send_noting_status)
        finally:
            self._log(scope, status, time.perf_counter() - started)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_upload = (
            scope["method"] == "POST"
            and bool(UPLOAD_PATHS.match(scope["path"]))
            and headers.get("content-type", "").lower().startswith("multipart/")
        )
        limit = MAX_UPLOAD_BYTES if is_upload else MAX_BODY_BYTES
        try:
            if scope["path"].startswith(KEYED_PATHS):
                scope.setdefault("state", {})["caller"] = await self._caller(headers)
            _check_size(int(headers.get("content-length", 0)), limit)
            if is_upload and not self._room:
                raise Busy("the service has all the uploads that it can take; try again shortly")
        except (OcuscreenError, *OUTAGES) as error:
            return await as_response(error)(scope, receive, send)
        self._room -= is_upload
        try:
            await self._app(scope, _limited(receive, limit), send)
        finally:
            self._room += is_upload

    async def _caller(self, headers: Headers) -> Caller:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        if is_bearer and (caller := await anyio.to_thread.run_sync(self._keys.caller, key)):
            return caller
        raise Unauthorised("send a valid key, as 'Authorization: Bearer KEY'")

    def _log(self, scope: Scope, status: int, seconds: float) -> None:
        """Logs the request by its route's name: a path or a query may hold a patient's id."""
        if status in (401, 403, 413, 429, 503):
            self._metrics.refusals.labels("http", status).inc()
        caller = scope.get("state", {}).get("caller")
        log.info(
            "request",
            route=getattr(scope.get("route"), "name", None),
            status=status,
            ms=round(1000 * seconds),
            key=caller and caller.name,
            address=(scope.get("client") or [None])[0],
        )


def _limited(receive: Receive, limit: int) -> Receive:
    """Ends a body that is too long, or so slow that it would keep its place for ever."""
    received, credit_seconds = 0, float(STALLED_SECONDS)

    async def counting() -> Message:
        nonlocal received, credit_seconds
        started = time.monotonic()
        with anyio.move_on_after(credit_seconds):
            message = await receive()
            received += (size := len(message.get("body", b"")))
            _check_size(received, limit)
            credit_seconds += size / SLOWEST_BYTES_PER_SECOND - (time.monotonic() - started)
            credit_seconds = min(credit_seconds, STALLED_SECONDS)
            return message
        raise InvalidRequest(
            f"the request fell {STALLED_SECONDS} seconds behind "
            f"{SLOWEST_BYTES_PER_SECOND // 1024} KiB a second; send it over a faster link"
        )

    return counting


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the request is past the limit of {limit // 2**20:,} MiB")
