"""Every Prometheus metric. Labels are bounded: none holds the name of an object."""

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
