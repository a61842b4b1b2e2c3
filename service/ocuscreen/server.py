"""Wires the service together: REST, the DICOM node and the workers, in one process."""

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn
from filelock import FileLock, Timeout
from sqlalchemy.exc import SQLAlchemyError

from ocuscreen.access.keys import load_keys
from ocuscreen.api.app import create_app
from ocuscreen.api.operations import Readiness
from ocuscreen.dicom.node import Node
from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.metrics import Metrics
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import Settings
from ocuscreen.store.database import open_database
from ocuscreen.store.folder import Folder
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.durable import Jobs
from ocuscreen.workflows.intake import Intake

log = structlog.get_logger()


def serve(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT, then lets the work in hand finish."""
    os.umask(0o077)
    metrics = Metrics()
    with ExitStack() as running:
        with _blaming("DATA_DIR"):
            settings.data_dir.mkdir(parents=True, exist_ok=True)
            # A second process would resume the first one's live deliveries, and so repeat them.
            try:
                running.enter_context(FileLock(settings.data_dir / "serve.lock", 0, mode=0o600))
            except Timeout as error:
                raise OSError(f"{settings.data_dir} is in use by another process") from error
            archive = Archive(open_database(settings.database), Folder(settings.images_dir))
        with _blaming("HTTP_PORT"):
            family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
            address = settings.host, settings.http_port
            listener = running.enter_context(socket.create_server(address, family=family))
        models = read_models(settings.models_dir)
        screener = running.enter_context(Screener(models, settings.device, metrics))
        jobs = Jobs(archive.engine)
        intake = Intake(settings, screener, archive, jobs, metrics)
        jobs.start()
        running.callback(jobs.stop)
        with _blaming("DICOM_PORT"):
            node = Node(settings.ae_title, settings.host, settings.dicom_port, intake.accept)
        running.callback(node.stop)

        configured = settings.api_key.get_secret_value() if settings.api_key else None
        keys, made = load_keys(archive.engine, configured)
        if made:
            print(f"Your API key, which is shown only this once: {made}", flush=True)

        def readiness() -> Readiness:
            checks = {"database": _answers(archive), "dicom": node.takes_work}
            return Readiness(
                ready=all(checks.values()),
                checks=checks,
                device=screener.device,
                models=screener.models,
            )

        app = create_app(intake, archive, keys, metrics, readiness)
        log.info(
            "ready",
            device=screener.device,
            model=models.fundus.label,
            http=f"{settings.host}:{settings.http_port}",
            dicom=f"{settings.ae_title}@{settings.host}:{settings.dicom_port}",
            release=settings.release.value,
        )
        # No access log: its query strings hold patient ids.
        config = uvicorn.Config(app, access_log=False, log_level="warning", lifespan="off")
        # uvicorn raises the signal again when it has stopped, which would skip the draining.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        uvicorn.Server(config).run([listener])
    log.info("stopped")


@contextmanager
def _blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidSettings(f"OCUSCREEN_{setting}: {error}") from error


def _answers(archive: Archive) -> bool:
    try:
        with archive.engine.connect() as connection:
            connection.exec_driver_sql("SELECT 1 FROM screenings LIMIT 1")
    except SQLAlchemyError:
        return False
    return True
