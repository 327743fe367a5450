"""A live graph of every ResourceSync, which the watcher and the activities both consult."""

import asyncio
from collections.abc import Callable

from kubetempo.api.resourcesync import ResourceSync
from kubetempo.contract import Key
from kubetempo.kube.client import Client
from kubetempo.kube.informer import Change, Scope
from kubetempo.kube.watches import Watches, log_feature
from kubetempo.problems import Problem
from kubetempo.rules.syncgraph import SyncGraph

_CATCH_UP_SECONDS = 5

Observer = Callable[[Change, ResourceSync | None, ResourceSync | None], None]
"""Gets each change with the sync as it was and as it is."""


class Syncs:
    def __init__(self, home: Client, watches: Watches) -> None:
        self.graph = SyncGraph()
        self.observers: list[Observer] = []
        self.informer = watches.listen(Scope(home, ResourceSync.KIND, metadata_only=False), self)
        self._awaited: dict[str, asyncio.Event] = {}

    async def caught_up_with(self, sync: ResourceSync) -> None:
        """Wait until the graph holds `sync`. Watches keep order, so it holds all older ones too."""
        if self._holds(sync):
            return
        arrived = self._awaited.setdefault(sync.metadata.uid, asyncio.Event())
        try:
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await arrived.wait()
        except TimeoutError:
            message = "cannot tell yet whether an older sync has this target: the watch is behind"
            raise Problem("WatchBehind", message) from None
        finally:
            self._awaited.pop(sync.metadata.uid, None)

    def changed(self, change: Change) -> None:
        key = Key(ResourceSync.FEATURE, change.namespace, change.name)
        before = self.graph.syncs.get(key)
        if after := ResourceSync.model_validate(change.obj) if change.obj else None:
            self.graph.put(after)
            self._announce(after)
        else:
            self.graph.remove(key)
        for observer in self.observers:
            observer(change, before, after)

    def health_changed(self, problem: Problem | None) -> None:
        log_feature("syncs", problem)
        for sync in self.graph.syncs.values() if self._awaited else ():
            self._announce(sync)

    def _announce(self, sync: ResourceSync) -> None:
        if self._holds(sync) and (arrived := self._awaited.get(sync.metadata.uid)):
            arrived.set()

    def _holds(self, sync: ResourceSync) -> bool:
        held = self.graph.syncs.get(sync.key)
        return self.informer.listed and held is not None and held.metadata.uid == sync.metadata.uid
