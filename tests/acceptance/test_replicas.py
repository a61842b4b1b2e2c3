"""Three replicas, one of each role, that start together on an empty database."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks import failover
from benchmarks.servers import empty_site
from benchmarks.traffic import related
from demo.camera import push
from demo.service import Service, wait_for
from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.settings import Settings
from ocuscreen.store.database import open_database
from ocuscreen.workflows.heartbeat import Heartbeat
from tests.calling import assert_problem, command, metric, post
from tests.servers import quick_postgres

SCHEDULING = """
import os, sys
from ocuscreen.settings import Settings
from ocuscreen.store.database import open_database
from ocuscreen.workflows.jobs import Jobs
from ocuscreen.workflows.heartbeat import Heartbeat
from dbos import DBOS

settings = Settings(database_url=sys.argv[1])
engine = open_database(settings.database)
heartbeat = Heartbeat(engine, settings)
heartbeat.start()
jobs = Jobs(engine, heartbeat)
jobs.schedule("check", "* * * * * *", lambda: os.write(1, f"{DBOS.workflow_id}\\n".encode()))
jobs.start()
os.write(1, f"started {heartbeat.id}\\n".encode())
sys.stdin.read()
os._exit(0)
"""


@pytest.fixture(scope="module")
def postgres():
    """Its own, since the last test crashes it."""
    with quick_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, minio):
    with failover.started(tmp_path_factory.mktemp("site"), empty_site(postgres, minio)) as cluster:
        yield cluster


def test_a_scheduled_check_runs_once_however_many_replicas_there_are(postgres, tmp_path):
    command, said = [sys.executable, "-c", SCHEDULING, postgres.new_database()], tmp_path / "said"
    with said.open("ab") as file, ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file))
        wait_for(lambda: said.read_text().count("started") == 2)
        wait_for(lambda: len(said.read_text().rpartition("started")[2].splitlines()) > 3)
    times = [line for line in said.read_text().splitlines() if "started" not in line]
    assert len(set(times)) == len(times)


def test_replicas_that_start_together_make_one_first_user(cluster):
    logs = "".join(replica.log.read_text() for replica in cluster.replicas)
    assert logs.count("The password, which is shown only") == 1
    assert "error" not in logs


def test_images_at_two_replicas_give_one_report_which_is_counted_once(cluster, pair):
    whole, intake, inference = cluster.replicas
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(push, (whole.dicom_port, intake.dicom_port), pair)) == [[0], [0]]
    study = pair[0].StudyInstanceUID
    wait_for(lambda: len(cluster.pacs.of_study(study, "OT")) == 2)
    (screening,) = inference.screenings(study)
    assert (screening["revision"], len(screening["images"])) == (1, 2)
    assert len(cluster.pacs.of_study(study, "SR")) == 1
    assert intake.fetch(screening["images"][0]["overlays"]["glaucoma"]).startswith(b"\x89PNG")
    waiting = [metric(each, "ocuscreen_queue_depth", queue="emr") for each in cluster.replicas]
    assert sorted(waiting) == [0, 0, 1]
    assert metric(intake, "ocuscreen_screenings_total") == 0


def test_a_replica_turns_away_what_is_for_the_other_role(cluster, pair, retina):
    _, intake, inference = cluster.replicas
    with intake.client() as client:
        assert_problem(post(client, {"x": retina}), 421, "inference")
    with inference.client() as client:
        assert_problem(client.post("/v1/dicomweb/studies", **related(*pair)), 421, "intake")
        assert "dicom" not in client.get("/readyz").json()["checks"]
        assert post(client, {"x": retina}).status_code == 200


def test_a_replica_with_another_place_for_images_does_not_start(cluster):
    site = Settings(database_url=cluster.replicas[0].settings["database_url"])
    engine = open_database(site.database)
    with pytest.raises(InvalidSettings, match=r"^OCUSCREEN_STORAGE_URL: .* same bucket"):
        Heartbeat(engine, site).start()
    engine.dispose()


def test_a_wrong_bucket_or_database_stops_the_start_with_one_line(postgres, minio, tmp_path):
    site = empty_site(postgres, minio)
    unknown = postgres.url("unknown").replace("@", ":a-secret@")
    for name, wrong in {"storage_url": "s3://unknown/images", "database_url": unknown}.items():
        stopped = command(Service(tmp_path, **site | {name: wrong}), "serve")
        assert stopped.returncode == 2
        assert re.fullmatch(rf"ocuscreen: OCUSCREEN_{name.upper()}: .+\n", stopped.stderr)
        assert "a-secret" not in stopped.stderr


def test_when_a_replica_dies_and_the_database_restarts_each_study_is_reported_once(
    cluster, postgres
):
    outcome = failover.run(cluster, postgres, studies=24)
    assert outcome.faults == []
    assert outcome.acknowledged == 24
    assert outcome.orphaned_jobs > 0
