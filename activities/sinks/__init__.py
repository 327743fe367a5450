"""One module per type of sink. Each, with its client library, is imported on first use."""

from importlib import import_module

from activities.sinks.base import Sink

_CLASSES = {
    "postgres": "postgres.PostgresSink",
    "git": "git.GitSink",
    "gitlab": "git.GitSink",
    "s3": "s3.S3Sink",
    "gcs": "s3.S3Sink",
    "kafka": "kafka.KafkaSink",
    "nats": "nats.NatsSink",
}


def sink_class(type_: str) -> type[Sink]:
    module, _, name = _CLASSES[type_].partition(".")
    found: type[Sink] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
