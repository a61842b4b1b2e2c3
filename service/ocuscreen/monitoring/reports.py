"""The checks' reports, and the months and quarters (in UTC) that they cover.

Reports are stored, so that any replica can show them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.monitoring.checks import Check
from ocuscreen.store import monitoring
from ocuscreen.store.database import microseconds
from ocuscreen.store.observations import Span

CAMERAS, VERDICTS = "cameras", "verdicts"
"""The names of the two rolling reports."""
MONTH, QUARTER = 1, 3


@dataclass(frozen=True)
class Period:
    name: str
    start: datetime
    end: datetime

    @property
    def span(self) -> Span:
        return microseconds(self.start), microseconds(self.end)


class Shift(Value):
    """One measure's median or share, in the baseline and now."""

    measure: str
    before: float
    now: float
    distance: float
    alerts: bool


class Position(Value):
    """Where one measure of a camera lies against the bundle's reference."""

    measure: str
    now: float
    reference: tuple[float, float, float] | None
    """The first decile, the median and the last decile."""
    alerts: bool


class Camera(Value):
    name: str
    modality: Modality
    images: int
    baseline_images: int
    last_seen: datetime
    shifts: list[Shift]
    positions: list[Position]


class Interval(Value):
    """An estimate with its 95% limits."""

    value: float
    low: float
    high: float


class Accuracy(Value):
    """A finding's accuracy against clinicians' verdicts, weighted for how they were sampled."""

    modality: Modality
    finding: Finding
    eyes: int
    diseased: int
    expected_auc: float | None
    auc: Interval | None = None
    sensitivity: Interval | None = None
    specificity: Interval | None = None
    calibration_error: float | None = None


class GroupOutcomes(Value):
    """Counts of the automated outcomes, before any verdict."""

    screenings: int
    referred: int
    retaken: int
    green: int
    signed: int


class GroupReport(Value):
    column: str
    name: str
    outcomes: GroupOutcomes
    miss_rate: Interval | None
    false_alarm_rate: Interval | None


class MonitoringReport(Value):
    name: str
    """A rolling report's, or a month (2027-01) or a quarter (2027-Q1)."""
    start: datetime
    end: datetime
    made_at: datetime
    checks: list[Check]
    outcomes: GroupOutcomes | None = None
    cameras: list[Camera] = []
    accuracy: list[Accuracy] = []
    groups: list[GroupReport] = []

    @property
    def by_period(self) -> list[tuple[str, Check]]:
        return [(self.name, check) for check in self.checks]

    def checks_of(self, camera: Camera) -> list[Check]:
        own = camera.name, camera.modality
        return [c for c in self.checks if c.kind.is_of_camera and (c.subject, c.modality) == own]


def stored(connection: Connection, name: str) -> MonitoringReport | None:
    document = monitoring.report(connection, name)
    return MonitoringReport.model_validate_json(document) if document else None


def periods(connection: Connection) -> list[str]:
    """Lists the months and quarters that have a report, latest first."""
    return sorted(monitoring.report_times(connection).keys() - {CAMERAS, VERDICTS}, reverse=True)


def moment(at_us: int) -> datetime:
    return datetime.fromtimestamp(at_us / 1e6, UTC)


def months_later(start: datetime, months: int) -> datetime:
    """Adds months, keeping the day of the month, or using the 28th for a later one."""
    year, month = divmod(_number(start) + months, 12)
    return start.replace(year=year, month=month + 1, day=min(start.day, 28))


def finished(months: int, first: datetime, now: datetime) -> Iterator[Period]:
    """Yields each month or quarter that has ended, back to the one that holds `first`."""
    first, now = first.astimezone(), now.astimezone()
    for number in reversed(range(_number(first) // months, _number(now) // months)):
        year, month = divmod(number * months, 12)
        start = datetime(year, month + 1, 1)  # noqa: DTZ001 (each end has its own local offset)
        name = f"{start:%Y-%m}" if months == MONTH else f"{year}-Q{month // QUARTER + 1}"
        yield Period(name, start.astimezone(), months_later(start, months).astimezone())


def _number(day: datetime) -> int:
    return 12 * day.year + day.month - 1
