"""Prometheus metrics. Every label's values are fixed by the code, so no client can add a series."""

import hmac
import os
from collections.abc import Iterator

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from keepwell.domain.errors import UnavailableError
from keepwell.domain.text import digest
from keepwell.operations import housekeeping
from keepwell.operations.core import embedding
from keepwell.runtime import Runtime
from keepwell.transport.requests import Json, bearer_of, runtime_of

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # the library's variable: workers that start with it count in files there

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_OWN = CollectorRegistry()

REQUESTS = Counter("keepwell_requests", "HTTP requests answered.", ["method", "route", "status"], registry=_OWN)
REQUEST_SECONDS = Histogram("keepwell_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=_OWN)
TOOL_CALLS = Counter("keepwell_tool_calls", "MCP tool calls.", ["tool", "outcome"], registry=_OWN)
TOOL_SECONDS = Histogram("keepwell_tool_seconds", "Time of a tool call.", ["tool"], buckets=_SECONDS, registry=_OWN)
INDEX_BYTES = Gauge(
    "keepwell_index_bytes", "The indexes of the process that holds the most.", multiprocess_mode="max", registry=_OWN
)

router = APIRouter(include_in_schema=False)


class _State(Collector):
    """A collector of the metrics that are read afresh at each scrape."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[GaugeMetricFamily]:
        runtime = self._runtime
        yield GaugeMetricFamily("keepwell_model_loaded", "Whether meaning is searched.", bool(runtime.model.encoder))
        try:
            pending, due = embedding.count_pending(runtime), housekeeping.count_due_jobs(runtime)
        except UnavailableError:
            reachable = False
        else:
            reachable = True
            yield GaugeMetricFamily("keepwell_entries_pending", "Entries that await embedding.", pending)
            yield GaugeMetricFamily("keepwell_jobs_due", "Jobs that are due and not yet taken.", due)
        yield GaugeMetricFamily("keepwell_database_up", "Whether the database answers.", reachable)


@router.get("/metrics")
def metrics(request: Request) -> Response:
    runtime = runtime_of(request)
    if (token := runtime.settings.metrics_token) is None:
        return Json({"error": "Metrics are off. Setting KEEPWELL_METRICS_TOKEN turns them on."}, 404)
    if not hmac.compare_digest(digest(bearer_of(request) or ""), digest(token.get_secret_value())):
        return Json({"error": "Send KEEPWELL_METRICS_TOKEN as a bearer token."}, 401, {"WWW-Authenticate": "Bearer"})
    counted = MultiProcessCollector(None) if SHARED_FOLDER in os.environ else _OWN  # type: ignore[no-untyped-call]
    return Response(generate_latest(counted) + generate_latest(_State(runtime)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
