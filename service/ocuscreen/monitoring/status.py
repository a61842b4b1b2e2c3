"""Where every check stands now: the latest stored reports, and the checks that are read live."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from ocuscreen.domain.review import RETAKE_DUE, Rank, Standing
from ocuscreen.monitoring.alerts import Acknowledgements, with_acknowledgements
from ocuscreen.monitoring.checks import Check, CheckKind, CheckState
from ocuscreen.monitoring.reports import (
    CAMERAS,
    MONTH,
    QUARTER,
    VERDICTS,
    MonitoringReport,
    finished,
    moment,
    months_later,
    stored,
)
from ocuscreen.reports.wording import duration
from ocuscreen.store import monitoring, observations
from ocuscreen.store.cases import MOST_COUNTED
from ocuscreen.store.database import microseconds

REMINDER_MONTHS = {CheckKind.RISK_REVIEW: 6, CheckKind.OUTSIDE_VALIDATION: 12}  # H-UQ-MFF, table A1
MOST_LISTED = 20


@dataclass(frozen=True)
class MonitoringStatus:
    at: datetime
    checks: list[tuple[str, Check]]
    """Each after its window: `now`, `rolling`, `month` or `quarter`. Alerts come first."""
    reports: dict[str, MonitoringReport]
    """By `cameras`, `verdicts`, `month` and `quarter`, as far as each has been made."""
    overturned: list[str]
    """The ids of the latest overturned greens that no one has acknowledged."""

    @property
    def alerts(self) -> list[tuple[str, Check]]:
        return [(window, check) for window, check in self.checks if check.state == CheckState.ALERT]

    @property
    def by_period(self) -> list[tuple[str, Check]]:
        return [(self.period(window), check) for window, check in self.checks]

    def period(self, window: str) -> str:
        """Returns the month's or the quarter's name; any other window as it is."""
        return self.reports[window].name if window in self.reports else window


def read_status(connection: Connection, now: datetime | None = None) -> MonitoringStatus:
    now = now or datetime.now(UTC)
    acknowledged = monitoring.acknowledged(connection, microseconds(now))
    names = {CAMERAS: CAMERAS, VERDICTS: VERDICTS} | {
        window: next(finished(months, months_later(now, -months), now)).name
        for window, months in (("month", MONTH), ("quarter", QUARTER))
    }
    latest = {key: stored(connection, name) for key, name in names.items()}
    reports = {
        key: with_acknowledgements(report, acknowledged) for key, report in latest.items() if report
    }
    seen = acknowledged.get((CheckKind.OVERTURNED_GREEN, ""))
    count, ids = monitoring.overturned_greens(connection, seen.at_us if seen else 0, MOST_LISTED)
    live = [
        *_overdue(connection, now),
        _overturned(count),
        *_reminders(connection, acknowledged, now),
    ]
    checks = [("now", check) for check in live] + [
        ("rolling" if key in (CAMERAS, VERDICTS) else key, check)
        for key, report in reports.items()
        for check in report.checks
    ]
    if "quarter" not in reports:
        says = "The first report comes when a quarter ends."
        checks.append(("quarter", Check(kind=CheckKind.BIAS, state=CheckState.TOO_FEW, says=says)))
    checks.sort(
        key=lambda pair: (pair[1].state != CheckState.ALERT, list(CheckKind).index(pair[1].kind))
    )
    return MonitoringStatus(now, checks, reports, ids)


def _overdue(connection: Connection, now: datetime) -> Iterator[Check]:
    queues: list[tuple[str, Standing, list[Rank], timedelta]] = [
        *((rank.name.lower(), Standing.WAITING, [rank], rank.due) for rank in Rank),
        ("retake", Standing.RETAKE, list(Rank), RETAKE_DUE),
    ]
    for subject, standing, ranks, due in queues:
        count, oldest = monitoring.overdue(connection, standing, ranks, microseconds(now - due))
        says = f"None has waited over {duration(due)}."
        if oldest:
            many = f"{count:,}{' or more' if count == MOST_COUNTED else ''}"
            longest = duration(now - moment(oldest))
            says = f"{many} waiting over {duration(due)}, the oldest for {longest}."
        state = CheckState.of(count > 0)
        yield Check(kind=CheckKind.OVERDUE, subject=subject, state=state, value=count, says=says)


def _overturned(count: int) -> Check:
    says = f"Clinicians overturned {count:,} that no one has looked into."
    return Check(
        kind=CheckKind.OVERTURNED_GREEN,
        state=CheckState.of(count > 0),
        value=count,
        says=says if count else "None waits to be looked into.",
    )


def _reminders(
    connection: Connection, acknowledged: Acknowledgements, now: datetime
) -> Iterator[Check]:
    """Yields the reminders. Each is first due that long after the site's first screening."""
    first = observations.first_screening_us(connection)
    for kind, months in REMINDER_MONTHS.items():
        last = acknowledged.get((kind, ""))
        if not (start := last.at_us if last else first):
            yield Check(kind=kind, state=CheckState.TOO_FEW, says="Nothing has been screened yet.")
            continue
        due = months_later(moment(start), months)
        was = f"Last done on {moment(start):%Y-%m-%d}." if last else "None is recorded."
        says = f"{'Was due' if now >= due else 'Due'} on {due:%Y-%m-%d}. {was}"
        yield Check(kind=kind, state=CheckState.of(now >= due), value=(due - now).days, says=says)
