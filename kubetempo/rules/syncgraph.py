"""How syncs relate: which ones share a target, and which form a circle."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from kubetempo.api.resourcesync import End, ResourceSync
from kubetempo.contract import Key

# One object can be reached by many references, so it goes by its address and by its uid.
Alias = tuple[str, ...]


def address(sync: ResourceSync, end: End) -> Alias:
    home, ref = sync.metadata.namespace, end.resource_ref
    if end.cluster is None:
        return (ref.type.group, ref.kind, ref.name, home)
    secret = end.cluster.kube_config.secret_ref
    where = (end.cluster.namespace or "", secret.namespace or home, secret.name, secret.key)
    return (ref.type.group, ref.kind, ref.name, *where)


def source_aliases(sync: ResourceSync) -> list[Alias]:
    uid = sync.observed.source_uid
    return [address(sync, sync.spec.source), *([(uid,)] if uid else [])]


def target_aliases(sync: ResourceSync, *uids: str) -> list[Alias]:
    return [address(sync, sync.spec.target), *((uid,) for uid in (sync.record.uid, *uids) if uid)]


def seniority(sync: ResourceSync) -> tuple[str, bool, str, str]:
    """Oldest first. Timestamps count whole seconds; within one, a sync that has begun wins."""
    metadata = sync.metadata
    idle = sync.record.origin is None
    return (metadata.creation_timestamp, idle, metadata.namespace, metadata.name)


class SyncGraph:
    def __init__(self) -> None:
        self.syncs: dict[Key, ResourceSync] = {}
        self._readers: defaultdict[Alias, set[Key]] = defaultdict(set)
        self._writers: defaultdict[Alias, set[Key]] = defaultdict(set)

    def put(self, sync: ResourceSync) -> None:
        self.remove(sync.key)
        self.syncs[sync.key] = sync
        for index, alias in self._entries(sync):
            index[alias].add(sync.key)

    def remove(self, key: Key) -> None:
        if sync := self.syncs.pop(key, None):
            for index, alias in self._entries(sync):
                index[alias].discard(key)
                if not index[alias]:
                    del index[alias]

    def rivals(self, sync: ResourceSync, *target_uids: str) -> list[ResourceSync]:
        """The other syncs with the same target, oldest first."""
        sharing = self._lookup(self._writers, target_aliases(sync, *target_uids))
        return [other for other in sharing if other.key != sync.key]

    def circle(self, sync: ResourceSync) -> list[ResourceSync]:
        """The other syncs on any way from the target of `sync` back to its source."""
        upstream = self._reach(sync, self._writers, source_aliases)
        if not any(
            set(source_aliases(other)) & set(target_aliases(sync)) for other in upstream.values()
        ):
            return []
        downstream = self._reach(sync, self._readers, target_aliases)
        return sorted((upstream[key] for key in upstream.keys() & downstream), key=seniority)

    def _reach(
        self,
        start: ResourceSync,
        index: dict[Alias, set[Key]],
        aliases: Callable[[ResourceSync], list[Alias]],
    ) -> dict[Key, ResourceSync]:
        found: dict[Key, ResourceSync] = {}
        pending = [start]
        while pending:
            for other in self._lookup(index, aliases(pending.pop())):
                if other.key != start.key and other.key not in found:
                    found[other.key] = other
                    pending.append(other)
        return found

    def _entries(self, sync: ResourceSync) -> Iterator[tuple[dict[Alias, set[Key]], Alias]]:
        yield from ((self._readers, alias) for alias in source_aliases(sync))
        yield from ((self._writers, alias) for alias in target_aliases(sync))

    def _lookup(self, index: dict[Alias, set[Key]], aliases: Iterable[Alias]) -> list[ResourceSync]:
        keys = {key for alias in aliases for key in index.get(alias, ())}
        return sorted((self.syncs[key] for key in keys), key=seniority)
