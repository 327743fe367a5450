"""Tells whether a circle of syncs carries a value back to where it was read.

Two syncs in opposite directions are fine while they carry different fields. So this follows a
change from field to field, and sees whether it dies out.
"""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from kubetempo.api.resourcesync import ResourceSync
from kubetempo.problems import Blocked
from kubetempo.rules.mapping import WHOLE_COPY, Route, parse_routes
from kubetempo.rules.paths import Keys
from kubetempo.rules.syncgraph import source_aliases, target_aliases

# A change that spreads further than this is taken to spread for ever.
_MAX_STEPS = 200_000
_MAX_DEPTH = 128
_CHANGED_BY_ANY_WRITE = (("metadata", "resourceVersion"), ("metadata", "generation"))


class _Write(NamedTuple):
    """The sync at `position` changes the part of its target at `keys`."""

    position: int
    keys: Keys


def feeds_back(sync: ResourceSync, others: Sequence[ResourceSync]) -> bool:
    syncs = [sync, *others]
    routes = [_routes(member) for member in syncs]
    readers = [
        [position for position, reader in enumerate(syncs) if written & {*source_aliases(reader)}]
        for written in ({*target_aliases(writer)} for writer in syncs)
    ]
    causes: dict[_Write, set[_Write]] = {}
    pending = [_Write(0, route.destination) for route in routes[0]]
    steps = 0
    while pending:
        if (write := pending.pop()) in causes:
            continue
        steps += sum(len(routes[position]) for position in readers[write.position])
        if steps > _MAX_STEPS or len(write.keys) > _MAX_DEPTH:
            return True
        causes[write] = {
            _Write(position, keys)
            for position in readers[write.position]
            for route in routes[position]
            for changed in (write.keys, *_CHANGED_BY_ANY_WRITE)
            for keys in _carry(route, changed)
        }
        pending.extend(causes[write])
    try:
        TopologicalSorter(causes).prepare()
    except CycleError:
        return True
    return False


def _routes(sync: ResourceSync) -> list[Route]:
    try:
        return parse_routes(sync.spec.mappings) or [WHOLE_COPY]
    except Blocked:
        return []  # it writes nothing


def _carry(route: Route, changed: Keys) -> Iterator[Keys]:
    """Where a change to the source at `changed` lands in the target."""
    read = route.source.keys
    if read[: len(changed)] != changed[: len(read)]:
        return
    below = changed[len(read) :] if route.source.is_plain else ()
    if route.destination or below not in _CHANGED_BY_ANY_WRITE:  # cleaning drops those
        yield (*route.destination, *below)
