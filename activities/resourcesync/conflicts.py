"""Refuses a sync whose target belongs to another, or that would chase its own tail."""

from activities.resourcesync.view import SyncView
from kubetempo.api.objects import Object, uid_of
from kubetempo.api.resourcesync import ResourceSync, TargetRecord
from kubetempo.kube.client import Place
from kubetempo.problems import Blocked
from kubetempo.rules.feedback import feeds_back
from kubetempo.rules.holders import marked_holder
from kubetempo.rules.syncgraph import address, seniority


async def other_holder(view: SyncView, target: Object | None) -> str | None:
    """Who has a better claim to the target than this sync, in words."""
    if target and (holder := marked_holder(target)):
        return holder
    await view.context.syncs.caught_up_with(view.sync)
    rivals = view.context.syncs.graph.rivals(view.sync, uid_of(target) if target else "")
    senior = await _seniors(view, rivals, first_only=True)
    return f"the older {senior[0]}" if senior else None


async def refuse_conflicts(
    view: SyncView, source: Object | None, target: Object | None, place: Place
) -> None:
    sync = view.sync
    same_uid = source and target and uid_of(source) == uid_of(target)
    if same_uid or address(sync, sync.spec.source) == address(sync, sync.spec.target):
        raise Blocked("SourceIsTarget", f"{place} is both the source and the target")
    if holder := await other_holder(view, target):
        message = f"{place} is held by {holder}. Delete one of the two, or choose another target"
        raise Blocked("TargetHeld", message)
    record = TargetRecord(uid=uid_of(target)) if target else sync.record
    current = sync.model_copy(update={"status": view.status.model_copy(update={"target": record})})
    circle = view.context.syncs.graph.circle(current)
    if circle and feeds_back(current, seniors := await _seniors(view, circle)):
        names = ", ".join(map(str, seniors[:5]))
        raise Blocked(
            "FeedbackLoop",
            f"what this sync writes to {place} would come back to its source through the older "
            f"{names}. Map different fields in each direction, or delete one sync",
        )


async def _seniors(
    view: SyncView, others: list[ResourceSync], first_only: bool = False
) -> list[ResourceSync]:
    """Those of `others` that outrank this sync, read afresh: the graph may lag behind."""
    seniors, home = [], view.context.home
    for other in others:
        if other.metadata.creation_timestamp > view.sync.metadata.creation_timestamp:
            break
        place = await home.place(other.KIND, other.metadata.namespace, other.metadata.name)
        if (found := await place.get()) and uid_of(found) == other.metadata.uid:
            fresh = ResourceSync.model_validate(found)
            stands = fresh.is_active and fresh.reason != "NotGranted"  # no right, so no claim
            if stands and seniority(fresh) < seniority(view.sync):
                seniors.append(fresh)
        if seniors and first_only:
            break
    return seniors
