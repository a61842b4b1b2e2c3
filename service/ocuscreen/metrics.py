"""What Prometheus reads. No label ever holds patient data."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def follow(gauge: Gauge, count: Callable[[], int]) -> None:
    """The gauge is NaN while it cannot be counted, so that an outage hides no other metric."""

    def value() -> float:
        try:
            return count()
        except Exception:
            return math.nan

    gauge.set_function(value)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.screenings = Counter(
            "ocuscreen_screenings",
            "Results stored, counting each revision.",
            ["decision", "triage"],
            registry=registry,
        )
        self.stage_seconds = Histogram(
            "ocuscreen_stage_seconds",
            "Time spent in each stage; a network's is for a whole batch.",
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
        self.queue_depth = Gauge(
            "ocuscreen_queue_depth",
            "Images waiting for inference, studies for screening, reports for each destination.",
            ["queue"],
            registry=registry,
        )
        self.deliveries = Counter(
            "ocuscreen_deliveries",
            "Delivery attempts: delivered, failed (tried again) or refused (not tried again).",
            ["destination", "outcome"],
            registry=registry,
        )
        self.refused_reports = Gauge(
            "ocuscreen_refused_reports",
            "Reports that a destination refused, and that wait for an operator.",
            ["destination"],
            registry=registry,
        )
        self.flags = Counter(
            "ocuscreen_flags", "Flags raised on screenings.", ["kind"], registry=registry
        )
        self.refusals = Counter(
            "ocuscreen_refusals",
            "Requests, associations and objects that were turned away.",
            ["way", "cause"],
            registry=registry,
        )

    def timing(self, stage: str) -> AbstractContextManager[object]:
        timer: AbstractContextManager[object] = self.stage_seconds.labels(stage).time()
        return timer
