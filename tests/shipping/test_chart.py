"""The chart as Helm renders it, against Kubernetes' schemas and the service's own settings."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import psycopg
import pytest
import yaml

from ocuscreen import __version__
from ocuscreen.settings import Settings
from tests.outside import ROOT, ocuscreen, run

CHART = ROOT / "helm"
REPLICAS = ("--values", CHART / "values-replicas.yaml")
POSTGRES, S3 = "database.secretName=db", "storage.url=s3://bucket"
ZONE = "--set=settings.OCUSCREEN_TIME_ZONE=Asia/Kolkata"
THE_REST = (
    *REPLICAS,
    "--set=tls.secretName=tls,models.existingClaim=models,image.pullSecrets={pull}",
    "--set=settingsFromSecrets={tokens},storage.endpoint=http://s3:9000,podLabels.team=eyes",
    "--set=settings.OCUSCREEN_TLS_CLIENT_CA=/ca/ca.crt,settings.PGSSLMODE=verify-full",
    "--set=extraVolumes[0].name=ca,extraVolumes[0].configMap.name=ca",
    "--set=extraVolumeMounts[0].name=ca,extraVolumeMounts[0].mountPath=/ca",
    "--set=networkPolicy.egress[0].ports[0].port=5432,intake.autoscaling.enabled=true",
)
SITES = {
    "default": (ZONE,),
    "postgres": (ZONE, f"--set={POSTGRES}"),
    "replicas": REPLICAS,
    "the rest": THE_REST,
}


@cache
def rendered(site):
    return run("helm", "template", "ocuscreen", CHART, *SITES[site]).stdout


def objects(site, kind):
    documents = filter(None, yaml.safe_load_all(rendered(site)))
    return {each["metadata"]["name"]: each for each in documents if each["kind"] == kind}


def pods(site):
    workloads = objects(site, "Deployment") | objects(site, "Job")
    return {name: each["spec"]["template"] for name, each in workloads.items()}


def container(site, name):
    return pods(site)[name]["spec"]["containers"][0]


def selected(site, selector):
    labels = {name: pod["metadata"]["labels"] for name, pod in pods(site).items()}
    return [name for name in labels if selector.items() <= labels[name].items()]


@pytest.mark.parametrize("site", SITES)
def test_it_passes_helm_lint_and_kubernetes_schemas(site, tmp_path):
    run("helm", "lint", "--strict", CHART, *SITES[site])
    (tmp_path / "site.yaml").write_text(rendered(site))
    validator = Path(sys.executable).with_name("kubernetes-validate")
    said = subprocess.check_output([validator, "--strict", tmp_path / "site.yaml"], text=True)
    assert "deployment/ocuscreen-inference" in said


def test_the_chart_has_the_codes_version():
    assert container("default", "ocuscreen-inference")["image"] == f"ocuscreen:{__version__}"


def test_the_defaults_are_one_replica_on_a_volume_that_outlives_it():
    (deployment,) = objects("default", "Deployment").values()
    assert deployment["spec"]["replicas"] == 1
    assert deployment["spec"]["strategy"]["type"] == "Recreate"
    data = {"name": "data", "persistentVolumeClaim": {"claimName": "ocuscreen"}}
    for site in ("default", "postgres"):
        assert data in pods(site)["ocuscreen-inference"]["spec"]["volumes"]
        claim = objects(site, "PersistentVolumeClaim")["ocuscreen"]
        assert claim["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert not objects("default", "Job") | objects("default", "PodDisruptionBudget")


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ("inference.replicas=2", "needs PostgreSQL and S3"),
        (f"inference.replicas=2,{POSTGRES}", "needs PostgreSQL and S3"),
        (f"inference.autoscaling.enabled=true,{S3}", "needs PostgreSQL and S3"),
        ("intake.enabled=true", "needs PostgreSQL and S3"),
        ("inference.autoscaling.minReplicas=9", "above its maxReplicas"),
        ("ingress.enabled=true", "ingress.host"),
        ("dicom.service.type=NodePort", "in clear"),
        ("settings.OCUSCREEN_TIME_ZONE=", "the cameras' time zone"),
        ("settings.OCUSCREEN_FHIR_CLIENT_SECRET=secret", "holds a secret"),
        ("replicaCount=2", "replicaCount"),
        ("storage.url=/images", "url"),
        ("dicom.callers[0].aeTitle=PACS,dicom.callers[0].cidr=pacs", "cidr"),
        ("settings.OCUSCREEN_API_KEY=key", "use apiKey.secretName"),
        ("settings.OCUSCREEN_FHIR_TOKEN=token", "holds a secret"),
        ("settings.OCUSCREEN_PACS_URL=https://me:password@pacs/dicom-web", "holds a secret"),
    ],
)
def test_wrong_values_are_refused_with_a_message(values, says):
    refusal = run("helm", "template", CHART, ZONE, "--set", values, check=False)
    assert refusal.returncode
    assert says in refusal.stderr


@pytest.mark.parametrize(
    ("site", "name", "role", "device"),
    [
        ("default", "ocuscreen-inference", "all", "cpu"),
        ("replicas", "ocuscreen-intake", "intake", "cpu"),
        ("replicas", "ocuscreen-inference", "inference", "cuda"),
    ],
)
def test_the_service_accepts_a_pods_variables(site, name, role, device, monkeypatch):
    secrets = {"OCUSCREEN_DATABASE_URL": "postgresql://me@db/eyes", "OCUSCREEN_API_KEY": "k" * 32}
    monkeypatch.setenv("OCUSCREEN_HOST", "0.0.0.0")  # as the image sets it
    for variable in container(site, name)["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value") or secrets[variable["name"]])
    settings = Settings()
    settings.check_network()
    assert (settings.role, settings.device) == (role, device)
    assert settings.max_backlog == (1_000_000 if site == "replicas" else 10_000)


def test_every_variable_is_a_setting():
    variables = [each["name"] for each in container("the rest", "ocuscreen-intake")["env"]]
    ours = {name[10:].lower() for name in variables if name.startswith("OCUSCREEN_")}
    assert {"tls_cert", "models_dir"} < ours <= set(Settings.model_fields)


def test_the_migration_needs_nothing_that_the_release_has_yet_to_make():
    job = container("the rest", "ocuscreen-migrate")
    assert [each["name"] for each in job["env"]] == ["OCUSCREEN_DATABASE_URL", "PGSSLMODE"]
    assert "serviceAccountName" not in pods("the rest")["ocuscreen-migrate"]["spec"]


def test_the_migrations_command_works_with_the_database_alone(postgres, tmp_path):
    url, unused = postgres.new_database(), tmp_path / "data"
    arguments = container("replicas", "ocuscreen-migrate")["args"]
    finished = ocuscreen(*arguments, OCUSCREEN_DATABASE_URL=url, OCUSCREEN_DATA_DIR=str(unused))
    assert finished.returncode == 0, finished.stderr
    assert not unused.exists(), "the job has no volume"
    with psycopg.connect(url) as connection:
        for table in ("screenings", "dbos.workflow_status"):
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_only_inference_asks_for_a_gpu():
    inference, intake = (container("replicas", f"ocuscreen-{n}") for n in ("inference", "intake"))
    assert inference["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert inference["image"] == f"{intake['image']}-cuda"
    assert "nvidia.com/gpu" not in intake["resources"]["limits"]


def test_no_pod_is_root_or_writes_outside_its_volumes():
    for pod in (pod["spec"] for pod in pods("the rest").values()):
        (only,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["enableServiceLinks"] is False
        assert only["securityContext"]["readOnlyRootFilesystem"]
        assert [m["name"] for m in only["volumeMounts"]] == [v["name"] for v in pod["volumes"]]


@pytest.mark.parametrize(("site", "receiver"), [("default", "inference"), ("replicas", "intake")])
def test_each_service_reaches_the_pods_that_do_its_work(site, receiver):
    services = objects(site, "Service")
    reached = {name: selected(site, each["spec"]["selector"]) for name, each in services.items()}
    assert reached["ocuscreen"] == ["ocuscreen-inference"]
    assert reached["ocuscreen-dicom"] == [f"ocuscreen-{receiver}"]
    for name, service in services.items():
        ports = [port["name"] for port in container(site, *reached[name])["ports"]]
        assert service["spec"]["ports"][0]["targetPort"] in ports


def test_the_ingress_sends_stow_to_intake():
    (rule,) = objects("replicas", "Ingress")["ocuscreen"]["spec"]["rules"]
    routes = {path["path"]: path["backend"]["service"]["name"] for path in rule["http"]["paths"]}
    assert routes == {"/v1/dicomweb": "ocuscreen-intake", "/": "ocuscreen"}
    assert set(routes.values()) < set(objects("replicas", "Service"))


def test_only_listed_callers_reach_the_dicom_port():
    def peers(site):
        rules = objects(site, "NetworkPolicy")["ocuscreen"]["spec"]["ingress"]
        return [rule["from"] for rule in rules if rule["ports"] == [{"port": 11112}]]

    assert peers("default") == []
    assert peers("replicas") == [[{"ipBlock": {"cidr": "192.0.2.5/32"}}]]


def test_each_workload_has_a_budget_and_an_upgrade_leaves_its_scale_alone():
    budgets = objects("replicas", "PodDisruptionBudget")
    assert budgets.keys() == objects("replicas", "Deployment").keys()
    for name, budget in budgets.items():
        assert selected("replicas", budget["spec"]["selector"]["matchLabels"]) == [name]
    (scaler,) = objects("replicas", "HorizontalPodAutoscaler").values()
    scaled = objects("replicas", "Deployment")[scaler["spec"]["scaleTargetRef"]["name"]]
    assert "replicas" not in scaled["spec"]


def test_the_alerts_and_the_dashboard_arrive_unchanged():
    rules = objects("replicas", "PrometheusRule")["ocuscreen"]["spec"]
    assert rules == yaml.safe_load((CHART / "monitoring/alerts.yml").read_text())
    dashboard = objects("replicas", "ConfigMap")["ocuscreen-dashboard"]["data"]["ocuscreen.json"]
    assert json.loads(dashboard) == json.loads((CHART / "monitoring/dashboard.json").read_text())


@pytest.mark.parametrize(("site", "protocol"), [("replicas", None), ("the rest", "HTTPS")])
def test_the_ingress_speaks_https_to_pods_that_have_tls(site, protocol):
    annotations = objects(site, "Ingress")["ocuscreen"]["metadata"]["annotations"]
    assert annotations.get("nginx.ingress.kubernetes.io/backend-protocol") == protocol
    assert "nginx.ingress.kubernetes.io/proxy-body-size" in annotations
