"""What the teachers and their students are taught, and a tiny run from labels to a bundle."""

import json
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image, ImageDraw, ImageFilter
from scipy.special import expit, logit

from ocuscreen.evaluation.data.manifest import Row, read_manifest
from ocuscreen.imaging.geometry import Square
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.training.core.loop import Schedule
from ocuscreen.training.core.recipe import TrainingRun
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.distillation.photographs import Photographs
from ocuscreen.training.distillation.targets import OUTPUTS, Prediction, weighted_labels
from ocuscreen.training.distillation.teacher import through_block
from ocuscreen.training.fundus.crops import GlaucomaCrops
from ocuscreen.training.fundus.stages import GlaucomaPlan, GlaucomaStages
from ocuscreen.training.fundus.whole import WholeNetwork
from ocuscreen.training.recipes import MOBILENET_V2, RECIPES
from tests.pictures import retina_image

RETINOPATHY, AMD, GRADABLE = map(OUTPUTS.index, ("diabetic_retinopathy", "amd", "gradable"))


def rows_of(folder, *lines):
    (folder / "labels.csv").write_text("\n".join(lines))
    return read_manifest(folder / "labels.csv")


def drawn(draw, count):
    rng = np.random.default_rng(0)
    return [draw(rng) for _ in range(count)]


def test_a_blank_is_taught_only_by_a_teacher():
    row = Row(number=1, name="x", path="x", dr_grade="3")
    targets, weights = weighted_labels(row)
    assert (targets[RETINOPATHY], weights[RETINOPATHY], weights[AMD]) == (1, 1, 0)
    targets, weights = weighted_labels(row, np.full(len(OUTPUTS), logit(0.2)))
    assert targets[[RETINOPATHY, AMD]] == pytest.approx([0.6, 0.2])
    assert 0 < weights[AMD] < weights[RETINOPATHY]


@pytest.fixture
def spotted(tmp_path):
    """A field in a wide frame, with a green spot at 0.6 of the width and 0.4 of the height."""
    picture, mask = Image.new("RGB", (300, 200)), Image.new("L", (300, 200))
    ImageDraw.Draw(picture).ellipse((50, 0, 250, 200), (170, 60, 30))
    ImageDraw.Draw(picture).ellipse((173, 73, 187, 87), (30, 255, 30))
    ImageDraw.Draw(mask).ellipse((173, 73, 187, 87), 4)
    picture.save(tmp_path / "eye.png")
    mask.save(tmp_path / "mask.png")
    return tmp_path


@pytest.mark.parametrize("by_teacher", [False, True])
def test_lesions_and_the_fovea_follow_the_picture_however_it_is_framed(spotted, by_teacher):
    marks = ",," if by_teacher else "mask.png,0.6,0.4"
    header = "path,split,dr_grade,lesion_mask,fovea_x,fovea_y"
    (row,) = rows_of(spotted, header, f"eye.png,validation,2,{marks}")
    lesions = np.zeros((20, 20, 4), np.uint8)
    lesions[7:9, 12:14, 2] = 255
    taught = Prediction(np.full(len(OUTPUTS), -5), lesions, np.array([[0.65, 0.4], [np.nan] * 2]))
    predictions = {row: taught} if by_teacher else None
    photographs = Photographs([row], "validation", Workspace(spotted, 0), [112], 4, predictions)
    clear = [sample for sample in drawn(photographs.augmented, 12) if sample["is_clear"]]
    assert len(clear) > 6
    for sample in clear:
        green = sample["pixels"][..., 1].astype(int) - sample["pixels"][..., 0]
        spot = (np.argwhere(green > green.max() / 2).mean(0)[::-1] + 0.5) / 112
        exudate = (np.argwhere(sample["lesions"][..., 2] > 0.5).mean(0)[::-1] + 0.5) / 28
        assert exudate == pytest.approx(spot, abs=0.025)
        assert sample["landmarks"][0] == pytest.approx(spot, abs=0.015)
        assert np.isnan(sample["landmarks"][1]).all()
        assert not sample["lesions"][..., [0, 1, 3]].any()


def test_a_degraded_picture_keeps_its_negative_labels_and_loses_its_positive_ones(spotted):
    rows = rows_of(spotted, "path,split,dr_grade,amd", "eye.png,train,3,0")
    samples = drawn(Photographs(rows, "train", Workspace(spotted, 0), [56], 14).augmented, 150)
    degraded = [sample for sample in samples if not sample["is_clear"]]
    assert 5 < len(degraded) < 30
    assert {(s["weights"][RETINOPATHY], s["weights"][AMD]) for s in degraded} == {(0, 1)}
    assert any(s["targets"][GRADABLE] == 0 and s["weights"][GRADABLE] == 1 for s in degraded)


