"""What a run of the checks found. It is stored, so that any replica can show it."""

from datetime import datetime

from sqlalchemy import Connection

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.monitoring.checks import Check
from ocuscreen.store import monitoring

CAMERAS, VERDICTS = "cameras", "verdicts"
"""The names of the two rolling reports."""


class Shift(Value):
    """One measure's median or share, in the baseline and now."""

    measure: str
    before: float
    now: float
    distance: float
    alerts: bool


class Position(Value):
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
    """With 95% limits."""

    value: float
    low: float
    high: float


class Accuracy(Value):
    """Against clinicians' verdicts, each weighted for the cases that it stands for."""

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
    """What the model said, before any clinician did."""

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
    """The months and quarters that have a report, latest first."""
    return sorted(monitoring.report_times(connection).keys() - {CAMERAS, VERDICTS}, reverse=True)
