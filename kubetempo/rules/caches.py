"""Caches of what is quick to make again, and whose keys come and go with users' objects."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

R = TypeVar("R")

_clearers: list[Callable[[], None]] = [re.purge]


def passing_cache(maxsize: int) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """An `lru_cache` for a module's function, which `clear_caches` empties."""

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        cached = lru_cache(maxsize)(function)
        _clearers.append(cached.cache_clear)
        return cached

    return decorate


def clear_caches() -> None:
    for clear in _clearers:
        clear()
