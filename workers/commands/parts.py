"""The targets or the sinks of one object, each with how it stands."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from kubetempo.api import marks
from kubetempo.api.kollect.target import KollectClusterTarget, KollectTarget
from kubetempo.api.objects import NAMESPACE, Object, name_of, namespace_of
from kubetempo.api.resourcesync import End, ResourceSync
from kubetempo.config import Config
from kubetempo.contract import MAX_REFUSALS, State
from kubetempo.kube.client import Client, Selection
from kubetempo.problems import Problem
from kubetempo.rules.replication import parse_targets, replica_source
from workers.commands.names import list_all
from workers.commands.overview import NOT_READY, Entry, Overview, latest, written_at

UNKNOWN = "Unknown"


@dataclass
class Part:
    name: str
    state: str
    reason: str = ""
    message: str = ""
    changed_at: datetime | None = None


async def parts_of(entry: Entry, home: Client, config: Config) -> list[Part]:
    """What the cluster shows, and over it the refusals that the workflow reports."""
    status, parts = entry.obj.get("status") or {}, []
    match entry.key.feature:
        case "resourcesync":
            parts = [_target(entry)]
        case "replication":
            try:
                parts = await _replicas(entry, home, config)
            except Problem as problem:  # other namespaces may be closed to this user
                parts = [Part("*", UNKNOWN, problem.reason, problem.message)]
        case "sharekube":
            parts = [*_copies(status)]
        case "inventory":
            parts = [*_sinks(entry, status), *await _inventory_targets(entry, home)]
        case "inventory-target":
            parts = [*_namespaces(status)]
    named = {part.name: part for part in parts}
    for name, why in entry.status.refusals.items() if entry.status else ():
        state = State.FAILING if why.retried else State.BLOCKED
        changed_at = named[name].changed_at if name in named else None
        named[name] = Part(name, state, why.reason, why.message, changed_at)
    return sorted(named.values(), key=lambda part: (part.state == State.READY, part.name))


def _target(entry: Entry) -> Part:
    sync = ResourceSync.model_validate(entry.obj)

    def called(end: End) -> str:
        where = (end.cluster.namespace or "") if end.cluster else entry.key.namespace
        secret = end.cluster and end.cluster.kube_config.secret_ref.name
        through = f" (in the cluster of Secret {secret})" if secret else ""
        path = "/".join(filter(None, (where, end.resource_ref.name)))
        return f"{end.resource_ref.kind} {path}{through}"

    origin = f"from {called(sync.spec.source)}"
    return Part(called(sync.spec.target), entry.state, entry.reason, origin)


async def _replicas(entry: Entry, home: Client, config: Config) -> list[Part]:
    targets = parse_targets(entry.obj, config.previews.namespaces)
    wanted = set(targets.names)
    if targets.is_open:
        listed = Selection(home, await home.discovery.resolve(NAMESPACE), metadata_only=True)
        wanted |= {name_of(n) async for n in listed.items() if targets.holds(name_of(n), n)}
    namesakes = Selection(home, entry.resource, name=entry.key.name, metadata_only=True)
    written = {
        namespace_of(obj): written_at(obj, marks.REPLICA_MANAGER)
        for obj in await list_all(namesakes)
        if replica_source(obj) == entry.key.namespace
    }
    # A replica that exists may be stale, unless all is well or the workflow has named every fault.
    all_named = entry.status and 0 < len(entry.status.refusals) < MAX_REFUSALS
    present = State.READY if entry.state == State.READY or all_named else "Present"
    parts = [Part(name, present, changed_at=moment) for name, moment in written.items()]
    return parts + [Part(name, "Missing") for name in wanted - written.keys()]


def _copies(status: Object) -> Iterator[Part]:
    yield from (Part(name, State.READY) for name in status.get("copiedResources") or ())
    for line in _unmet(status, "ResourcesCopied").get("message", "").splitlines():
        name, _, cause = line.partition(": ")
        if cause and "/" in name and " " not in name:
            yield Part(name, NOT_READY, message=cause)


def _sinks(inventory: Entry, status: Object) -> list[Part]:
    """If the inventory has stopped through no sink's fault, they only have its last export."""
    sinks = [*_exports(status)]
    stopped = inventory.is_troubled or inventory.state == State.SUSPENDED
    if stopped and all(sink.state != NOT_READY for sink in sinks):
        return [Part(sink.name, "Held", changed_at=sink.changed_at) for sink in sinks]
    return sinks


def _exports(status: Object) -> Iterator[Part]:
    states = {"Exported": State.READY, "Debounced": State.READY, "Progressing": State.WAITING}
    for export in status.get("sinkExports") or ():
        synced: Object = next(iter(export.get("conditions") or ()), {})
        reason, exported_at = synced.get("reason", ""), latest([export.get("lastExportTime")])
        state = states.get(reason, NOT_READY)
        message = "" if state == State.READY else synced.get("message", "")
        yield Part(export["name"], state, reason, message, exported_at)


async def _inventory_targets(inventory: Entry, home: Client) -> list[Part]:
    namespace = inventory.key.namespace
    targets = Overview(home, namespace)
    with suppress(Problem):
        await targets.read([KollectTarget if namespace else KollectClusterTarget], ())
    return [
        Part(each.key.workflow_id, each.state, each.reason, each.message, each.changed_at)
        for each in targets.entries
    ]


def _namespaces(status: Object) -> Iterator[Part]:
    yield from (Part(name, State.READY) for name in status.get("effectiveNamespaces") or ())
    cause = _unmet(status, "Granted").get("message", "")
    for position, name in enumerate(status.get("ungrantedNamespaces") or ()):
        yield Part(name, "LeftOut", "NotGranted", "" if position else cause)


def _unmet(status: Object, type_: str) -> Object:
    conditions = status.get("conditions") or ()
    return next((c for c in conditions if (c["type"], c["status"]) == (type_, "False")), {})
