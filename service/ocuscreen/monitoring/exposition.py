"""Every check as Prometheus series. They come from the database, so one replica gives them."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Engine

from ocuscreen.metrics import Metrics
from ocuscreen.monitoring.checks import CheckState
from ocuscreen.monitoring.reports import CAMERAS
from ocuscreen.monitoring.status import MonitoringStatus, read_status
from ocuscreen.store.database import OUTAGES

LABELS = ("check", "window", "subject", "modality")


class CheckMetrics(Collector):
    def __init__(self, engine: Engine, metrics: Metrics) -> None:
        self._engine, self._metrics = engine, metrics

    def collect(self) -> Iterator[Metric]:
        if not self._metrics.speaks_for_site():
            return
        try:
            with self._engine.connect() as connection:
                status = read_status(connection)
        except OUTAGES:  # it must hide no other metric, and the series' absence alerts
            return
        yield from families(status)


def families(status: MonitoringStatus) -> list[GaugeMetricFamily]:
    def family(name: str, text: str, labels: tuple[str, ...] = LABELS) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"ocuscreen_{name}", text, labels=labels)

    alerting = family("check_alerting", "1 while a check alerts.")
    too_few = family("check_too_few", "1 while a check has too few cases to judge.")
    value = family("check_value", "The figure that a check judges.")
    for window, check in status.checks:
        labels = check.kind.value, window, check.subject, check.modality
        alerting.add_metric(labels, check.state == CheckState.ALERT)
        too_few.add_metric(labels, check.state == CheckState.TOO_FEW)
        if check.value is not None:
            value.add_metric(labels, check.value)
    ran = family("checks_run_timestamp_seconds", "When the scheduled checks last ran.", ())
    distance = family(
        "drift_distance",
        "How far a measure is from the camera's baseline, 0 to 1.",
        ("camera", "modality", "measure"),
    )
    if report := status.reports.get(CAMERAS):
        ran.add_metric((), report.made_at.timestamp())
        for camera in report.cameras:
            for shift in camera.shifts:
                distance.add_metric((camera.name, camera.modality, shift.measure), shift.distance)
    return [alerting, too_few, value, ran, distance]
