"""Signals a preview when it changes, or a grant, a source that it waits for or a copy."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kubetempo.api.objects import NAMESPACE, SECRET
from kubetempo.api.sharekube import Phase, ShareKube, SyncMode
from kubetempo.context import Context
from kubetempo.contract import Key, hint
from kubetempo.kube import previews
from kubetempo.kube.client import Client
from kubetempo.kube.informer import Change, Scope
from kubetempo.kube.watches import Callbacks, log_feature
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.conditions import timestamp
from kubetempo.rules.preview import Entry, needed_entries
from watchers.following import Chores, Following
from watchers.signals import Signals

_SOON = timedelta(minutes=10)


class PreviewWatcher:
    feature = ShareKube.FEATURE

    def __init__(self, context: Context, signals: Signals, tasks: asyncio.TaskGroup) -> None:
        self._context = context
        self._signals = signals
        self._previews: dict[Key, ShareKube] = {}
        self._following = Following(context.watches, self._notify)
        self._chores = Chores(self._follow, tasks)
        listener = Callbacks(self._changed, lambda problem: log_feature("previews", problem))
        scope = Scope(context.home, ShareKube.KIND, metadata_only=False)
        self._informer = context.watches.listen(scope, listener)

    def keys(self) -> Collection[Key] | None:
        return list(self._previews) if self._informer.live else None

    def due_for_resync(self) -> Iterable[Key]:
        return self._following.unwatched()

    def _changed(self, change: Change) -> None:
        key = Key(self.feature, change.namespace, change.name)
        preview = ShareKube.model_validate(change.obj) if change.obj else None
        if change.initial and preview:
            self._signals.send(key, None, urgent=_cannot_wait(preview))
        else:
            self._signals.send(key, hint("preview", change.version), urgent=True)
        if preview and preview.is_active:
            self._previews[key] = preview
            # After a pass, the versions that the watches report are echoes, and cost nothing.
            if preview.observed.phase not in (None, Phase.PROCESSING):
                self._chores.add(key)
        else:
            self._previews.pop(key, None)
            self._following.replace(key, {})
            self._signals.forget(key)

    def _notify(self, key: Key, subject: str, version: str, news: bool) -> None:
        preview = self._previews[key]
        if subject.startswith("kubeconfig"):
            self._chores.add(key)
        # A copy that is made once may be edited freely. But when a watch catches up, its cluster
        # may just have come back, which an unfinished preview should hear of.
        edited = subject.startswith("copy") and version.isdecimal()
        settled = news or preview.observed.phase == Phase.READY
        if not (edited and settled and preview.spec.sync is SyncMode.ONCE):
            self._signals.send(key, hint(subject, version), urgent=news)

    async def _follow(self, key: Key) -> None:
        if preview := self._previews.get(key):
            scopes = await self._dependencies(preview)
            if key in self._previews:
                self._following.replace(key, scopes)

    async def _dependencies(self, preview: ShareKube) -> dict[str, Scope]:
        home, own, status = self._context.home, preview.metadata.namespace, preview.observed
        if status.phase == Phase.EXPIRED:
            return {}
        secrets = {location.kubeconfig_secret for location in status.locations or ()}
        names = filter(None, secrets | {preview.kubeconfig_secret})
        scopes = {f"kubeconfig {name}": Scope(home, SECRET, own, name) for name in names}
        target, copied = await self._target_cluster(preview), set(status.copied_resources or ())
        namespaces = {own, preview.spec.target_namespace} if target is home else set()
        for entry in await self._entries(preview):
            if (
                preview.spec.sync is SyncMode.CONTINUOUS
                or status.phase != Phase.READY
                or str(entry) not in copied
            ):
                scopes[entry.source_subject] = Scope(home, entry.kind, entry.namespace, entry.name)
                namespaces |= {entry.namespace} - {own}
            if target:
                scope = Scope(target, entry.kind, preview.spec.target_namespace, entry.name)
                scopes[entry.copy_subject] = scope
        return scopes | {f"namespace {n}": Scope(home, NAMESPACE, name=n) for n in namespaces}

    async def _entries(self, preview: ShareKube) -> list[Entry]:
        shareable = await previews.Shareable.discover(self._context.home, self._context.config)
        entries = needed_entries(preview.observed.dependencies or ())
        for listed in preview.spec.resources:
            with suppress(Problem):  # the pass reports it
                entries.append(shareable.entry(listed, preview))
        return entries

    async def _target_cluster(self, preview: ShareKube) -> Client | None:
        if (name := preview.kubeconfig_secret) is None:
            return self._context.home
        with suppress(Blocked):
            secret = await previews.read_kubeconfig(self._context.home, preview, name)
            with suppress(Problem):
                return previews.connect(secret, self._context.remotes)
        return None


def _cannot_wait(preview: ShareKube) -> bool:
    """At start-up: it is new or being deleted, or its timer may have been lost and is due soon."""
    status = preview.observed
    due = (status.expiration_time or "") < timestamp(datetime.now(UTC) + _SOON)
    return bool(preview.metadata.deletion_timestamp) or (due and status.phase != Phase.EXPIRED)
