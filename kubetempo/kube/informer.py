"""List and watch, for ever: through expired versions, dead connections and missing CRDs."""

import asyncio
import random
import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from kubetempo.api.objects import (
    Kind,
    Object,
    name_of,
    namespace_of,
    tombstone,
    uid_of,
    version_of,
)
from kubetempo.concurrency import Pace, one_ahead
from kubetempo.kube.client import Client, Place, Selection
from kubetempo.kube.failures import ApiError
from kubetempo.metrics import WATCH_FAILURES
from kubetempo.problems import Problem, as_problem

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
_FORBIDDEN_PAUSE = 60.0


class Scope(NamedTuple):
    """What one watch covers. An empty namespace or name means all."""

    client: Client
    kind: Kind
    namespace: str = ""
    name: str = ""
    metadata_only: bool = True


@dataclass(frozen=True, slots=True)
class Change:
    namespace: str
    name: str
    version: str
    obj: Object | None
    """`None` when the object is gone."""
    initial: bool = False
    """The first list found the object, which is no sign that it has changed."""


class Listener(Protocol):
    def changed(self, change: Change, /) -> None: ...

    def health_changed(self, problem: Problem | None, /) -> None:
        """The informer has caught up with the cluster, or fails for a new reason."""


class Informer:
    """Reports every change to a listener. Of each object it keeps the uid and the version."""

    def __init__(self, scope: Scope, listener: Listener, watch_seconds: int) -> None:
        self.scope = scope
        self.known: dict[tuple[str, str], tuple[str, str]] = {}
        self.live = False
        self.problem: Problem | None = None
        self.heard_at = time.monotonic()
        self._listener = listener
        self._watch_seconds = watch_seconds
        self._version = ""
        self.listed = False
        self._pace = Pace()
        self._pause = _FIRST_PAUSE

    async def run(self) -> None:
        while True:
            started = time.monotonic()
            try:
                await self._follow()
                self._pause = _FIRST_PAUSE
            except Exception as error:
                self._failed(as_problem(error))
            # Counted from the start, so a watch that broke after a while is replaced at once.
            await asyncio.sleep(started + self._pause * random.uniform(0.8, 1) - time.monotonic())

    def _failed(self, problem: Problem) -> None:
        WATCH_FAILURES.labels(self.scope.client.transport.cluster, problem.reason).inc()
        if problem.reason != "ClusterUnreachable":
            self._version = ""
        if problem.reason == "NotFound":
            self.scope.client.discovery.forget(self.scope.kind.api_version)
        longest = _FORBIDDEN_PAUSE if problem.reason == "Forbidden" else _LONGEST_PAUSE
        self._pause = min(self._pause * 2, longest)
        if problem.reason == "Expired":
            return  # routine: the next list fills the gap
        previous, self.problem, self.live = self.problem, problem, False
        if previous is None or previous.reason != problem.reason:
            self._listener.health_changed(problem)

    async def _follow(self) -> None:
        client, kind, namespace, name, metadata_only = self.scope
        resource = await client.discovery.resolve(kind)
        selection = Selection(client, resource, namespace, name, metadata_only=metadata_only)
        if not self._version and not name:
            await self._list(selection)
        async with selection.watch(self._version, self._watch_seconds) as events:
            if not self._version and name:
                # Rights on one name seldom include `list`. The watch is open, so nothing is lost.
                found = await Place(client, resource, namespace, name).get()
                self._prune({self._upsert(found)} if found else set())
            self._caught_up()
            async for event in events:
                self._handle(event)
                await self._pace.keep()
        self.heard_at = time.monotonic()

    async def _list(self, selection: Selection) -> None:
        present: set[tuple[str, str]] = set()
        async for page in one_ahead(selection.pages()):
            for item in page["items"]:
                present.add(self._upsert(item))
                await self._pace.keep()
            self.heard_at = time.monotonic()
        self._prune(present)
        self._version = version_of(page)

    def _caught_up(self) -> None:
        self.heard_at = time.monotonic()
        if not self.live:
            self.live, self.problem = True, None
            self._listener.health_changed(None)

    def _handle(self, event: Object) -> None:
        obj = event["object"]
        match event["type"]:
            case "ERROR":
                raise ApiError(f"watch {self.scope.kind}", int(obj.get("code", 500)), obj)
            case "ADDED" | "MODIFIED":
                self._upsert(obj)
            case "DELETED":
                self._remove((namespace_of(obj), name_of(obj)))
        self._version = version_of(obj)
        self.heard_at = time.monotonic()

    def _upsert(self, obj: Object) -> tuple[str, str]:
        key, state = (namespace_of(obj), name_of(obj)), (uid_of(obj), version_of(obj))
        if self.known.get(key) != state:
            self.known[key] = state
            self._listener.changed(Change(*key, version_of(obj), obj, initial=not self.listed))
        return key

    def _remove(self, key: tuple[str, str]) -> None:
        if state := self.known.pop(key, None):
            self._listener.changed(Change(*key, tombstone(state[0]), None))

    def _prune(self, present: set[tuple[str, str]]) -> None:
        """After a complete list: whatever it lacks was deleted while nobody watched."""
        for key in self.known.keys() - present:
            self._remove(key)
        self.listed = True
