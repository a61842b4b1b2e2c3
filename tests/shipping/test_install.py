"""The README's and the quick start's own commands, in a fresh copy of the project.

To save an install, the second test goes on in the environment that the first has made.
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

from demo.service import free_port, wait_for
from tests.manual import code_blocks
from tests.outside import ROOT, program_path, run

PYTHON = Path(os.environ.get("TEST_WHEEL_PYTHON", sys.executable)).resolve()
NOT_INHERITED = "OCUSCREEN_", "PYTHON", "MAKE", "COV"


class Terminal:
    """It has no activated environment, and free ports stand in for the service's own."""

    def __init__(self, folder):
        self.folder, self.ports = folder, {"8000": str(free_port()), "11112": str(free_port())}
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.variables |= {
            "PATH": f"{PYTHON.parent}:/usr/bin:/bin",
            "OCUSCREEN_DATA_DIR": str(folder.parent / "data"),
            "OCUSCREEN_HTTP_PORT": self.ports["8000"],
            "OCUSCREEN_DICOM_PORT": self.ports["11112"],
        }

    def start(self, script, output):
        for usual, free in self.ports.items():
            script = script.replace(usual, free)
        options = {"cwd": self.folder, "env": self.variables, "text": True}
        return subprocess.Popen(["bash", "-ec", script], stdout=output, stderr=output, **options)

    def run(self, script):
        with self.start(script, subprocess.PIPE) as process:
            said = "".join(process.communicate())
        assert process.returncode == 0, said
        return said

    @contextmanager
    def serving(self, command):
        log = self.folder.parent / "serve.log"
        with log.open("w") as output, self.start(f"exec {command}", output) as process:
            try:
                wait_for(lambda: process.poll() is not None or "] ready " in log.read_text())
                self.run("curl --fail http://127.0.0.1:8000/readyz")
                yield log.read_text()
            finally:
                process.terminate()
        assert process.returncode == 0, log.read_text()


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    program_path("make"), program_path("curl")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout, to tell the project's files from others")
    folder = tmp_path_factory.mktemp("install") / "ocuscreen"
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return Terminal(folder)


def test_the_readmes_commands(terminal, retina):
    demo, test, screen, serve = "".join(code_blocks("README.md", "sh")).splitlines()
    assert "Result: YELLOW, retake" in terminal.run(demo)
    assert Image.open(terminal.folder / "demo-output/overlay.png").format == "PNG"
    assert "pytest" in terminal.run(test.replace("make", "make --dry-run")), "it would run this"
    (terminal.folder / "photos").mkdir()
    (terminal.folder / "photos/eye.jpg").write_bytes(retina)
    assert "no referral" in terminal.run(screen)
    with terminal.serving(serve) as said:
        assert "API key" in said


def test_the_quick_start_from_a_wheel_with_no_source_and_no_torch(terminal):
    install, screen, serve, post, check = code_blocks("docs/getting-started/quick-start.md", "sh")
    terminal.run(install)
    for source in ("service", "models", "migrations"):
        shutil.rmtree(terminal.folder / source)
    terminal.variables["PATH"] = f"{terminal.folder}/.venv/bin:{terminal.variables['PATH']}"
    assert "torch" not in terminal.run("pip list")

    assert "no referral" in terminal.run(screen)
    assert "left.jpg" in (terminal.folder / "results.csv").read_text()
    with terminal.serving(serve):
        assert '"right":{"status":"not_received"' in terminal.run(post)
        terminal.run(check)
        assert "password" in terminal.run("curl --fail --location http://127.0.0.1:8000/")
