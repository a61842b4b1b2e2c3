"""The route that shows a patient's eyes over time."""

from typing import Annotated

from fastapi import APIRouter, Query

from ocuscreen.api.callers import Reviewer, TheArchive
from ocuscreen.api.problems import documented
from ocuscreen.api.screenings import visible
from ocuscreen.domain.context import Identifier, Patient
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.glaucoma import Timeline
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.screening.fundus.timeline import points
from ocuscreen.store.audit import Action
from ocuscreen.store.results import history_of

MOST_SCREENINGS = 1000
router = APIRouter(tags=["follow-up"])


@router.get("/timeline", responses=documented(403))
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
