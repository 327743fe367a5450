"""What an inventory says about its sinks, and a sink about its Secrets."""

from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from pydantic import ValidationError

from kubetempo.api.kollect.common import ObjectRef
from kubetempo.api.kollect.inventory import MAX_SINKS, Inventory, SinkRef
from kubetempo.api.kollect.scope import Scope
from kubetempo.api.kollect.sinks import FAMILIES, SinkResource
from kubetempo.problems import Blocked, describe_invalid
from kubetempo.rules.durations import parse_duration
from kubetempo.rules.inventory.selection import check_reference

_LONGEST_INTERVAL = timedelta(hours=24)


class Reference(NamedTuple):
    family: str
    namespace: str
    name: str
    interval: timedelta | None
    max_bytes: int | None

    def __str__(self) -> str:
        return f"{self.family}/{self.name}"


def references(inventory: Inventory) -> dict[str, Reference]:
    """By FAMILY/NAME."""
    found: dict[str, Reference] = {}
    for family in FAMILIES:
        for position, entry in enumerate(getattr(inventory.spec, f"{family}_sink_refs")):
            try:
                reference = _reference(inventory, family, entry)
                if found.setdefault(str(reference), reference) is not reference:
                    raise ValueError(f"{reference.name} is listed twice")
            except ValueError as error:
                cause = describe_invalid(error) if isinstance(error, ValidationError) else error
                message = f"spec.{family}SinkRefs[{position}]: {cause}"
                raise Blocked("InvalidInventory", message) from None
    if len(found) > MAX_SINKS:
        raise Blocked("InvalidInventory", f"an inventory has at most {MAX_SINKS} sinks")
    return found


def sink_addresses(inventory: Inventory) -> set[tuple[str, str, str]]:
    with suppress(Blocked):  # the pass reports it
        return {reference[:3] for reference in references(inventory).values()}
    return set()


def check_scope(reference: Reference, scope: Scope | None) -> None:
    allowed = getattr(scope.spec, f"{reference.family}_sink_refs") if scope else ()
    if allowed and reference.name not in allowed:
        message = f"it is not in {reference.family}SinkRefs of {scope}. Add it there"
        raise Blocked("ScopeSinkDenied", message)
    check_reference(scope, "SinkNamespaceDenied", "it", reference.namespace)


def interval(
    reference: Reference, sink: SinkResource, inventory: Inventory, scope: Scope | None
) -> timedelta:
    """The first that is set of the ref's, the sink's and the inventory's, raised to the floor."""
    floor = scope.spec.min_export_interval if scope else None
    try:
        stated = parse_interval(sink.spec.export_min_interval or inventory.spec.export_min_interval)
        chosen = stated if reference.interval is None else reference.interval
        return max(chosen, parse_interval(floor or "0"))
    except ValueError as error:
        raise Blocked("InvalidInventory", f"an export interval: {error}") from None


def parse_interval(text: str) -> timedelta:
    if (duration := parse_duration(text)) > _LONGEST_INTERVAL:
        raise ValueError(f"{text} is longer than 24h")
    return duration


def secret_address(sink: SinkResource, ref: ObjectRef) -> tuple[str, str]:
    return ref.namespace or sink.metadata.namespace, ref.name


def secrets_of(sink: SinkResource) -> set[tuple[str, str]]:
    refs = (sink.spec.credentials, sink.spec.tls.ca_secret_ref if sink.spec.tls else None)
    return {secret_address(sink, ref) for ref in refs if ref}


def _reference(inventory: Inventory, family: str, entry: object) -> Reference:
    ref = SinkRef.model_validate(entry if isinstance(entry, dict) else {"name": entry})
    if not 0 < len(name := ref.name.strip()) <= 253 or "/" in name:
        raise ValueError("expected the name of a sink, without a namespace")
    if ref.namespace and inventory.NAMESPACED:
        raise ValueError("a sink must be in the inventory's own namespace")
    text = ref.export_min_interval
    every = None if text is None else parse_interval(text)
    namespace = ref.namespace or inventory.sink_namespace
    return Reference(family, namespace, name, every, ref.max_export_bytes)
