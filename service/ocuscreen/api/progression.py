"""The route that follows one eye's visual fields. It stores nothing."""

from fastapi import APIRouter

from ocuscreen.api.callers import TheService
from ocuscreen.domain.progression import FieldHistory, Progression

router = APIRouter(tags=["follow-up"])


@router.post("/progression")
def progression(service: TheService, history: FieldHistory) -> Progression:
    """The slope of one eye's mean deviation, a forecast, the risk, an alert and the next test."""
    return service.forecaster.assess(history)
