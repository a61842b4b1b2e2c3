"""The route that follows one eye's visual fields. It stores nothing."""

from fastapi import APIRouter, Request

from ocuscreen.domain.progression import FieldHistory, Progression
from ocuscreen.screening.progression import Forecaster

router = APIRouter(tags=["follow-up"])


@router.post("/progression")
def progression(request: Request, history: FieldHistory) -> Progression:
    """The slope of one eye's mean deviation, a forecast, the risk, an alert and the next test."""
    forecaster: Forecaster = request.app.state.forecaster
    return forecaster.assess(history)
