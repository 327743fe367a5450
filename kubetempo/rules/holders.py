"""A target has one holder. These tell who that is, and whether a sync made its target."""

from kubetempo.api import marks
from kubetempo.api.objects import Object, labels_of, uid_of
from kubetempo.api.resourcesync import Origin, ResourceSync
from kubetempo.problems import Blocked
from kubetempo.rules.fields import content_managers, is_created_by, is_managed_by
from kubetempo.rules.replication import is_source, replica_source


def marked_holder(obj: Object) -> str | None:
    """The replication or preview whose marks `obj` bears, in words. Syncs leave no mark."""
    if source := replica_source(obj):
        return f"the replication from namespace {source}"
    labels = labels_of(obj)
    if marks.PREVIEW_NAME in labels and marks.PREVIEW_NAMESPACE in labels:
        return f"ShareKube {labels[marks.PREVIEW_NAMESPACE]}/{labels[marks.PREVIEW_NAME]}"
    return None


def check_takeover(obj: Object, called: str, overwrite: bool) -> None:
    """May a replication or a preview write over `obj`, which is not its own?"""
    holder = marked_holder(obj)
    if not holder and is_managed_by(obj, marks.SYNC_MANAGER):
        holder = "a ResourceSync"
    if not holder and is_source(obj):
        holder = "its own replication, whose source it is"
    if holder:
        raise Blocked("TargetHeld", f"{called} is held by {holder}")
    if not overwrite:
        raise Blocked(
            "TargetExists", f"{called} exists already and is left alone. Delete it to get a copy"
        )


def origin_of(target: Object, sync: ResourceSync) -> Origin:
    """Whether `sync` created `target`. In doubt it did not, and the target outlives it."""
    record = sync.record
    if record.uid == uid_of(target) and record.origin in (Origin.CREATED, Origin.ADOPTED):
        return record.origin
    interrupted = record.origin is Origin.CREATING and record.uid != uid_of(target)
    inherited = (
        sync.is_inherited
        and target["metadata"].get("creationTimestamp", "") >= sync.metadata.creation_timestamp
    )
    only_ours = is_managed_by(target, marks.SYNC_MANAGER) and (
        content_managers(target) <= {marks.SYNC_MANAGER}
    )
    ours = ((interrupted or inherited) and only_ours) or (
        interrupted and _shows_birth(target, sync)
    )
    return Origin.CREATED if ours else Origin.ADOPTED


def _shows_birth(target: Object, sync: ResourceSync) -> bool:
    """Traces of a create that outlast edits. A sync records an adoption before it writes."""
    owners = {owner["uid"] for owner in target["metadata"].get("ownerReferences") or ()}
    return sync.metadata.uid in owners or is_created_by(target, marks.SYNC_MANAGER)
