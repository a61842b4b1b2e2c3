"""A bundle says how it is served, and one that cannot be is refused when it is loaded."""

import hashlib
import json
import shutil
import tarfile

import pytest
from PIL import Image

import ocuscreen
from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from tests.outside import ROOT, missing, run
from tests.pictures import retina_image, saved

RELEASE_1_0_0 = "f4ffd61"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The bundles of 1.0.0, as `ocuscreen models save` gave them to a site."""
    folder = tmp_path_factory.mktemp("released")
    archive = folder / "models.tar"
    if run("git", "archive", "-o", archive, RELEASE_1_0_0, "models", cwd=ROOT, check=False).stderr:
        missing("the repository's history")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder / "models"


def edited(folder, kind, change):
    description = shutil.copytree(ROOT / "models" / kind, folder / kind) / "bundle.json"
    fields = json.loads(description.read_text())
    change(fields)
    description.write_text(json.dumps(fields))
    return folder


def test_a_sites_1_0_0_bundles_give_that_releases_result_under_its_names(released):
    sample = ROOT / "tests/releases/1.0.0"
    answers = json.loads((sample / "expected.json").read_text(encoding="utf-8"))["answers"]
    (then,) = [a for a in answers.values() if "images" in a and a["patient"]["id"] == "SAMPLE-2"]
    (jpeg,) = [f for f in sample.glob("data/images/*/*") if f.read_bytes()[:2] == b"\xff\xd8"]
    before = {path: path.read_bytes() for path in released.glob("*/bundle.json")}
    now = ocuscreen.screen(jpeg, models=released)
    assert now.models == {"fundus": "1.0.0+4670d181431e"}
    assert now.images[0].quality.gradable_for == then["images"][0]["quality"]["gradable_for"]
    assert now.images[0].disc.vertical_cdr == then["images"][0]["disc"]["vertical_cdr"]
    assert {path: path.read_bytes() for path in before} == before


def test_a_sites_1_0_0_bundles_are_guarded_by_the_shipped_gate(released):
    blue = saved(Image.merge("RGB", retina_image().split()[::-1]))
    screening = ocuscreen.screen(blue, models=released)
    assert screening.images[0].quality.problems == ["false_colour"]
    assert screening.gate == read_models().gate.label


def test_a_migrated_bundle_keeps_its_name_until_it_is_changed(released, tmp_path):
    bundle = read_models(released).fundus
    bundle.write(tmp_path, "")
    again = read_models(tmp_path).fundus
    assert (again.description.format, again.label) == (2, "1.0.0+4670d181431e")
    stricter = again.description.gate.model_copy(update={"min_brightness": 30})
    assert again.described(gate=stricter).label != again.label


def test_the_gates_cut_offs_are_the_bundles(tmp_path, retina, look):
    folder = edited(tmp_path, "fundus", lambda fields: fields["gate"].update(min_brightness=254))
    assert look(retina).quality.gradable
    assert ocuscreen.screen(retina, models=folder).images[0].quality.problems == ["too_dark"]


def test_the_bundle_says_which_output_is_which_finding(tmp_path, retina, look):
    def swap(fields):
        rows = fields["outputs"]["retina"]
        one, other = rows.index("amd"), rows.index("cataract")
        rows[one], rows[other] = "cataract", "amd"
        fields["findings"]["amd"] = fields["findings"]["cataract"]

    swapped = ocuscreen.screen(retina, models=edited(tmp_path, "fundus", swap)).images[0].findings
    usual = look(retina).findings
    assert swapped["amd"] == usual["cataract"] != usual["amd"]


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("fundus", lambda f: f["preprocessing"].update(retina_px=512), "retina.onnx .* 'pixels'"),
        ("fundus", lambda f: f["outputs"]["retina"].append("new"), "retina.onnx .* 'logits'"),
        ("fundus", lambda f: f["outputs"]["retina"].remove("amd"), "outputs.retina lacks amd"),
        ("fundus", lambda f: f["findings"].pop("glaucoma"), "findings lacks glaucoma"),
        ("fundus", lambda f: f["checksums"].pop("outline.onnx"), "outline.onnx .* not among"),
        ("fundus", lambda f: f.update(format=3), "format 3; this version reads 2"),
        ("oct", lambda f: f.update(width_px=300), "scan.onnx .* 'scans'"),
        ("gate", lambda f: f["scan_cut_offs"].pop("circle"), "scan_cut_offs lacks circle"),
        ("oct", lambda f: f.pop("gate"), "gate: Field required"),
    ],
)
def test_a_bundle_that_cannot_be_served_is_refused_at_loading(tmp_path, kind, change, cause):
    with pytest.raises(InvalidBundle, match=cause):
        Screener(read_models(edited(tmp_path, kind, change)), "cpu")


@pytest.mark.parametrize(
    ("graph", "cause"),
    [(b"no graph", "does not load"), (ROOT / "models/field-loss/field.onnx", "takes ratios")],
)
def test_so_is_one_with_the_wrong_graph_under_a_right_checksum(tmp_path, graph, cause):
    graph = graph if isinstance(graph, bytes) else graph.read_bytes()
    checksums = {"clinical.onnx": hashlib.sha256(graph).hexdigest()}
    folder = edited(tmp_path, "clinical", lambda fields: fields.update(checksums=checksums))
    (folder / "clinical/clinical.onnx").write_bytes(graph)
    with pytest.raises(InvalidBundle, match=f"clinical.onnx of the clinical bundle {cause}"):
        Screener(read_models(folder), "cpu")
