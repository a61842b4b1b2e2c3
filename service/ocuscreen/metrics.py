"""What Prometheus reads. No label ever holds patient data."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from ocuscreen.domain.revision import FlagKind

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Readings(Collector):
    """A gauge with one label. Its series are this process's own, or counted in the database."""

    def __init__(
        self, name: str, text: str, label: str, speaks_for_site: Callable[[], bool]
    ) -> None:
        self._own = Gauge(name, text, [label], registry=None)
        self._label, self._speaks_for_site = label, speaks_for_site
        self._followed: dict[str, Callable[[], float]] = {}

    def labels(self, value: str) -> Gauge:
        return self._own.labels(value)

    def follow(self, value: str, count: Callable[[], float]) -> None:
        """For what every replica would count alike, and so only one gives."""
        self._followed[value] = count

    def collect(self) -> Iterator[Metric]:
        (family,) = self._own.collect()
        for value, count in self._followed.items() if self._speaks_for_site() else ():
            try:
                counted = count()
            except Exception:  # an outage must hide no other metric
                counted = math.nan
            family.add_sample(family.name, {self._label: value}, counted)
        yield family


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.speaks_for_site: Callable[[], bool] = lambda: True
        """True on one live replica, which alone gives the series that come from the database."""
        self.gpu_lost = Gauge(
            "ocuscreen_gpu_lost",
            "1 once this replica's GPU has stopped working.",
            registry=registry,
        )
        self.screenings = Counter(
            "ocuscreen_screenings",
            "Results stored, counting each revision.",
            ["decision", "triage"],
            registry=registry,
        )
        self.stage_seconds = Histogram(
            "ocuscreen_stage_seconds",
            "Time spent in each stage.",
            ["stage"],
            buckets=SECONDS,
            registry=registry,
        )
        self.batch_size = Histogram(
            "ocuscreen_batch_size",
            "Images in each inference batch.",
            buckets=(1, 2, 4, 8, 16, 32),
            registry=registry,
        )
        self.queue_depth = self._readings(
            "ocuscreen_queue_depth",
            "Images waiting for inference, studies for screening, reports for each destination.",
            "queue",
        )
        self.deliveries = Counter(
            "ocuscreen_deliveries",
            "Delivery attempts: delivered, failed (tried again) or refused (not tried again).",
            ["destination", "outcome"],
            registry=registry,
        )
        self.refused_reports = self._readings(
            "ocuscreen_refused_reports",
            "Reports that a destination refused, and that wait for an operator.",
            "destination",
        )
        self.oldest_report_seconds = self._readings(
            "ocuscreen_oldest_report_seconds",
            "How long the oldest report that is still to be sent has waited.",
            "destination",
        )
        self.failing_jobs = self._readings(
            "ocuscreen_failing_jobs", "Jobs, and scheduled chores, whose latest run failed.", "kind"
        )
        self.flags = Counter(
            "ocuscreen_flags", "Flags raised on screenings.", ["kind"], registry=registry
        )
        for kind in FlagKind:  # Prometheus sees no increase in a series' first value
            self.flags.labels(kind)
        self.errors = Counter("ocuscreen_errors", "Errors written to the log.", registry=registry)
        self.refusals = Counter(
            "ocuscreen_refusals",
            "Requests, associations and objects that were turned away.",
            ["way", "cause"],
            registry=registry,
        )

    def _readings(self, name: str, text: str, label: str) -> Readings:
        readings = Readings(name, text, label, lambda: self.speaks_for_site())
        self.registry.register(readings)
        return readings

    def timing(self, stage: str) -> AbstractContextManager[object]:
        timer: AbstractContextManager[object] = self.stage_seconds.labels(stage).time()
        return timer
