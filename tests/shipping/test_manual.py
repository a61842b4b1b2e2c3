"""The docs' links and paths, and the commands' help."""

import re
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from ocuscreen import __version__
from ocuscreen.cli import app
from tests.outside import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links(page):
    return re.findall(r"\]\((\S+?)\)", prose(page))


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_somewhere():
    ours = [(page, link) for page in PAGES for link in links(page) if "://" not in link]
    assert ours
    assert [f"{page.name}: {link}" for page, link in ours if not leads_somewhere(page, link)] == []


def test_every_source_file_that_a_page_names_exists():
    named = {name for page in PAGES for name in re.findall(r"`(\w+/[\w/]+\.py)`", prose(page))}
    assert named
    roots = ROOT, ROOT / "service/ocuscreen"
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    pages = {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")} - {"README.md"}
    assert pages
    assert pages - set(links(docs / "README.md")) == set()


def test_the_changelogs_newest_release_is_this_version():
    headings = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)
    assert next(heading for heading in headings if heading != "Unreleased") == __version__


@pytest.mark.parametrize("command", get_command(app).commands)
def test_a_commands_help_has_an_example(command):
    said = CliRunner().invoke(app, [command, "--help"]).output
    assert f"ocuscreen {command}" in said.partition("Example")[2]


def test_help_waits_for_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "ocuscreen", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"\| +(\w+)$", imports, re.M))
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "sqlalchemy", "fastapi", "pydicom", "structlog"}
