"""The one path that writes and removes a copy.

Callers decide whose an object is from a version that they have read. Every request here is
conditional on that version, so a decision that has gone stale ends in a `Conflict`, not in damage.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from kubetempo.api.objects import CONFIG_MAP, SECRET, Object, is_terminating, uid_of, version_of
from kubetempo.kube.client import Place, Propagation
from kubetempo.kube.failures import ApiError
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.cleaning import as_manifest
from kubetempo.rules.fields import lingering_keys, pending_changes
from kubetempo.rules.paths import Keys

# Apply has no create-only flag. But it ignores a resourceVersion when the object is absent, and
# no object has this one.
_ONLY_IF_ABSENT = {"resourceVersion": "1"}
_REPLACEABLE = (CONFIG_MAP, SECRET)  # deleting any other kind may have effects of its own

ATTEMPTS = 3
"""How often to read and decide again after a conflict, before it is reported."""

Action = Literal["created", "updated", "replaced", "unchanged"]


@dataclass(frozen=True)
class Written:
    obj: Object
    action: Action
    changes: list[Keys] = field(default_factory=list)


async def write(
    place: Place,
    content: Object,
    live: Object | None,
    manager: str,
    *,
    ours: bool,
    before_create: Callable[[], Awaitable[None]] | None = None,
    after_create: Callable[[Object], Awaitable[None]] | None = None,
) -> Written:
    """Make `place` hold `content`, given that it holds `live`.

    A Secret or ConfigMap that is `ours`, that is, made by the caller and not adopted, is replaced
    if it is immutable, and loses the keys that we give up even if another manager owns them too.
    """
    desired = as_manifest(content, place.resource.kind, place.namespace, place.name)
    disposable = ours and place.resource.kind in _REPLACEABLE
    if live is not None:
        if is_terminating(live):
            raise still_terminating(place, live)
        try:
            return await _update(place, desired, live, manager, prune=disposable)
        except ApiError as error:
            if not error.immutable:
                raise
            if not disposable:
                fix = "delete it, and it will be created anew"
                raise Problem("Immutable", f"{error.message}; {fix}") from None
        await _check_replacement(place, desired)
        if lingering := await remove(place, live):
            raise still_terminating(place, lingering)
    if before_create:
        await before_create()
    creating = _create(place, desired, manager, after_create)
    # A worker that wakes from a freeze has its pass cancelled, just when `after_create` matters.
    created = await (asyncio.shield(creating) if after_create else creating)
    return Written(created, "created" if live is None else "replaced")


async def remove(
    place: Place, live: Object, propagation: Propagation = "Background"
) -> Object | None:
    """Delete a copy. Returns it for as long as finalizers keep it."""
    return live if is_terminating(live) else await place.delete(live, propagation)


async def unmark(place: Place, live: Object, metadata: Object) -> Object:
    """Let go of a copy but leave it in place. `metadata` is a merge patch that drops the marks."""
    return await place.merge(_conditional({"metadata": metadata}, _only_if(live)))


def is_conflict(problem: Problem) -> bool:
    return problem.reason == "Conflict"


def still_terminating(place: Place, live: Object) -> Blocked:
    finalizers = ", ".join(live["metadata"].get("finalizers", ()))
    waiting = f", and waits for its finalizers: {finalizers}" if finalizers else ""
    return Blocked("TargetTerminating", f"{place} is being deleted{waiting}")


async def _create(
    place: Place, desired: Object, manager: str, then: Callable[[Object], Awaitable[None]] | None
) -> Object:
    created = await place.apply(_conditional(desired, _ONLY_IF_ABSENT), manager)
    if then:
        await then(created)
    return created


async def _update(
    place: Place, desired: Object, live: Object, manager: str, *, prune: bool
) -> Written:
    if not (changes := pending_changes(desired, live, manager)):
        return Written(live, "unchanged")
    # These keys stay ours until the patch has removed them, so that a failed one is made up for.
    lingering = lingering_keys(desired, live, manager) if prune else {}
    held = {name: (desired.get(name) or {}) | keys for name, keys in lingering.items()}
    updated = await place.apply(_conditional(desired | held, _only_if(live)), manager)
    if lingering:
        removal = {name: dict.fromkeys(keys) for name, keys in lingering.items()}
        updated = await place.merge(removal | {"metadata": _only_if(updated)})
    if version_of(updated) == version_of(live):
        return Written(updated, "unchanged")
    return Written(updated, "updated", changes)


async def _check_replacement(place: Place, desired: Object) -> None:
    try:
        await place.check_create(desired)
    except ApiError as error:
        if "exceeded quota" not in error.message:
            raise
        fix = "the old copy counts against the quota too; delete it, and it will be created anew"
        raise Problem(error.reason, f"{error.message}; {fix}") from None


def _only_if(live: Object) -> Object:
    return {"uid": uid_of(live), "resourceVersion": version_of(live)}


def _conditional(body: Object, preconditions: Object) -> Object:
    return body | {"metadata": body["metadata"] | preconditions}
