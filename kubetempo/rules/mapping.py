"""Builds a sync's target from its source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from kubetempo.api import marks
from kubetempo.api.objects import Kind, Object, kind_of
from kubetempo.api.resourcesync import MAX_MAPPINGS, Mapping
from kubetempo.config import Cleaning
from kubetempo.problems import Blocked
from kubetempo.rules.budget import Budget
from kubetempo.rules.cleaning import clean, refuse_uncopyable
from kubetempo.rules.paths import Keys, SourcePath, destination_path, format_keys, source_path

MAX_BYTES = 3 * 1024 * 1024  # the largest request that an API server takes
_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


@dataclass(frozen=True)
class Route:
    """A parsed mapping. An empty `destination` means that the value becomes the target."""

    source: SourcePath
    destination: Keys


WHOLE_COPY = Route(SourcePath(()), ())


@dataclass
class Mapped:
    content: Object
    unmatched: list[str] = field(default_factory=list)
    """The mappings whose source path matched nothing, and so gave null."""


def parse_routes(mappings: Sequence[Mapping]) -> list[Route]:
    if len(mappings) > MAX_MAPPINGS:
        raise Blocked("InvalidMapping", f"a sync may have at most {MAX_MAPPINGS} mappings")
    budget = Budget()
    return [_parse_route(position, mapping, budget) for position, mapping in enumerate(mappings)]


def map_source(source: Object, routes: Sequence[Route], kind: Kind, cleaning: Cleaning) -> Mapped:
    """The content of a target of the given kind. `source` is not changed."""
    if not routes:
        return Mapped(clean(source, cleaning))
    mapped, size, budget = Mapped({"metadata": {}}), 0, Budget()
    for position, route in enumerate(routes):
        if not route.source.steps:
            refuse_uncopyable(source)
        try:
            values = route.source.find(source, budget=budget)
        except ValueError as error:
            raise _invalid(position, "fromFieldPath", str(error)) from None
        if len(values) > 1:
            raise _invalid(position, "fromFieldPath", f"it matches {len(values)} values, not one")
        if not values:
            mapped.unmatched.append(f"mappings[{position}].fromFieldPath")
        # A private copy, since later mappings write into it.
        encoded = orjson.dumps(values[0] if values else None)
        if (size := size + len(encoded)) > MAX_BYTES:
            raise _invalid(position, "fromFieldPath", "the mapped values add up to over 3 MiB")
        if route.destination:
            _place(position, mapped.content, route.destination, orjson.loads(encoded))
        else:
            mapped = Mapped(_unwrap(position, orjson.loads(encoded), kind, cleaning))
    mapped.content["metadata"] = _checked_metadata(mapped.content["metadata"])
    return mapped


def _invalid(position: int, path: str, cause: str) -> Blocked:
    return Blocked("InvalidMapping", f"spec.mappings[{position}].{path}: {cause}")


def _parse_route(position: int, mapping: Mapping, budget: Budget) -> Route:
    if mapping.from_field_path is None and mapping.to_field_path is None:
        raise _invalid(position, "fromFieldPath", "a mapping needs this, toFieldPath or both")
    try:
        budget.check()
        source = source_path(mapping.from_field_path or "")
    except ValueError as error:
        raise _invalid(position, "fromFieldPath", str(error)) from None
    if mapping.to_field_path is None:
        return Route(source, ())
    try:
        return Route(source, _parse_destination(mapping.to_field_path))
    except ValueError as error:
        raise _invalid(position, "toFieldPath", str(error)) from None


def _parse_destination(text: str) -> Keys:
    if not text.strip():
        raise ValueError("it is empty; leave it out to make the selected object the target")
    match keys := destination_path(text):
        case ("metadata", key, *_) if key in _WRITABLE_METADATA:
            return keys
        case ("apiVersion" | "kind" | "metadata", *_):
            raise ValueError(
                f"{format_keys(keys)} comes from the target's reference or the API server; "
                f"of metadata, a mapping may write {', '.join(_WRITABLE_METADATA)}"
            )
    return keys


def _place(position: int, target: Object, keys: Keys, value: Any) -> None:
    for depth, key in enumerate(keys[:-1], start=1):
        target = target.setdefault(key, {})
        if not isinstance(target, dict):
            cause = f"an earlier mapping set {format_keys(keys[:depth])}, and not to an object"
            raise _invalid(position, "toFieldPath", cause)
    target[keys[-1]] = value


def _unwrap(position: int, value: Any, kind: Kind, cleaning: Cleaning) -> Object:
    if not isinstance(value, dict) or kind_of(value) != kind:
        raise _invalid(
            position,
            "fromFieldPath",
            "without toFieldPath it must select an object with "
            f"apiVersion: {kind.api_version} and kind: {kind.kind}, like the target's",
        )
    try:
        return clean(value | {"metadata": value.get("metadata") or {}}, cleaning)
    except (AttributeError, TypeError):  # no API server has validated an embedded object
        cause = f"the selected object is not a well-formed {kind.kind}"
        raise _invalid(position, "fromFieldPath", cause) from None


def _checked_metadata(metadata: Object) -> Object:
    checked = {}
    for key, value in metadata.items():
        if value is None:
            continue
        if key in ("labels", "annotations"):
            if not isinstance(value, dict):
                raise Blocked("InvalidMapping", f"metadata.{key} must be mapped from an object")
            value = {name: text for name, text in value.items() if name not in marks.OWNERSHIP}
        elif not isinstance(value, list):
            raise Blocked("InvalidMapping", f"metadata.{key} must be mapped from a list")
        checked[key] = value
    return checked
