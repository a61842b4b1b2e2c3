"""Runs whichever checks are due, and stores their reports. It is safe to repeat and to overlap."""

import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, Engine

from ocuscreen.domain.vocabulary import Modality
from ocuscreen.inference.bundle import Description
from ocuscreen.monitoring.accuracy import check_accuracy
from ocuscreen.monitoring.bias import check_bias
from ocuscreen.monitoring.cameras import check_cameras
from ocuscreen.monitoring.drift import WINDOW_IMAGES, reference_of
from ocuscreen.monitoring.observing import catch_up
from ocuscreen.monitoring.reports import (
    CAMERAS,
    MONTH,
    QUARTER,
    VERDICTS,
    MonitoringReport,
    Period,
    finished,
    moment,
)
from ocuscreen.monitoring.sampling import verdicts_in
from ocuscreen.screening.models import Models
from ocuscreen.store import monitoring, observations
from ocuscreen.store.database import microseconds

EVERY_MINUTES = 5
SCHEDULE = f"*/{EVERY_MINUTES} * * * *"
LATE = timedelta(minutes=30)
"""After this long without a run, something is wrong. The alert rules say the same."""
CATCH_UP_SECONDS = 60
"""So that a large backlog neither starves screening nor makes runs pile up."""
IN_USE = timedelta(days=30)
"""A camera that has sent nothing for longer is no longer watched."""
ROLLING_VERDICTS, VERDICTS_EVERY = timedelta(days=90), timedelta(hours=1)
LATE_VERDICTS = timedelta(days=30)
"""For this long after a month or a quarter ends, its report is made again each day."""
ReportBuilder = Callable[[Connection, Period, datetime], MonitoringReport]


class Monitor:
    def __init__(self, engine: Engine, models: Models) -> None:
        self._engine = engine
        self._descriptions: dict[Modality, Description] = {
            Modality.FUNDUS: models.fundus.description,
            Modality.OCT: models.oct.description,
        }
        self._references = {
            models.fundus.label: reference_of(models.fundus.description),
            models.oct.label: reference_of(models.oct.description),
        }

    def run(self, now: datetime | None = None, *, afresh: bool = False) -> None:
        """Runs the checks that are due.

        With `afresh`, it reads any backlog whole, and leaves no figure until its hour.
        """
        now = now or datetime.now(UTC)
        if not catch_up(self._engine, now, math.inf if afresh else CATCH_UP_SECONDS):
            return  # a report on part of its period could stand for ever
        for period, make in list(self._due(now, afresh)):
            with self._engine.connect() as connection:
                document = make(connection, period, now).model_dump_json()
            with self._engine.begin() as connection:
                monitoring.put_report(connection, period.name, microseconds(now), document)

    def _verdict_report(
        self, connection: Connection, period: Period, now: datetime
    ) -> MonitoringReport:
        verdicts = verdicts_in(connection, period.span)
        connection.rollback()  # PostgreSQL ends a transaction that idles while we resample
        accuracy, checks = check_accuracy(verdicts, self._descriptions)
        return MonitoringReport(
            **vars(period),
            made_at=now,
            outcomes=verdicts.outcomes,
            accuracy=accuracy,
            checks=checks,
        )

    def _camera_report(
        self, connection: Connection, period: Period, now: datetime
    ) -> MonitoringReport:
        cameras, checks = check_cameras(connection, period.span, self._references, WINDOW_IMAGES)
        return MonitoringReport(**vars(period), made_at=now, cameras=cameras, checks=checks)

    def _monthly_report(
        self, connection: Connection, period: Period, now: datetime
    ) -> MonitoringReport:
        cameras, checks = check_cameras(connection, period.span, self._references, None)
        report = self._verdict_report(connection, period, now)
        return report.model_copy(update={"cameras": cameras, "checks": checks + report.checks})

    def _due(self, now: datetime, afresh: bool) -> Iterator[tuple[Period, ReportBuilder]]:
        """Yields the reports that are due, by what is stored, so that downtime skips no month."""
        with self._engine.connect() as connection:
            made = {name: moment(at) for name, at in monitoring.report_times(connection).items()}
            first = observations.first_screening_us(connection)
        yield Period(CAMERAS, now - IN_USE, now), self._camera_report
        if afresh or VERDICTS not in made or now - made[VERDICTS] >= VERDICTS_EVERY:
            yield Period(VERDICTS, now - ROLLING_VERDICTS, now), self._verdict_report
        for months, make in ((MONTH, self._monthly_report), (QUARTER, bias_report)):
            for period in finished(months, moment(first) if first else now, now):
                last = made.get(period.name)
                if not last or last < min(period.end + LATE_VERDICTS, now - timedelta(days=1)):
                    yield period, make


def bias_report(connection: Connection, period: Period, now: datetime) -> MonitoringReport:
    verdicts = verdicts_in(connection, period.span)
    groups, checks = check_bias(connection, period.span, verdicts)
    return MonitoringReport(
        **vars(period), made_at=now, outcomes=verdicts.outcomes, groups=groups, checks=checks
    )
