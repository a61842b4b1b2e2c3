import numpy as np
import pytest

from ocuscreen.domain.progression import FieldHistory
from ocuscreen.evaluation.data.measurements import ClinicalTable
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.training.core.recipe import TrainingRun
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.tabular.clinical import ClinicalRecipe, MissingInputSampler
from ocuscreen.training.tabular.field_loss import FieldLossRecipe
from ocuscreen.training.tabular.fitting import folds
from ocuscreen.training.tabular.progression import ProgressionRecipe
from ocuscreen.visual_field.forecast import Forecaster, ProgressionDescription
from tests.outside import public_rows
from tests.tables import public_tables


def test_what_is_missing_says_nothing_of_the_label_even_where_the_table_lets_it():
    rng = np.random.default_rng(0)
    diseased = np.arange(400) < 100
    values = rng.normal(size=(400, 6)).astype(np.float32)
    values[~diseased & (rng.random(400) < 0.9), 3] = np.nan  # the healthy seldom had a field
    draw = MissingInputSampler(ClinicalTable(values, diseased, []), np.ones(400, bool))
    samples = [draw(rng) for _ in range(8000)]
    missing = np.isnan([sample["values"] for sample in samples])
    labels = np.array([sample["glaucoma"] for sample in samples])
    assert not missing[:, :4].all(1).any()
    for column in missing.T:
        assert 0.4 < column.mean() < 0.6
        assert labels[column].mean() == pytest.approx(labels[~column].mean(), abs=0.04)


def test_no_patient_is_in_two_folds():
    patients = np.repeat(np.arange(23), 3).astype(str)
    held = folds(patients.tolist())
    assert (np.sum(held, 0) == 1).all()
    assert all(not set(patients[fold]) & set(patients[~fold]) for fold in held)


def test_the_progression_recipe_learns_a_cohorts_rate(tmp_path):
    rng, lines = np.random.default_rng(0), ["patient,eye,split,age,md_db"]
    for patient in range(60):
        start, split = rng.uniform(-10, 0), "train" if patient % 4 else "validation"
        lines += [
            f"{patient},left,{split},{60 + year},{start - 0.4 * year + rng.normal(0, 0.3):.2f}"
            for year in range(6)
        ]
    (tmp_path / "visits.csv").write_text("\n".join(lines))
    order = TrainingRun(
        "progression", tmp_path / "visits.csv", Workspace(tmp_path / "work", 0), "2.0.0"
    )
    bundle, card = ProgressionRecipe().with_steps({"head": 120}).train(order)
    bundle.write(tmp_path / "out", card)

    forecaster = Forecaster(read_bundle(ProgressionDescription, tmp_path / "out"))
    visits = [{"date": f"{2020 + year}-01-01", "md_db": -4 - 0.4 * year} for year in range(3)]
    answer = forecaster.assess(FieldHistory(visits=visits, forecast_dates=["2025-01-01"]))
    assert answer.forecast[0].md_db == pytest.approx(-6, abs=0.4)
    assert answer.model.startswith("2.0.0+")
    assert "45 eyes" in card


def order_of(name, rows, folder):
    (folder / "tables").symlink_to(public_tables())
    lines = [f"{r.path},{r.source},{r.split},{r.patient},{r.age},{r.glaucoma:d}" for r in rows]
    (folder / "images.csv").write_text(
        "\n".join(["path,source,split,patient,age,glaucoma", *lines])
    )
    return TrainingRun(name, folder / "images.csv", Workspace(folder / "work", 0), "1.0.0")


def test_the_clinical_recipe_meets_its_target_by_cross_validation(tmp_path):
    odir = [row for row in public_rows() if (row.source, row.split) == ("odir", "validation")]
    rows = [row for label in (False, True) for row in [r for r in odir if r.glaucoma is label][:4]]
    bundle, card = (
        ClinicalRecipe().with_steps({"head": 120}).train(order_of("clinical", rows, tmp_path))
    )
    assert bundle.description.cross_validated_auc["all"] >= 0.95
    assert bundle.description.eyes == 495  # four have the wrong sign
    assert "no effect: sex" in card


def test_the_field_loss_recipe_judges_every_output_against_guessing(tmp_path):
    firsts = [row for row in public_rows() if row.name.endswith("_OD_1.avif")]
    rows = [row for s in ("train", "validation") for row in [r for r in firsts if r.split == s][:6]]
    order = order_of("field-loss", rows, tmp_path)
    bundle, card = FieldLossRecipe().with_steps({"head": 20}).train(order)
    errors = bundle.description.cross_validated
    assert list(errors) == ["mean_loss_db", "defect_probability", "severity", "slope_db_per_year"]
    assert card.count("| yes |") == sum(each.beats_guessing for each in errors.values())
    assert 0 < errors["mean_loss_db"].always_the_median <= errors["mean_loss_db"].always_the_mean
