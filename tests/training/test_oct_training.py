"""A tiny run of the OCT recipe on drawn scans, then a site's evaluation and calibration."""

import json

import numpy as np
from PIL import Image

from ocuscreen.cli.validate import calibrate_scans
from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.evaluation.data.oct_labels import read_outlines
from ocuscreen.evaluation.scoring import score_scans
from ocuscreen.inference.oct import read_oct_bundle
from ocuscreen.training.core.recipe import TrainingRun
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.oct.recipes import OCT_RECIPES
from tests.scans import drawn


def write_data(folder):
    lines = ["path,modality,split,amd,drusen,macular_oedema"]
    for number in range(54):
        druse, cyst = number % 3 == 1, number % 3 == 2
        scan = drawn(number - 27, number % 7 * 5, druse=druse, cyst=cyst, seed=number)
        Image.fromarray(scan).save(folder / f"{number}.png", compress_level=1)
        split = ("train", "validation", "test")[number // 18]
        lines.append(f"{number}.png,oct,{split},{druse:d},{druse:d},{cyst:d}")
    (folder / "copy.png").write_bytes((folder / "53.png").read_bytes())
    (folder / "labels.csv").write_text("\n".join([*lines, "copy.png,oct,train,0,0,1"]))
    return folder / "labels.csv"


def test_the_recipe_learns_and_detects_only_what_was_labelled(tmp_path):
    manifest, recipe = write_data(tmp_path), OCT_RECIPES["oct-biomarkers"].with_steps({"scan": 30})
    bundle, card = recipe.train(TrainingRun("oct", manifest, Workspace(tmp_path / "work", 0), "1"))
    assert bundle.description.training.images_by_source == {"site": 18}, "no copy of a test scan"
    assert list(bundle.description.biomarkers) == ["drusen"]
    assert "| Subretinal fibrosis | no: not assessed | **Model-labelled" in card
    assert "gives no green" in card

    rows = read_manifest(manifest)
    fitting, checking = (
        score_scans([row for row in rows if row.split == split], bundle, "cpu")
        for split in ("train", "test")
    )
    calibrate_scans(fitting, checking, bundle, tmp_path / "site")
    before, after = json.loads((tmp_path / "site/oct.json").read_text())
    assert after["bundle"] == read_oct_bundle(tmp_path / "site").label != before["bundle"]
    for finding in ("amd", "macular_oedema"):
        assert after["pooled"]["outputs"][finding]["auc"]["value"] > 0.9


def test_a_druse_is_large_from_125_micrometres(tmp_path):
    """At 6 mm over 480 pixels, that is 10 pixels."""
    mask = np.zeros((50, 480), np.uint8)
    mask[10:30, 100:109] = mask[10:14, 200:210] = 4
    Image.fromarray(mask).save(tmp_path / "mask.png")
    outlines = read_outlines(tmp_path / "mask.png")
    assert np.flatnonzero(outlines["large_drusen"].any(axis=0)).tolist() == list(range(200, 210))
    assert outlines["drusen"].any(axis=0).sum() == 19
