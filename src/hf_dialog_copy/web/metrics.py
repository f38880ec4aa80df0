"""Prometheus metrics. Several workers add theirs up through a folder."""

import os

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "dialog_copy_requests", "Requests answered", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "dialog_copy_request_seconds", "Time to answer", ["route"], registry=registry
        )
        self.feedback = Counter(
            "dialog_copy_feedback", "Replies that were sent", ["outcome"], registry=registry
        )

    def text(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        MultiProcessCollector(registry := CollectorRegistry())
        return generate_latest(registry)
