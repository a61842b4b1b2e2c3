"""`ocuscreen serve` as a child process, on free loopback ports."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.request import ProxyHandler, Request, build_opener

from demo.peers import LOOPBACK

Found = TypeVar("Found")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def wait_for(look: Callable[[], Found], seconds: float = 90) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing after {seconds} s")
        time.sleep(0.05)
    return found


class Service:
    """Each keyword sets the OCUSCREEN_ variable of that name. Enter it again to restart it."""

    def __init__(self, folder: Path, **settings: object) -> None:
        self.key, self.dicom_port, http_port = secrets.token_hex(16), free_port(), free_port()
        self.url = f"http://{LOOPBACK}:{http_port}"
        self.log = folder / "service.log"
        self.settings = {
            "data_dir": folder / "data",
            "api_key": self.key,
            "http_port": http_port,
            "dicom_port": self.dicom_port,
            **settings,
        }

    def __enter__(self) -> Self:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("OCUSCREEN_")}
        environment |= {f"OCUSCREEN_{k.upper()}": str(v) for k, v in self.settings.items()}
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "ocuscreen", "serve"]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            wait_for(self._is_ready)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.terminate()
        self.process.wait(60)

    def fetch(self, path: str) -> bytes:
        request = Request(self.url + path, headers={"Authorization": f"Bearer {self.key}"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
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
