"""The gate recipe makes a bundle that serves."""

from dataclasses import replace

import pytest

import ocuscreen
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.training.core.recipe import TrainingRun
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.recipes import RECIPES
from tests.outside import public_rows


def manifest(folder, sources):
    lines = ["path,source,split,modality,eye,normal"]
    for source in sources:
        for split in ("train", "validation"):
            rows = [
                r for r in public_rows() if (r.source, r.split, r.normal) == (source, split, True)
            ]
            lines += [f"{r.path},{source},{split},{r.modality},{r.eye or ''},1" for r in rows[:5]]
    (folder / "images.csv").write_text("\n".join(lines))
    return folder / "images.csv"


def test_a_trained_gate_serves_beside_the_shipped_bundles(tmp_path, retina):
    recipe = RECIPES["gate"].with_steps({"head": 10, "orientation": 2})
    run = TrainingRun("gate", manifest(tmp_path, ["odir"]), Workspace(tmp_path / "work", 0), "2")
    with pytest.raises(InvalidManifest, match="both need OCT scans"):
        recipe.train(run)
    bundle, card = recipe.train(replace(run, data=manifest(tmp_path, ["odir", "kermany"])))
    bundle.write(tmp_path / "out", card)
    assert bundle.description.training.images_by_source == {"kermany": 5, "odir": 5}
    assert ocuscreen.screen(retina, models=tmp_path / "out").gate == bundle.label
