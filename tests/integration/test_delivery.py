"""The outbox and the jobs, on DBOS in this process, against real peers that misbehave."""

import os
import time
import uuid

import psutil
import pytest
from dbos import DBOS
from pydicom import Dataset, uid
from structlog.testing import capture_logs

from demo.peers import LOOPBACK, RESET, SILENCE, Emr, Fhir
from demo.service import closed_port, wait_for
from ocuscreen.destinations import health
from ocuscreen.destinations.health import CONNECTIONS, DestinationHealth
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings
from ocuscreen.store import results, visits
from ocuscreen.store.database import open_database
from ocuscreen.store.storage import open_storage
from ocuscreen.store.visits import VisitRow
from ocuscreen.workflows import jobs as jobs_module
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.delivery import MOST_DECLINES, Outbox
from ocuscreen.workflows.heartbeat import Heartbeat
from ocuscreen.workflows.jobs import Jobs
from ocuscreen.workflows.rendering import Renderer
from tests.results import image, screening, with_grade


class Site:
    def __init__(self, folder):
        self.settings = Settings(data_dir=folder)
        self.engine, self.metrics = open_database(self.settings.database), Metrics()
        self.archive = Archive(self.engine, open_storage(self.settings))
        self.jobs = Jobs(self.engine, Heartbeat(self.engine, self.settings))

    def deliver_to(self, **destinations):
        renderer = Renderer(self.archive)
        self.outbox = Outbox(
            Settings(**destinations), self.archive, renderer, self.jobs, self.metrics
        )
        self.jobs.start()

    def report(self, patient_id, grade=0, revisions=1):
        """Gives a function that reads its first delivery."""
        photograph, own = with_grade(image("left"), grade), str(uuid.uuid4())
        result = screening(photograph, id=own, patient={"id": patient_id}, study_uid="1.2")
        with self.engine.begin() as connection:
            connection.execute(visits.screenings.insert(), vars(VisitRow(own)))
            for number in range(1, revisions + 1):
                revision = result.model_copy(update={"revision": number, "replaces": [0]})
                results.add_revision(connection, revision)
                self.outbox.add(connection, revision)
        return lambda: self.archive.deliveries(own)[0]


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.jobs.stop()
    site.engine.dispose()


def patients(emr):
    return [message.split("\rPID|1||")[1].split("^")[0] for message in emr.received]


@pytest.mark.parametrize("fault", [RESET, SILENCE])
def test_reports_that_the_emr_chokes_on_hold_up_no_other(site, monkeypatch, fault):
    monkeypatch.setattr(health, "SILENT_SECONDS", 1)
    monkeypatch.setattr(jobs_module, "DRAIN_SECONDS", 0)
    with Emr() as emr:
        emr.answers["bad"] = fault
        site.deliver_to(emr_url=emr.url)
        for _ in range(3 * CONNECTIONS):
            site.report("bad", grade=4)
        good = site.report("good")
        wait_for(lambda: good().state == "delivered", 25)  # before any silent attempt has ended


def test_patients_whom_the_fhir_server_forbids_hold_up_no_other(site):
    with Fhir() as fhir:
        fhir.forbidden.add("bad")
        site.deliver_to(fhir_url=fhir.url)
        bad, good = [site.report("bad") for _ in range(2 * CONNECTIONS)], site.report("good")
        wait_for(lambda: good().state == "delivered" and all(each().attempts for each in bad))
        assert {each().state for each in bad} == {"pending"}
        fhir.forbidden.clear()
        wait_for(lambda: all(each().state == "delivered" for each in bad))


def test_an_urgent_report_goes_first_when_the_emr_comes_back(site):
    with closed_port() as port:
        site.deliver_to(emr_url=f"mllp://{LOOPBACK}:{port}")
        for _ in range(40):
            site.report("routine")
        urgent = site.report("urgent", grade=4)
        wait_for(lambda: urgent().attempts)
        waited = site.metrics.registry.get_sample_value
        assert waited("ocuscreen_oldest_report_seconds", {"destination": "emr"}) > 0
        with Emr(port) as emr:
            wait_for(lambda: len(emr.received) == 41)
        wait_for(lambda: waited("ocuscreen_oldest_report_seconds", {"destination": "emr"}) == 0)
    assert patients(emr).index("urgent") < 2 * CONNECTIONS


def test_an_urgent_report_that_failed_with_the_rest_does_not_wait_out_its_delay(site):
    with Emr() as emr:
        emr.answer = "AR|{control_id}"
        site.deliver_to(emr_url=emr.url)
        urgent = site.report("urgent", grade=4)
        with site.engine.begin() as connection:
            connection.exec_driver_sql("UPDATE deliveries SET attempts = 100")
        wait_for(lambda: urgent().attempts > 100)
        emr.answer = "AA|{control_id}"
        site.report("routine")
        wait_for(lambda: urgent().state == "delivered", 40)


