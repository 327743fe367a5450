"""What a ShareKube asks for: when it ends, what each copy holds, and which objects are its own."""

import hashlib
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from kubetempo.api import marks
from kubetempo.api.objects import Kind, Object, annotations_of, labels_of
from kubetempo.api.sharekube import AccessControl, Needs, ShareKube
from kubetempo.config import Cleaning
from kubetempo.problems import Blocked
from kubetempo.rules import dependencies
from kubetempo.rules.cleaning import clean
from kubetempo.rules.durations import parse_duration
from kubetempo.rules.fields import is_managed_by
from kubetempo.rules.globs import matches_any, namespace_patterns
from kubetempo.rules.holders import check_takeover
from kubetempo.rules.removals import Removals

_NAMESPACE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_SERVICE = Kind("v1", "Service")
_NOT_FOR_PREVIEWS = {
    # With these a copy would take the original's data or addresses.
    dependencies.CLAIM: ("dataSource", "dataSourceRef", "selector"),
    _SERVICE: ("externalIPs", "loadBalancerIP"),
    # A deleted copy returns, so a Job that deletes itself would run for ever.
    Kind("batch/v1", "Job"): ("ttlSecondsAfterFinished",),
}


class Entry(NamedTuple):
    """One source."""

    kind: Kind
    namespace: str
    name: str
    optional: bool = False

    def __str__(self) -> str:
        return f"{self.kind.kind}/{self.namespace}/{self.name}"

    @property
    def source_subject(self) -> str:
        return f"source {self}"

    @property
    def copy_subject(self) -> str:
        return copy_subject(self.kind, self.name)


def copy_subject(kind: Kind, name: str) -> str:
    """What hints call a copy."""
    return f"copy {kind.kind}/{name}"


def deadline(ttl: str, began: datetime) -> datetime:
    """In whole seconds, as status has it."""
    try:
        lifetime = parse_duration(ttl)
    except ValueError as error:
        raise Blocked("InvalidTTL", f"spec.ttl: {error}") from None
    if not lifetime:
        raise Blocked("InvalidTTL", "spec.ttl: it must be longer than zero, such as 1h")
    return began + timedelta(seconds=ceil(lifetime.total_seconds()))


def check_access(preview: ShareKube, role: str, namespace: str) -> None:
    """Can this be one of the preview's `Source` or `Target` namespaces, by its own lists?"""
    if not _NAMESPACE_NAME.fullmatch(namespace):
        rule = "Use up to 63 lower-case letters, digits and inner dashes"
        raise Blocked("InvalidName", f"{namespace[:80]!r} cannot name a namespace. {rule}")
    lists = preview.spec.access_control or AccessControl()
    listed = (
        lists.allowed_source_namespaces if role == "Source" else lists.allowed_target_namespaces
    )
    entries = [entry.strip().lower() for entry in listed]
    patterns = namespace_patterns(entries)
    stems = (pattern.removesuffix("-*") for pattern in patterns)  # preview-* admits preview
    if entries and namespace not in entries and not matches_any(namespace, (*patterns, *stems)):
        field = f"spec.accessControl.allowed{role}Namespaces"
        raise Blocked("NotAllowed", f"namespace {namespace} is not in {field}. Add it there")


def needs_of(entry: Entry, workload: Object) -> Needs:
    named = sorted(
        (str(Entry(kind, entry.namespace, name)), optional)
        for (kind, name), optional in dependencies.references(workload).items()
    )
    return Needs(
        workload=str(entry),
        required=tuple(name for name, optional in named if not optional),
        optional=tuple(name for name, optional in named if optional),
    )


def needed_entries(needs: Sequence[Needs]) -> list[Entry]:
    """The required ones first, so that they win where an object is needed twice."""

    def entry(text: str, optional: bool) -> Entry:
        kind, namespace, name = text.split("/", 2)
        return Entry(Kind("v1", kind), namespace, name, optional)

    required = [entry(text, False) for each in needs for text in each.required]
    return required + [entry(text, True) for each in needs for text in each.optional]


def owner_labels(preview: ShareKube) -> dict[str, str]:
    name = preview.metadata.name
    if len(name) > 63:  # the most that a label's value holds
        name = f"{name[:46]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return {marks.PREVIEW_NAME: name, marks.PREVIEW_NAMESPACE: preview.metadata.namespace}


def manager_of(preview: ShareKube) -> str:
    """Labels can be copied, and two clusters can have the same ShareKube. A uid is unique."""
    return f"sharekube/{preview.metadata.uid}"


def is_made_by(obj: Object, preview: ShareKube) -> bool:
    return _is_labelled(obj, preview) and is_managed_by(obj, manager_of(preview))


def check_ours(obj: Object, called: str, preview: ShareKube) -> None:
    """A preview writes over nothing that it has not made."""
    if not _is_labelled(obj, preview):
        check_takeover(obj, called, overwrite=False)
    elif not is_made_by(obj, preview):
        cause = "has this ShareKube's labels, but another made it"
        raise Blocked("TargetExists", f"{called} {cause}. Delete it to get a copy")


def _is_labelled(obj: Object, preview: ShareKube) -> bool:
    return owner_labels(preview).items() <= labels_of(obj).items()


def is_copy_of(obj: Object, entry: Entry) -> bool:
    return annotations_of(obj).get(marks.PREVIEW_SOURCE, str(entry)) == str(entry)


def awaits_refresh(obj: Object, preview: ShareKube) -> bool:
    wanted = preview.metadata.annotations.get(marks.REFRESH)
    return bool(wanted) and annotations_of(obj).get(marks.REFRESHED) != wanted


def build_copy(
    source: Object,
    entry: Entry,
    preview: ShareKube,
    removals: Removals,
    cleaning: Cleaning,
) -> Object:
    copy = clean(source, cleaning)
    if unwanted := _NOT_FOR_PREVIEWS.get(entry.kind):
        copy["spec"] = {key: value for key, value in copy["spec"].items() if key not in unwanted}
    if entry.kind == _SERVICE and copy["spec"].get("type") == "ClusterIP":
        copy["spec"].pop("externalTrafficPolicy", None)  # valid only with external addresses
    copy = removals.applied_to(copy, entry.kind)
    metadata = copy.setdefault("metadata", {})
    metadata["labels"] = labels_of(copy) | owner_labels(preview)
    metadata["annotations"] = annotations_of(copy) | {marks.PREVIEW_SOURCE: str(entry)}
    if refresh := preview.metadata.annotations.get(marks.REFRESH):
        metadata["annotations"][marks.REFRESHED] = refresh
    return copy
