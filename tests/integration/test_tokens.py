"""OAuth 2 client credentials, against a server that checks them as SMART Backend Services says."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from joserfc import jwk, jwt

from demo.peers import LOOPBACK
from ocuscreen.domain.errors import DestinationDown, InvalidSettings
from ocuscreen.settings import Settings
from ocuscreen.workflows.routes import destinations


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.asked.append((form, self.headers["Authorization"]))
        self.server.valid = f"token-{len(self.server.asked)}"
        granted = {"access_token": self.server.valid, "expires_in": self.server.life}
        self.answer(*self.server.refusal or (200, granted))

    def do_GET(self):
        is_valid = self.headers["Authorization"] == f"Bearer {self.server.valid}"
        self.answer(200 if is_valid else 401, {"fhirVersion": "4.0.1"})

    def answer(self, status, said):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(said).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.asked, server.life, server.refusal = [], 300, None
        server.url = f"http://{LOOPBACK}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def probe_of(server, name="fhir", **client):
    given = {"url": server.url, "token_url": f"{server.url}/token", "client_id": "us", **client}
    return destinations(Settings(**{f"{name}_{k}": v for k, v in given.items()}))[name].probe


@pytest.mark.parametrize("name", ["fhir", "pacs"])
def test_a_token_is_kept_until_it_is_revoked_or_about_to_expire(server, name):
    probe = probe_of(server, name, client_secret="s3cret", scope="a b")
    assert probe() == probe()
    basic = f"Basic {base64.b64encode(b'us:s3cret').decode()}"
    assert server.asked == [({"grant_type": "client_credentials", "scope": "a b"}, basic)]
    server.valid, server.life = "another", 1e-6
    probe()
    asked = len(server.asked)
    probe()
    assert (asked, len(server.asked)) == (2, 3)


@pytest.mark.parametrize("algorithm", ["RS384", "ES384"])
def test_an_assertion_is_signed_as_smart_requires(server, tmp_path, algorithm):
    is_rsa = algorithm == "RS384"
    key = (
        rsa.generate_private_key(65537, 2048) if is_rsa else ec.generate_private_key(ec.SECP384R1())
    )
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "key").write_bytes(pem)
    probe_of(server, client_key=tmp_path / "key", client_key_id="k1")()
    ((form, authorization),) = server.asked
    assert authorization is None
    assert form["client_assertion_type"] == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
    verifier = jwk.import_key(pem, "RSA" if is_rsa else "EC")
    token = jwt.decode(form["client_assertion"], verifier, [algorithm])
    assert token.header == {"alg": algorithm, "kid": "k1", "typ": "JWT"}
    assert [token.claims[name] for name in ("iss", "sub", "aud")] == [
        "us",
        "us",
        f"{server.url}/token",
    ]
    assert token.claims["jti"]
    assert time.time() < token.claims["exp"] <= time.time() + 300


def test_a_refused_client_makes_the_destination_count_as_down_and_keeps_its_secret(server):
    server.refusal = 401, {"error": "invalid_client", "error_description": "s3cret is wrong"}
    with pytest.raises(DestinationDown, match=r"401 \(invalid_client\)") as failure:
        probe_of(server, client_secret="s3cret")()
    assert "s3cret" not in str(failure.value)


@pytest.mark.parametrize(
    ("client", "named"),
    [
        ({}, "FHIR_CLIENT_SECRET"),
        ({"client_key": __file__}, "FHIR_CLIENT_KEY: give"),
        ({"client_secret": "a", "token": "b"}, "FHIR_TOKEN: unset"),
    ],
)
def test_a_client_that_cannot_work_is_refused_at_the_start(server, client, named):
    with pytest.raises(InvalidSettings, match=named):
        probe_of(server, **client)
