"""The monitoring pages: where the checks stand, and each month's and quarter's report."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Form, Request, Response
from pydantic import AwareDatetime

from ocuscreen.api.callers import TheService
from ocuscreen.monitoring import acknowledging
from ocuscreen.monitoring.drift import BASELINE_IMAGES
from ocuscreen.monitoring.measures import MEASURES, Measure
from ocuscreen.monitoring.monitor import LATE
from ocuscreen.monitoring.reports import Camera, Position, Shift, periods
from ocuscreen.monitoring.status import read_status
from ocuscreen.web.pages import TEMPLATES, page_router, render, see
from ocuscreen.web.visitors import Administrator, Clinician

router = page_router()


@dataclass(frozen=True)
class CheckLine:
    """One measure of one camera: against its baseline, and against the reference."""

    measure: Measure
    shift: Shift | None
    position: Position | None

    @property
    def now(self) -> float:
        return next(each.now for each in (self.shift, self.position) if each)

    @property
    def alerts(self) -> bool:
        return any(each.alerts for each in (self.shift, self.position) if each)

    def across(self, value: float) -> float:
        """From 0 to 100, on a scale that holds all that the line shows."""
        shown = [self.now, self.shift.before if self.shift else self.now]
        shown += (self.position and self.position.reference) or (0, max(shown) * 1.5)
        low, high = (0, 1) if self.measure.is_share else (min(shown), max(shown))
        return round(100 * (value - low) / (high - low), 1) if high > low else 0


def lines_of(camera: Camera) -> list[CheckLine]:
    shifts = {shift.measure: shift for shift in camera.shifts}
    positions = {position.measure: position for position in camera.positions}
    return [
        CheckLine(measure, shifts.get(name), positions.get(name))
        for name, measure in MEASURES.items()
        if name in shifts or name in positions
    ]


TEMPLATES.globals |= {"lines_of": lines_of, "baseline_images": BASELINE_IMAGES}


@router.get("/monitoring")
def monitoring_page(request: Request, service: TheService, _: Clinician) -> Response:
    with service.archive.engine.connect() as connection:
        status, past = read_status(connection), periods(connection)
    return render(request, "monitoring/now.html", now=status, periods=past, late=LATE)


@router.get("/monitoring/{period}")
def period_page(request: Request, period: str, service: TheService, _: Clinician) -> Response:
    with service.archive.engine.connect() as connection:
        report, past = acknowledging.read_period(connection, period), periods(connection)
    return render(request, "monitoring/period.html", report=report, periods=past)


@router.post("/monitoring/accept")
def accept_camera(
    camera: Annotated[str, Form()], service: TheService, user: Administrator
) -> Response:
    acknowledging.accept_camera(service.archive.engine, camera, user.actor)
    return see("/monitoring")


@router.post("/monitoring/acknowledge")
def acknowledge_alert(
    name: Annotated[str, Form()],
    shown_at: Annotated[AwareDatetime, Form()],
    service: TheService,
    user: Administrator,
) -> Response:
    """As of when the page was shown: a green overturned since then has not been seen."""
    at = min(shown_at, datetime.now(UTC))
    acknowledging.acknowledge(service.archive.engine, name, user.actor, at)
    return see("/monitoring")
