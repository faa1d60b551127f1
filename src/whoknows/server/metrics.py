"""The service's figures in Prometheus's format."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from whoknows.api.operating.service import Service

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Metrics(Collector):
    """Request times are kept in memory. The rest comes from the ledger, and outlives a restart."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        requests = Histogram(
            "whoknows_request_seconds",
            "Time taken to answer HTTP requests.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._histogram = cache(requests.labels)

    def record(self, route: str, status: int, seconds: float) -> None:
        """Count one request."""
        self._histogram(route, status).observe(seconds)

    def text(self) -> bytes:
        """The reply to a scrape."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The gauges, as they are now."""
        service, ledger = self._service, self._service.ledger
        tables = [
            ("questions", "Watched questions.", "status", ledger.cases.counts()),
            ("invitations", "Invitations in the ledger.", "state", ledger.counts()),
            ("outcomes", "Sent invitations.", "outcome", ledger.outcomes(service.clock())),
            ("skipped", "Better-ranked people passed over.", "reason", ledger.cases.skips()),
        ]
        for name, meaning, label, counts in tables:
            family = GaugeMetricFamily(f"whoknows_{name}", meaning, labels=[label])
            for key, count in counts.items():
                family.add_metric([key], count)
            yield family
        flags = [
            ("sending", "1 if sending is on.", service.settings.delivery.send),
            ("paused", "1 if a fault in the settings has paused dispatch.", service.problem),
            (
                "willingness",
                "1 if willingness adjusts the ranking.",
                service.dispatcher.willingness.on,
            ),
        ]
        for name, meaning, value in flags:
            yield GaugeMetricFamily(f"whoknows_{name}", meaning, value=bool(value))
