"""PostgreSQL and an S3 server as child processes, on free loopback ports."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self
from unittest.mock import patch

import httpx
import psycopg

from demo.peers import LOOPBACK
from demo.service import free_port, wait_for

OWNER = "postgres" if os.getuid() == 0 else None
"""PostgreSQL will not run as root."""


def postgres_programs() -> Path | None:
    """Finds PostgreSQL's programs, which Debian keeps off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


class Postgres:
    """A PostgreSQL server.

    Each keyword is a setting of the server. A folder that holds a cluster is used as it is.
    """

    def __init__(self, folder: Path, **settings: object) -> None:
        self._folder, self.port, self.programs = folder, free_port(), postgres_programs()
        given = {"listen_addresses": LOOPBACK, "port": self.port, "unix_socket_directories": ""}
        self._options = [f"--{name}={value}" for name, value in (given | settings).items()]
        if not (folder / "PG_VERSION").exists():
            folder.mkdir(exist_ok=True)
            if OWNER:
                shutil.chown(folder, OWNER)
            options = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync"]
            assert self._run("initdb", *options).wait() == 0

    def url(self, name: str) -> str:
        return f"postgresql://postgres@{LOOPBACK}:{self.port}/{name}"

    def execute(self, statement: str) -> list[tuple]:
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_database(self) -> str:
        name = f"site_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self) -> None:
        self.process = self._run("postgres", *self._options)
        wait_for(self._answers)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait(120)

    def crash(self) -> None:
        """Stops the server with no checkpoint, so that the next start must recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(60)

    def _run(self, program: str, *options: str) -> subprocess.Popen:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self.programs / program, "-D", self._folder, *options]
        return subprocess.Popen(command, user=OWNER, cwd=self._folder, **quiet)

    def _answers(self) -> bool:
        assert self.process.poll() is None, "PostgreSQL did not start"
        try:
            return bool(self.execute("SELECT 1"))
        except psycopg.OperationalError:
            return False


class Minio:
    def __init__(self, folder: Path) -> None:
        self._folder, self._address = folder, f"{LOOPBACK}:{free_port()}"
        self.variables = {
            "AWS_ACCESS_KEY_ID": "ocuscreen",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{self._address}",
            "AWS_ALLOW_HTTP": "true",
        }
        (folder / "data" / "images").mkdir(parents=True, exist_ok=True)  # a bucket

    def new_prefix(self) -> str:
        return f"s3://images/site-{secrets.token_hex(6)}"

    def __enter__(self) -> Self:
        environment = {
            "HOME": str(self._folder),
            "MINIO_ROOT_USER": self.variables["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.variables["AWS_SECRET_ACCESS_KEY"],
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [shutil.which("minio"), "server", "--address", self._address, "data"]
        with (self._folder / "minio.log").open("ab") as log:
            self.process = subprocess.Popen(
                command, env=environment, cwd=self._folder, stdout=log, stderr=log
            )
        wait_for(self._answers)
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()

    def _answers(self) -> bool:
        assert self.process.poll() is None, (self._folder / "minio.log").read_text()
        try:
            health = f"http://{self._address}/minio/health/cluster"
            return httpx.get(health, trust_env=False).is_success
        except httpx.TransportError:
            return False


@contextmanager
def own_postgres(**settings: object) -> Iterator[Postgres]:
    # At the top of the temporary folder, where the server's own user can reach it.
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder), **settings) as server:
        yield server


@contextmanager
def own_minio() -> Iterator[Minio]:
    """Runs an S3 server. Meanwhile the AWS_* variables name it, and nothing else."""
    with tempfile.TemporaryDirectory() as folder, Minio(Path(folder)) as server:
        others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        with patch.dict(os.environ, others | server.variables, clear=True):
            yield server


def empty_site(postgres: Postgres, minio: Minio) -> dict[str, str]:
    """Makes an empty site, and returns its settings."""
    return {"database_url": postgres.new_database(), "storage_url": minio.new_prefix()}
