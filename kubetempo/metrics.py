"""Every Prometheus metric. Labels are bounded: only a profile's name ever is one."""

from prometheus_client import Counter, Gauge, Histogram

PASSES = Counter("kubetempo_passes", "Passes, by how they ended.", ["feature", "state"])
PASS_SECONDS = Histogram("kubetempo_pass_seconds", "Duration of a pass.", ["feature"])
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
EXPORT_SECONDS = Histogram("kollect_export_duration_seconds", "Time of an export.", ["sink_type"])
EXPORTS_DEBOUNCED = Counter(
    "kollect_export_debounced", "Exports that were not needed.", ["controller"]
)
COLLECTED_ITEMS = Gauge("kollect_collect_items_total", "Rows that targets have collected.")
INVENTORY_ITEMS = Gauge("kollect_inventory_items_total", "Rows that inventories hold.")
COLLECTED_OBJECTS = Gauge("kollect_collected_objects", "Rows by profile.", ["profile", "gvk"])
