"""Wires the service together: REST, the DICOM node and the workers, in one process."""

import gc
import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import structlog
import uvicorn
from fastapi import FastAPI

from ocuscreen.access import tls
from ocuscreen.access.keys import Keys
from ocuscreen.access.users import FIRST_USER, Users
from ocuscreen.api.app import create_app
from ocuscreen.api.operations import Readiness
from ocuscreen.dicom.node import Node
from ocuscreen.domain.errors import InvalidSettings, WrongState
from ocuscreen.imaging.isolation import decoders
from ocuscreen.logs import count_errors
from ocuscreen.metrics import Metrics
from ocuscreen.monitoring.exposition import CheckMetrics
from ocuscreen.monitoring.monitor import SCHEDULE, Monitor
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import Settings
from ocuscreen.store.database import OUTAGES, check_writable, open_database
from ocuscreen.store.results import history_of
from ocuscreen.store.storage import locked, open_storage
from ocuscreen.web.app import add_pages
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.erasure import remove_abandoned
from ocuscreen.workflows.heartbeat import Heartbeat
from ocuscreen.workflows.job_client import migrate_queues
from ocuscreen.workflows.service import Service

DRAIN_SECONDS = 15
log = structlog.get_logger()


def serve(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT, then lets the work in hand finish."""
    os.umask(0o077)
    settings.check_network()
    tls.listening(settings)  # so that a bad certificate is named before anything starts
    metrics = Metrics()
    count_errors(metrics.errors.inc)
    with ExitStack() as running:
        with _blaming("DATA_DIR"):
            archive = running.enter_context(_own_data(settings))
        with _blaming("HTTP_PORT or OCUSCREEN_HOST"):
            family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
            address = settings.host, settings.http_port
            listener = running.enter_context(socket.create_server(address, family=family))
        heartbeat = Heartbeat(archive.engine, settings)
        heartbeat.start()
        running.callback(heartbeat.stop)
        metrics.speaks_for_site = heartbeat.is_oldest
        if settings.role != "intake":
            decoders.warm()
        device = "cpu" if settings.role == "intake" else settings.device
        models, history = read_models(settings.models_dir), partial(history_of, archive.engine)
        screener = running.enter_context(
            Screener(models, device, metrics, settings.programme, history)
        )
        is_stopping = _catch_stops()  # from here on there is work to drain
        service = Service(settings, screener, archive, metrics, heartbeat)
        service.jobs.schedule("monitor", SCHEDULE, Monitor(archive.engine, models).run)
        metrics.registry.register(CheckMetrics(archive.engine, metrics))
        if settings.role == "intake":
            migrate_queues(archive.engine)
        else:
            service.jobs.start()
            running.callback(service.jobs.stop)
        node = None
        if settings.role != "inference":
            with _blaming("DICOM_PORT"):
                node = Node(settings, service.intake.accept, metrics)
            running.callback(node.stop)

        configured = settings.api_key.get_secret_value() if settings.api_key else None
        keys = Keys(archive.engine, configured)
        users = Users(archive.engine)
        _show_first_credentials(keys, users, settings)
        app = create_app(service, keys, partial(_readiness, service, node))
        add_pages(app, users)
        log.info(
            "ready",
            replica=heartbeat.id,
            role=settings.role,
            device=screener.device,
            models=" ".join(screener.models.values()),
            http=f"{settings.host}:{settings.http_port}",
            dicom=node and f"{settings.ae_title}@{settings.host}:{settings.dicom_port}",
            release=settings.release.value,
        )
        gc.freeze()  # pynetdicom collects every 60 connections, and would walk all of the libraries
        _run(app, settings, listener, is_stopping)
    log.info("stopped")


@contextmanager
def _own_data(settings: Settings) -> Iterator[Archive]:
    """Locks the data folder, and clears away what a crash left half stored."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A second process would resume the first one's live deliveries, and so repeat them.
    with locked(settings.data_dir):
        # The system's own temporary folder is shared, and may be in memory.
        spool = settings.data_dir / "spool"
        spool.mkdir(exist_ok=True)
        tempfile.tempdir = str(spool)
        database = open_database(settings.database)
        with _blaming("STORAGE_URL" if settings.storage_url else "DATA_DIR"):
            archive = Archive(database, open_storage(settings))
            if not settings.is_shared:  # or they may be another replica's, whose rows are to come
                remove_abandoned(archive, after_seconds=0)
        for leftover in spool.glob("tmp*"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        yield archive


def _show_first_credentials(keys: Keys, users: Users, settings: Settings) -> None:
    """Makes and prints the first key and password. Of several replicas, the quickest does."""
    with suppress(WrongState):
        if made := keys.make_first():
            print(f"Your API key, which is shown only this once: {made}", flush=True)
    if password := users.make_first():
        print(f"Open {settings.pages_url} and sign in as {FIRST_USER}.")
        print(f"The password, which is shown only this one time: {password}", flush=True)


def _catch_stops() -> Callable[[], bool]:
    """Catches SIGINT and SIGTERM, also when uvicorn raises them again; says if one came."""
    caught = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: caught.append(number))
    return lambda: bool(caught)


def _run(
    app: FastAPI, settings: Settings, listener: socket.socket, is_stopping: Callable[[], bool]
) -> None:
    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return is_stopping() or await super().on_tick(counter)

    config = uvicorn.Config(
        app,
        access_log=False,  # its query strings hold patient ids; the guard writes one without
        log_config=None,
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    config.load()
    config.ssl = tls.listening(settings)
    Server(config).run([listener])


@contextmanager
def _blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidSettings(f"OCUSCREEN_{setting}: {error}") from error


def _readiness(service: Service, node: Node | None) -> Readiness:
    checks = {
        "database": _works(partial(check_writable, service.archive.engine)),
        "storage": _works(service.archive.storage.check_room),
        **({"dicom": node.takes_work} if node else {}),
    }
    if service.screener.device == "cuda":
        checks["gpu"] = service.screener.works
    device, models = service.screener.device, service.screener.models
    return Readiness(ready=all(checks.values()), checks=checks, device=device, models=models)


def _works(check: Callable[[], None]) -> bool:
    try:
        check()
    except OUTAGES:
        return False
    return True
