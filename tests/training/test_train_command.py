"""Tiny runs of the fundus recipes, on pictures made from the CC0 photograph."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from demo.service import Service
from ocuscreen.domain.context import Context
from ocuscreen.imaging.file import File
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from tests.calling import client_of
from tests.outside import ocuscreen
from tests.pictures import DISC, retina_image

X, Y = np.array(DISC) / 4


def circle(radius):
    return X - radius, Y - radius, X + radius, Y + radius


def write_data(folder):
    """A large pale cup stands for glaucoma. The test split cannot be read, so it must not be."""
    lines = ["path,mask,view,split,source,glaucoma"]
    for number in range(48):
        diseased, split = number % 2, "train" if number < 24 else "validation"
        eye = ImageEnhance.Brightness(retina_image().reduce(4)).enhance(0.6 + number / 150)
        mask = Image.new("L", eye.size)
        ImageDraw.Draw(mask).ellipse(circle(26), 128)
        for canvas, pale in ((mask, 255), (eye, (240, 225, 180))):
            ImageDraw.Draw(canvas).ellipse(circle(20 if diseased else 7), pale)
        if number % 24 < 4:
            mask.save(folder / f"{number}-mask.png")
            lines.append(f"{number}.png,{number}-mask.png,whole,{split},a,{diseased}")
        else:
            eye = eye.crop(circle(52))
            lines.append(f"{number}.png,,disc,{split},a,{diseased}")
        eye.save(folder / f"{number}.png")
    for name, split, source in (("x", "test", "a"), ("y", "external", "b"), ("z", "train", "c")):
        (folder / name).write_text(name)
        lines.append(f"{name},,whole,{split},{source},1")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def test_a_recipe_trains_exports_and_serves(tmp_path, retina):
    manifest, out = write_data(tmp_path), tmp_path / "bundles"
    steps = [
        f"--steps={stage}" for stage in ("whole=8", "gate=2", "outline=12", "backbone=3", "head=24")
    ]
    places = "--data", manifest, "--out", out, "--work", tmp_path / "work"
    finished = ocuscreen("train", "h-uq-mff", *places, "--leave-out", "c", *steps)
    assert finished.returncode == 0, finished.stderr
    assert "backbone 3/3" in finished.stderr
    bundle = read_bundle(FundusDescription, out)
    assert list(bundle.description.training.images_by_source) == ["a"]
    assert bundle.label in (out / "fundus/MODEL_CARD.md").read_text()
    assert not any(b"site-packages" in graph for graph in bundle.graphs.values())

    only_validation = "--split", "validation", "--models", out, "--out", tmp_path
    assert ocuscreen("evaluate", manifest, *only_validation).returncode == 0
    (report,) = json.loads((tmp_path / "report.json").read_text())["bundles"]
    assert report["findings"]["glaucoma"]["pooled"]["auc"]["value"] > 0.9

    with Service(tmp_path, models_dir=out) as service, client_of(service) as client:
        answer = client.post("/v1/screen", files={"images": retina})
    assert answer.json()["models"] == {"fundus": bundle.label}


@pytest.mark.parametrize(
    ("recipe", "steps"), [("retina", "coarse=6 fine=1"), ("cad-eye", "fusion=4")]
)
def test_a_retina_recipe_replaces_one_network_and_only_claims_what_it_learnt(
    tmp_path, retina, recipe, steps
):
    """Dark blots stand for retinopathy."""
    rng, lines = np.random.default_rng(0), ["path,split,dr_grade"]
    for number in range(28):
        eye = ImageEnhance.Brightness(retina_image().reduce(3)).enhance(0.7 + number / 100)
        for x, y in rng.uniform(130, 380, (25 * (number % 2), 2)):
            ImageDraw.Draw(eye).ellipse((x, y, x + 9, y + 9), (110, 20, 10))
        eye.save(tmp_path / f"{number}.png")
        lines.append(f"{number}.png,{'train' if number < 16 else 'validation'},{number % 2 * 2}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    places = "--data", tmp_path / "labels.csv", "--out", tmp_path, "--work", tmp_path / "work"
    finished = ocuscreen("train", recipe, *places, *(f"--steps={s}" for s in steps.split()))
    assert finished.returncode == 0, finished.stderr

    models, shipped = read_models(tmp_path), read_models().fundus.files
    assert [n for n, data in models.fundus.files.items() if data != shipped[n]] == ["retina.onnx"]
    assert models.fundus.description.fitting.worth["diabetic_retinopathy"].auc > 0.9
    with Screener(models, "cpu") as screener:
        screening = screener.screen([File.of("x", retina)], Context())
    assert list(screening.images[0].findings) == ["glaucoma", "diabetic_retinopathy"]
    assert "amd" in screening.eyes["left"].not_assessed
