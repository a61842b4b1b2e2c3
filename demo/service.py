"""`ocuscreen serve` as a child process, on free loopback ports."""

import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import httpx

from demo.peers import LOOPBACK

Found = TypeVar("Found")


def free_port() -> int:
    """Finds a port, and leaves it in TIME_WAIT so that for a minute no one else is given it."""
    with (
        socket.create_server((LOOPBACK, 0)) as probe,
        socket.create_connection(probe.getsockname()),
    ):
        probe.accept()[0].close()
        return probe.getsockname()[1]


@contextmanager
def closed_port() -> Iterator[int]:
    """Reserves a port that refuses connections until a peer is started on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def wait_for(look: Callable[[], Found], seconds: float = 90, every: float = 0.05) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing after {seconds} s")
        time.sleep(every)
    return found


class Service:
    """A running `ocuscreen serve`.

    Each keyword sets the OCUSCREEN_ variable of that name. Enter it again to restart it.
    """

    program = "ocuscreen"

    def __init__(self, folder: Path, **settings: object) -> None:
        self.key, self.dicom_port, http_port = secrets.token_hex(16), free_port(), free_port()
        self.url = f"http{'s' * ('tls_cert' in settings)}://{LOOPBACK}:{http_port}"
        self.trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if "tls_ca" in settings:
            self.trust.load_verify_locations(str(settings["tls_ca"]))
        self.log = folder / "service.log"
        self.settings = {
            "data_dir": folder / "data",
            "api_key": self.key,
            "http_port": http_port,
            "dicom_port": self.dicom_port,
            "audit_share": 0,  # or one run in fifty would hide a result
            **settings,
        }

    @property
    def variables(self) -> dict[str, str]:
        return {f"OCUSCREEN_{name.upper()}": str(value) for name, value in self.settings.items()}

    def start(self) -> None:
        """Starts it, without waiting for it to be ready."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("OCUSCREEN_")}
        environment |= self.variables
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", self.program, "serve"]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def __enter__(self) -> Self:
        self.start()
        try:
            wait_for(self._is_ready)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.terminate()
        self.process.wait(60)

    def client(self, key: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {key or self.key}"}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=self.trust
        )

    def fetch(self, path: str) -> bytes:
        request = Request(self.url + path, headers={"Authorization": f"Bearer {self.key}"})
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=self.trust))
        with opener.open(request, timeout=60) as response:
            return response.read()

    def screenings(self, study_uid: str) -> list[dict[str, Any]]:
        return json.loads(self.fetch(f"/v1/screenings?study_uid={study_uid}"))["items"]

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the service stopped:\n{self.log.read_text()}")
        try:
            return bool(self.fetch("/readyz"))
        except OSError:
            return False
