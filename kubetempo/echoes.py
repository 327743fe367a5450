"""Lets a watcher drop the echoes of writes that were made in its own process.

A workflow drops them as well, but only after Temporal has done the work of a signal.
"""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from cachetools import TTLCache

from kubetempo.contract import Hint, Key


class Echoes:
    def __init__(self) -> None:
        self._running: dict[Key, asyncio.Event] = {}
        self._seen: TTLCache[Key, set[Hint]] = TTLCache(maxsize=10_000, ttl=60)

    @contextmanager
    def during_pass(self, key: Key) -> Iterator[set[Hint]]:
        """Mark a pass as running. The caller adds to the set the versions that it dealt with."""
        seen: set[Hint] = set()
        ended = self._running[key] = asyncio.Event()
        try:
            yield seen
            self._seen[key] = seen
        finally:
            ended.set()
            if self._running.get(key) is ended:
                del self._running[key]

    async def settled(self, key: Key) -> Collection[Hint]:
        """The hints that are echoes. Waits for a running pass, as events outrun responses."""
        if ended := self._running.get(key):
            await ended.wait()
        return self._seen.get(key, ())
