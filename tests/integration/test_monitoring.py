from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from sqlalchemy import func, select

from ocuscreen.domain.errors import InvalidRequest, NotFound
from ocuscreen.domain.vocabulary import Release
from ocuscreen.monitoring import drift, monitor
from ocuscreen.monitoring.alerts import accept_camera, acknowledge
from ocuscreen.monitoring.measures import MEASURES
from ocuscreen.monitoring.reports import periods
from ocuscreen.monitoring.sampling import verdict_weights, weighted_rate
from ocuscreen.screening.models import read_models
from ocuscreen.store import audit, deletion, observations
from ocuscreen.store.database import open_database
from tests.clinics import Clinic

MODELS = read_models()
ALWAYS = 0, 2**62


@pytest.fixture
def clinic(tmp_path):
    engine = open_database(f"sqlite:///{tmp_path}/site.db")
    yield Clinic(engine, MODELS)
    engine.dispose()


def check(status, kind, subject="", window=None):
    (found,) = [
        check
        for its_window, check in status.checks
        if (check.kind, check.subject) == (kind, subject)
        and (its_window == window if window else its_window in ("now", "rolling"))
    ]
    return found


def alerting(status):
    return {(check.kind, check.subject) for _, check in status.alerts}


def test_with_too_few_cases_it_says_so_and_raises_no_alert(clinic):
    empty = clinic.status()
    assert not empty.alerts
    assert {check(empty, "drift").state, check(empty, "bias", window="quarter").state} == {
        "too_few"
    }
    clinic.screen(12, "positive", present=False, sharpness=0.01)
    status = clinic.status()
    assert not status.alerts
    assert check(status, "drift", "Room 1").says.startswith("Its baseline has 24 of the 200 images")
    assert check(status, "reference", "Room 1").state == "too_few"
    assert check(status, "auc", "glaucoma").state == "too_few"


def test_a_camera_alerts_when_it_changes_and_not_before(clinic):
    for _ in range(15):
        clinic.screen(10)
        clinic.screen(10, camera="Room 2")
    status = clinic.status()
    assert (check(status, "drift", "Room 1").state, status.alerts) == ("ok", [])
    clinic.screen(50, sharpness=0.36)
    status = clinic.status()
    assert alerting(status) == {("drift", "Room 1")}
    assert check(status, "drift", "Room 1").says == "Changed since its baseline: Sharpness."
    clinic.screen(75)
    assert not clinic.status().alerts


def test_an_accepted_camera_starts_a_new_baseline(clinic):
    clinic.screen(100)
    clinic.screen(30, sharpness=0.4)
    assert clinic.status().alerts
    accept_camera(clinic.engine, "Room 1", "ada", clinic.now)
    clinic.screen(130, sharpness=0.4)
    assert check(clinic.status(), "drift", "Room 1").state == "ok"
    with clinic.engine.connect() as connection:
        assert audit.newest(connection, None, "ada", None, 9)[0].detail == "camera Room 1"
    with pytest.raises(NotFound, match="no camera has that name"):
        accept_camera(clinic.engine, "Room 9", "ada")


def test_a_new_camera_alerts_until_it_is_accepted(clinic):
    clinic.screen(100)
    clinic.screen(25, camera="Van")
    assert alerting(clinic.status()) == {("new_camera", "Van")}
    accept_camera(clinic.engine, "Van", "ada", clinic.now)
    clinic.screen(25, camera="Van")
    assert not clinic.status().alerts


def test_only_the_harmful_side_of_the_reference_alerts(clinic):
    least, *_, most = MODELS.fundus.description.fitting.deciles["retina_novelty"]
    clinic.screen(40, camera="Familiar", retina_novelty=least / 2)
    clinic.screen(40, camera="Strange", retina_novelty=most * 2)
    assert alerting(clinic.status()) == {("reference", "Strange")}


