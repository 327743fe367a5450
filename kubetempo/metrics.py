"""Every Prometheus metric. Labels are bounded: only a profile's name ever is one."""

import time
from collections.abc import Iterator
from datetime import datetime

from prometheus_client import Counter, Gauge, Histogram, Metric, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_MOST_SERIES = 100
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class _CappedGauge(Gauge):
    """For labels that tenants choose. The largest series are served, and the sum of the rest."""

    def collect(self) -> Iterator[Metric]:
        for family in super().collect():
            ranked = sorted(family.samples, key=lambda sample: -sample.value)
            family.samples = ranked[:_MOST_SERIES]
            if rest := ranked[_MOST_SERIES:]:
                labels = dict.fromkeys(rest[0].labels, "(other)")
                family.add_sample(family.name, labels, sum(sample.value for sample in rest))
            yield family


PASSES = Counter("kubetempo_passes", "Passes, by how they ended.", ["feature", "state"])
PASS_SECONDS = Histogram(
    "kubetempo_pass_seconds", "Duration of a pass.", ["feature"], buckets=_SECONDS
)
CHANGE_SECONDS = Histogram(
    "kubetempo_change_applied_seconds",
    "Time from a watcher seeing a change to the end of the pass that wrote it.",
    ["feature"],
    buckets=_SECONDS,
)
FAILED_OBJECTS = Gauge(
    "kubetempo_failing_objects", "Objects whose latest pass failed.", ["feature", "state"]
)
SIGNALS = Counter("kubetempo_signals", "Signals sent to Temporal.", ["feature", "result"])
SIGNAL_BACKLOG = Gauge("kubetempo_signal_backlog", "Workflows that are owed a signal.")
API_REQUESTS = Counter(
    "kubetempo_api_requests", "Requests to API servers.", ["cluster", "method", "code"]
)
WATCHES = Gauge("kubetempo_watches", "Shared watches.", ["cluster"])
WATCH_STALENESS = Gauge(
    "kubetempo_watch_staleness_seconds",
    "Longest time for which a watch has heard nothing from its API server.",
    ["cluster"],
)
WATCH_FAILURES = Counter(
    "kubetempo_watch_failures", "Watches that broke and were replaced.", ["cluster", "reason"]
)

# Those of inventories have Kollect's names, so that its dashboards keep working.
SINK_ERRORS = Counter("kollect_sink_errors", "Exports that failed or were refused.", ["reason"])
SINK_PROBES = Counter("kollect_sink_connection_test", "Connection checks.", ["type", "result"])
EXPORT_BYTES = Counter("kollect_export_bytes", "Size of the exported payloads.", ["sink_type"])
EXPORT_SECONDS = Histogram(
    "kollect_export_duration_seconds", "Time of an export.", ["sink_type"], buckets=_SECONDS
)
EXPORTS_DEBOUNCED = Counter(
    "kollect_export_debounced", "Exports that were not needed.", ["controller"]
)
COLLECTED_ITEMS = Gauge("kollect_collect_items_total", "Rows that targets have collected.")
INVENTORY_ITEMS = Gauge("kollect_inventory_items_total", "Rows that inventories hold.")
COLLECTED_OBJECTS = _CappedGauge(
    "kollect_collected_objects", "Rows by profile.", ["profile", "gvk"]
)


def observe_applied(feature: str, noticed_at: datetime) -> None:
    """By the real clock, which a workflow cannot read. The watcher's may be a little ahead."""
    CHANGE_SECONDS.labels(feature).observe(max(time.time() - noticed_at.timestamp(), 0))
