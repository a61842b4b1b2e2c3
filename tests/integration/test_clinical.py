import io
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import roc_auc_score

from ocuscreen.domain.context import Clinical, Context
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.evaluation.data.measurements import read_measurements
from ocuscreen.imaging.file import File
from ocuscreen.reports.fhir import fhir_bundle
from ocuscreen.reports.oru import oru
from ocuscreen.reports.sr import structured_report
from ocuscreen.screening.fundus.clinical import ClinicalRisk, ClinicalStream, inputs, joined
from ocuscreen.screening.models import read_models
from ocuscreen.visual_field.estimate import FieldEstimator
from ocuscreen.visual_field.targets import field_targets
from tests.outside import public_rows
from tests.results import FINDINGS, image, screening
from tests.tables import public_tables

NORMAL = {"iop_mmhg": 15, "cct_um": 550, "rnfl_um": 100, "md_db": -0.5}
ALARMING = {"iop_mmhg": 22, "cct_um": 490, "rnfl_um": 55, "md_db": -14}


@pytest.fixture(scope="module")
def models():
    return read_models()


@pytest.fixture(scope="module")
def stream(models):
    return ClinicalStream(models.clinical)


@pytest.fixture(scope="module")
def screen(screener, retina):
    def screen(photograph=retina, **context):
        context = Context(eyes={"photo": "left"}, **context)
        return screener.screen([File.of("photo", photograph)], context)

    return screen


def test_without_a_measurement_of_that_eye_the_result_is_exactly_the_images(screen):
    told = screen(
        patient={"birth_date": date(1940, 1, 1), "sex": "female"},
        clinical={"left": {}, "right": NORMAL},
    )
    plain = screen()
    assert (told.images, told.reasons, told.triage) == (plain.images, plain.reasons, plain.triage)
    assert "streams" not in told.model_dump_json()


def test_alarming_values_refer_and_each_stream_is_shown(screen):
    alone = screen().images[0].findings["glaucoma"]
    told = screen(clinical={"left": ALARMING})
    glaucoma = told.images[0].findings["glaucoma"]
    assert (alone.positive, glaucoma.positive, told.decision) == (False, True, "refer")
    assert glaucoma.streams.image == alone.probability < glaucoma.streams.fused
    assert glaucoma.streams.fused == glaucoma.probability < glaucoma.streams.clinical
    assert any("Left eye: the clinical values suggest glaucoma" in why for why in told.reasons)
    assert told.images[0].field_estimate is None  # the photograph itself shows no glaucoma


def test_normal_values_change_neither_the_decision_nor_the_colour(screen):
    plain, told = screen(), screen(clinical={"left": NORMAL})
    assert (told.decision, told.triage) == (plain.decision, plain.triage)
    assert told.images[0].findings["glaucoma"].streams.clinical < 0.05


def test_alarming_values_refer_an_eye_whose_photograph_is_ungradable(screen):
    dark = io.BytesIO()
    Image.new("RGB", (600, 600)).save(dark, "PNG")
    assert screen(dark.getvalue()).decision == "retake"
    assert screen(dark.getvalue(), clinical={"left": ALARMING}).decision == "refer"


def test_the_streams_are_fused_as_the_paper_does():
    opinion = ClinicalRisk(0.9, doubts=False, refers=False, image_weight=0.6, model="")
    result = joined(FINDINGS["yellow"], opinion, threshold=0.45)
    assert (result.probability, result.positive) == (pytest.approx(0.6 * 0.2 + 0.4 * 0.9), True)


VALUES = st.fixed_dictionaries(
    {"iop_mmhg": st.floats(0, 85)},
    optional={
        "cct_um": st.floats(205, 1200),
        "rnfl_um": st.floats(15, 400),
        "md_db": st.floats(-35, 10),
    },
)
AGES = st.none() | st.floats(0, 120)


@given(st.sampled_from(sorted(FINDINGS)), VALUES, AGES)
def test_no_values_lower_a_result(stream, kind, values, age):
    before = FINDINGS[kind]
    after = joined(before, stream.risk(inputs(Clinical(**values), age, None)), 0.45)
    assert after.positive >= before.positive
    assert after.probability >= before.probability
    assert Triage.worst(after.triage, before.triage) == after.triage
    assert not (after.positive and after.triage == "green")


@given(VALUES, AGES)
def test_a_worse_value_never_lowers_the_risk(stream, values, age):
    def risk(**changed):
        return stream.risk(inputs(Clinical(**values | changed), age, None)).probability

    for name, value in values.items():
        assert risk(**{name: value + (5 if name == "iop_mmhg" else -5)}) >= risk()


def test_an_input_that_training_never_saw_has_no_effect(stream):
    assert len({stream.risk(inputs(Clinical(**NORMAL), 60, s)) for s in ("male", None)}) == 1


def test_which_values_are_given_does_not_move_the_risk(stream):
    """Whatever is withheld, the risk over both classes stays at the prevalence."""
    table = read_measurements(public_tables() / "kim2017.csv")
    for number in range(1, 16):
        given = [bool(number >> bit & 1) for bit in range(4)] + [True, True]
        chances = np.array(
            [stream.risk(np.where(given, v, np.nan)).probability for v in table.values]
        )
        at_even_odds = 9 * chances / (1 + 8 * chances)
        means = [at_even_odds[table.diseased == label].mean() for label in (False, True)]
        assert np.mean(means) == pytest.approx(0.5, abs=0.05)
    assert roc_auc_score(table.diseased, chances) >= 0.95


def test_the_field_is_estimated_only_for_a_glaucomatous_eye(models):
    estimate = FieldEstimator(models.field_loss).with_estimate
    assert estimate(image("left", "red", cdr=0.9)).field_estimate is None
    smaller, larger = (
        estimate(image("left", "positive", cdr)).field_estimate for cdr in (0.6, 0.9)
    )
    assert larger.mean_loss_db > smaller.mean_loss_db + 3
    assert larger.kind == "estimate"
    assert larger.slope_db_per_year is None  # it does no better than a guess


def test_no_report_carries_the_estimate(models):
    plain = image("left", "positive", 0.9)
    estimated = FieldEstimator(models.field_loss).with_estimate(plain)
    assert estimated.field_estimate
    for report in (oru, fhir_bundle, lambda result: structured_report(result, None)):
        assert report(screening(estimated)) == report(screening(plain))


def test_the_loss_is_derived_from_the_sensitivities():
    rows = [row for row in public_rows() if row.name == "grape/100_OD_1.avif"]
    ((loss, defect, _),) = field_targets(rows, public_tables()).values()
    normal_at_51 = 33.693 - 0.0617 * 51
    assert (loss, defect) == (pytest.approx(normal_at_51 - 4 - 1170 / 59, abs=0.01), 1)
