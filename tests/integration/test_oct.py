"""The shipped OCT bundle, on public scans that it never trained on."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from demo.camera import volume
from ocuscreen.cli.oct import rules
from ocuscreen.cli.validate import evaluate
from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.evaluation.data.oct_labels import read_outlines
from ocuscreen.evaluation.scoring import installed_gate, picture_of
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.oct import read_oct_bundle, rules_of
from ocuscreen.inference.runtime import Networks
from ocuscreen.resources import shipped
from ocuscreen.screening.oct.findings import assess
from ocuscreen.screening.oct.reader import ScanReader
from ocuscreen.screening.oct.staging import stage_amd
from ocuscreen.training.oct.model_labels import optic_discs
from tests.outside import public_rows
from tests.pictures import file_of
from tests.scans import public_scans


@pytest.fixture(scope="module")
def read():
    bundle = read_oct_bundle()
    reader = ScanReader(Networks(bundle, "cpu"), bundle.description, installed_gate("cpu"))

    def read(scan, workers=None):
        picture = scan if isinstance(scan, Picture) else Picture(scan, *scan.shape[1::-1])
        return assess(reader(picture, workers), bundle.description, rules_of(bundle))

    return read


def refers(result):
    return any(finding.positive for finding in result.findings.values())


def test_the_four_classes_are_told_apart(read):
    normal, drusen, wet, oedema = (
        list(map(read, public_scans(note))) for note in ("NORMAL", "DRUSEN", "CNV", "DME")
    )
    assert np.mean([not refers(result) for result in normal]) >= 0.9
    assert np.mean([r.amd.stage in ("early", "intermediate") for r in drusen]) >= 0.85
    assert np.mean([result.amd.urgency == "urgent" for result in wet]) >= 0.9
    assert np.mean([r.findings["macular_oedema"].positive for r in oedema]) >= 0.9
    assert all({f.triage for f in r.findings.values()} != {"green"} for r in wet + oedema)
    chances = [result.findings["amd"].probability for result in normal + oedema + drusen + wet]
    assert roc_auc_score(np.arange(len(chances)) >= len(normal + oedema), chances) >= 0.99


def test_heat_lies_on_the_outlined_drusen(read):
    rows = [r for r in public_rows() if r.mask and r.drusen and r.split == "test"][::4]
    hits = []
    for row in rows:
        heat = read(picture_of(row)).amd.heat_maps["drusen"]
        down, across = np.unravel_index(np.argmax(heat.rows), np.shape(heat.rows))
        x = heat.left + (across + 0.5) / len(heat.top) * (heat.right - heat.left)
        y = heat.top[across] + (down + 0.5) / len(heat.rows) * heat.depth
        near = cv2.dilate(read_outlines(row.mask)["drusen"], np.ones((15, 15), np.uint8))
        hits.append(near[int(y), int(x)] > 0)
    assert np.mean(hits) >= 0.8


def test_one_lesion_in_a_dicom_volume_refers_and_128_healthy_frames_do_not(read):
    healthy = public_scans("NORMAL")
    frames = [healthy[n % len(healthy)] for n in range(128)]
    with ThreadPoolExecutor(2) as workers:
        result = read(decode(file_of(volume(frames))), workers)
        assert (refers(result), result.amd.stage, result.amd.frames_graded) == (False, "none", 128)
        frames[77] = public_scans("DRUSEN")[0]
        result = read(decode(file_of(volume(frames))), workers)
    assert result.findings["amd"].positive
    assert result.amd.deciding_frames == [78]


def test_scans_without_a_retina_or_with_little_signal_are_ungradable(read):
    scan, rng = public_scans("NORMAL")[0], np.random.default_rng(0)
    noise = rng.normal(40, 20, scan.shape)
    for spoilt in (np.zeros_like(scan), np.full_like(scan, 255), noise, noise + 0.15 * scan):
        result = read(spoilt.clip(0, 255).astype(np.uint8))
        assert result.quality.problems in (["no_retina"], ["low_signal"])
        assert not result.findings


def test_a_scan_through_the_disc_is_refused_only_where_the_disc_is_central(read):
    discs = optic_discs()
    rows = [r for r in public_rows() if r.split != "train" and 0.08 <= discs.get(r.name, 0) < 0.5]
    refused = []
    for row in rows:
        pixels = picture_of(row).pixels
        assert read(pixels).quality.gradable
        around = np.pad(pixels, ((0, 0), (200, 0), (0, 0)), "reflect")
        centre = 200 + round(discs[row.name] * pixels.shape[1])
        refused.append(read(around[:, centre - 200 : centre + 200]).quality.problems)
    # One of the four only grazes the disc, with its pigment epithelium unbroken.
    assert refused.count(["disc_scan"]) >= 3


def test_evaluate_routes_scans_as_the_service_does(tmp_path, retina):
    healthy = public_scans("NORMAL")[0]
    photograph = decode(retina).pixels[..., ::-1]
    for name, pixels in {"scan": healthy, "unmarked": healthy, "photograph": photograph}.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), pixels)
    lines = ["path,modality,normal", "scan.png,oct,1", "unmarked.png,,1", "photograph.png,oct,1"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    evaluate(tmp_path / "labels.csv", tmp_path, [], [], [], [])
    (report,) = json.loads((tmp_path / "oct.json").read_text())
    assert (report["pooled"]["images"], report["pooled"]["gate_problems"]) == (3, {"not_fundus": 1})
    assert "1 scans are not taken for OCT" in report["warnings"][0]


def test_an_edited_rule_table_is_a_new_bundle(tmp_path):
    table = shutil.copytree(shipped("models") / "oct", tmp_path / "site/oct") / "rules.csv"
    table.write_text(table.read_text().replace("defining, common,  ", "defining, defining,"))
    with pytest.raises(InvalidBundle, match=r"rules\.csv does not match its checksum"):
        read_oct_bundle(tmp_path / "site")
    rules(table, tmp_path / "new", None)
    before, after = read_oct_bundle(), read_oct_bundle(tmp_path / "new")
    assert before.label != after.label
    values = dict.fromkeys(before.description.biomarkers, 0.0)
    values["drusen"] = 1.0
    assert [stage_amd(values, rules_of(b)).stage for b in (before, after)] == [
        "early",
        "intermediate",
    ]
