"""Signals a sync when it changes, or its source, its target or one of its kubeconfigs."""

import asyncio
from collections.abc import Collection, Iterator
from typing import get_args

from cachetools import TTLCache

from kubetempo.api.objects import Object, version_of
from kubetempo.api.resourcesync import ResourceSync, Role
from kubetempo.context import Context
from kubetempo.contract import Key, hint
from kubetempo.kube import ends
from kubetempo.kube.informer import Change, Scope
from kubetempo.problems import Problem
from kubetempo.rules.syncgraph import source_aliases, target_aliases
from watchers.following import Chores, Following
from watchers.signals import Signals

_IN_CONFLICT = ("TargetHeld", "FeedbackLoop")


class SyncWatcher:
    feature = ResourceSync.FEATURE

    def __init__(self, context: Context, signals: Signals, tasks: asyncio.TaskGroup) -> None:
        self._context = context
        self._signals = signals
        self._graph = context.syncs.graph
        self._following = Following(context.watches, self._notify)
        self._chores = Chores(self._connect, tasks)
        self._writes_due: set[Key] = set()
        # Syncs that share a Secret come in a row, and need it read only once.
        self._secrets: TTLCache[tuple[Scope, str], Object] = TTLCache(maxsize=16, ttl=5)
        context.syncs.observers.append(self._sync_changed)

    def keys(self) -> Collection[Key] | None:
        active = [key for key, sync in self._graph.syncs.items() if sync.is_active]
        return active if self._context.syncs.informer.live else None

    def due_for_resync(self) -> Iterator[Key]:
        """A sync is polled only if it cannot be watched."""
        return self._following.unwatched()

    def _sync_changed(
        self, change: Change, before: ResourceSync | None, after: ResourceSync | None
    ) -> None:
        key = Key(self.feature, change.namespace, change.name)
        if change.initial and after:
            # The configuration may have changed since the last pass, so this one is full.
            waiting = not after.observed.conditions or bool(after.metadata.deletion_timestamp)
            self._signals.send(key, None, urgent=waiting)
        else:
            self._signals.send(key, hint("sync", change.version), urgent=True)
        if _identity(before) != _identity(after):
            if before:
                self._signals.forget(key)
                self._writes_due.discard(key)
            self._following.replace(key, {})
            if after and after.is_active:
                self._following.replace(key, dict(self._first_scopes(after)))
        if not change.initial and _relations(before) != _relations(after):
            for other in self._related(before, after):
                self._signals.send(other.key, hint("related sync", change.version), urgent=True)

    def _related(
        self, before: ResourceSync | None, after: ResourceSync | None
    ) -> Iterator[ResourceSync]:
        for sync in filter(None, (before, after)):
            yield from (*self._graph.rivals(sync), *self._graph.circle(sync))
        if after and after.reason in _IN_CONFLICT:
            yield after  # the other may have gone before the graph showed that the two are related

    def _first_scopes(self, sync: ResourceSync) -> Iterator[tuple[str, Scope]]:
        """A remote end is followed only once its kubeconfig has been read."""
        home = self._context.home
        for role in get_args(Role):
            ref, cluster = sync.end(role).resource_ref, sync.end(role).cluster
            if cluster:
                yield f"{role} kubeconfig", ends.kubeconfig_secret(home, sync, cluster)
            else:
                yield role, Scope(home, ref.type, sync.metadata.namespace, ref.name)

    def _notify(self, key: Key, subject: str, version: str, news: bool) -> None:
        # After a source, its target's change is most likely our own write. Only a worker can
        # tell for sure, so it is sent all the same, but behind the changes that are real.
        is_due = subject == "target" and key in self._writes_due and version.isdecimal()
        if is_due:
            self._writes_due.remove(key)
        elif subject == "source" and news:
            self._writes_due.add(key)
        self._signals.send(key, hint(subject, version), urgent=news and not is_due)
        if subject.endswith("kubeconfig"):
            self._chores.add((key, "source" if subject.startswith("source") else "target", version))

    async def _connect(self, chore: tuple[Key, Role, str]) -> None:
        """Follow a remote end with the credentials that its Secret holds now."""
        key, role, version = chore
        sync = self._graph.syncs.get(key)
        if sync is None or not sync.is_active or (cluster := sync.end(role).cluster) is None:
            return
        ref, context = sync.end(role).resource_ref, self._context
        secret = await self._read_secret(
            ends.kubeconfig_secret(context.home, sync, cluster), version
        )
        try:
            client, namespace = ends.connect(sync, cluster, secret, context.remotes, context.config)
            scope = Scope(client, ref.type, namespace, ref.name)
        except Problem:
            scope = None  # the pass reports it
        if _identity(self._graph.syncs.get(key)) == _identity(sync):
            self._following.point(key, role, scope)

    async def _read_secret(self, scope: Scope, version: str) -> Object | None:
        if secret := self._secrets.get((scope, version)):
            return secret
        if secret := await (
            await scope.client.place(scope.kind, scope.namespace, scope.name)
        ).get():
            self._secrets[scope, version_of(secret)] = secret
        return secret


def _identity(sync: ResourceSync | None) -> object:
    """What decides which objects a sync needs watched."""
    return sync and (sync.metadata.uid, sync.spec, sync.is_active)


def _relations(sync: ResourceSync | None) -> object:
    """What decides whether a sync stands in another's way."""
    return sync and (
        _identity(sync),
        source_aliases(sync),
        target_aliases(sync),
        sync.record.origin,
        sync.reason == "NotGranted",
    )