def test_a_new_bundle_is_no_drift_and_hides_none(clinic):
    clinic.screen(100, retina_novelty=0.7)
    upgraded = MODELS.fundus.described(version="2.0.0")
    clinic.models = type(MODELS)(**vars(MODELS) | {"fundus": upgraded})
    clinic.screen(30, retina_novelty=0.8)
    assert check(clinic.status(), "drift", "Room 1").state == "ok"
    clinic.screen(45, retina_novelty=0.8, sharpness=0.4)
    assert (
        check(clinic.status(), "drift", "Room 1").says == "Changed since its baseline: Sharpness."
    )


@given(st.integers(0, 2**32), st.integers(25, 200), st.floats(0, 1.5))
def test_the_distance_is_scipys_and_alerts_only_where_its_exact_test_would(seed, size, shift):
    rng = np.random.default_rng(seed)
    before, now = rng.normal(0, 1, 100).round(1), rng.normal(shift, 1, size).round(1)
    samples = (
        drift.Sample.of([(n, {"contrast": value}) for n, value in enumerate(values)])
        for values in (before, now)
    )
    (found,) = drift.shifts(*samples, [MEASURES["contrast"]])
    theirs = stats.ks_2samp(before, now)
    assert found.distance == pytest.approx(theirs.statistic, abs=1e-3)
    assert not found.alerts or theirs.pvalue < 1.5 * drift.FALSE_ALERT_CHANCE / len(MEASURES)


def test_many_images_of_a_few_patients_are_too_few():
    sample = drift.Sample.of([(n % 5, {"contrast": n}) for n in range(500)])
    assert drift.positions(sample, {}) == []


def test_an_unweighted_rate_has_scipys_wilson_interval():
    found = weighted_rate(np.arange(40) < 9, np.ones(40), list(map(str, range(40))))
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(9, 40).proportion_ci(method="wilson"), abs=1e-4
    )


def test_misses_in_the_audit_count_for_the_greens_that_no_one_saw(clinic):
    clinic.screen(80)
    graded = [
        (clinic.screen(count, kind, present=present, audited=kind == "green"), present, weight)
        for count, kind, present, weight in [
            (30, "positive", True, 1),
            (10, "positive", False, 1),
            (4, "green", True, 5.25),
            (16, "green", False, 5.25),
        ]
    ]
    clinic.screen(5, present=True)  # looked at for a reason, and so no sample
    (found,) = clinic.status().reports["verdicts"].accuracy
    assert found.sensitivity.value == pytest.approx(30 / (30 + 21))
    assert found.specificity.value == pytest.approx(84 / (84 + 10))
    labels, chances, weights = zip(
        *(
            (present, each.images[0].findings["glaucoma"].probability, weight)
            for made, present, weight in graded
            for each in made
        ),
        strict=True,
    )
    assert found.auc.value == pytest.approx(roc_auc_score(labels, chances, sample_weight=weights))
    with clinic.engine.connect() as connection:
        exported = sorted(verdict_weights(connection, ALWAYS, 1000).values())
    assert exported == [1] * 45 + [5] * 20


def test_with_no_green_audited_there_is_no_figure_and_no_export(clinic):
    clinic.screen(20)
    clinic.screen(25, "positive", present=True)
    clinic.screen(25, "positive", present=False)
    found = check(clinic.status(), "auc", "glaucoma")
    assert (found.state, found.value) == ("too_few", None)
    assert "0 of 20 'green' results are audited" in found.says
    with clinic.engine.connect() as connection, pytest.raises(InvalidRequest, match="0 of 20"):
        verdict_weights(connection, ALWAYS, 1000)


def test_accuracy_alerts_when_verdicts_part_from_the_model_and_not_before(clinic):
    clinic.screen(80, audited=True, present="by chance")
    clinic.screen(50, "positive", present="by chance")
    status = clinic.status()
    assert [check(status, kind, "glaucoma").state for kind in ("auc", "calibration")] == ["ok"] * 2
    clinic.screen(80, "positive", present=False)
    clinic.screen(30, "yellow", present=True)
    assert {("auc", "glaucoma"), ("calibration", "glaucoma")} <= alerting(clinic.status())


