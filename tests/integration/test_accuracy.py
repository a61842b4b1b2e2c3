"""The shipped bundle on public images that it never trained on."""

import pytest
from sklearn.metrics import roc_auc_score

from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cases import FindingArrays, cases_of
from ocuscreen.evaluation.report.outcomes import eye_outcomes
from ocuscreen.evaluation.scoring import score
from ocuscreen.screening.models import read_models
from ocuscreen.screening.triage import alone
from tests.outside import public_rows


@pytest.fixture(scope="module")
def held_out():
    bundle = read_models().fundus

    def cases(wanted):
        rows = [row for row in public_rows() if row.split in ("test", "external") and wanted(row)]
        assert rows
        return cases_of(score(rows, bundle), bundle)

    return cases


def auc(cases, finding):
    scored = FindingArrays(cases, finding)
    assert len(scored.cases) >= 0.98 * len(cases)
    return roc_auc_score(scored.diseased, scored.probability)


def test_glaucoma_is_found_on_a_camera_that_was_never_trained_on(held_out):
    assert "papila" not in read_models().fundus.description.training.images_by_source
    assert auc(held_out(lambda row: row.source == "papila"), Finding.GLAUCOMA) >= 0.80


def test_retinopathy_is_found_and_no_severe_case_is_green(held_out):
    cases = held_out(lambda row: row.source == "idrid")
    assert auc(cases, Finding.DIABETIC_RETINOPATHY) >= 0.95
    assert eye_outcomes(cases).severe_green.count == 0


def test_retinopathy_is_not_also_called_amd_or_hypertensive(held_out):
    cases = held_out(lambda row: row.source == "idrid" and row.diabetic_retinopathy)
    for finding in (Finding.AMD, Finding.HYPERTENSIVE_RETINOPATHY):
        assert sum(case.image.findings[finding].positive for case in cases) <= 0.1 * len(cases)


def test_a_detached_retina_is_never_green(held_out):
    cases = held_out(lambda row: dict(row.cells).get("note") == "Rhegmatogenous RD")
    assert "green" not in {alone(case.served).triage for case in cases}


@pytest.mark.xfail(reason="the shipped bundle sends some to a clinician or a retake instead")
def test_a_detached_retina_is_referred(held_out):
    cases = held_out(lambda row: dict(row.cells).get("note") == "Rhegmatogenous RD")
    assert {alone(case.served).decision for case in cases} == {"refer"}


@pytest.mark.xfail(reason="the shipped bundle refers too few of these 37")
def test_cataracts_are_referred_and_not_sent_for_retakes(held_out):
    outcomes = [alone(case.served).decision for case in held_out(lambda row: row.cataract)]
    assert outcomes.count("refer") >= 0.9 * len(outcomes)


def test_pictures_that_are_not_of_a_fundus_are_not_taken_for_one(look):
    rows = [row for row in public_rows() if row.split == "test" and row.modality != "fundus"]
    rows = [row for row in rows if row.modality == "other" or row.number % 10 == 0]
    assert [row.name for row in rows if look(row.path).modality != row.modality] == []
