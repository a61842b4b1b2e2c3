"""Standing alerts: which cameras have one, and the acknowledgements by which a person ends one."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection, Engine

from ocuscreen.domain.errors import NotFound
from ocuscreen.monitoring.cameras import ACCEPTED
from ocuscreen.monitoring.checks import Check, CheckKind, CheckState
from ocuscreen.monitoring.reports import CAMERAS, MonitoringReport, moment, periods, stored
from ocuscreen.store import audit, monitoring, observations
from ocuscreen.store.database import microseconds
from ocuscreen.store.monitoring import Acknowledgement

BY_NAME = (CheckKind.OVERTURNED_GREEN, CheckKind.RISK_REVIEW, CheckKind.OUTSIDE_VALIDATION)
Acknowledgements = Mapping[tuple[str, str], Acknowledgement]


def accept_camera(engine: Engine, camera: str, actor: str, at: datetime | None = None) -> None:
    """Ends a camera's alerts. Its next images are its new baseline."""
    with engine.begin() as connection:
        if not observations.has_camera(connection, camera):
            raise NotFound("no camera has that name; `ocuscreen monitor` lists them")
        _record(connection, Acknowledgement(ACCEPTED, camera, microseconds(at), actor))


def acknowledge(engine: Engine, name: str, actor: str, at: datetime | None = None) -> None:
    """Ends an alert. `name` is one of `BY_NAME`, or a month or a quarter with alerts."""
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
    return with_acknowledgements(report, monitoring.acknowledged(connection, microseconds()))


def with_acknowledgements(
    report: MonitoringReport, acknowledged: Acknowledgements
) -> MonitoringReport:
    """Marks the report's alerts that someone has acknowledged since it was made."""

    def current(check: Check) -> Check:
        ended = acknowledged.get(_key(report, check))
        accepted = acknowledged.get((ACCEPTED, check.subject)) if check.kind.is_of_camera else None
        if accepted and moment(accepted.at_us) >= report.end:
            ended = accepted
        if not (ended and check.state == CheckState.ALERT):
            return check
        says = f"Acknowledged on {moment(ended.at_us):%Y-%m-%d}. {check.says}"
        return check.model_copy(update={"state": CheckState.ACKNOWLEDGED, "says": says})

    return report.model_copy(update={"checks": list(map(current, report.checks))})


def _key(report: MonitoringReport, check: Check) -> tuple[str, str]:
    """Identifies one check, so that a late verdict which makes another alert is still heard."""
    return check.kind.value, f"{report.name} {check.about}"


def _record(connection: Connection, acknowledged: Acknowledgement) -> None:
    monitoring.acknowledge(connection, acknowledged)
    detail = f"{acknowledged.kind} {acknowledged.subject}".strip()
    audit.record(connection, acknowledged.actor, audit.Action.ACKNOWLEDGE, detail=detail)


class CameraAlarms:
    """Tells the path that releases results which cameras have an alert standing.

    It reads each report once, since one of many cameras is large. Threads may share it.
    """

    def __init__(self) -> None:
        self._known: tuple[int | None, MonitoringReport | None] = None, None

    def cameras(self, connection: Connection) -> set[str]:
        made_at, report = self._known
        if made_at != (latest := monitoring.report_times(connection).get(CAMERAS)):
            self._known = latest, (report := stored(connection, CAMERAS))
        if not report:
            return set()
        checks = with_acknowledgements(
            report, monitoring.acknowledged(connection, microseconds())
        ).checks
        return {check.subject for check in checks if check.state == CheckState.ALERT}