def test_a_screenings_revisions_go_once_each_and_in_order(site):
    with Emr() as emr:
        site.deliver_to(emr_url=emr.url)
        site.report("P", revisions=6)
        wait_for(lambda: len(DBOS.list_workflows(status="SUCCESS")) >= 6 and len(emr.received) >= 6)
        wait_for(lambda: not DBOS.list_workflows(status=["DELAYED", "ENQUEUED", "PENDING"]))
    assert [message.split("|Revision ")[1][0] for message in emr.received] == list("123456")


def test_a_report_that_is_declined_for_three_days_goes_to_an_operator(site):
    with Emr() as emr:
        emr.answer = "AR|{control_id}"
        site.deliver_to(emr_url=emr.url)
        delivery = site.report("P")
        with site.engine.begin() as connection:
            connection.exec_driver_sql(f"UPDATE deliveries SET attempts = {3 * 24 * 60}")
        wait_for(lambda: delivery().state == "refused")
    assert delivery().attempts > MOST_DECLINES


def test_memory_is_flat_while_the_pacs_is_down(site, monkeypatch):
    """Each try is given 4.7 MiB of its own, as two overlays take. Drawing them would be slow."""
    tries = int(os.environ.get("TEST_FAILED_TRIES", 60))

    def objects(*_):
        overlay = Dataset()
        overlay.SOPClassUID = uid.SecondaryCaptureImageStorage
        overlay.PixelData = b"\1" * round(4.7 * 2**20)
        return [overlay]

    def mib_after(count):
        failed = "ocuscreen_deliveries_total", {"destination": "pacs", "outcome": "failed"}
        wait_for(lambda: site.metrics.registry.get_sample_value(*failed) >= count, 90 + count)
        return psutil.Process().memory_info().rss / 2**20

    monkeypatch.setattr(Renderer, "dicom_objects", objects)
    monkeypatch.setattr(health, "LONGEST_PAUSE_SECONDS", 0)
    with closed_port() as port:
        site.deliver_to(pacs_url=f"dicom://PACS@{LOOPBACK}:{port}")
        deliveries = [site.report("P") for _ in range(CONNECTIONS)]
        before, after = mib_after(20), mib_after(20 + tries)
    print(f"{before:.0f} MiB, and {after:.0f} after {tries} more tries")
    assert "cannot be reached" in deliveries[0]().detail
    assert after - before < 80


def test_a_slow_destination_gets_no_more_connections_and_a_silent_one_does():
    now = [100.0]
    watched = DestinationHealth(lambda: now[0])
    attempts = [watched.sending() for _ in range(CONNECTIONS + 1)]
    for attempt in attempts:
        attempt.__enter__()
    now[0] += 10
    assert watched.connections() > 4 * CONNECTIONS
    attempts[0].__exit__(None, None, None)
    assert watched.connections() == CONNECTIONS


def test_a_job_that_keeps_failing_is_listed_and_holds_no_worker(site):
    done, is_broken = [], [True]

    def job(name):
        if name == "broken" and is_broken[0]:
            raise ValueError("Doe^Jo")
        done.append(name)

    site.jobs.define("work", job, concurrency=1)
    site.jobs.start()
    with site.engine.begin() as connection:
        site.jobs.enqueue(connection, "work", "broken", "broken")
    (failing,) = wait_for(lambda: [each for each in site.jobs.failing() if each.failures == 2])
    assert (failing.kind, failing.screening_id, failing.cause) == ("work", "broken", "ValueError")
    with site.engine.begin() as connection:
        site.jobs.enqueue(connection, "work", "sound", "sound")
    wait_for(lambda: done)
    is_broken[0] = False
    wait_for(lambda: done == ["sound", "broken"] and not site.jobs.failing())


def test_a_chore_that_fails_is_listed_until_it_works(site):
    is_broken = [True]

    def chore():
        if is_broken[0]:
            raise OSError(28, "No space left on device")

    site.jobs.schedule("tidy", "* * * * * *", chore)
    site.jobs.start()
    (failing,) = wait_for(site.jobs.failing)
    assert (failing.kind, failing.cause) == ("tidy", "OSError: No space left on device")
    is_broken[0] = False
    wait_for(lambda: not site.jobs.failing())


def test_a_job_does_not_wait_for_a_clock_that_has_stepped_back(site, monkeypatch):
    monkeypatch.setattr(jobs_module, "CLOCK_SECONDS", 0.5)
    done, now = [], time.time
    site.jobs.define("work", done.append, concurrency=1)
    site.jobs.start()
    with monkeypatch.context() as ahead, site.engine.begin() as connection:
        ahead.setattr(time, "time", lambda: now() + 3600)
        site.jobs.enqueue(connection, "work", "soon", "soon", delay_seconds=1)
    with site.engine.begin() as connection:
        site.jobs.enqueue(connection, "work", "later", "later", delay_seconds=3600)
    assert wait_for(lambda: done) == ["soon"]


def test_a_fault_in_recovery_is_logged(site, monkeypatch):
    monkeypatch.setattr(jobs_module, "WATCH_SECONDS", 0.05)
    monkeypatch.setattr(Heartbeat, "living", lambda _: 1 / 0)
    with capture_logs() as logged:
        site.jobs.start()
        assert wait_for(lambda: logged)[0]["task"] == "recovery"