def test_the_quarters_report_names_the_group_that_is_missed(clinic):
    clinic.screen(40, "positive", present=True, patient={"sex": "male", "ethnicity": "A"})
    clinic.screen(15, "positive", present=True, patient={"sex": "female", "ethnicity": "A"})
    clinic.screen(15, "yellow", present=True, patient={"sex": "female", "ethnicity": "A"})
    assert "quarter" not in clinic.status().reports
    status = clinic.status(days=90)
    found = check(status, "bias", "sex", "quarter")
    assert (found.state, found.says) == (
        "alert",
        "The miss rate is 50% for 'female' and 0% for 'male'.",
    )
    assert check(status, "bias", "ethnicity", "quarter").state == "too_few"
    with clinic.engine.connect() as connection:
        assert periods(connection) == ["2026-Q1", "2026-03", "2026-02", "2026-01"]
    acknowledge(clinic.engine, "2026-Q1", "ada", clinic.now)
    assert check(clinic.status(days=2), "bias", "sex", "quarter").state == "acknowledged"


def test_a_months_report_has_its_own_cameras_and_takes_in_late_verdicts(clinic):
    clinic.screen(100)
    clinic.screen(40, sharpness=0.4)
    started = clinic.now
    assert check(clinic.status(days=30), "drift", "Room 1", "month").state == "alert"
    clinic.now, later = started, clinic.now
    clinic.screen(1, "positive", present=True)
    clinic.now = later
    assert clinic.status(days=2).reports["month"].outcomes.signed == 1


def test_a_backlog_is_read_in_parts_and_no_report_rests_on_a_part(clinic, monkeypatch):
    clinic.screen(3)
    monkeypatch.setattr(monitor, "CATCH_UP_SECONDS", 0)
    monitor.Monitor(clinic.engine, MODELS).run(clinic.now + timedelta(days=90))
    with clinic.engine.connect() as connection:
        assert periods(connection) == []
    assert clinic.status(days=90).reports["quarter"].outcomes.screenings == 3


def test_an_overturned_green_alerts_until_it_is_acknowledged(clinic):
    clinic.screen(2, audited=True, present=False)
    assert not clinic.status().alerts
    (missed,) = clinic.screen(1, audited=True, present=True)
    status = clinic.status(days=3)
    assert (alerting(status), status.overturned) == ({("overturned_green", "")}, [missed.id])
    acknowledge(clinic.engine, "overturned_green", "ada", clinic.now)
    assert not clinic.status().alerts
    clinic.screen(1, present=True)
    assert clinic.status().alerts


def test_a_case_is_overdue_by_its_rank_and_a_shadow_case_never(clinic):
    clinic.screen(1, "positive")
    clinic.screen(2, "yellow")
    clinic.release = Release.SHADOW
    clinic.screen(1, "positive")
    assert not clinic.status(days=2).alerts
    assert alerting(clinic.status(days=1)) == {("overdue", "referral")}
    assert check(clinic.status(days=5), "overdue", "other").value == 2


def test_reminders_come_after_six_and_twelve_months(clinic):
    clinic.screen(1)
    assert not clinic.status(days=180).alerts
    assert alerting(clinic.status(days=2)) == {("risk_review", "")}
    acknowledge(clinic.engine, "risk_review", "ada", clinic.now + timedelta(days=10))
    assert alerting(clinic.status(days=185)) == {("outside_validation", "")}
    with pytest.raises(NotFound, match="give overturned_green, risk_review"):
        acknowledge(clinic.engine, "drift", "ada")


def test_every_query_runs_on_each_database_and_an_erased_patient_leaves_no_row(engine):
    clinic = Clinic(engine, MODELS)
    erased, _ = clinic.screen(2, audited=True, present=True)
    assert clinic.status(days=88).reports["quarter"].outcomes.signed == 2
    accept_camera(engine, "Room 1", "ada", clinic.now)
    with clinic.engine.begin() as connection:
        deletion.erase(connection, erased.id)
        assert connection.scalar(select(func.count(observations.observed_images.c.camera))) == 2
    assert clinic.status().reports["verdicts"].outcomes.screenings == 1
