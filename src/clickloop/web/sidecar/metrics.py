"""The sidecar's Prometheus metrics."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clickloop_client import Client

SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2)


class Metrics(Collector):
    def __init__(self, client: Client) -> None:
        self._client, self.registry = client, CollectorRegistry()
        self.registry.register(self)
        self.requests = Histogram(
            "clickloop_request_seconds",
            "Requests.",
            ["route", "status"],
            buckets=SECONDS,
            registry=self.registry,
        )
        self.records = Counter(
            "clickloop_records", "Records sent in batches.", ["kind", "outcome"], registry=self.registry
        )

    def collect(self) -> Iterator[Metric]:
        release = self._client.release
        serving = {"id": release.id or "", "experiment": release.experiment.id if release.experiment else ""}
        yield InfoMetricFamily("clickloop_release", "The release in use.", serving)
        failures = self._client.source.failures
        yield CounterMetricFamily(
            "clickloop_load_failures", "Loads of a release or model that failed.", failures
        )
        fallbacks = CounterMetricFamily("clickloop_model_fallbacks", "Searches not scored.", labels=["cause"])
        for cause in ("missing_feature", "model_failed", "model_not_loaded"):
            fallbacks.add_metric([cause], self._client.fallbacks[cause])
        yield fallbacks

    def timing(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            start = time.perf_counter()

            async def observed(message: Message) -> None:
                await send(message)
                if message["type"] == "http.response.start":
                    # By the route's pattern, since a label for each path would let callers fill the memory.
                    route = getattr(scope.get("route"), "path", "other")
                    self.requests.labels(route, message["status"]).observe(time.perf_counter() - start)

            await app(scope, receive, observed)

        return timed
