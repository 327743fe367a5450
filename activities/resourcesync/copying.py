"""Makes a sync's target follow its source."""

import asyncio

from activities import copies
from activities.resourcesync.conflicts import refuse_conflicts
from activities.resourcesync.strays import remove_if_stray
from activities.resourcesync.view import SyncView
from kubetempo.api import marks
from kubetempo.api.objects import Object, uid_of
from kubetempo.api.resourcesync import Origin
from kubetempo.contract import Outcome, State
from kubetempo.kube.client import Place
from kubetempo.problems import Blocked
from kubetempo.rules import grants
from kubetempo.rules.fields import field_names
from kubetempo.rules.holders import origin_of
from kubetempo.rules.mapping import map_source, parse_routes


async def copy(view: SyncView) -> Outcome:
    sync, config = view.sync, view.context.config
    routes = parse_routes(sync.spec.mappings)
    source_place, target_place = await view.locate("source"), await view.locate("target")
    view.check_rights("source")
    view.check_rights("target")
    source, target = await asyncio.gather(view.read("source"), view.read("target"))
    await _claim(view, source, target, target_place)
    if source is None:
        fix = "Create it, or check its name in spec.source"
        raise Blocked("SourceNotFound", f"the source, {source_place}, does not exist. {fix}")

    mapped = map_source(source, routes, target_place.resource.kind, config.cleaning)
    if sync.spec.target.cluster is None:
        grants.check_annotations(sync.metadata.namespace, mapped.content, config)
    await _write(view, target_place, mapped.content, target)

    message = f"{target_place} follows {source_place}"
    if mapped.unmatched:
        message += f"; null was written for what matches nothing: {', '.join(mapped.unmatched[:5])}"
    return Outcome(State.READY, "Synced", message)


async def _claim(
    view: SyncView, source: Object | None, target: Object | None, place: Place
) -> None:
    """Note which objects these are and, unless the target is another's, how we came by it."""
    if source:
        view.status = view.status.model_copy(update={"source_uid": uid_of(source)})
    try:
        await refuse_conflicts(view, source, target, place)
    except Blocked:
        if target and uid_of(target) != view.sync.record.uid:
            view.note_target(uid_of(target), None)  # ties us to the holder, by whatever address
        raise
    if target:
        view.note_target(uid_of(target), origin_of(target, view.sync))


def _is_owner(view: SyncView, place: Place) -> bool:
    """Whether the garbage collector should take the target along with the sync."""
    sync, record = view.sync, view.status.target
    return (
        sync.spec.target.cluster is None
        and place.resource.namespaced
        and not sync.has_flag(marks.DISABLE_TARGET_DELETION)
        and record is not None
        and record.origin is not Origin.ADOPTED
    )


async def _write(view: SyncView, place: Place, content: Object, target: Object | None) -> None:
    async def record_intent() -> None:
        view.note_target(view.sync.record.uid, Origin.CREATING)
        await view.save()

    async def confirm(created: Object) -> None:
        view.note_target(uid_of(created), Origin.CREATED)
        await remove_if_stray(view.context.home, view.sync, place, created)

    # Clean-up must find the finalizer and the origin, whenever this pass is cut short.
    await (view.save() if target else record_intent())
    if _is_owner(view, place):
        owner = view.sync.reference() | {"controller": False, "blockOwnerDeletion": True}
        content["metadata"].setdefault("ownerReferences", []).append(owner)
    ours = view.sync.record.origin is Origin.CREATED
    written = await copies.write(
        place,
        content,
        target,
        marks.SYNC_MANAGER,
        ours=ours,
        before_create=record_intent,
        after_create=confirm,
    )
    view.saw("target", written.obj)
    if not view.counts or written.action != "unchanged":  # a repeated attempt hides no write
        view.counts, view.fields = {written.action: 1}, field_names(written.changes)
