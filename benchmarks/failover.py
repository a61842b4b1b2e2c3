"""Three replicas share a load. One is killed for good, and then PostgreSQL crashes and restarts."""

import argparse
import json
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psycopg
from pydicom import Dataset

from benchmarks.servers import Postgres, empty_site, own_minio, own_postgres
from benchmarks.traffic import audit, is_idle, send_study, two_eye_studies
from demo.peers import LOOPBACK, Emr, Pacs
from demo.service import Service, closed_port, wait_for

ROLES = ("all", "intake", "inference")
"""The first is the one that is killed."""
SENDERS = 3


@dataclass(frozen=True)
class Outcome:
    acknowledged: int
    orphaned_jobs: int
    takeover_seconds: float
    """From the kill until the others had finished its jobs, the database's restart included."""
    repeats: int
    faults: list[str]


@dataclass(frozen=True)
class Cluster:
    replicas: list[Service]
    pacs: Pacs
    emr_port: int
    """Nothing listens there yet."""


@contextmanager
def started(folder: Path, site: dict[str, str]) -> Iterator[Cluster]:
    """Starts the replicas together."""
    with Pacs() as pacs, closed_port() as emr_port, ExitStack() as stack:
        settings = site | {"pacs_url": pacs.url, "emr_url": f"mllp://{LOOPBACK}:{emr_port}"}
        settings |= {"study_quiet_seconds": 0.5, "study_incomplete_seconds": 5}
        for role in ROLES:
            (folder / role).mkdir()
        replicas = [Service(folder / role, role=role, **settings) for role in ROLES]
        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.enter_context, replicas))
        yield Cluster(replicas, pacs, emr_port)


def run(cluster: Cluster, postgres: Postgres, studies: int) -> Outcome:
    pairs, acknowledged, over = list(two_eye_studies(studies)), [], threading.Event()
    victim, intake, inference = cluster.replicas
    with ExitStack() as stack:
        clients = {each: stack.enter_context(each.client()) for each in (victim, intake)}
        senders = stack.enter_context(ThreadPoolExecutor(SENDERS))
        stack.callback(over.set)

        def send(pair: list[Dataset]) -> None:
            """Each eye goes to another replica, by another way, for as long as there are two."""
            doors = cycle([(victim, "c-store"), (intake, "stow")])
            for image in pair:
                for replica, way in doors:
                    if send_study(replica, clients[replica], [image], way):
                        break
                    if over.wait(0.2):
                        return
            acknowledged.append(pair)

        def unfinished(condition: str, *values: object) -> list[str]:
            query = "SELECT workflow_uuid FROM dbos.workflow_status WHERE status <> 'SUCCESS'"
            with psycopg.connect(victim.settings["database_url"]) as connection:
                return [job for (job,) in connection.execute(f"{query} AND {condition}", values)]

        # The EMR is down so far, so that the victim is sure to die with reports in hand.
        third, own = studies // 3, ("executor_id = %s", _id_of(victim))
        sending = [senders.submit(send, pair) for pair in pairs[:third]]
        wait_for(lambda: unfinished(f"name = 'deliver-emr' AND {own[0]}", own[1]), 300)
        sending += [senders.submit(send, pair) for pair in pairs[third:]]
        wait_for(lambda: len(acknowledged) > third, 300)
        victim.process.kill()
        killed_at, orphans = time.monotonic(), unfinished(*own)
        emr = stack.enter_context(Emr(cluster.emr_port))
        wait_for(lambda: len(acknowledged) >= 2 * third, 300)
        postgres.crash()
        postgres.start()
        wait_for(lambda: time.sleep(0.5) or not unfinished("workflow_uuid = ANY(%s)", orphans), 300)
        takeover = time.monotonic() - killed_at
        for sent in sending:
            sent.result(600)
        wait_for(lambda: is_idle(intake, inference), 300 + studies)
        found = {one.PatientID: intake.screenings(one.StudyInstanceUID) for one, _ in acknowledged}
    repeats, faults = audit(found, cluster.pacs.received, emr.received)
    return Outcome(len(acknowledged), len(orphans), round(takeover, 1), repeats, faults)


def _id_of(replica: Service) -> str:
    return re.search(r"replica=(\S+)", replica.log.read_text())[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=60)
    studies = parser.parse_args().studies
    with (
        tempfile.TemporaryDirectory() as folder,
        own_postgres() as postgres,
        own_minio() as minio,
        started(Path(folder), empty_site(postgres, minio)) as cluster,
    ):
        outcome = run(cluster, postgres, studies)
    print(json.dumps(vars(outcome), indent=2))
    raise SystemExit(bool(outcome.faults))


if __name__ == "__main__":
    main()
