"""Programs and data that some tests need, and that the project does not carry."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from ocuscreen.evaluation.data.manifest import read_manifest

ROOT = Path(__file__).parents[1]
MANIFEST = Path(os.environ.get("TEST_MANIFEST", ROOT.parent / "shared" / "data" / "images.csv"))


def missing(what):
    (pytest.fail if os.environ.get("NO_SKIPS") else pytest.skip)(f"needs {what}")


def program_path(program):
    # pynetdicom installs programs with DCMTK's names into the virtual environment.
    folders = [f for f in os.get_exec_path() if Path(f) != Path(sys.executable).parent]
    path = shutil.which(program, path=os.pathsep.join([*folders, "/usr/sbin"]))
    if not path:
        missing(f"the program {program} (.ci/run lists the packages)")
    return path


def run(program, *arguments, check=True, **options):
    command = [program_path(program), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", check=check, **options
    )


def run_with_only_loopback(module, folder):
    """In a network namespace of its own, for a peer that listens on every interface."""
    isolated = "unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])
    if run(*isolated, "true", check=False).returncode:
        missing("the right to make a network namespace")
    script = '"$0" link set lo up && exec "$1" -m "$2" "$3"'
    arguments = program_path("ip"), sys.executable, module, folder
    inside = run(*isolated, "sh", "-c", script, *arguments, check=False, cwd=ROOT)
    assert inside.returncode == 0, inside.stderr


def dicom_errors(path):
    said = run("dciodvfy", path, check=False)
    assert said.stderr, "dciodvfy always names the kind of object"
    return [line for line in said.stderr.splitlines() if "Error" in line or "Abort" in line]


@cache
def public_rows():
    if str(MANIFEST) == "none":
        pytest.skip("TEST_MANIFEST is none")
    if not MANIFEST.exists():
        missing("the labelled public images; set TEST_MANIFEST")
    return read_manifest(MANIFEST)


def ocuscreen(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "ocuscreen", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"COLUMNS": "200"} | environment,
        timeout=900,
    )
