"""Shares one watch among all who follow objects of a kind with the same credentials.

A watch starts cluster-wide. Where that is forbidden it narrows to namespaces, and then to names.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import structlog

from kubetempo.api.objects import ABSENT
from kubetempo.kube.informer import Change, Informer, Listener, Scope
from kubetempo.kube.transport import Cluster
from kubetempo.metrics import WATCH_STALENESS, WATCHES
from kubetempo.problems import Problem

log = structlog.get_logger(__name__)


@dataclass(eq=False)
class Follower:
    """An interest in the one object that `scope` names."""

    scope: Scope
    notify: Callable[[str, bool], None]
    """Gets a version, and whether it is news. The current one comes when the watch catches up."""


@dataclass(frozen=True)
class Callbacks:
    """A listener made of two functions."""

    changed: Callable[[Change], None]
    health_changed: Callable[[Problem | None], None]


class Watches:
    def __init__(self, tasks: asyncio.TaskGroup, watch_seconds: int) -> None:
        self.tasks = tasks
        self.watch_seconds = watch_seconds
        self._roots: dict[Scope, _SharedWatch] = {}
        for cluster in ("home", "remote"):
            WATCHES.labels(cluster).set_function(partial(self._count, cluster))
            WATCH_STALENESS.labels(cluster).set_function(partial(self._staleness, cluster))

    def listen(self, scope: Scope, listener: Listener) -> Informer:
        """Report every object of a kind, but for those that the informer knows already."""
        shared = self._root(scope)
        shared.listeners.append(listener)
        return shared.informer

    def unlisten(self, scope: Scope, listener: Listener) -> None:
        root = self._root(scope)
        root.listeners.remove(listener)
        if root.stop_if_unused():
            del self._roots[root.informer.scope]

    def follow(self, follower: Follower) -> None:
        assert follower.scope.name, "narrowing ends only at a name"
        self._root(follower.scope).add(follower)

    def unfollow(self, follower: Follower) -> None:
        root = self._root(follower.scope)
        if root.discard(follower):
            del self._roots[root.informer.scope]

    def is_live(self, follower: Follower) -> bool:
        return self._root(follower.scope).serving(follower).informer.live

    def _root(self, scope: Scope) -> "_SharedWatch":
        scope = scope._replace(namespace="", name="")
        if scope not in self._roots:
            self._roots[scope] = _SharedWatch(scope, self)
        return self._roots[scope]

    def _informers(self, cluster: Cluster) -> list[Informer]:
        roots = (r for scope, r in self._roots.items() if scope.client.transport.cluster == cluster)
        return [informer for root in roots for informer in root.informers()]

    def _count(self, cluster: Cluster) -> float:
        return len(self._informers(cluster))

    def _staleness(self, cluster: Cluster) -> float:
        started = (i for i in self._informers(cluster) if not _is_unserved(i.problem))
        return max((time.monotonic() - informer.heard_at for informer in started), default=0)


def log_feature(feature: str, problem: Problem | None) -> None:
    """Say how the watch on a feature's own custom resource is doing."""
    if problem is None:
        log.info(f"{feature} are on")
    elif _is_unserved(problem):
        fix = "kubetempo manifests | kubectl apply --server-side -f -"
        log.warning(f"{feature} are off until their CRDs are installed", fix=fix)
    elif problem.reason == "Forbidden":
        log.error(f"{feature} are off", cause=problem.message, fix="kubetempo manifests --rbac")


def _is_unserved(problem: Problem | None) -> bool:
    return problem is not None and problem.reason == "UnknownKind"


class _SharedWatch:
    def __init__(self, scope: Scope, watches: Watches) -> None:
        self.informer = Informer(scope, self, watches.watch_seconds)
        self.listeners: list[Listener] = []
        self._watches = watches
        self._followers: defaultdict[str, defaultdict[str, set[Follower]]]  # by name, namespace
        self._followers = defaultdict(lambda: defaultdict(set))
        self._narrowed = False
        self._narrower: dict[Scope, _SharedWatch] = {}
        self._task = watches.tasks.create_task(self.informer.run())

    def add(self, follower: Follower) -> None:
        self._followers[follower.scope.name][follower.scope.namespace].add(follower)
        if self._narrowed:
            self._child(follower).add(follower)
        elif self.informer.live:
            self._report_current(follower)

    def discard(self, follower: Follower) -> bool:
        """Returns whether that was the last interest, in which case the watch has stopped."""
        _, _, namespace, name, _ = follower.scope
        self._followers[name][namespace].discard(follower)
        if not self._followers[name][namespace]:
            del self._followers[name][namespace]
        if not self._followers[name]:
            del self._followers[name]
        if self._narrowed and (child := self._child(follower)).discard(follower):
            del self._narrower[child.informer.scope]
        return self.stop_if_unused()

    def stop_if_unused(self) -> bool:
        if unused := not self._followers and not self.listeners:
            self._stop()
        return unused

    def serving(self, follower: Follower) -> "_SharedWatch":
        return self._child(follower).serving(follower) if self._narrowed else self

    def informers(self) -> Iterator[Informer]:
        if self.listeners or not self._narrowed:
            yield self.informer
        for child in self._narrower.values():
            yield from child.informers()

    def changed(self, change: Change) -> None:
        for listener in self.listeners:
            listener.changed(change)
        if change.initial or not (by_namespace := self._followers.get(change.name)):
            return
        # The followers of a cluster-scoped object name a namespace all the same.
        for namespace in [change.namespace] if change.namespace else list(by_namespace):
            for follower in list(by_namespace.get(namespace, ())):
                follower.notify(change.version, True)

    def health_changed(self, problem: Problem | None) -> None:
        scope = self.informer.scope
        if problem is None:
            self._widen()
            for follower in self._all_followers():
                self._report_current(follower)
        elif problem.reason == "Forbidden" and not scope.name and not self._narrowed:
            self._narrowed = True
            for follower in self._all_followers():
                self._child(follower).add(follower)
        else:
            self._report_failure(problem)
        for listener in self.listeners:
            listener.health_changed(problem)

    def _report_failure(self, problem: Problem) -> None:
        """Have each follower look for itself, so that the cause shows where its user looks."""
        client, kind, *_ = self.informer.scope
        if not _is_unserved(problem):
            log.warning("watch is failing", kind=str(kind), cause=problem.message)
        nowhere_to_report = (
            client.transport.cluster == "home" and problem.reason == "ClusterUnreachable"
        )
        if not (self._narrowed or nowhere_to_report):
            for follower in self._all_followers():
                follower.notify("unwatched", False)

    def _all_followers(self) -> list[Follower]:
        groups = (group for named in self._followers.values() for group in named.values())
        return [follower for group in groups for follower in group]

    def _report_current(self, follower: Follower) -> None:
        """Close the gap between a follower's own read and the start of the watch."""
        _, _, namespace, name, _ = follower.scope
        known = self.informer.known
        _, version = known.get((namespace, name)) or known.get(("", name)) or ("", ABSENT)
        follower.notify(version, False)

    def _child(self, follower: Follower) -> "_SharedWatch":
        whole_namespace = follower.scope.namespace and not self.informer.scope.namespace
        scope = follower.scope._replace(name="") if whole_namespace else follower.scope
        if scope not in self._narrower:
            self._narrower[scope] = _SharedWatch(scope, self._watches)
        return self._narrower[scope]

    def _widen(self) -> None:
        for child in self._narrower.values():
            child._stop()
        self._narrowed, self._narrower = False, {}

    def _stop(self) -> None:
        self._task.cancel()
        self._widen()
