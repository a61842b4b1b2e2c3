"""Monitoring in the real process: its commands, its metrics, its pages and the dossier."""

import ast
import csv
import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from demo.service import Service
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.monitoring.alerts import accept_camera
from ocuscreen.monitoring.checks import CheckKind
from ocuscreen.monitoring.dossier import compile_dossier
from ocuscreen.monitoring.monitor import SCHEDULE, Monitor
from ocuscreen.monitoring.risks import read_risks
from ocuscreen.screening.models import read_models
from ocuscreen.settings import Settings
from ocuscreen.web.monitoring import dossier_document
from ocuscreen.web.pages import TEMPLATES
from tests.browsing import add_users, form_token, visitor
from tests.calling import client_of, command, metric, post
from tests.clinics import Clinic
from tests.outside import ROOT, ocuscreen
from tests.pictures import right_eye_jpeg
from tests.servers import archive_of
from tests.shipping.test_alerts import QUERIES, RULES

CAMERA = '=1+1 <script>alert("x")</script>'
MODELS = read_models()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Three days ago its camera's images changed."""
    with Service(tmp_path_factory.mktemp("monitored")) as service:
        with archive_of(service) as archive:
            clinic = Clinic(archive.engine, MODELS, now=datetime.now(UTC) - timedelta(days=100))
            clinic.screen(100, camera=CAMERA)
            clinic.now += timedelta(days=97)
            clinic.screen(30, camera=CAMERA, sharpness=0.4)
        add_users(service, ada="admin", lee="review", sam="submit")
        service.first_run = command(service, "monitor")
        yield service


def test_the_command_names_the_alert_and_exits_with_1(service):
    said = service.first_run
    assert said.returncode == 1, said.stderr
    assert re.search(r"Alert +Drift +=1\+1 <script>.*rolling +Changed.*Sharpness", said.stdout)
    assert "OcuscreenDrift" in said.stdout


def test_a_green_waits_for_a_clinician_until_its_cameras_alert_ends(tmp_path, retina):
    with Service(tmp_path, release="auto", audit_share=0) as site, client_of(site) as client:

        def outcome(camera):
            screening = post(client, {"l": retina}, camera=camera).json()
            waiting = [case["screening_id"] for case in client.get("/v1/worklist").json()["items"]]
            return screening["triage"], screening["status"], screening["id"] in waiting

        assert outcome("Room 1") == ("green", "final", False)
        with archive_of(site) as archive:
            clinic = Clinic(archive.engine, MODELS, now=datetime.now(UTC) - timedelta(days=1))
            clinic.screen(100)
            clinic.screen(30, sharpness=0.4)
            Monitor(archive.engine, MODELS).run(afresh=True)
            assert outcome("Room 1") == ("green", "preliminary", True)
            assert outcome("Room 2") == ("green", "final", False)
            accept_camera(archive.engine, "Room 1", "ada")
        assert outcome("Room 1") == ("green", "final", False)


def test_the_checks_are_scheduled(service):
    with archive_of(service) as archive, archive.engine.connect() as connection:
        query = text("SELECT schedule FROM workflow_schedules WHERE schedule_name = 'monitor'")
        assert connection.scalar(query) == SCHEDULE


def test_every_check_is_a_metric_and_the_rules_and_dashboard_read_only_real_ones(service):
    exposed = service.fetch("/metrics").decode()
    assert set(re.findall(r'check_alerting\{check="(\w+)"', exposed)) == {*CheckKind} - {
        "new_camera"
    }
    read = re.findall(r"\bocuscreen_\w+", " ".join([*QUERIES, *(rule["expr"] for rule in RULES)]))
    given = re.findall(r"^# TYPE (\w+)", exposed, re.M)
    assert {name.removesuffix("_bucket") for name in read} <= set(given)


