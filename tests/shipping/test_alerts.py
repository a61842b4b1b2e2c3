"""The alert rules and the dashboard, through Prometheus's own promtool."""

import json
import re

import yaml

from ocuscreen.monitoring.checks import CheckKind
from tests.outside import ROOT, run

RULES_FILE = ROOT / "helm/monitoring/alerts.yml"
RULES = [r for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for r in group["rules"]]
PANELS = json.loads((ROOT / "helm/monitoring/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]
SOUND = {'up{job="ocuscreen"}': "1x60", "ocuscreen_checks_run_timestamp_seconds": "0+60x60"}
DEPTH = 'ocuscreen_queue_depth{{queue="{}", instance="{}"}}'.format
OLDEST = 'ocuscreen_oldest_report_seconds{{destination="{}", instance="{}"}}'.format
STUDIES = DEPTH("studies", "a")

# A sample a minute. Each line: the series, a minute, and the one alert that is firing then.
OPERATIONS = [
    ({}, 59, None),
    ({'up{job="ocuscreen"}': "1 0 1x9"}, 3, None),
    ({'up{job="ocuscreen"}': "1 0x9"}, 4, "Down"),
    ({'up{job="ocuscreen"}': "1 stale"}, 4, "Down"),
    ({"ocuscreen_gpu_lost": "0 1x9"}, 3, "GpuLost"),
    ({"ocuscreen_errors_total": "0 0 1x30"}, 3, "Errors"),
    ({"ocuscreen_errors_total": "0 0 1x30"}, 20, None),
    ({'ocuscreen_refusals_total{way="dicom", cause="busy"}': "0+3x20"}, 12, "TurningAway"),
    ({'ocuscreen_refusals_total{way="http", cause="401"}': "0+3x20"}, 12, None),
    ({STUDIES: "0+20x30"}, 21, "QueueGrowing"),
    ({STUDIES: "10000x30"}, 21, "QueueGrowing"),
    ({STUDIES: "900-20x30"}, 25, None),
    ({OLDEST("emr", "a"): "0+60x30"}, 16, "DeliveriesStuck"),
    ({DEPTH("emr", "a"): "3x30", OLDEST("emr", "a"): "2x30"}, 20, None),
    (
        {OLDEST("pacs", "a"): "0+60x9 stale", OLDEST("pacs", "b"): "_x10 600+60x9"},
        16,
        "DeliveriesStuck",
    ),
    ({'ocuscreen_failing_jobs{kind="job"}': "0 1x9"}, 7, "JobFailing"),
    ({'ocuscreen_failing_jobs{kind="job"}': "0 1 0x9"}, 7, None),
    ({'ocuscreen_refused_reports{destination="emr"}': "0 1x9"}, 2, "ReportRefused"),
    ({'ocuscreen_flags_total{kind="other_patient"}': "0 1x60"}, 59, "ResultHeld"),
    ({'ocuscreen_flags_total{kind="same_pixels"}': "0 1x60"}, 59, None),
    ({"ocuscreen_checks_run_timestamp_seconds": "0x60"}, 47, "ChecksStopped"),
    ({"ocuscreen_checks_run_timestamp_seconds": "0 stale"}, 17, "ChecksStopped"),
]


def assert_firing(folder, situations):
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": s, "values": v} for s, v in (SOUND | series).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": f"{minute}m",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}] * bool(name),
                }
            ],
        }
        for series, minute, name in situations
    ]
    file = folder / "tests.yml"
    file.write_text(yaml.safe_dump({"rule_files": [str(RULES_FILE)], "tests": tests}))
    said = run("promtool", "test", "rules", file, check=False)
    assert said.returncode == 0, said.stdout + said.stderr


def test_the_operations_alerts_fire_when_they_should(tmp_path):
    named = [(series, minute, name and f"Ocuscreen{name}") for series, minute, name in OPERATIONS]
    assert_firing(tmp_path, named)
    tested = {name for *_, name in named if name} | {kind.alert for kind in CheckKind}
    assert tested == {rule["alert"] for rule in RULES}


def test_each_check_fires_its_own_alert(tmp_path):
    assert_firing(
        tmp_path,
        [
            ({f'ocuscreen_check_alerting{{check="{kind}", subject="{subject}"}}': "0 1"}, *then)
            for kind in CheckKind
            for subject in ("urgent", "other")
            for then in ((0, None), (1, kind.alert))
        ],
    )


def test_each_alert_has_its_entry_in_the_runbook():
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/how-to/runbook.md").read_text(), re.M)
    assert set(entries) == {rule["alert"] for rule in RULES}
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/how-to/runbook.md#{rule['alert'].lower()}"


def test_the_dashboards_queries_are_sound(tmp_path):
    rules = [
        {"record": f"panel:{n}", "expr": query.replace("$__rate_interval", "5m")}
        for n, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "x", "rules": rules}]}))
    assert (
        f"{len(rules)} rules found"
        in run("promtool", "check", "rules", tmp_path / "rules.yml").stdout
    )
