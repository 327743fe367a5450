"""How everything stands, as far as the cluster itself records it. That takes a few lists."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from kubetempo.api import marks
from kubetempo.api.base import CustomResource
from kubetempo.api.objects import (
    EVENT,
    Object,
    annotations_of,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
    version_of,
)
from kubetempo.contract import Key, State, Status
from kubetempo.kube.client import Client, Selection
from kubetempo.kube.discovery import Resource
from kubetempo.problems import Problem
from kubetempo.rules.replication import is_source
from workers.commands.names import key_of, list_all, replication_of, resource_of
from workers.commands.output import counted

NOT_READY = "NotReady"
"""Blocked or failing. Only the workflow knows which."""

_EVENTS = Resource(EVENT, "events", True)
_NOT_STARTED = (State.WAITING, "NotStarted", "kubetempo has not dealt with this version yet")
_BY_REASON = {
    "Suspended": State.SUSPENDED,
    "Expired": State.EXPIRED,
    "Progressing": State.WAITING,
    "PartiallySynced": NOT_READY,
}


@dataclass
class Entry:
    """An object that has a workflow."""

    key: Key
    resource: Resource
    obj: Object
    state: str
    reason: str
    message: str
    changed_at: datetime | None = None
    expires_at: datetime | None = None
    replicas: int = 0
    status: Status | None = field(default=None, init=False)

    @property
    def is_troubled(self) -> bool:
        return self.state in (State.BLOCKED, State.FAILING, NOT_READY)

    def learn(self, status: Status) -> None:
        """The workflow knows more, unless it is that of an earlier object or version."""
        outdated = (State.GONE, State.READY) if self.reason == _NOT_STARTED[1] else (State.GONE,)
        if (last := status.last) and last.state not in outdated:
            self.status = status
            # A partial pass counts only some replicas.
            if not (self.replicas and self.state == last.state):
                self.state, self.reason, self.message = last.state, last.reason, last.message
            changes = (each.time for each in status.passes if each.repeats == 1)
            self.changed_at = max(filter(None, (self.changed_at, *changes)), default=None)


class Overview:
    def __init__(self, home: Client, namespace: str, name: str = "") -> None:
        self.entries: list[Entry] = []
        self.unread: dict[str, Problem] = {}
        """The resources that the user may not list."""
        self._home, self._namespace, self._name = home, namespace, name
        self._synced_at: dict[tuple[str, str, str], datetime] = {}

    async def read(
        self, models: Iterable[type[CustomResource]], replicated: Iterable[Resource]
    ) -> None:
        lists = {
            m.PLURAL: self._read_custom(m) for m in models if m.NAMESPACED or not self._namespace
        }
        lists |= {resource.qualified: self._read_sources(resource) for resource in replicated}
        await asyncio.gather(*(self._if_allowed(*each) for each in lists.items()))
        if lists and len(self.unread) == len(lists):
            raise self.unread[min(self.unread)]
        for entry in self.entries:
            if entry.key.feature == "resourcesync":
                self._note_last_copy(entry)
        self.entries.sort(key=lambda entry: entry.key.workflow_id)

    async def _if_allowed(self, resource: str, listing: Awaitable[None]) -> None:
        try:
            await listing
        except Problem as problem:
            if problem.reason != "Forbidden":
                raise
            self.unread[resource] = problem

    async def _read_custom(self, model: type[CustomResource]) -> None:
        resource = resource_of(model)
        for obj in await list_all(Selection(self._home, resource, self._namespace, self._name)):
            status = obj.get("status") or {}
            conditions = {each["type"]: each for each in status.get("conditions") or ()}
            times = [each.get("lastTransitionTime") for each in conditions.values()]
            times += [status.get("lastExportTime"), status.get("collectedCountUpdatedAt")]
            key = key_of(model, namespace_of(obj), name_of(obj))
            entry = Entry(key, resource, obj, *_verdict(key, obj, conditions), latest(times))
            entry.expires_at = latest([status.get("expirationTime")])
            self.entries.append(entry)

    async def _read_sources(self, resource: Resource) -> None:
        sources: dict[Key, Object] = {}
        replicas: defaultdict[Key, list[datetime | None]] = defaultdict(list)
        listed = Selection(self._home, resource, self._namespace, self._name, metadata_only=True)
        async for obj in listed.items():
            if not (key := replication_of(resource, obj)):
                if moment := written_at(obj, marks.SYNC_MANAGER):
                    self._synced_at[resource.kind.kind, namespace_of(obj), name_of(obj)] = moment
            elif is_source(obj):
                sources[key] = obj
            else:
                replicas[key].append(written_at(obj, marks.REPLICA_MANAGER))
        events = await self._last_events(resource) if sources else {}
        for key, source in sources.items():
            event, times = events.get(uid_of(source), {}), replicas[key]
            moments = filter(None, (*times, latest([event.get("lastTimestamp")])))
            verdict = self._replication_verdict(source, event, len(times))
            changed_at = max(moments, default=None)
            self.entries.append(
                Entry(key, resource, source, *verdict, changed_at, None, len(times))
            )

    def _replication_verdict(
        self, source: Object, event: Object, replicas: int
    ) -> tuple[str, str, str]:
        """A replication that fails renews its Event, and one that recovers records another."""
        if annotations_of(source).get(marks.SUSPEND) == "true":
            return State.SUSPENDED, "Suspended", f"paused by the annotation {marks.SUSPEND}"
        if event.get("type") == "Warning":
            return NOT_READY, event.get("reason", ""), event.get("message", "")
        if replicas:
            return State.READY, "Replicated", counted(replicas, "replica")
        if event:
            return State.READY, "Replicated", event.get("message", "")
        return "Unknown", "NoEvent", "the cluster has no recent Event about it"

    async def _last_events(self, resource: Resource) -> dict[str, Object]:
        fields = f"source=kubetempo,involvedObject.kind={resource.kind.kind},reason!=MissingKeys"
        events = []
        with suppress(Problem):  # the workflow may still tell
            events = await list_all(Selection(self._home, _EVENTS, self._namespace, fields=fields))
        events.sort(key=lambda event: (event.get("lastTimestamp") or "", int(version_of(event))))
        return {event["involvedObject"].get("uid"): event for event in events}

    def _note_last_copy(self, sync: Entry) -> None:
        """A sync's status does not move with each copy, but its target's `managedFields` do."""
        target = sync.obj["spec"]["target"]
        address = (target["resourceRef"]["kind"], sync.key.namespace, target["resourceRef"]["name"])
        if not target.get("cluster") and (moment := self._synced_at.get(address)):
            sync.changed_at = max(moment, sync.changed_at or moment)


def latest(timestamps: Iterable[str | None]) -> datetime | None:
    return max(map(datetime.fromisoformat, filter(None, timestamps)), default=None)


def written_at(obj: Object, manager: str) -> datetime | None:
    entries = obj["metadata"].get("managedFields") or ()
    return latest(entry.get("time") for entry in entries if entry.get("manager") == manager)


def _verdict(key: Key, obj: Object, conditions: dict[str, Object]) -> tuple[str, str, str]:
    ready = conditions.get("Ready") or conditions.get("ConnectionVerified") or {}
    seen = ready.get("observedGeneration") or (obj.get("status") or {}).get("observedGeneration")
    if seen != obj["metadata"].get("generation"):
        return _NOT_STARTED
    if not ready:
        untested = (State.READY, "NotTested", "connectionTest is off")
        return untested if key.feature == "inventory-sink" else _NOT_STARTED
    reason, usual = ready.get("reason", ""), State.READY if ready["status"] == "True" else NOT_READY
    if is_terminating(obj) and usual is State.READY:
        return State.DELETING, "Deleting", "it is being deleted"
    failed = reason == "Progressing" and "Degraded" in conditions
    return NOT_READY if failed else _BY_REASON.get(reason, usual), reason, ready.get("message", "")