def test_one_logit_and_each_sources_offset_give_every_sources_prevalence(spotted):
    lines = [
        f"eye.png,train,{source},{int(number < diseased)}"
        for source, diseased in (("clinic", 16), ("survey", 2))
        for number in range(20)
    ]
    rows = rows_of(spotted, "path,split,source,amd", *lines)
    samples = drawn(Photographs(rows, "train", Workspace(spotted, 0), [28], 14).plain, 800)
    offsets, labels = (np.array([s[name][AMD] for s in samples]) for name in ("offsets", "targets"))
    assert len(set(offsets)) == 2
    for offset in set(offsets):
        expected = expit(logit(labels.mean()) + offset)
        assert labels[offsets == offset].mean() == pytest.approx(expected, abs=0.05)


def test_the_teachers_attention_is_timms():
    torch.manual_seed(0)
    block = timm.models.vision_transformer.Block(48, 3, qkv_bias=True, init_values=0.7)
    tokens = torch.randn(2, 9, 48)
    torch.testing.assert_close(through_block(block, tokens), block(tokens))


def test_a_student_learns_a_finding_through_its_teacher_and_is_served(tmp_path):
    """Dark blots stand for retinopathy. Some photographs have no label but the teacher's."""
    rng, lines = np.random.default_rng(0), ["path,split,source,dr_grade"]
    for number in range(28):
        eye = retina_image().reduce(3).point(lambda level, n=number: level * (0.7 + n / 100))
        blots = Image.new("L", eye.size)
        for x, y in rng.uniform(110, 350, (8 * (number % 2), 2)):
            ImageDraw.Draw(blots).ellipse((x, y, x + 34, y + 34), 180)
        # Soft, or the gate would know them for a drawing.
        eye.paste((110, 20, 10), mask=blots.filter(ImageFilter.GaussianBlur(8)))
        eye.save(tmp_path / f"{number}.jpg")
        source, grade = ("unlabelled", "") if number < 4 else ("a", number % 2 * 2)
        lines.append(f"{number}.jpg,{'train' if number < 16 else 'validation'},{source},{grade}")
    rows_of(tmp_path, *lines)
    teacher, student = (Schedule(n, rate, 8, curve_points=1) for n, rate in ((4, 5e-5), (6, 1e-3)))
    recipe = replace(
        RECIPES["retina-distilled"],
        **{"teacher_coarse_px": (56,), "teacher_fine_px": (56, 84), "student_px": (64, 112)},
        **{"teacher_coarse": teacher, "teacher_fine": teacher, "coarse": student, "fine": student},
    )
    work = Workspace(tmp_path / "work", 0)
    bundle, card = recipe.train(TrainingRun("distilled", tmp_path / "labels.csv", work, "1.0.0"))
    bundle.write(tmp_path, card)

    described = read_bundle(FundusDescription, tmp_path).description
    assert described.retina_training.images_by_source == {"a": 12, "unlabelled": 4}
    assert "model-labelled" in card.partition("Training of `retina.onnx`")[2]
    assert len(list(work.folder.glob("teacher-fine-*.labels/*"))) == 16
    assert list(described.findings) == ["glaucoma", "diabetic_retinopathy"]
    assert described.fitting.worth["diabetic_retinopathy"].auc > 0.9
    (figures,) = work.folder.glob("teacher-fine-*.json")
    assert json.loads(figures.read_text())["4"]["diabetic_retinopathy AUC"]["a"] > 0.9


def test_the_disc_teacher_labels_the_training_crops_that_have_no_label(tmp_path):
    """A pale cup stands for glaucoma."""
    lines = ["path,split,view,glaucoma"]
    for number in range(8):
        crop = Image.new("RGB", (64, 64), (150 + number, 70, 40))
        ImageDraw.Draw(crop).circle((32, 32), 16 if number % 2 else 4, (240, 225, 180))
        crop.save(tmp_path / f"{number}.png")
        label = "" if number < 2 else number % 2
        lines.append(f"{number}.png,{'train' if number < 6 else 'validation'},disc,{label}")
    rows, workspace = rows_of(tmp_path, *lines), Workspace(tmp_path, 0)
    schedule = Schedule(8, 4e-4, batch_size=4, curve_points=1)
    plan = GlaucomaPlan(disc_teacher_network=MOBILENET_V2, disc_teacher=schedule)
    regions = dict.fromkeys(rows, Square(32, 32, 64))
    stages = GlaucomaStages(plan, "", rows, workspace)
    taught = stages.disc_teacher(WholeNetwork(), regions, tmp_path / "whole.pt")

    assert list(taught.logits) == rows[:6]
    healthy, diseased = (taught.logits[row] for row in rows[:2])
    assert healthy < diseased
    crops = GlaucomaCrops({rows[1]: regions[rows[1]]}, "train", workspace, taught.logits)
    assert drawn(crops.plain, 1)[0]["glaucoma"] == pytest.approx(expit(diseased))
