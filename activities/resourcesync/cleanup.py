"""What becomes of a target when its sync is deleted."""

from contextlib import suppress

from activities import copies
from activities.resourcesync.conflicts import other_holder
from activities.resourcesync.view import SyncView
from kubetempo.api import marks
from kubetempo.api.objects import Object, tombstone, uid_of
from kubetempo.api.resourcesync import Origin, ResourceSync
from kubetempo.contract import Outcome, State
from kubetempo.kube.client import Place
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.holders import origin_of
from kubetempo.rules.syncgraph import address

_FOREGROUND = "foregroundDeletion"


async def clean_up(view: SyncView, may_repeat: bool) -> Outcome:
    sync = view.sync
    if not sync.has_finalizer:
        return Outcome(State.GONE, "Deleted", "nothing is left to clean up")
    forced = sync.has_flag(marks.FORCE_DELETE)
    try:
        outcome = await _release_target(view)
    except Exception as error:
        problem = as_problem(error)
        if copies.is_conflict(problem) and may_repeat:
            raise
        if not forced:
            # Never `Blocked`: whatever holds up a deletion deserves another look.
            raise Problem(
                problem.reason, f"{problem.message}. {view.record.way_out(marks.FORCE_DELETE)}"
            ) from None
        outcome = Outcome(State.GONE, "ForceDeleted", f"let go although: {problem.message}")
    if outcome.state is State.GONE:
        await view.record.let_go()
    return outcome


async def protect(view: SyncView) -> None:
    """Disown a target that must outlive its sync. A pass that writes the target needs no help."""
    sync, record = view.sync, view.status.target
    kept = sync.has_flag(marks.DISABLE_TARGET_DELETION)
    adopted = record is not None and record.origin is Origin.ADOPTED
    if sync.spec.target.cluster is None and (kept or adopted or sync.is_inherited):
        with suppress(Blocked):  # no such target can exist
            place = await view.locate("target")
            target = await view.read("target")
            if target and (kept or origin_of(target, sync) is Origin.ADOPTED):
                await _disown(view, place, target)


async def _disown(view: SyncView, place: Place, target: Object) -> None:
    """Take our owner reference off a target, or the garbage collector would delete it."""
    owners = target["metadata"].get("ownerReferences") or []
    others = [owner for owner in owners if owner["uid"] != view.sync.metadata.uid]
    if others != owners:
        view.saw("target", await copies.unmark(place, target, {"ownerReferences": others or None}))
        view.counts = {"released": 1}


async def _release_target(view: SyncView) -> Outcome:
    sync = view.sync
    if not _may_have_work(sync):
        return Outcome(State.GONE, "TargetKept", "the target, if there is one, stays")
    try:
        place = await view.locate("target")
        target = await view.read("target")
    except Problem as problem:
        # In this cluster a kind without a definition has no objects. Elsewhere a proxy may lie.
        if problem.reason in ("UnknownKind", "InvalidName") and sync.spec.target.cluster is None:
            return Outcome(State.GONE, "TargetDeleted", problem.message)
        raise
    if target is None:
        return Outcome(State.GONE, "TargetDeleted", f"{place} is gone")
    if why := await _reason_to_keep(view, target):
        await _disown(view, place, target)
        return Outcome(State.GONE, "TargetKept", f"{place} stays: {why}")
    return await _delete(view, place, target)


def _may_have_work(sync: ResourceSync) -> bool:
    """Whether the target needs looking at. If not, a dead cluster holds nothing up."""
    origin = sync.record.origin
    deletable = (
        origin in (Origin.CREATING, Origin.CREATED)
        or sync.is_inherited
        or sync.has_flag(marks.DELETE_ADOPTED_TARGET)
    )
    if sync.spec.target.cluster:
        return deletable and not sync.has_flag(marks.DISABLE_TARGET_DELETION)
    return deletable or sync.record.uid is not None  # it may bear Sinker's owner reference


async def _reason_to_keep(view: SyncView, target: Object) -> str | None:
    sync = view.sync
    if sync.has_flag(marks.DISABLE_TARGET_DELETION):
        return f"{marks.DISABLE_TARGET_DELETION} is set"
    same_address = address(sync, sync.spec.source) == address(sync, sync.spec.target)
    if same_address or uid_of(target) == sync.observed.source_uid:
        return "it is also the source"
    if origin_of(target, sync) is Origin.ADOPTED and not sync.has_flag(marks.DELETE_ADOPTED_TARGET):
        return "this sync did not create it"
    if holder := await other_holder(view, target):
        return f"it is held by {holder}"
    try:
        view.check_rights("target")
    except Blocked as refusal:
        return refusal.message
    return None


async def _delete(view: SyncView, place: Place, target: Object) -> Outcome:
    has_finalizers = bool(target["metadata"].get("finalizers"))
    lingering = await copies.remove(place, target, "Background" if has_finalizers else "Foreground")
    if lingering is not target:
        view.counts = {"deleted": 1}
    if lingering is None:
        view.expect("target", tombstone(uid_of(target)))
        return Outcome(State.GONE, "TargetDeleted", f"{place} is deleted")
    view.saw("target", lingering)
    waiting = copies.still_terminating(place, lingering)
    routine = lingering["metadata"].get("finalizers") == [_FOREGROUND]
    if routine and not view.sync.has_flag(marks.FORCE_DELETE) and lingering is not target:
        return Outcome(State.DELETING, waiting.reason, waiting.message)
    raise waiting
