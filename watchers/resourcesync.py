"""Signals a sync when it changes, or its source, its target or one of its kubeconfigs."""

import asyncio
from collections.abc import Collection, Iterator
from functools import partial
from typing import get_args

from kubetempo.api.objects import Object, name_of, namespace_of, version_of
from kubetempo.api.resourcesync import FEATURE, ClusterRef, ResourceSync, Role
from kubetempo.context import Context
from kubetempo.contract import Key, hint
from kubetempo.kube import ends
from kubetempo.kube.informer import Change, Scope
from kubetempo.kube.watches import Follower
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.syncgraph import source_aliases, target_aliases
from watchers.signals import Signals

_RETRY_SECONDS = 1.0
_IN_CONFLICT = ("TargetHeld", "FeedbackLoop")


class SyncWatcher:
    feature = FEATURE

    def __init__(self, context: Context, signals: Signals, tasks: asyncio.TaskGroup) -> None:
        self._context = context
        self._signals = signals
        self._graph = context.syncs.graph
        self._followers: dict[Key, dict[str, Follower]] = {}  # by the subject of their hints
        self._to_connect: asyncio.Queue[tuple[Key, Role, str]] = asyncio.Queue()
        self._last_secret: Object | None = None
        context.syncs.observers.append(self._sync_changed)
        tasks.create_task(self._connect_ends())

    def keys(self) -> Collection[Key] | None:
        return list(self._followers) if self._context.syncs.informer.live else None

    def due_for_resync(self) -> Iterator[Key]:
        """A sync is polled only if it cannot be watched."""
        for key, followers in self._followers.items():
            if not all(map(self._context.watches.is_live, followers.values())):
                yield key

    def _sync_changed(
        self, change: Change, before: ResourceSync | None, after: ResourceSync | None
    ) -> None:
        key = Key(FEATURE, change.namespace, change.name)
        if change.initial and after:
            # The configuration may have changed since the last pass, so this one is full.
            waiting = not after.observed.conditions or bool(after.metadata.deletion_timestamp)
            self._signals.send(key, None, urgent=waiting)
        else:
            self._signals.send(key, hint("sync", change.version), urgent=True)
        if _identity(before) != _identity(after):
            self._unfollow_all(key)
            if after and after.is_active:
                self._follow_ends(after)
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

    def _follow_ends(self, sync: ResourceSync) -> None:
        self._followers[sync.key] = {}
        home = self._context.home
        for role in get_args(Role):
            end = sync.end(role)
            if end.cluster:
                scope = ends.kubeconfig_secret(home, sync, end.cluster)
                self._follow(sync.key, f"{role} kubeconfig", scope, connects=role)
            else:
                ref = end.resource_ref
                self._follow(sync.key, role, Scope(home, ref.type, sync.key.namespace, ref.name))

    def _follow(
        self, key: Key, subject: str, scope: Scope | None, connects: Role | None = None
    ) -> None:
        """Point one of a sync's followers at `scope`, or at nothing."""
        followers, watches = self._followers[key], self._context.watches
        old = followers.get(subject)
        if old and old.scope == scope:
            return
        if scope and scope.name:  # the pass reports an empty name
            followers[subject] = Follower(scope, partial(self._notify, key, subject, connects))
            watches.follow(followers[subject])
        else:
            followers.pop(subject, None)
        if old:
            watches.unfollow(old)

    def _unfollow_all(self, key: Key) -> None:
        for follower in self._followers.pop(key, {}).values():
            self._context.watches.unfollow(follower)
        self._signals.forget(key)

    def _notify(
        self, key: Key, subject: str, connects: Role | None, version: str, news: bool
    ) -> None:
        self._signals.send(key, hint(subject, version), urgent=news)
        if connects:
            self._to_connect.put_nowait((key, connects, version))

    async def _connect_ends(self) -> None:
        """Follow each remote end with the credentials that its Secret holds now."""
        while True:
            if self._to_connect.empty():
                self._last_secret = None
            entry = await self._to_connect.get()
            try:
                await self._connect(*entry)
            except Exception as error:
                if not isinstance(as_problem(error), Blocked):
                    loop = asyncio.get_running_loop()
                    loop.call_later(_RETRY_SECONDS, self._to_connect.put_nowait, entry)

    async def _connect(self, key: Key, role: Role, version: str) -> None:
        sync = self._graph.syncs.get(key)
        if sync is None or (cluster := sync.end(role).cluster) is None:
            return
        ref, context = sync.end(role).resource_ref, self._context
        secret = await self._read_secret(sync, cluster, version)
        try:
            client, namespace = ends.connect(sync, cluster, secret, context.remotes, context.config)
            scope = Scope(client, ref.type, namespace, ref.name)
        except Problem:
            scope = None  # the pass reports it
        if _identity(self._graph.syncs.get(key)) == _identity(sync) and key in self._followers:
            self._follow(key, role, scope)

    async def _read_secret(
        self, sync: ResourceSync, cluster: ClusterRef, version: str
    ) -> Object | None:
        """Syncs that share a Secret come in a row, and need it read only once."""
        home, kind, namespace, name, _ = ends.kubeconfig_secret(self._context.home, sync, cluster)
        last = self._last_secret
        if last and (namespace_of(last), name_of(last), version_of(last)) == (
            namespace,
            name,
            version,
        ):
            return last
        self._last_secret = await (await home.place(kind, namespace, name)).get()
        return self._last_secret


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
