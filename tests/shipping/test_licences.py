"""What `pip install .` brings, by its own metadata, against docs/reference/licences.md."""

import re
import tomllib
from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.outside import ROOT

GPL = re.compile(r"(?<!L)GPL|GNU (Affero )?General Public")


def brought_by(requirements, extras=frozenset()):
    for each in map(Requirement, requirements):
        if not each.marker or any(each.marker.evaluate({"extra": e}) for e in {"", *extras}):
            yield canonicalize_name(each.name)
            yield from brought_by(distribution(each.name).requires or [], each.extras)


def serving_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return set(brought_by(project["dependencies"]))


def declared(name):
    """A long License field is the whole text, with the notices of what the wheel bundles."""
    metadata = distribution(name).metadata
    classifiers = [c for c in metadata.get_all("Classifier", []) if c.startswith("License")]
    title = metadata.get("License", "").partition("\n")[0]
    return " ".join([metadata.get("License-Expression", ""), title, *classifiers]).strip()


def test_every_package_of_the_serving_install_declares_a_licence_other_than_the_gpl():
    licences = {name: declared(name) for name in serving_install()}
    assert "LGPL" in licences["psycopg"]
    assert {name: said for name, said in licences.items() if not said or GPL.search(said)} == {}


def test_the_page_lists_every_one():
    listed = re.findall(r"[\w-]+", (ROOT / "docs/reference/licences.md").read_text())
    assert sorted(serving_install() - set(listed)) == []
