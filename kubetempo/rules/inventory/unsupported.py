"""What Kollect's schema has and kubetempo does not act on. Nothing is ignored in silence."""

from collections.abc import Iterator

from kubetempo.api.kollect.inventory import Inventory
from kubetempo.api.kollect.profile import KollectProfile
from kubetempo.api.kollect.scope import Scope
from kubetempo.api.kollect.sinks import EventSinkSpec, Layout, SinkResource, SnapshotSinkSpec
from kubetempo.config import Config
from kubetempo.problems import Blocked
from kubetempo.rules.conditions import Verdict

CONDITION = "FieldsIgnored"

_FORMATS = {"git": ("yaml", "json", "ndjson"), "gitlab": ("yaml", "json", "ndjson")}


def check_supported(sink: SinkResource) -> None:
    """Refuse a sink for which an export would be something other than what it asks for."""
    spec, asked = sink.spec, None
    if spec.type in ("bigquery", "mongodb"):
        asked = f"type {spec.type}"
    elif spec.serialization.format not in (None, *_FORMATS.get(spec.type, ["json"])):
        asked = f"format {spec.serialization.format} for type {spec.type}"
    elif isinstance(spec, SnapshotSinkSpec):
        if spec.object_store.format != "json":
            asked = f"format {spec.object_store.format}"
        elif spec.gitlab.merge_request.mode != "direct":
            asked = "mergeRequest.mode merge_request"
    if asked:
        raise Blocked("Unsupported", f"kubetempo does not support {asked}")


def verdict(ignored: Iterator[str]) -> Verdict | None:
    names = ", ".join(ignored)
    return Verdict(True, "Unsupported", f"these have no effect: {names}") if names else None


def of_sink(sink: SinkResource) -> Iterator[str]:
    spec, is_git = sink.spec, sink.spec.type in ("git", "gitlab")
    is_postgres = spec.type == "postgres"
    has_url = isinstance(spec, EventSinkSpec) and spec.nats and spec.nats.url
    given = {
        "the annotation kollect.dev/preview": sink.has_flag("kollect.dev/preview"),
        "options": spec.options,
        "provisioning.mode": spec.provisioning.mode == "existing" and (is_git or is_postgres),
        "provisioning.naming": spec.provisioning.naming,
        "serialization.compression": spec.serialization.compression != "none",
        "layout": spec.layout and not is_git,
        "pathTemplate": spec.path_template and sink.FAMILY != "snapshot",
        "endpoint": spec.endpoint and (is_postgres or spec.type == "kafka" or has_url),
        "tls": spec.tls and spec.endpoint.lower().startswith("http://"),
        "tls.insecureSkipVerify (use sslmode)": is_postgres
        and spec.tls
        and spec.tls.insecure_skip_verify,
    }
    if isinstance(spec, SnapshotSinkSpec):
        layout = spec.layout or Layout()
        shapes_a_tree = layout.content != "item" or layout.model_fields_set - {"mode", "content"}
        given |= {
            "git.engine": spec.git.engine,
            "git.pushPolicy": spec.git.push_policy != "Commit",
            "git.forceBasicAuth": spec.git.force_basic_auth,
            "layout, in document mode": is_git and layout.mode == "document" and shapes_a_tree,
            "git.cloneDepth": spec.git.clone_depth != 1,
            "gitlab.mergeRequest": spec.gitlab.merge_request.model_fields_set - {"mode"},
            "objectStore.hotAttributes": spec.object_store.hot_attributes,
        }
    return (name for name, is_set in given.items() if is_set)


def of_profile(profile: KollectProfile | None) -> Iterator[str]:
    if profile and profile.spec.metrics:
        yield f"metrics of {profile}"
    if profile and profile.spec.export.prune.cel:
        yield f"export.prune.cel of {profile}"


def of_inventory(inventory: Inventory, scope: Scope | None, config: Config) -> Iterator[str]:
    if scope and not scope.NAMESPACED and scope.spec.min_export_interval:
        yield f"minExportInterval of {scope}"
    endpoint = inventory.spec.http_endpoint
    if endpoint.enabled and not config.inventories.read_api:
        yield "httpEndpoint (the controller's configuration has no inventories.readApi)"
    elif endpoint.enabled and endpoint.port not in (None, 8082):
        yield "httpEndpoint.port"
