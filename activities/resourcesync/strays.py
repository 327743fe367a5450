"""A create cannot be conditional on its sync, so that of a slow worker may follow the clean-up."""

from activities import copies
from kubetempo.api import marks
from kubetempo.api.objects import Object, is_terminating, uid_of
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.kube.client import Client, Place, Selection

_LOOK_BACK_SECONDS = 2


async def remove_if_stray(home: Client, sync: ResourceSync, place: Place, created: Object) -> None:
    """Delete the target just created if its sync was deleted meanwhile, and did not keep it."""
    last = await _if_deleted(home, sync)
    if last is None or ResourceSync.model_validate(last).has_flag(marks.DISABLE_TARGET_DELETION):
        return
    if (live := await place.get()) and uid_of(live) == uid_of(created):
        await copies.remove(place, live)


async def _if_deleted(home: Client, sync: ResourceSync) -> Object | None:
    """The sync as it was last. `None` if it lives, or the server has forgotten how it ended."""
    metadata = sync.metadata
    place = await home.place(sync.KIND, metadata.namespace, metadata.name)
    if (found := await place.get()) and uid_of(found) == metadata.uid:
        return found if is_terminating(found) else None
    selection = Selection(home, place.resource, place.namespace, place.name)
    async with selection.watch(metadata.resource_version, _LOOK_BACK_SECONDS) as events:
        async for event in events:
            if event["type"] == "DELETED":
                last: Object = event["object"]
                return last
    return None
