"""Calling the real process, and waiting for it."""

import httpx
from prometheus_client.parser import text_string_to_metric_families

from demo.service import wait_for


def client_of(service):
    headers = {"Authorization": f"Bearer {service.key}"}
    return httpx.Client(base_url=service.url, headers=headers, timeout=90, trust_env=False)


def metric(service, name, **labels):
    """The sum over the series that have these labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(service.fetch("/metrics").decode())
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def until_idle(service):
    """Waits until nothing is left to screen or to send, so that counts are final."""
    for queue in ("studies", "pacs", "emr"):
        wait_for(lambda queue=queue: metric(service, "ocuscreen_queue_depth", queue=queue) == 0)
