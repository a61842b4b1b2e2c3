"""Bearer tokens for a web destination: a fixed one, or OAuth 2 client credentials."""

import re
import ssl
import threading
import time
from collections.abc import Generator
from pathlib import Path
from urllib.parse import urlencode

import httpx
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ocuscreen.domain.errors import DestinationDown, InvalidSettings
from ocuscreen.settings import OAuthClient

TIMEOUT_SECONDS = 10
ASSERTION_SECONDS = 240
"""SMART Backend Services allows five minutes, and the server's clock may be behind."""
DEFAULT_LIFE_SECONDS, USED_SHARE = 300, 0.8
CURVES = {"secp256r1": "ES256", "secp384r1": "ES384"}
ERROR_CODE = re.compile(r"\b(?:invalid|unauthorized|unsupported)_[a-z_]{1,20}")  # RFC 6749 5.2


class FixedToken(httpx.Auth):
    def __init__(self, token: str) -> None:
        self._token = token.strip()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


class ClientCredentials(httpx.Auth):
    """Gets tokens by RFC 6749 4.4, with a secret or with a signed assertion (RFC 7523).

    A token is replaced before it expires, and also when the destination answers 401 to it.
    """

    def __init__(self, client: OAuthClient, context: ssl.SSLContext) -> None:
        self._client, self._signer = client, _signer(client)
        self._http = httpx.Client(verify=context, timeout=TIMEOUT_SECONDS, trust_env=False)
        self._token, self._good_until, self._lock = "", 0.0, threading.Lock()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = f"Bearer {(token := self._current())}"
        if (yield request).status_code == httpx.codes.UNAUTHORIZED:
            request.headers["Authorization"] = f"Bearer {self._current(rejected=token)}"
            yield request

    def _current(self, rejected: str | None = None) -> str:
        with self._lock:
            if self._token == rejected or time.monotonic() >= self._good_until:
                self._token, life_seconds = self._fetch()
                self._good_until = time.monotonic() + USED_SHARE * life_seconds
            return self._token

    def _fetch(self) -> tuple[str, float]:
        scope = {"scope": self._client.scope} if self._client.scope else {}
        url, headers, body = self._signer.prepare(
            "POST",
            self._client.token_url,
            {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
            urlencode({"grant_type": "client_credentials", **scope}),
        )
        try:
            answer = self._http.post(url, headers=headers, content=body)
        except httpx.HTTPError as error:  # its text may quote a header, and so the secret
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise DestinationDown(f"the token server cannot be reached: {cause}") from error
        try:
            said = answer.json()
            return str(said["access_token"]), float(said.get("expires_in") or DEFAULT_LIFE_SECONDS)
        except (ValueError, KeyError, TypeError) as error:
            named = "".join(f" ({code})" for code in ERROR_CODE.findall(answer.text)[:1])
            raise DestinationDown(
                f"the token server answered {answer.status_code}{named}, with no token; "
                f"check the {self._client.prefix}CLIENT_ settings and {self._client.prefix}SCOPE"
            ) from error


def _signer(client: OAuthClient) -> ClientAuth:
    if not client.key:
        return ClientAuth(client.id, client.secret)
    method = PrivateKeyJWT(
        client.token_url,
        headers={"typ": "JWT", **({"kid": client.key_id} if client.key_id else {})},
        alg=_algorithm(client.key, client.prefix),
        expires_in=ASSERTION_SECONDS,
    )
    return ClientAuth(client.id, client.key.read_bytes(), method)


def _algorithm(path: Path, prefix: str) -> str:
    """The signature that the key makes. SMART has every server take RS384 or ES384."""
    try:
        key = load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, rsa.RSAPrivateKey):
        return "RS384"
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in CURVES:
        return CURVES[key.curve.name]
    raise InvalidSettings(
        f"{prefix}CLIENT_KEY: give an unencrypted private key as a PEM file: RSA, P-256 or P-384"
    )
