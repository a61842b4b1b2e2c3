"""Calls a destination over HTTP, and says what each kind of failure means for a report."""

import ssl
from typing import Any

import httpx

from ocuscreen.domain.errors import (
    DeliveryDeclined,
    DeliveryFailed,
    DeliveryRefused,
    DestinationDown,
)

TIMEOUT = httpx.Timeout(45, connect=10)
BAD_CONTENT = {400, 410, 413, 415, 422}
WRONG_SETTINGS = {401: "token", 403: "token", 404: "address", 405: "address"}
DOWN = {408, 429, 502, 503, 504}
MAX_ANSWER = 500


class HttpEndpoint:
    def __init__(
        self, name: str, url: str, auth: httpx.Auth | None, context: ssl.SSLContext
    ) -> None:
        self.name, self._url = name, url
        # Reports go only where the settings say: by no proxy, and after no redirect.
        self._client = httpx.Client(
            auth=auth,
            verify=context,
            timeout=TIMEOUT,
            trust_env=False,
        )

    def call(self, method: str, path: str, *, also: int = 200, **request: Any) -> httpx.Response:
        """Makes a request. Raises unless the answer is a success, or has the status `also`."""
        try:
            answer = self._client.request(method, self._url + path, **request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise DestinationDown(f"{self.name} cannot be reached: {error}") from error
        except httpx.HTTPError as error:  # its text may quote a header, and so the token
            raise DeliveryFailed(f"{self.name} did not answer ({type(error).__name__})") from error
        status = answer.status_code
        if answer.is_success or status == also:
            return answer
        said = f"{self.name} answered {status}"
        if status in WRONG_SETTINGS or 300 <= status < 400:
            raise DeliveryFailed(f"{said}; check the {WRONG_SETTINGS.get(status, 'address')}")
        if status in DOWN:
            raise DeliveryFailed(said)
        failure = DeliveryRefused if status in BAD_CONTENT else DeliveryDeclined
        raise failure(said, answer.text[:MAX_ANSWER] or None)

    def json(self, answer: httpx.Response) -> dict[str, Any]:
        """The answer's JSON. A sign-in page also comes with a 200, and is no acknowledgement."""
        try:
            return dict(answer.json())
        except (ValueError, TypeError) as error:
            raise DeliveryFailed(f"{self.name} sent no JSON; check the address") from error
