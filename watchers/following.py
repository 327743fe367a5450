"""The single objects that each workflow depends on, by the subject of their hints."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from typing import Generic, TypeVar

from kubetempo.contract import Key
from kubetempo.kube.informer import Scope
from kubetempo.kube.watches import Follower, Watches
from kubetempo.problems import Blocked, as_problem

T = TypeVar("T", bound=Hashable)

_RETRY_SECONDS = 1.0


class Following:
    def __init__(self, watches: Watches, notify: Callable[[Key, str, str, bool], None]) -> None:
        """`notify` gets the key, the subject, the version, and whether that is news."""
        self._watches = watches
        self._notify = notify
        self._followers: defaultdict[Key, dict[str, Follower]] = defaultdict(dict)

    def point(self, key: Key, subject: str, scope: Scope | None) -> None:
        """Have one subject follow `scope`, or nothing."""
        followers = self._followers[key]
        old = followers.get(subject)
        if old and old.scope == scope:
            return
        if scope and scope.name:  # the pass reports an empty name
            followers[subject] = Follower(scope, lambda *seen: self._notify(key, subject, *seen))
            self._watches.follow(followers[subject])
        else:
            followers.pop(subject, None)
        if old:
            self._watches.unfollow(old)
        if not followers:
            del self._followers[key]

    def replace(self, key: Key, scopes: dict[str, Scope]) -> None:
        """New subjects first, so that a watch that both need is not stopped in between."""
        for subject in [*scopes, *(self._followers.get(key, {}).keys() - scopes.keys())]:
            self.point(key, subject, scopes.get(subject))

    def unwatched(self) -> Iterator[Key]:
        """The workflows that depend on something whose watch is not working."""
        for key, followers in self._followers.items():
            if not all(map(self._watches.is_live, followers.values())):
                yield key


class Chores(Generic[T]):
    """What a watcher must ask its own cluster before it knows what to follow. One at a time."""

    def __init__(self, work: Callable[[T], Awaitable[None]], tasks: asyncio.TaskGroup) -> None:
        self._work = work
        self._queue: asyncio.Queue[T] = asyncio.Queue()
        self._queued: set[T] = set()
        tasks.create_task(self._run())

    def add(self, item: T) -> None:
        if item not in self._queued:
            self._queued.add(item)
            self._queue.put_nowait(item)

    async def _run(self) -> None:
        while True:
            self._queued.remove(item := await self._queue.get())
            try:
                await self._work(item)
            except Exception as error:
                if not isinstance(as_problem(error), Blocked):
                    asyncio.get_running_loop().call_later(_RETRY_SECONDS, self.add, item)
