"""`ocuscreen check`: tries each thing that the service depends on."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import typer

from ocuscreen.cli.shared import examples
from ocuscreen.domain.errors import OcuscreenError

if TYPE_CHECKING:
    from ocuscreen.settings import Settings

app = typer.Typer()
FIXES = {
    "database": "OCUSCREEN_DATA_DIR, or OCUSCREEN_DATABASE_URL, must be writable by this user",
    "storage": "OCUSCREEN_DATA_DIR, or OCUSCREEN_STORAGE_URL, must be writable and have room; "
    "for a bucket, check the AWS_* variables",
    "models": "point OCUSCREEN_MODELS_DIR at whole bundles, or unset it for the shipped ones",
    "gpu": "install the NVIDIA driver and ocuscreen's 'gpu' extra, or set OCUSCREEN_DEVICE=cpu",
    "network": "correct that setting",
}


@app.command(epilog=examples("OCUSCREEN_EMR_URL=mllp://emr.example.org:2575 ocuscreen check"))
def check() -> None:
    """Test the database, storage, models, GPU and each destination, and say what to fix."""
    from ocuscreen.settings import read_settings
    from ocuscreen.store.database import OUTAGES
    from ocuscreen.workflows.routes import DESTINATIONS

    os.umask(0o077)
    settings = read_settings()
    probes: dict[str, Callable[[Settings], str]] = {
        "database": _database,
        "storage": _storage,
        "models": _models,
        "gpu": _gpu,
        "network": _network,
        **{name: partial(_destination, name) for name in DESTINATIONS},
    }
    passed = True
    for name, probe in probes.items():
        try:
            print(f"ok      {name:9}{probe(settings)}", flush=True)
        except (OcuscreenError, *OUTAGES) as error:
            passed = False
            print(f"FAILED  {name:9}{str(error).splitlines()[0]}\n{'':17}Fix: {_fix(name)}")
    if not passed:
        raise typer.Exit(1)


def _fix(name: str) -> str:
    destination = f"check OCUSCREEN_{name.upper()}_URL, and that it is up and lets this machine in"
    return FIXES.get(name, destination)


def _database(settings: Settings) -> str:
    from ocuscreen.store import deliveries, visits
    from ocuscreen.store.database import open_database
    from ocuscreen.workflows.routes import DESTINATIONS

    settings.data_dir.mkdir(parents=True, exist_ok=True)
    with open_database(settings.database).begin() as connection:
        visits.lock(connection, "")
        waiting = visits.count_unsettled(connection)
        pending, refused = (
            sum(deliveries.count(connection, state, name) for name in DESTINATIONS)
            for state in (deliveries.DeliveryState.PENDING, deliveries.DeliveryState.REFUSED)
        )
    return f"{waiting} studies to screen, {pending} reports to send, {refused} refused"


def _storage(settings: Settings) -> str:
    from ocuscreen.store.storage import open_storage

    storage = open_storage(settings)
    key = storage.put(io.BytesIO(b"a probe"))
    with storage.fetched([key]):
        storage.remove(key)
    storage.check_room()
    return storage.describe()


def _models(settings: Settings) -> str:
    from ocuscreen.inference.bundle import read_bundle
    from ocuscreen.screening.models import read_models
    from ocuscreen.screening.screener import Screener
    from ocuscreen.visual_field.forecast import ProgressionDescription

    read_bundle(ProgressionDescription, settings.models_dir)
    with Screener(read_models(settings.models_dir), "cpu") as screener:
        return ", ".join(f"{kind} {label}" for kind, label in screener.models.items())


def _gpu(settings: Settings) -> str:
    from ocuscreen.screening.models import read_models
    from ocuscreen.screening.screener import Screener

    if settings.device == "cpu":
        return "not used, since OCUSCREEN_DEVICE is cpu"
    # With the shipped bundles, so that a fault in a site's own is not blamed on the GPU.
    with Screener(read_models(), settings.device) as screener:
        return "in use" if screener.device == "cuda" else "none is usable, so the CPU is used"


def _network(settings: Settings) -> str:
    from ocuscreen.access import tls

    settings.check_network()
    if tls.listening(settings, asks_certificate=True):
        return f"{settings.host}, with TLS{'' if settings.dicom_tls else ' for HTTP only'}"
    return f"{settings.host}, {'loopback only' if settings.is_local else 'in clear: no TLS is set'}"


def _destination(name: str, settings: Settings) -> str:
    from ocuscreen.workflows.routes import destinations

    destination = destinations(settings).get(name)
    return destination.probe() if destination else "not set"
