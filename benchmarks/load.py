"""Pushes two-eye studies as fast as a service reports them, and counts what each image costs."""

import io
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image, ImageOps
from pydicom import Dataset, uid

from benchmarks.traffic import is_idle, send_study
from demo.camera import photograph, retina_jpeg
from demo.peers import Emr
from demo.service import Service, wait_for
from ocuscreen.monitoring.observing import catch_up
from ocuscreen.settings import Settings
from ocuscreen.store.database import open_database

SENDERS, MOST_UNREPORTED = 4, 32
STORED_BYTES = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""


@dataclass(frozen=True)
class Cost:
    images: int
    seconds: float
    cpu_seconds: dict[str, float]
    stored_bytes: int

    def cpu_ms(self, program: str) -> float:
        """Returns the CPU time for each image."""
        return 1000 * self.cpu_seconds[program] / self.images


def cpu_seconds(pid: int) -> float:
    """Returns a process's CPU time, with that of its children, living and dead."""
    with suppress(FileNotFoundError, ProcessLookupError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return own + sum(cpu_seconds(int(child)) for child in children)
    return 0


def stored_bytes(service: Service) -> int:
    """Measures the size in PostgreSQL, with the rows that monitoring would soon add."""
    if "database_url" not in service.settings:
        return 0
    engine = open_database(Settings(database_url=service.settings["database_url"]).database)
    catch_up(engine, datetime.now(UTC))
    with engine.connect() as connection:
        size = connection.exec_driver_sql(STORED_BYTES).scalar_one()
    engine.dispose()
    return int(size)


def both_eyes() -> dict[str, bytes]:
    ImageOps.mirror(Image.open(io.BytesIO(retina_jpeg()))).save(
        file := io.BytesIO(), "JPEG", quality=95
    )
    return {"R": file.getvalue(), "L": retina_jpeg()}


def new_study(eyes: dict[str, bytes]) -> list[Dataset]:
    """Makes a new patient's study, with bytes of its own, so that no flag is raised."""
    study = uid.generate_uid()
    tags = {"StudyInstanceUID": study, "PatientID": f"L{study[-15:]}", "PatientName": "Doe^Jo"}
    return [
        photograph(jpeg + study.encode(), ImageLaterality=side, **tags)
        for side, jpeg in eyes.items()
    ]


def sustained(service: Service, emr: Emr, way: str, seconds: float, pids: dict[str, int]) -> Cost:
    """Measures from the first image to the last report. The CPU of `pids` counts too."""
    eyes, sent, pids = both_eyes(), [], {"service": service.process.pid, **pids}
    with service.client() as client:
        assert send_study(service, client, new_study(eyes), way)
        wait_for(lambda: is_idle(service))
        emr.received.clear()
        size = stored_bytes(service)
        before, start = {name: cpu_seconds(pid) for name, pid in pids.items()}, time.monotonic()

        def keep_sending(_: int) -> None:
            while time.monotonic() < start + seconds:
                if len(sent) - len(emr.received) >= MOST_UNREPORTED:
                    time.sleep(0.01)
                    continue
                assert send_study(service, client, new_study(eyes), way)
                sent.append(1)

        with ThreadPoolExecutor(SENDERS) as senders:
            list(senders.map(keep_sending, range(SENDERS)))
    wait_for(lambda: len(emr.received) >= len(sent), 600)
    elapsed = time.monotonic() - start
    wait_for(lambda: is_idle(service), 600)
    used = {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}
    return Cost(len(eyes) * len(sent), elapsed, used, stored_bytes(service) - size)
