"""Checks the key and the size of a request before its body is read.

FastAPI parses an upload before it runs a route's dependencies, so as a dependency these checks
would let anyone fill the disk.
"""

from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocuscreen.access.keys import Keys
from ocuscreen.api.problems import as_response
from ocuscreen.domain.errors import OcuscreenError, TooLarge, Unauthorised
from ocuscreen.imaging.decode import MAX_FILE_BYTES

MAX_REQUEST_BYTES = MAX_FILE_BYTES
OPEN_PATHS = {"/healthz", "/readyz", "/metrics", "/openapi.json"}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    keys: Keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        scheme, _, key = headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() != "bearer" or not self.keys.accepts(key.strip()):
                raise Unauthorised("send a valid key, as 'Authorization: Bearer KEY'")
            _check_size(int(headers.get("content-length", 0)))
        except OcuscreenError as error:
            return await as_response(error)(scope, receive, send)

        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        return await self.app(scope, counting, send)


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise TooLarge(f"the request is past the limit of {MAX_REQUEST_BYTES // 2**20} MiB")
