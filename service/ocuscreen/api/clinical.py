"""The routes that answer clinical questions: AMD stage, field progression, and a timeline."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BeforeValidator, Field

from ocuscreen.api.dependencies import Reviewer, TheArchive, TheService
from ocuscreen.api.problems import documented
from ocuscreen.api.screenings import visible
from ocuscreen.domain.amd import Biomarker, Probability, Staging
from ocuscreen.domain.context import Identifier, Patient
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.glaucoma import Timeline
from ocuscreen.domain.progression import FieldHistory, Progression
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.screening.fundus.timeline import points
from ocuscreen.screening.oct.staging import stage_amd
from ocuscreen.store.audit import Action
from ocuscreen.store.results import history_of

MOST_SCREENINGS = 1000
router = APIRouter()


def _without_nulls(values: object) -> object:
    return (
        {k: v for k, v in values.items() if v is not None} if isinstance(values, dict) else values
    )


class Biomarkers(Value):
    biomarkers: Annotated[
        dict[Biomarker, Probability], Field(min_length=1), BeforeValidator(_without_nulls)
    ]
    """From 0 (absent) to 1 (present). One that is left out, or null, is not assessed."""


@router.post("/amd/stage", tags=["amd"])
async def stage(service: TheService, given: Biomarkers) -> Staging:
    """Stages AMD by the rule table in use. Nothing is stored, and no screening changes."""
    return stage_amd(given.biomarkers, service.screener.rules)


@router.post("/progression", tags=["follow-up"])
def progression(service: TheService, history: FieldHistory) -> Progression:
    """The slope of one eye's mean deviation, a forecast, the risk, an alert and the next test."""
    return service.forecaster.assess(history)


@router.get("/timeline", tags=["follow-up"], responses=documented(403))
def timeline(
    archive: TheArchive,
    caller: Reviewer,
    patient_id: Annotated[Identifier, Query()],
    issuer: Annotated[Identifier, Query(description="Needed if the screenings name one")] = None,
) -> Timeline:
    """Each eye's probability of glaucoma and cup-to-disc ratio, in order of capture."""
    if not patient_id:
        raise InvalidRequest("patient_id is empty")
    patient = Patient(id=patient_id, issuer=issuer)
    screenings = visible(archive, caller, history_of(archive.engine, patient, MOST_SCREENINGS))
    archive.record(caller.name, Action.READ, screenings)
    return Timeline(patient=patient, eyes={eye: points(screenings, eye) for eye in Eye})
