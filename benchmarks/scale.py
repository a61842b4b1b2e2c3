"""Times queries on a million screenings, and loads a service, for docs/explanation/capacity.md."""

import argparse
import json
import math
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import httpx

from benchmarks import load, synthetic_site
from benchmarks.load import Cost
from benchmarks.servers import Postgres, empty_site, own_minio, own_postgres
from benchmarks.traffic import is_idle
from demo.camera import file_of
from demo.peers import Emr, Pacs
from demo.service import Service, wait_for
from ocuscreen.monitoring.observing import catch_up
from ocuscreen.settings import Settings
from ocuscreen.store.database import open_database

QUERIES = {
    "The worklist": "/v1/worklist",
    "A search of it": "/v1/worklist?q={}",
    "A patient's history": "/v1/timeline?patient_id={}",
    "A patient's screenings": "/v1/screenings?patient_id={}",
    "The newest 50 screenings": "/v1/screenings",
    "`/metrics`": "/metrics",
}
FEW, POSTS, IDLE_SECONDS = 1000, 10, 5
IMAGES_A_DAY = (1000, 100_000, 10_000_000)
WORKING_SECONDS, BUSY_SHARE, PHOTOGRAPH_BYTES = 8 * 3600, 0.7, 2e6


def queries(folder: Path, count: int) -> None:
    columns = {}
    for database in ("SQLite", "PostgreSQL"):
        for size in (FEW, count):
            with _filled(folder / f"{database}-{size}", database, size) as service:
                columns[f"{database}, {size:,}"] = _timings(service, size)
    rows = [
        [name, *(timings[name] for timings in columns.values())]
        for name in next(iter(columns.values()))
    ]
    _print(["Median (slowest), in ms", *columns], rows)


@contextmanager
def _filled(folder: Path, database: str, size: int) -> Iterator[Service]:
    """Starts a service on that many screenings, which are made only if the folder lacks them."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        emr, site = stack.enter_context(Emr()), {}
        if database == "PostgreSQL":
            postgres = stack.enter_context(Postgres(folder / "postgres"))
            site = {"database_url": postgres.url("postgres")}
        service = Service(folder, emr_url=emr.url, **site)
        if not (folder / "filled").exists():
            with service, service.client() as client:
                study = load.new_study(load.both_eyes())
                for image in study:
                    image.PatientID = synthetic_site.TEMPLATE_PATIENT
                files = [("images", (image.ImageLaterality, file_of(image))) for image in study]
                template = client.post("/v1/screen", files=files).json()["id"]
                wait_for(lambda: is_idle(service))
            engine = open_database(Settings(data_dir=folder / "data", **site).database)
            catch_up(engine, datetime.now(UTC))  # so that monitoring's rows are copied too
            synthetic_site.multiply(engine, template, size)
            (folder / "filled").touch()
        yield stack.enter_context(service)


def _timings(service: Service, size: int) -> dict[str, str]:
    patients, jpeg = synthetic_site.sampled_patients(size), load.both_eyes()["L"]
    with service.client() as client:

        def screen(patient_id: str) -> httpx.Response:
            files = {"images": jpeg + str(time.time()).encode()}
            context = json.dumps({"patient": {"id": patient_id}})
            return client.post("/v1/screen", files=files, data={"context": context})

        timings = {
            name: _timed(lambda each, path=path: client.get(path.format(each)), patients)
            for name, path in QUERIES.items()
        }
        history = client.get(f"/v1/screenings?patient_id={patients[-1]}").json()["items"]
        assert len(history) == synthetic_site.VISITS
        return timings | {"`POST /v1/screen`": _timed(screen, patients[: POSTS + 1])}


def _timed(call: Callable[[str], httpx.Response], patients: Sequence[str]) -> str:
    """Times calls, leaving out the first, which loads code."""
    taken = []
    for patient_id in patients:
        start = time.perf_counter()
        call(patient_id).raise_for_status()
        taken.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(taken[1:]):.0f} ({max(taken[1:]):.0f})"


def loads(folder: Path, seconds: float) -> None:
    with own_postgres() as postgres, own_minio() as minio, Emr() as emr, Pacs() as pacs:
        pids = {"PostgreSQL": postgres.process.pid, "S3": minio.process.pid}
        site = empty_site(postgres, minio)
        run = partial(_cost, folder, emr, seconds)
        alone, alone_idle = run("benchmarks.without_inference", "stow", {})
        shared, shared_idle = run("benchmarks.without_inference", "stow", pids, **site)
        whole, _ = run("ocuscreen", "c-store", pids, pacs_url=pacs.url, **site)
    costs = {
        "No inference, SQLite": alone,
        "No inference, PostgreSQL and S3": shared,
        "Everything, PostgreSQL and S3": whole,
    }
    programs = ("service", *pids)
    rows = [
        [name, f"{cost.images / cost.seconds:.1f}"]
        + [f"{cost.cpu_ms(each):.1f}" if each in cost.cpu_seconds else "" for each in programs]
        for name, cost in costs.items()
    ]
    _print(["", "Images a second", *(f"CPU ms an image: {each}" for each in programs)], rows)
    bytes_each = shared.stored_bytes / shared.images
    print(
        f"PostgreSQL keeps {bytes_each / 1000:.0f} kB for each image. An idle service uses "
        f"{alone_idle:.1%} of a core on SQLite, and {shared_idle:.1%} on PostgreSQL.\n"
    )
    _sizing(shared, whole, bytes_each)


def _cost(
    folder: Path, emr: Emr, seconds: float, program: str, way: str, pids: dict, **site: str
) -> tuple[Cost, float]:
    """Measures a load's cost, and the share of a core that the service used while idle."""
    own = Path(tempfile.mkdtemp(dir=folder))
    service = Service(own, emr_url=emr.url, study_quiet_seconds=0.5, **site)
    service.program = program
    with service:
        cost = load.sustained(service, emr, way, seconds, pids)
        before = load.cpu_seconds(service.process.pid)
        time.sleep(IDLE_SECONDS)
        return cost, (load.cpu_seconds(service.process.pid) - before) / IDLE_SECONDS


def _sizing(overhead: Cost, whole: Cost, bytes_each: float) -> None:
    def cores(ms: float) -> Callable[[int], str]:
        return lambda day: f"{math.ceil(day / WORKING_SECONDS * ms / 1000 / BUSY_SHARE):,}"

    def yearly(each: float) -> Callable[[int], str]:
        return lambda day: f"{float(f'{365 * day * each / 1e9:.2g}'):,.0f} GB"

    rows = {
        "Images a second, over 8 hours": lambda day: f"{day / WORKING_SECONDS:.3g}",
        "Cores for the service, with no GPU": cores(whole.cpu_ms("service")),
        "Of those, for storing and queueing": cores(overhead.cpu_ms("service")),
        "Cores for PostgreSQL": cores(whole.cpu_ms("PostgreSQL")),
        "Database, each year": yearly(bytes_each),
        "Images, each year, at 2 MB": yearly(PHOTOGRAPH_BYTES),
    }
    headings = ["Images a day", *(f"{day:,}" for day in IMAGES_A_DAY)]
    _print(headings, [[name, *map(figure, IMAGES_A_DAY)] for name, figure in rows.items()])


def _print(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the filled databases")
    parser.add_argument("--screenings", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=12, help="of each load")
    parser.add_argument("--only", choices=["queries", "loads"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o711)  # for PostgreSQL's own user
        if options.only != "loads":
            queries((options.keep or Path(scratch)).resolve(), options.screenings)
        if options.only != "queries":
            loads(Path(scratch), options.seconds)


if __name__ == "__main__":
    main()
