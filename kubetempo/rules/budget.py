"""A bound on the computing that one tenant's paths may do, since all share one event loop."""

import gc
import time

SECONDS = 0.5

_collecting = _began = 0.0


class Budget:
    """Counts only the work itself, so that a busy machine or a large heap refuses nothing more."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds or SECONDS
        self._began = _worked()
        self._soonest = time.monotonic() + self._seconds  # this clock is far cheaper to read

    @property
    def spent(self) -> float:
        return _worked() - self._began

    @property
    def is_used_up(self) -> bool:
        return time.monotonic() > self._soonest and self.spent > self._seconds

    def check(self) -> None:
        if self.is_used_up:
            raise ValueError(f"the paths take over {self._seconds} s of computing. Simplify them")


def _worked() -> float:
    return time.thread_time() - _collecting


def _time_full_collections(phase: str, info: dict[str, int]) -> None:
    global _collecting, _began
    if info["generation"] == 2 and phase == "start":
        _began = time.thread_time()
    elif info["generation"] == 2:
        _collecting += time.thread_time() - _began


gc.callbacks.append(_time_full_collections)
