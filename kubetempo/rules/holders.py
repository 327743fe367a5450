"""A target has one holder. These tell who that is, and whether a sync made its target."""

from kubetempo.api import marks
from kubetempo.api.objects import Object, annotations_of, labels_of, uid_of
from kubetempo.api.resourcesync import Origin, ResourceSync
from kubetempo.rules.fields import content_managers, is_managed_by


def replica_source(obj: Object) -> str | None:
    """The namespace of the source that `obj` is a replica of."""
    is_replica = labels_of(obj).get(marks.REPLICA) == "true"
    return (is_replica and annotations_of(obj).get(marks.REPLICA_SOURCE)) or None


def marked_holder(obj: Object) -> str | None:
    """The replication or preview whose marks `obj` bears, in words. Syncs leave no mark."""
    if source := replica_source(obj):
        return f"the replication from namespace {source}"
    labels = labels_of(obj)
    if marks.PREVIEW_NAME in labels and marks.PREVIEW_NAMESPACE in labels:
        return f"ShareKube {labels[marks.PREVIEW_NAMESPACE]}/{labels[marks.PREVIEW_NAME]}"
    return None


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
    return Origin.CREATED if (interrupted or inherited) and only_ours else Origin.ADOPTED
