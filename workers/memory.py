"""Gives back the memory that a long-running process no longer uses."""

import asyncio
import ctypes
import gc
import platform
import time
from typing import NoReturn

from kubetempo.rules.caches import clear_caches

_SHORTEST_REST = 30.0
_SHARE_OF_TIME = 0.001  # a large heap takes long to walk, and everything waits meanwhile
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune_allocator() -> None:
    """Call this before threads start."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)  # a thread's own heap would stay as large as it ever was
        # Each TLS connection has a buffer of this size. On the heap it would leave a hole that
        # small objects make too narrow for the next.
        _glibc.mallopt(_M_MMAP_THRESHOLD, 256 * 1024)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 4 * 1024 * 1024)  # else it shrinks and grows in each pass


def tidy() -> None:
    """Every ended workflow and replaced sink is a cycle, which Python may not look at for hours."""
    clear_caches()
    gc.collect()
    if _glibc:
        _glibc.malloc_trim(0)  # unasked, it keeps free pages that lie between used ones


async def keep_tidy() -> NoReturn:
    took = 0.0
    while True:
        await asyncio.sleep(max(_SHORTEST_REST, took / _SHARE_OF_TIME))
        began = time.thread_time()
        tidy()
        took = time.thread_time() - began
