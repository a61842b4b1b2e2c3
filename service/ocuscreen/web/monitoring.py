"""The monitoring pages: the checks, each month's and quarter's report, and the dossier."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from typing import Annotated

from fastapi import Form, Request, Response
from pydantic import AwareDatetime

from ocuscreen.api.dependencies import TheService
from ocuscreen.monitoring import alerts
from ocuscreen.monitoring.dossier import Dossier
from ocuscreen.monitoring.drift import BASELINE_IMAGES
from ocuscreen.monitoring.measures import MEASURES, Measure
from ocuscreen.monitoring.monitor import LATE
from ocuscreen.monitoring.reports import Camera, Position, Shift, periods
from ocuscreen.monitoring.status import read_status
from ocuscreen.web.auth import Administrator, Clinician
from ocuscreen.web.pages import TEMPLATES, page_router, redirect, render

router = page_router()


@dataclass(frozen=True)
class MeasureRow:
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
        """Places a value from 0 to 100, on a scale that holds all that the row shows."""
        shown = [self.now, self.shift.before if self.shift else self.now]
        shown += (self.position and self.position.reference) or (0, max(shown) * 1.5)
        low, high = (0, 1) if self.measure.is_share else (min(shown), max(shown))
        return round(100 * (value - low) / (high - low), 1) if high > low else 0


def measure_rows(camera: Camera) -> list[MeasureRow]:
    shifts = {shift.measure: shift for shift in camera.shifts}
    positions = {position.measure: position for position in camera.positions}
    return [
        MeasureRow(measure, shifts.get(name), positions.get(name))
        for name, measure in MEASURES.items()
        if name in shifts or name in positions
    ]


TEMPLATES.globals |= {"measure_rows": measure_rows, "baseline_images": BASELINE_IMAGES}


@router.get("/monitoring")
def monitoring_page(request: Request, service: TheService, _: Clinician) -> Response:
    with service.archive.engine.connect() as connection:
        status, past = read_status(connection), periods(connection)
    return render(request, "monitoring/now.html", now=status, periods=past, late=LATE)


@router.get("/monitoring/{period}")
def period_page(request: Request, period: str, service: TheService, _: Clinician) -> Response:
    with service.archive.engine.connect() as connection:
        report, past = alerts.read_period(connection, period), periods(connection)
    return render(request, "monitoring/period.html", report=report, periods=past)


@router.post("/monitoring/accept")
def accept_camera(
    camera: Annotated[str, Form()], service: TheService, user: Administrator
) -> Response:
    alerts.accept_camera(service.archive.engine, camera, user.actor)
    return redirect("/monitoring")


@router.post("/monitoring/acknowledge")
def acknowledge_alert(
    name: Annotated[str, Form()],
    shown_at: Annotated[AwareDatetime, Form()],
    service: TheService,
    user: Administrator,
) -> Response:
    """Acknowledges as of when the page was shown: a green overturned since has not been seen."""
    at = min(shown_at, datetime.now(UTC))
    alerts.acknowledge(service.archive.engine, name, user.actor, at)
    return redirect("/monitoring")


def dossier_document(dossier: Dossier) -> str:
    """Renders the dossier as one self-contained HTML file, in the look of the pages."""
    static = files("ocuscreen.web") / "static"
    style = "".join((static / f"{name}.css").read_text("utf-8") for name in ("style", "monitoring"))
    style = re.sub(r"@font-face \{.*?\}", "", style)  # only the service has the font
    return TEMPLATES.get_template("monitoring/dossier.html").render(**vars(dossier), style=style)