def test_the_page_shows_the_alert_and_only_an_administrator_ends_it(service):
    def alerting():
        labels = {"check": "drift", "window": "rolling", "subject": CAMERA}
        return metric(service, "ocuscreen_check_alerting", **labels)

    with visitor(service) as nobody, visitor(service, "sam") as operator:
        assert nobody.get("/monitoring").status_code == 303
        assert operator.get("/monitoring").status_code == 403
    with visitor(service, "lee") as clinician:
        page = clinician.get("/monitoring")
        assert "Changed since its baseline: Sharpness." in page.text
        assert "&lt;script&gt;" in page.text
        assert "<script>" not in page.text
        past = re.findall(r'href="(/monitoring/[\dQ-]+)"', page.text)
        assert {clinician.get(address).status_code for address in past} == {200}
        assert clinician.get("/monitoring/1999-01").status_code == 404
        form = {"form_token": form_token(page), "camera": CAMERA}
        assert clinician.post("/monitoring/accept", data=form).status_code == 403
    assert alerting() == 1
    with visitor(service, "ada") as administrator:
        form["form_token"] = form_token(administrator.get("/monitoring"))
        assert administrator.post("/monitoring/accept", data=form).status_code == 303
    assert alerting() == 0


def test_verdicts_are_exported_evaluated_and_put_in_the_dossier(service, retina, tmp_path):
    grades = {"right": {"glaucoma": True}, "left": {"glaucoma": False, "cataract": False}}
    with client_of(service) as client:
        files = {"Doe od.jpg": right_eye_jpeg(), "Doe os.jpg": retina}
        context = {"patient": {"id": "MRN-77", "name": "Doe^Jo"}, "camera": CAMERA}
        screening = post(client, files, **context).json()
        verdict = {"revision": 1, "action": "override", "findings": grades}
        client.post(f"/v1/screenings/{screening['id']}/review", json=verdict).raise_for_status()
    since = f"--since={datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}"
    said = command(service, "monitor", "export", tmp_path / "out", since)
    manifest = tmp_path / "out/verdicts.csv"
    assert f"Wrote 2 images to {manifest}" in said.stdout, said.stderr
    right, left = read_manifest(manifest)
    assert (right.labels, left.labels) == (grades["right"], grades["left"])
    assert left.path.read_bytes().startswith(retina)
    assert left.patient == right.patient
    written = manifest.read_text("utf-8-sig")
    assert not re.search("MRN-77|Doe", written)
    assert next(csv.DictReader(written.splitlines()))["source"] == f"'{CAMERA}"

    assert ocuscreen("evaluate", manifest, "--out", tmp_path).returncode == 0
    report, out = tmp_path / "report.json", tmp_path / "dossier.html"
    said = command(service, "dossier", "--out", out, "--validation", report)
    assert said.returncode == 0, said.stderr
    dossier = out.read_text()
    assert "On labelled photographs: <bdi>verdicts.csv" in dossier
    assert not re.search(r"<script|MRN-77|Doe\b|https?:|url\(", dossier)

    other = json.loads(report.read_text())
    other["bundles"][0]["label"] = "0.9.0+other"
    report.write_text(json.dumps(other))
    with pytest.raises(InvalidRequest, match="not of an installed bundle"):
        compile_dossier(Settings(), MODELS, None, [report], None)


def test_the_dossiers_figures_follow_the_bundle_and_it_claims_no_clearance():
    fitting = MODELS.fundus.description.fitting
    worth = {Finding.GLAUCOMA: fitting.worth["glaucoma"].model_copy(update={"auc": 0.12})}
    changed = MODELS.fundus.described(fitting=fitting.model_copy(update={"worth": worth}))
    models = type(MODELS)(**vars(MODELS) | {"fundus": changed})
    document = dossier_document(compile_dossier(Settings(), models, None, [], None))
    assert '<td class="number">0.12</td>' in document
    assert "claims no clearance" in document
    assert "No validation on held-out images is attached" in document


def test_before_the_first_checks_nothing_is_said_of_cameras_or_verdicts():
    figures = TEMPLATES.get_template("monitoring/figures.html").module
    assert "Not checked yet" in figures.cameras(None)
    assert "Not checked yet" in figures.accuracy(None)


def test_each_mitigation_names_a_test_that_exists_and_each_risk_is_lowered():
    for risk in read_risks():
        assert risk.after.score < risk.before.score
        for file, name in (each.test.split("::") for each in risk.mitigations):
            tests = ast.parse((ROOT / file).read_text()).body
            assert name in [getattr(node, "name", None) for node in tests], file


@pytest.mark.parametrize(
    ("register", "fault"),
    [("- hazard: [", "is not YAML"), ("- hazard: Fire", "entry 1: harm: field required")],
)
def test_a_fault_in_a_sites_own_register_is_named(tmp_path, register, fault):
    (tmp_path / "risks.yaml").write_text(register)
    with pytest.raises(InvalidRequest, match=fault):
        read_risks(tmp_path / "risks.yaml")
