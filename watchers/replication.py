"""Signals a source when it changes, or one of its replicas, or a namespace that concerns it."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import TypeVar

from kubetempo.api import marks
from kubetempo.api.objects import (
    ABSENT,
    NAMESPACE,
    Object,
    annotations_of,
    is_terminating,
    labels_of,
)
from kubetempo.context import Context
from kubetempo.contract import Key, hint
from kubetempo.kube.informer import Change, Informer, Scope
from kubetempo.kube.watches import Callbacks, Follower
from kubetempo.problems import Blocked, Problem
from kubetempo.rules import admission
from kubetempo.rules.replication import Targets, is_source, parse_targets, replica_source
from watchers.signals import Signals

FEATURE = "replication"

T = TypeVar("T")


class ReplicationWatcher:
    feature = FEATURE

    def __init__(self, context: Context, signals: Signals) -> None:
        self._signals = signals
        self._claimable = context.config.previews.namespaces
        self._namespaces: dict[str, Object] = {}
        # Both by resource and name, then by namespace.
        self._sources: defaultdict[tuple[str, str], dict[str, Targets]] = defaultdict(dict)
        self._replicas: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        self._informers: dict[str, Informer] = {}
        self._swept: set[str] = set()
        self._policy_versions: dict[str, str] = {}
        if not context.replicated:
            return
        home, watches = context.home, context.watches
        listener = Callbacks(self._namespace_changed, self._sweep_once)
        self._namespace_informer = watches.listen(Scope(home, NAMESPACE), listener)
        for resource in context.replicated:
            listener = Callbacks(
                partial(self._object_changed, resource.qualified), self._sweep_once
            )
            self._informers[resource.qualified] = watches.listen(
                Scope(home, resource.kind), listener
            )
        for kind in (admission.POLICY, admission.BINDING):
            scope = Scope(home, kind, name=admission.NAME)
            watches.follow(Follower(scope, partial(self._policy_changed, kind.kind)))

    def keys(self) -> Collection[Key] | None:
        live = all(informer.live for informer in self._informers.values())
        return self.due_for_resync() if live else None

    def due_for_resync(self) -> set[Key]:
        """Every source, and every source that is gone but has left replicas behind."""
        named = [(name, sources.keys()) for name, sources in self._sources.items()]
        claimed = [(name, set(replicas.values())) for name, replicas in self._replicas.items()]
        return {
            Key(FEATURE, namespace, name, resource)
            for (resource, name), namespaces in (*named, *claimed)
            for namespace in namespaces
        }

    def _sweep_once(self, _: Problem | None) -> None:
        """Start on a resource once it and the namespaces are watched, so that nothing slips by."""
        if self._namespace_informer.listed:
            listed = {name for name, informer in self._informers.items() if informer.listed}
            self._sweep(listed - self._swept, "watcher")
            self._swept = listed

    def _sweep(self, resources: set[str], cause: str) -> None:
        for key in self.due_for_resync() if resources else ():
            if key.resource in resources:
                known = self._informers[key.resource].known
                # The source's version lets the sweep begin with the latest edits.
                _, version = known.get((key.namespace, key.name), ("", ABSENT))
                self._signals.send(key, hint(cause, version), urgent=False)

    def _policy_changed(self, kind: str, version: str, news: bool) -> None:
        if self._policy_versions.get(kind) != version:
            self._policy_versions[kind] = version
            self._sweep(self._swept, "policy" if news else "watcher")

    def _object_changed(self, resource: str, change: Change) -> None:
        obj, here, name = change.obj, change.namespace, (resource, change.name)
        holder = replica_source(obj) if obj and not is_terminating(obj) else None
        old_holder = _replace(self._replicas, name, here, holder)
        targets = _targets(obj, self._claimable) if obj and is_source(obj) else None
        old_targets = _replace(self._sources, name, here, targets)
        if change.initial:
            return

        def tell(source: str, subject: str) -> None:
            key = Key(FEATURE, source, change.name, resource)
            self._signals.send(key, hint(subject, change.version), urgent=True)

        is_copy = holder or old_holder
        if targets is not None and targets != old_targets:
            # Never an echo: a pass may have read this version already, and a namespace that
            # came after that pass was judged here by the old targets.
            tell(here, "targets")
        elif old_targets is not None or (not is_copy and self._has_work(name, here)):
            tell(here, "source")
        concerned = {holder, old_holder}
        if obj is None or holder != old_holder or (targets is None) != (old_targets is None):
            namespace = self._namespaces.get(here)  # the place may now be free for another source
            rivals = self._sources.get(name, {}).items()
            concerned |= {source for source, wanted in rivals if wanted.holds(here, namespace)}
        for source in filter(None, concerned):
            tell(source, f"replica in {here}")
        for former in filter(None, (old_holder, None if old_targets is None else here)):
            if not self._has_work(name, former):
                self._signals.forget(Key(FEATURE, former, change.name, resource))

    def _has_work(self, name: tuple[str, str], namespace: str) -> bool:
        """Whether there is a source, or replicas that it has left behind while suspended."""
        holders = self._replicas.get(name, {}).values()
        return namespace in self._sources.get(name, {}) or namespace in holders

    def _namespace_changed(self, change: Change) -> None:
        before, after = (
            self._namespaces.pop(change.name, None),
            change.obj and _essentials(change.obj),
        )
        if after:
            self._namespaces[change.name] = after
        if change.initial or before == after:
            return
        for (resource, name), sources in self._sources.items():
            for source, targets in sources.items():
                if _standing(targets, change.name, before) != _standing(
                    targets, change.name, after
                ):
                    subject = hint(f"namespace {change.name}", change.version)
                    self._signals.send(Key(FEATURE, source, name, resource), subject, urgent=True)


def _replace(
    index: defaultdict[tuple[str, str], dict[str, T]],
    name: tuple[str, str],
    namespace: str,
    value: T | None,
) -> T | None:
    """Set or clear an entry, and return the old one. Unrelated objects leave nothing behind."""
    old = index[name].pop(namespace, None)
    if value is not None:
        index[name][namespace] = value
    elif not index[name]:
        del index[name]
    return old


def _targets(source: Object, claimable: tuple[str, ...]) -> Targets:
    """A malformed source is still a source, but no namespace concerns it until it is mended."""
    with suppress(Blocked):  # the pass reports it
        return parse_targets(source, claimable)
    return Targets()


def _essentials(namespace: Object) -> Object:
    metadata = namespace["metadata"]
    kept = {key: metadata[key] for key in ("uid", "deletionTimestamp") if key in metadata}
    annotations = {
        k: v for k, v in annotations_of(namespace).items() if k.startswith("kubetempo.dev/")
    }
    return {"metadata": kept | {"labels": labels_of(namespace), "annotations": annotations}}


def _standing(targets: Targets, name: str, namespace: Object | None) -> object:
    """All about a namespace that matters to one source."""
    if namespace is None or not targets.holds(name, namespace):
        return None
    grant = annotations_of(namespace).get(marks.ALLOW_REPLICAS)
    return (namespace["metadata"]["uid"], is_terminating(namespace), grant)
