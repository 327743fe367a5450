"""Shell-style patterns for the names of namespaces, hosts and labels."""

import fnmatch
import re
from collections.abc import Iterable
from itertools import islice

from kubetempo.rules.caches import passing_cache

MAX_PATTERNS = 100

_NAMESPACE_PATTERN = re.compile(r"(?=.*[*?\[])[-a-z0-9*?\[\]!]{1,63}")


def matches_any(name: str, patterns: tuple[str, ...]) -> bool:
    return bool(patterns) and _compile(patterns).match(name) is not None


def matches_namespace(name: str, patterns: tuple[str, ...], claimable: tuple[str, ...]) -> bool:
    """Anyone can get a namespace whose name is `claimable`, so `*-prod` must not match one.

    For those, only `*` and the patterns that are about previews count, such as `preview-pr-*`.
    """
    if matches_any(name, claimable):
        patterns = tuple(p for p in patterns if p == "*" or matches_any(p, claimable))
    return matches_any(name, patterns)


def namespace_patterns(entries: Iterable[str]) -> tuple[str, ...]:
    """Those of a tenant's entries that count as patterns. Compiling is slow, so only the first."""
    return tuple(islice(filter(_NAMESPACE_PATTERN.fullmatch, entries), MAX_PATTERNS))


@passing_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # fnmatch emits atomic groups, so no pattern makes `re` backtrack exponentially.
    return re.compile("|".join(map(fnmatch.translate, patterns)))


def split_list(text: str) -> list[str]:
    """The distinct entries of a comma-separated annotation, trimmed."""
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
