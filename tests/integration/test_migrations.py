"""Rows as release 1.0.0 wrote them, brought up to date."""

import json
from dataclasses import replace

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert

from ocuscreen.domain.review import Opinion
from ocuscreen.resources import shipped
from ocuscreen.review.signing import signed
from ocuscreen.store import deliveries, matching, results, visits
from ocuscreen.store.database import open_database
from tests.results import image, screening, with_grade


@pytest.fixture
def upgraded(site, engine):
    """Stores rows under the schema of 1.0.0, and gives a connection to the migrated database."""
    tables = MetaData()
    tables.reflect(engine)
    tables.drop_all(engine)
    config = Config()
    config.set_main_option("script_location", str(shipped("migrations")))

    def upgraded(**rows):
        with engine.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "0005")
            tables.clear()
            tables.reflect(connection)
            for name, own in rows.items():
                connection.execute(insert(tables.tables[name]), own)
        open_database(site.database).dispose()
        return engine.connect()

    return upgraded


def as_released(result, **fields):
    """The rows of a screening whose one revision has only the fields of 1.0.0."""
    document = result.model_dump(mode="json", exclude={"grounds", "programme", "flags"}) | fields
    counts = {"file_count": 1, "settled_count": 1, "revision": 1}
    return {
        "screenings": [{"id": result.id, **counts}],
        "revisions": [{"screening_id": result.id, "revision": 1, "document": json.dumps(document)}],
    }


def test_a_waiting_results_reasons_outlast_an_override(upgraded):
    lasting = [
        "Right eye: the clinical values suggest glaucoma (0.91)",
        "Patients under 18 are outside the intended use",
        "The study also holds images of another patient",
    ]
    before = screening(image("left", "positive"))
    with upgraded(**as_released(before, reasons=[*before.reasons, *lasting])) as connection:
        stored = results.find(connection, before.id)
    assert stored.reasons == [*before.reasons, *lasting]
    opinion = Opinion(revision=1, action="override", findings={"left": {"glaucoma": False}})
    after = signed(stored, opinion, "Dr Lee")
    assert after.decision == "refer"
    assert set(lasting) <= set(after.reasons)


def test_an_unsent_report_keeps_its_urgency_and_its_age(upgraded):
    result = screening(with_grade(image("left"), 4))
    unsent = {"screening_id": result.id, "revision": 1, "destination": "emr"}
    unsent |= {"state": "pending", "attempts": 0}
    with upgraded(**as_released(result), deliveries=[unsent]) as connection:
        assert deliveries.of_screening(connection, result.id)[0].urgent
        assert (
            deliveries.oldest_pending_us(connection, "emr") == result.created_at.timestamp() * 1e6
        )


def test_a_stored_request_keeps_its_key_and_its_labels_and_can_be_joined(upgraded):
    before = screening(image("left"), order_number="O-1")
    rows = as_released(before)
    context = {"patient": {"id": "P-1"}, "eyes": {"image.jpg": "left"}, "camera": "Van"}
    rows["screenings"][0] |= {
        "patient_id": "P-1",
        "images_at_us": 1,
        "submitted_by": "emr",
        "context": json.dumps(context),
        "request_key": "key",
        "request_digest": "digest",
    }
    file = {"screening_id": before.id, "position": 0, "key": "k", "name": "image.jpg"}
    with upgraded(**rows, files=[file | {"patient_id": "P-1"}]) as connection:
        (stored,) = visits.files_of(connection, before.id)
        request = visits.request_with(connection, "key")
        new = replace(stored, captured_at=before.taken_at.isoformat())
        found = matching.visits_for(
            connection, before.patient, visits.identifiers_in([new]), pushed=False
        )
    assert (stored.eye, stored.camera, stored.order_number) == ("left", "Van", "O-1")
    assert (request.screening_id, request.submitted_by, request.digest) == (
        before.id,
        "emr",
        "digest",
    )
    assert [(each.visit.id, each.visit.told.eyes) for each in found] == [(before.id, {})]
