"""Keeps one namespace's paths and expressions from taking the controller's time."""

import time
from dataclasses import dataclass

SECONDS_PER_OBJECT = 0.05
OVERDRAFT_SECONDS = 1.0
PAUSE_SECONDS = 30


@dataclass(slots=True)
class Account:
    """All targets of a namespace share one, which no edit to them renews."""

    _overdraft: float = 0
    _paused_until: float = 0
    _credited: str = ""

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def charge(self, version: str, seconds: float) -> None:
        """For the work on one version of an object, which every target gets in turn."""
        if version != self._credited:
            self._credited, self._overdraft = version, max(self._overdraft, 0) - SECONDS_PER_OBJECT
        self._overdraft += seconds
        if self._overdraft > OVERDRAFT_SECONDS:
            self._overdraft, self._paused_until = 0, time.monotonic() + PAUSE_SECONDS
