"""Reads `managedFields`, to tell what an apply would do without sending it."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import orjson

from kubetempo.api import marks
from kubetempo.api.objects import Object
from kubetempo.rules.paths import Keys, format_keys

MAX_NAMES = 20
_EMPTY: tuple[Any, ...] = (None, {}, [])
_IDENTITY = ("apiVersion", "kind")
_METADATA_IDENTITY = ("name", "namespace")


def pending_changes(desired: Object, live: Object, manager: str) -> list[Keys]:
    """Some of the fields that applying `desired` would set, prune or take over.

    None means that the apply would do nothing. The reverse does not hold: where the server
    rewrites a value, a field is listed although applying it again changes nothing.
    """
    content = {key: value for key, value in desired.items() if key not in _IDENTITY}
    content["metadata"] = {
        key: value for key, value in desired["metadata"].items() if key not in _METADATA_IDENTITY
    }
    if not content["metadata"]:
        del content["metadata"]
    return list(islice(_compare_fields((), content, live, _owned_by(live, manager)), MAX_NAMES))


def lingering_keys(desired: Object, live: Object, manager: str) -> dict[str, Object]:
    """The data that applying `desired` would give up but not remove, as others own it too."""
    ours, lingering = _owned_by(live, manager), {}
    others = [e.get("fieldsV1") or {} for e in _entries(live) if not _is_applier(e, manager)]
    for field in ("data", "binaryData"):
        theirs = {name for owned in others for name in owned.get(f"f:{field}", ())}
        shared = theirs.intersection(ours.get(f"f:{field}", ()))
        wanted, present = desired.get(field) or {}, live.get(field, {})
        if left := {k: v for k, v in present.items() if f"f:{k}" in shared and k not in wanted}:
            lingering[field] = left
    return lingering


def field_names(changes: Iterable[Keys]) -> list[str]:
    """For the audit trail, where our own marks would be noise."""
    theirs = (keys for keys in changes if keys[-1] not in marks.OWNERSHIP)
    return [format_keys(keys)[:200] for keys in islice(theirs, MAX_NAMES)]


def is_managed_by(obj: Object, manager: str) -> bool:
    return any(entry.get("manager") == manager for entry in _entries(obj))


def is_created_by(obj: Object, manager: str) -> bool:
    """Whether `manager` last applied `obj` as it came to be. Edits by others keep that time."""
    born = obj["metadata"].get("creationTimestamp")
    applied = next((e.get("time") for e in _entries(obj) if _is_applier(e, manager)), None)
    if not (born and applied):
        return False
    # The server stamps the apply first, and a new second may begin before it stamps the object.
    delay = datetime.fromisoformat(born) - datetime.fromisoformat(applied)
    return timedelta(0) <= delay <= timedelta(seconds=1)


def content_managers(obj: Object) -> set[str]:
    """Who owns any field outside `metadata` and `status`."""
    return {
        entry.get("manager", "")
        for entry in _entries(obj)
        if entry.get("fieldsV1", {}).keys() - {"f:metadata", "f:status"}
    }


def _entries(obj: Object) -> list[Object]:
    entries: list[Object] = obj["metadata"].get("managedFields") or []
    return entries


def _is_applier(entry: Object, manager: str) -> bool:
    return (entry.get("manager"), entry.get("operation")) == (manager, "Apply")


def _owned_by(obj: Object, manager: str) -> Object:
    for entry in _entries(obj):
        if _is_applier(entry, manager):
            return entry.get("fieldsV1") or {}
    return {}


def _same(left: Any, right: Any) -> bool:
    """Equality as JSON has it: in Python, `True == 1`."""
    if left != right or isinstance(left, str):
        return bool(left == right)
    return orjson.dumps(left, option=orjson.OPT_SORT_KEYS) == orjson.dumps(
        right, option=orjson.OPT_SORT_KEYS
    )


def _compare(path: Keys, desired: Any, live: Any, owned: Object) -> Iterator[Keys]:
    if not owned.keys() - {"."}:  # owned as a whole
        if not (_same(desired, live) or (desired, live) == (None, "")):  # null in a map of strings
            yield path
    elif isinstance(desired, dict) and isinstance(live, dict):
        yield from _compare_fields(path, desired, live, owned)
    elif not (isinstance(desired, list) and _items_match(desired, live, owned)):
        yield path


def _compare_fields(path: Keys, desired: Object, live: Object, owned: Object) -> Iterator[Keys]:
    for key, value in desired.items():
        if key in live and f"f:{key}" in owned:
            yield from _compare((*path, key), value, live[key], owned[f"f:{key}"])
        elif value not in _EMPTY or not _is_settled((*path, key), value, live, owned):
            yield (*path, key)
    yield from ((*path, key[2:]) for key in owned if key != "." and key[2:] not in desired)


def _is_settled(path: Keys, empty: Any, parent: Object, owned: Object) -> bool:
    """Whether applying an empty value that has left no trace would again leave none."""
    if path[-1] in parent:
        return _same(empty, parent[path[-1]])
    return len(path) == 1 and f"f:{path[-1]}" in owned  # built-in kinds omit an empty `data`


def _items_match(desired: list[Any], live: Any, owned: Object) -> bool:
    """Compare a list whose items are owned one by one, by key ("k:") or by value ("v:")."""
    members = {name: fields for name, fields in owned.items() if name != "."}
    if not isinstance(live, list) or len(members) != len(desired):
        return False
    if all(name.startswith("v:") for name in members):
        ours = [orjson.loads(name[2:]) for name in members]
        return [item for item in live if item in ours] == desired
    keys = sorted(orjson.loads(next(iter(members))[2:]))

    def identity(item: Any) -> bytes:
        return orjson.dumps([item.get(key) for key in keys] if isinstance(item, dict) else None)

    fields = {identity(orjson.loads(name[2:])): value for name, value in members.items()}
    present = [item for item in live if identity(item) in fields]
    return len(present) == len(desired) and not any(
        any(_compare(("[]",), wanted, item, fields[identity(item)]))
        for wanted, item in zip(desired, present, strict=True)
    )
