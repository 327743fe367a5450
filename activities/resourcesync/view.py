"""One pass's view of a sync: what it reads, what it records, and the versions that it has seen."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import orjson

from activities.events import announce
from activities.record import Record
from kubetempo.api.objects import Object, version_of
from kubetempo.api.resourcesync import Origin, ResourceSync, ResourceSyncStatus, Role, TargetRecord
from kubetempo.context import Context
from kubetempo.contract import Hint, Key, Outcome, hint
from kubetempo.kube import ends
from kubetempo.kube.client import Place
from kubetempo.problems import Problem
from kubetempo.rules.conditions import sync_conditions
from kubetempo.rules.grants import check_kind


@dataclass(frozen=True)
class Memo:
    """What a successful pass knew. It spares the next one all reads but the sync and the source."""

    sync_version: str
    places: dict[Role, Place]
    target: bytes

    @property
    def size(self) -> int:
        return len(self.target) + 2048


class SyncView:
    record: Record[ResourceSync]
    status: ResourceSyncStatus
    """The status as it will next be saved."""

    def __init__(self, context: Context, key: Key, memo: Memo | None) -> None:
        self.context = context
        self.counts: dict[str, int] = {}
        self.fields: list[str] = []
        self._key = key
        self._memo = memo
        self._seen: dict[Hint, None] = {}
        self._places: dict[Role, Place] = {}
        self._source: Object | None = None
        self._target: Object | None = None

    @property
    def sync(self) -> ResourceSync:
        """As it is stored."""
        return self.record.current

    @property
    def seen(self) -> list[Hint]:
        return list(self._seen)

    def memo(self) -> Memo:
        # bytes(): orjson's buffer is larger than what it holds.
        target = bytes(memoryview(orjson.dumps(self._target)))
        return Memo(self.sync.metadata.resource_version, self._places, target)

    def start_over(self) -> None:
        self._memo, self._places = None, {}

    async def load(self) -> bool:
        """Read the sync, and with a memo the source at the same time. Returns whether it exists."""
        key = self._key
        place = await self.context.home.place(ResourceSync.KIND, key.namespace, key.name)
        if self._memo:
            source = self._memo.places["source"]
            found, self._source = await asyncio.gather(place.get(), _read_ahead(source))
        else:
            found = await place.get()
        if found is None:
            return False
        self.record = Record(ResourceSync, place, found, partial(self.expect, "sync"))
        if self._memo and (self._memo.sync_version != version_of(found) or not self._source):
            self._memo = None
        self.status = self.sync.observed
        return True

    async def locate(self, role: Role) -> Place:
        self._places[role] = self._memo.places[role] if self._memo else await self._resolve(role)
        return self._places[role]

    def check_rights(self, role: Role) -> None:
        """In another cluster the kubeconfig's rights govern. In this one ours are lent."""
        if self.sync.end(role).cluster is None:
            resource, config = self._places[role].resource, self.context.config
            check_kind(self._key.namespace, resource.kind, resource.namespaced, config)

    async def read(self, role: Role) -> Object | None:
        if self._memo:
            found = self._source if role == "source" else orjson.loads(self._memo.target)
        else:
            found = await self._places[role].get()
        if found:
            self.saw(role, found)
        return found

    def saw(self, role: Role, obj: Object) -> None:
        self.expect(role, version_of(obj))
        if role == "target":
            self._target = obj

    def expect(self, subject: str, version: str) -> None:
        """Note a version whose watch event is no news."""
        self._seen[hint(subject, version)] = None

    def note_target(self, uid: str | None, origin: Origin | None) -> None:
        self.status = self.status.model_copy(
            update={"target": TargetRecord(uid=uid, origin=origin)}
        )

    async def save(self) -> None:
        """Write the status if it has changed, and only then make sure of the finalizer."""
        if not self.sync.has_finalizer and self.status.target is None:
            self.note_target(None, None)
        if self.status != self.sync.observed:
            await self.record.write_status(self.status)
        await self.record.hold()

    async def report(self, outcome: Outcome) -> None:
        before, metadata = self.sync.observed.conditions or (), self.sync.metadata
        conditions = sync_conditions(before, outcome, metadata.generation, datetime.now(UTC))
        update = {"conditions": conditions, "observed_generation": metadata.generation}
        self.status = self.status.model_copy(update=update)
        await self.save()
        if {c.reason for c in conditions} != {c.reason for c in before}:
            await announce(self.context.home, metadata.namespace, self.sync.reference(), outcome)

    async def _resolve(self, role: Role) -> Place:
        context, end = self.context, self.sync.end(role)
        client, namespace = context.home, self.sync.metadata.namespace
        if end.cluster:
            scope = ends.kubeconfig_secret(context.home, self.sync, end.cluster)
            secret = await (await client.place(scope.kind, scope.namespace, scope.name)).get()
            if secret:
                self.expect(f"{role} kubeconfig", version_of(secret))
            client, namespace = ends.connect(
                self.sync, end.cluster, secret, context.remotes, context.config
            )
        return await client.place(end.resource_ref.type, namespace, end.resource_ref.name)


async def _read_ahead(source: Place) -> Object | None:
    """Anything but a source sends the pass the long way, which finds and reports the cause."""
    try:
        return await source.get()
    except Problem:
        return None
