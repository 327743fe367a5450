"""Passes a lone change on at once, and a burst of changes as a few."""

import asyncio
from collections import deque
from collections.abc import Callable
from math import inf

_BURST_CHANGES, _BURST_SECONDS = 3, 0.05
_QUIET_SECONDS = 0.15
_LONGEST_SECONDS = 2.0


class Bursts:
    def __init__(self, act: Callable[[], None]) -> None:
        self._act = act
        self._loop = asyncio.get_running_loop()
        self._recent = deque([-inf] * _BURST_CHANGES, maxlen=_BURST_CHANGES)
        self._bursting = False
        self._waiting_since: float | None = None

    @property
    def is_waiting(self) -> bool:
        return self._waiting_since is not None

    def changed(self) -> None:
        now = self._loop.time()
        goes_on = self._bursting and now - self._recent[-1] < _QUIET_SECONDS
        self._recent.append(now)
        self._bursting = goes_on or now - self._recent[0] < _BURST_SECONDS
        if self._waiting_since is None:
            self._waiting_since = now
            self._loop.call_soon(self._check)

    def _check(self) -> None:
        assert self._waiting_since is not None
        due = min(self._recent[-1] + _QUIET_SECONDS, self._waiting_since + _LONGEST_SECONDS)
        if self._bursting and due - self._loop.time() > 0.001:
            self._loop.call_at(due, self._check)
        else:
            self._waiting_since = None
            self._act()
