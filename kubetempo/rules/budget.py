"""A bound on the computing that one tenant's paths may do, since all share one event loop."""

import time

SECONDS = 0.5


class Budget:
    """Counts this thread's processor time, so that a busy machine refuses nothing more."""

    def __init__(self) -> None:
        self._end = time.thread_time() + SECONDS
        self._soonest = time.monotonic() + SECONDS  # this clock is far cheaper to read

    def check(self) -> None:
        if time.monotonic() > self._soonest and time.thread_time() > self._end:
            raise ValueError(f"the paths take over {SECONDS} s of computing. Simplify them")
