"""docker-compose.yml as Compose reads it, and its Orthanc and Prometheus as they read theirs."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml
from pydicom import uid

from demo.camera import photograph, push, retina_jpeg
from demo.peers import LOOPBACK
from demo.service import Service, wait_for
from ocuscreen.settings import Settings
from tests.calling import until_idle
from tests.outside import ROOT, program_path, run, run_with_only_loopback


@pytest.fixture
def site(tmp_path):
    for name in ("docker-compose.yml", "Makefile"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "compose", tmp_path / "compose")
    return tmp_path


@pytest.fixture
def services(site):
    run("make", ".env", cwd=site, stdin=subprocess.DEVNULL)
    said = run("docker-compose", "--profile=gpu", "config", "--format=json", cwd=site)
    return json.loads(said.stdout)["services"]


def mounts(site, service):
    """Each file or folder of the checkout, by its path in the container."""
    binds = (each for each in service.get("volumes", []) if each["type"] == "bind")
    return {each["target"]: ROOT / Path(each["source"]).relative_to(site) for each in binds}


def test_no_password_time_zone_or_address_is_built_in(site, services):
    lines = (site / ".env").read_text().splitlines()
    assert stat.S_IMODE((site / ".env").stat().st_mode) == 0o600
    assert len({line.partition("=")[2] for line in lines[:4]}) == 4
    for left_out in lines:
        (site / ".env").write_text("\n".join(line for line in lines if line != left_out))
        refusal = run("docker-compose", "config", "--quiet", cwd=site, check=False)
        assert refusal.returncode
        assert left_out.partition("=")[0] in refusal.stderr


def test_ports_are_on_loopback_and_mounted_files_exist(site, services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {LOOPBACK}
    mounted = [path for service in services.values() for path in mounts(site, service).values()]
    assert mounted
    assert [path for path in mounted if not path.exists()] == []


@pytest.mark.parametrize(("name", "device"), [("ocuscreen", "auto"), ("ocuscreen-gpu", "cuda")])
def test_the_service_accepts_its_variables(services, name, device, monkeypatch):
    for variable, value in services[name]["environment"].items():
        monkeypatch.setenv(variable, value)
    assert Settings().device == device


def test_prometheus_finds_the_alerts(site, services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    for target, source in mounts(site, services["prometheus"]).items():
        shutil.copy(source, folder / Path(target).name)
    assert "rules found" in run("promtool", "check", "config", folder / "prometheus.yml").stdout


@pytest.mark.parametrize(
    "given", [{}, {"ALERT_EMAIL": "it@example.org", "ALERT_WEBHOOK_URL": "https://example.org/a?b"}]
)
def test_alerts_go_through_alertmanager_to_the_sites_people(site, given):
    options = {"cwd": site, "env": os.environ | given, "stdin": subprocess.DEVNULL}
    run("make", ".env", **options)
    whole = json.loads(run("docker-compose", "config", "--format=json", **options).stdout)
    (site / "alertmanager.yml").write_text(text := whole["configs"]["alertmanager"]["content"])
    run("amtool", "check-config", site / "alertmanager.yml")
    (receiver,) = yaml.safe_load(text)["receivers"]
    addresses = [each["to"] for each in receiver["email_configs"]]
    assert addresses + [each["url"] for each in receiver["webhook_configs"]] == [*given.values()]
    alerting = yaml.safe_load((ROOT / "compose/prometheus.yml").read_text())["alerting"]
    (target,) = alerting["alertmanagers"][0]["static_configs"][0]["targets"]
    name, port = target.split(":")
    assert whole["services"][name]["ports"][0]["target"] == int(port)


def test_orthanc_forwards_a_study_even_after_an_outage(tmp_path):
    program_path("Orthanc")
    run_with_only_loopback(__name__, tmp_path)


def forward_through_orthanc(folder):
    """On the ports of docker-compose.yml, which are all free in this network namespace."""
    shutil.copytree(ROOT / "compose/orthanc", folder / "etc")
    path = folder / "etc/orthanc.json"
    configuration = json.loads(path.read_text())
    configuration["DicomModalities"]["ocuscreen"]["Host"] = LOOPBACK
    configuration |= {"StorageDirectory": str(folder / "db"), "ExecuteLuaEnabled": True}
    path.write_text(json.dumps(configuration))
    service = Service(
        folder,
        dicom_port=11112,
        dicom_callers=f"ORTHANC@{LOOPBACK}",
        pacs_url=f"dicom://ORTHANC@{LOOPBACK}:4242",
        study_quiet_seconds=0.5,
        study_incomplete_seconds=0.5,
    )
    pacs = httpx.Client(
        base_url=f"http://{LOOPBACK}:8042",
        auth=("admin", "a-password"),
        transport=httpx.HTTPTransport(retries=8),
        timeout=90,
    )

    def jobs():
        return [job["State"] for job in pacs.get("/jobs?expand").raise_for_status().json()]

    environment = os.environ | {"ORTHANC_PASSWORD": "a-password"}
    with pacs, subprocess.Popen([program_path("Orthanc"), path.parent], env=environment) as orthanc:
        try:
            assert pacs.get("/system", auth=("orthanc", "orthanc")).status_code == 401
            study = uid.generate_uid()
            image = photograph(retina_jpeg(), PatientID="P", StudyInstanceUID=study)
            assert push(4242, image) == [0]
            wait_for(lambda: jobs() == ["Failure"])
            with service:
                # Debian's Orthanc is too old to beat by itself.
                pacs.post("/tools/execute-script", content="OnHeartBeat()").raise_for_status()
                wait_for(lambda: service.screenings(study))
                until_idle(service)
            series = pacs.get("/series?expand").json()
            modalities = sorted(each["MainDicomTags"]["Modality"] for each in series)
            assert modalities == ["OP", "OT", "SR"]
            assert jobs() == ["Success"], "our own reports are not sent back"
        finally:
            orthanc.terminate()


if __name__ == "__main__":
    forward_through_orthanc(Path(sys.argv[1]))
