"""The shipped bundle on public images that it never trained on."""

from sklearn.metrics import roc_auc_score

from ocuscreen.evaluation.cases import Columns, cases_of
from ocuscreen.evaluation.scoring import score
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from tests.outside import public_rows


def test_glaucoma_is_found_on_a_camera_that_was_never_trained_on():
    bundle = read_bundle(FundusDescription)
    assert "papila" not in bundle.description.training.images_by_source
    rows = [row for row in public_rows() if row.source == "papila"]
    scored = Columns(cases_of(score(rows, bundle), bundle))
    assert len(scored.cases) >= 0.98 * len(rows)
    assert roc_auc_score(scored.diseased, scored.probability) >= 0.80


def test_pictures_that_are_not_of_a_fundus_get_no_finding():
    rows = [row for row in public_rows() if row.modality != "fundus" and row.split == "test"]
    rows = [row for n, row in enumerate(rows) if row.modality == "other" or n % 10 == 0]
    assert [
        s.row.name
        for s in score(rows, read_bundle(FundusDescription))
        if s.reading.quality.gradable
    ] == []
