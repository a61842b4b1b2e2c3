"""A clinician corrects a biomarker, and sees the stage change."""

import httpx
import pytest


def test_correcting_a_biomarker_changes_the_stage(client):
    values = {"drusen": 0.97, "large_drusen": 0.9, "neovascular": 0.8, "fibrosis": None}
    first = client.post("/v1/amd/stage", json={"biomarkers": values}).json()
    assert (first["stage"], first["urgency"]) == ("neovascular", "urgent")
    assert first["stages_not_assessed"] == ["atrophic", "fibrotic"]

    second = client.post("/v1/amd/stage", json={"biomarkers": values | {"neovascular": 0}}).json()
    assert (second["stage"], second["urgency"]) == ("intermediate", "routine")
    assert second["contributions"]["neovascular"]["neovascular"] == 0


@pytest.mark.parametrize(
    ("values", "cause"),
    [({}, "at least 1"), ({"drusen": 97}, "less than or equal to 1"), ({"druzen": 1}, "druzen")],
)
def test_faulty_values_are_refused_with_the_cause(client, values, cause):
    answer = client.post("/v1/amd/stage", json={"biomarkers": values})
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_staging_needs_a_key(service):
    answer = httpx.post(f"{service.url}/v1/amd/stage", json={}, trust_env=False)
    assert answer.status_code == 401
