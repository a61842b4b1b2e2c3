"""Requests that schemathesis makes from the OpenAPI document, valid and not."""

import subprocess
import sys
from pathlib import Path

from demo.service import Service
from tests.calling import client_of, post

HOOKS = Path(__file__).with_name("schema_hooks.py")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


def test_schemathesis_finds_no_server_error(tmp_path, retina):
    with Service(tmp_path) as service, client_of(service) as client:
        # So that the routes under a screening are tried on a real one, and not only on a 404.
        real = post(client, {"x": retina}, patient={"id": "P-1"}).json()["id"]
        (tmp_path / "schemathesis.toml").write_text(
            f'hooks = "{HOOKS.as_posix()}"\n[dictionaries.ids]\nvalues = ["{real}"]\n'
            '[parameters]\n"path.screening_id" = { dictionary = "ids", probability = 0.7 }\n'
        )
        options = {
            "header": f"Authorization: Bearer {service.key}",
            "checks": f"{CHECKS},response_schema_conformance",
            "phases": "coverage,fuzzing",
            "max-examples": 10,
            "seed": 1,
            "request-timeout": 90,
            "suppress-health-check": "all",
            "generation-database": "none",
        }
        found = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
            + [f"--{name}={value}" for name, value in options.items()],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert found.returncode == 0, found.stdout + found.stderr
        assert client.get(f"/v1/audit?screening_id={real}&limit=30").json()[29:]
    assert "route=store_instances status=409" in service.log.read_text()
    assert "status=5" not in service.log.read_text()
