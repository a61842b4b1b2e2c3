"""Ends the alerts that only a person can end, and records who did."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection, Engine

from ocuscreen.domain.errors import NotFound
from ocuscreen.monitoring.cameras import ACCEPTED
from ocuscreen.monitoring.checks import Check, CheckKind, CheckState
from ocuscreen.monitoring.periods import moment
from ocuscreen.monitoring.reports import MonitoringReport, periods, stored
from ocuscreen.store import audit, monitoring, observations
from ocuscreen.store.database import microseconds
from ocuscreen.store.monitoring import Acknowledgement

BY_NAME = (CheckKind.OVERTURNED_GREEN, CheckKind.RISK_REVIEW, CheckKind.OUTSIDE_VALIDATION)
Done = Mapping[tuple[str, str], Acknowledgement]


def accept_camera(engine: Engine, camera: str, actor: str, at: datetime | None = None) -> None:
    """Ends its alerts. Its next images are its new baseline."""
    with engine.begin() as connection:
        if not observations.has_camera(connection, camera):
            raise NotFound("no camera has that name; `ocuscreen monitor` lists them")
        _record(connection, Acknowledgement(ACCEPTED, camera, microseconds(at), actor))


def acknowledge(engine: Engine, name: str, actor: str, at: datetime | None = None) -> None:
    """`name` is one of `BY_NAME`, or a month or a quarter, whose present alerts it ends."""
    with engine.begin() as connection:
        keys = [(name, "")]
        if name not in BY_NAME:
            if name not in periods(connection):
                choices = ", ".join(BY_NAME)
                raise NotFound(f"give {choices}, or a month or a quarter that has a report")
            report = read_period(connection, name)
            keys = [
                _key(report, check) for check in report.checks if check.state == CheckState.ALERT
            ]
        for kind, subject in keys:
            _record(connection, Acknowledgement(kind, subject, microseconds(at), actor))


def read_period(connection: Connection, name: str) -> MonitoringReport:
    known = periods(connection)
    if not (name in known and (report := stored(connection, name))):
        choices = f"there are {', '.join(known)}" if known else "the first comes when a month ends"
        raise NotFound(f"no month or quarter of that name has a report; {choices}")
    return settled(report, monitoring.acknowledged(connection, microseconds()))


def settled(report: MonitoringReport, done: Done) -> MonitoringReport:
    """Without the alerts that someone has ended since it was made."""

    def as_it_stands(check: Check) -> Check:
        ended = done.get(_key(report, check))
        accepted = done.get((ACCEPTED, check.subject)) if check.kind.is_of_camera else None
        if accepted and moment(accepted.at_us) >= report.end:
            ended = accepted
        if not (ended and check.state == CheckState.ALERT):
            return check
        says = f"Acknowledged on {moment(ended.at_us):%Y-%m-%d}. {check.says}"
        return check.model_copy(update={"state": CheckState.ACKNOWLEDGED, "says": says})

    return report.model_copy(update={"checks": list(map(as_it_stands, report.checks))})


def _key(report: MonitoringReport, check: Check) -> tuple[str, str]:
    """Of one check, so that a late verdict which makes another alert is still heard."""
    return check.kind.value, f"{report.name} {check.about}"


def _record(connection: Connection, done: Acknowledgement) -> None:
    monitoring.acknowledge(connection, done)
    detail = f"{done.kind} {done.subject}".strip()
    audit.record(connection, done.actor, audit.Action.ACKNOWLEDGE, detail=detail)
