"""What writes do to an object, for a dry run in which the server cannot be asked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kubetempo.api.objects import Object
from kubetempo.rules.paths import Keys

_SERVER_FIELDS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


class Difference(NamedTuple):
    """`None` stands for a field that is absent."""

    path: Keys
    before: Any
    after: Any


def merged(obj: Any, patch: Any) -> Any:
    """A JSON merge patch (RFC 7386)."""
    if not isinstance(patch, dict):
        return patch
    base = obj if isinstance(obj, dict) else {}
    changed = {key: merged(base.get(key), value) for key, value in patch.items()}
    return {k: v for k, v in (base | changed).items() if k not in patch or v is not None}


def applied(live: Object, body: Object, manager: str) -> Object:
    """A server-side apply, but for defaults and shared ownership, and with every list atomic."""
    body = body | {"metadata": without_server_fields(body["metadata"])}
    ours = {"manager": manager, "operation": "Apply"}
    entries = live.get("metadata", {}).get("managedFields") or []
    earlier = [entry for entry in entries if ours.items() <= entry.items()]
    result: Object = merged(pruned(live, earlier[0]["fieldsV1"] if earlier else {}, body), body)
    content = {key: value for key, value in body.items() if key not in ("apiVersion", "kind")}
    content["metadata"] = {
        key: value for key, value in body["metadata"].items() if key not in ("name", "namespace")
    }
    owned = ours | {"fieldsV1": field_set({k: v for k, v in content.items() if v != {}})}
    result["metadata"]["managedFields"] = [*(e for e in entries if e not in earlier), owned]
    return result


def field_set(value: Any) -> Object:
    """The fields of `value`, in the notation of `managedFields`."""
    return {f"f:{k}": field_set(v) for k, v in value.items()} if isinstance(value, dict) else {}


def pruned(obj: Object, owned: Object, wanted: Object) -> Object:
    """`obj` without the `owned` fields that `wanted` no longer has."""
    kept = {}
    for key, value in obj.items():
        if (fields := owned.get(f"f:{key}")) is None:
            kept[key] = value
        elif isinstance(value, dict):
            inner = wanted.get(key)
            left = pruned(value, fields, inner if isinstance(inner, dict) else {})
            if left or key in wanted:
                kept[key] = left
        elif key in wanted:
            kept[key] = value
    return kept


def differences(before: Object | None, after: Object | None) -> list[Difference]:
    """In the content, which leaves out the identity, the status and the server's fields."""
    return list(_compare((), _content(before), _content(after)))


def _content(obj: Object | None) -> Object:
    if obj is None:
        return {}
    metadata = without_server_fields(obj["metadata"]) | {"name": None, "namespace": None}
    return obj | {"apiVersion": None, "kind": None, "status": None, "metadata": metadata}


def without_server_fields(metadata: Object) -> Object:
    return {key: value for key, value in metadata.items() if key not in _SERVER_FIELDS}


def _compare(path: Keys, before: Any, after: Any) -> Iterator[Difference]:
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        old, new = before or {}, after or {}
        for key in sorted(old.keys() | new.keys()):
            yield from _compare((*path, key), old.get(key), new.get(key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _compare((*path, str(index)), *pair)
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield Difference(path, before, after)
