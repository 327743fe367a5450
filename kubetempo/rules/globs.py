"""Shell-style patterns for the names of namespaces, hosts and labels."""

import fnmatch
import re
from functools import lru_cache


def matches_any(name: str, patterns: tuple[str, ...]) -> bool:
    return bool(patterns) and _compile(patterns).match(name) is not None


@lru_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # fnmatch emits atomic groups, so no pattern makes `re` backtrack exponentially.
    return re.compile("|".join(map(fnmatch.translate, patterns)))


def split_list(text: str) -> list[str]:
    """The distinct entries of a comma-separated annotation, trimmed."""
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
