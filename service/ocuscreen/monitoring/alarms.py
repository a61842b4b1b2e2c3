"""Which cameras have an alert standing, for the path that releases results."""

from sqlalchemy import Connection

from ocuscreen.monitoring.acknowledging import settled
from ocuscreen.monitoring.checks import CheckState
from ocuscreen.monitoring.reports import CAMERAS, MonitoringReport, stored
from ocuscreen.store import monitoring
from ocuscreen.store.database import microseconds


class CameraAlarms:
    """Reads each report once, since one of many cameras is large. Threads may share it."""

    def __init__(self) -> None:
        self._known: tuple[int | None, MonitoringReport | None] = None, None

    def cameras(self, connection: Connection) -> set[str]:
        made_at, report = self._known
        if made_at != (latest := monitoring.report_times(connection).get(CAMERAS)):
            self._known = latest, (report := stored(connection, CAMERAS))
        if not report:
            return set()
        checks = settled(report, monitoring.acknowledged(connection, microseconds())).checks
        return {check.subject for check in checks if check.state == CheckState.ALERT}
