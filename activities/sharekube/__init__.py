"""The activity of a ShareKube: one pass, which copies, or clears away what has been copied."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime

from activities.boundary import run_pass
from activities.copies import ATTEMPTS, is_conflict
from activities.sharekube.copying import Copier
from activities.sharekube.inheritance import inherit
from activities.sharekube.permissions import Permissions
from activities.sharekube.stock import Stock
from activities.sharekube.view import PreviewView
from activities.tally import Tally
from kubetempo.api import marks
from kubetempo.api.objects import version_of
from kubetempo.api.sharekube import Phase, ShareKube
from kubetempo.context import Context
from kubetempo.contract import Outcome, PassRequest, State, subjects
from kubetempo.kube.client import Place
from kubetempo.kube.previews import Shareable
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.conditions import timestamp
from kubetempo.rules.preview import deadline


class PreviewActivities:
    def __init__(self, context: Context, new_tally: Callable[[], Tally] = Tally) -> None:
        self._context = context
        self._new_tally = new_tally
        self._permissions = Permissions(context.home)

    async def preview(self, request: PassRequest) -> Outcome:
        # A worker that wakes from a freeze has its pass cancelled, but must see to what it created.
        work = asyncio.shield(self._pass(request))
        return await run_pass(request.key, work, self._context.echoes)

    async def _pass(self, request: PassRequest) -> Outcome:
        """A create cannot be conditional on the ShareKube, so it may land after a clean-up.

        An attempt that has created anything therefore counts only if the ShareKube still stands as
        it did. If not, the next one answers for those copies too.
        """
        key, tally = request.key, self._new_tally()
        place = await self._context.home.place(ShareKube.KIND, key.namespace, key.name)
        creator: PreviewView | None = None
        for attempts_left in reversed(range(ATTEMPTS)):
            view = None
            try:
                if not (view := await self._load(place, tally, creator)):
                    return Outcome(State.GONE, "Deleted", "the ShareKube no longer exists")
                outcome = await self._advance(view, request)
                if view.has_created:
                    await _confirm(view, place)
                break
            except Problem as problem:
                creator = view if view and view.has_created else creator
                if not (attempts_left and (creator or is_conflict(problem))):
                    raise
            # What was written stays in the count. The rest is found out again.
            tally.refusals.clear()
            del tally.counts["unchanged"], tally.counts["refused"]
        outcome.seen = tally.seen
        return outcome

    async def _load(
        self, place: Place, tally: Tally, creator: PreviewView | None
    ) -> PreviewView | None:
        found = await place.get()
        view = PreviewView(self._context, place, found, tally) if found else None
        if view and view.status.locations is None and view.preview.has_finalizer:
            await inherit(view)
        if creator:
            same = view and view.preview.metadata.uid == creator.preview.metadata.uid
            if view and same and view.preview.is_active:
                view.add_locations(creator.locations)
            elif (cleared := await _clear(creator, "Deleted", "copies were made too late")).failed:
                raise Problem(cleared.reason, cleared.message)
        return view

    async def _advance(self, view: PreviewView, request: PassRequest) -> Outcome:
        if view.preview.metadata.deletion_timestamp:
            return await _delete(view)
        bad_ttl = _set_deadline(view)
        if view.is_due:
            return await _expire(view)
        if bad_ttl:
            outcome, phase = Outcome.of(bad_ttl), Phase.ERROR
        elif view.preview.has_flag(marks.SUSPEND):
            outcome, phase = Outcome.suspended(), None
        else:
            outcome, phase = await self._copy(view, request)
        outcome.deadline = view.deadline
        await view.report(outcome, phase)
        return outcome

    async def _copy(self, view: PreviewView, request: PassRequest) -> tuple[Outcome, Phase]:
        try:
            shareable = await Shareable.discover(self._context.home, self._context.config)
            await Copier(view, shareable, _changed(view, request)).run(self._permissions)
        except Exception as error:
            if is_conflict(problem := as_problem(error)):
                raise
            return Outcome.of(problem), Phase.ERROR
        copied = len(view.status.copied_resources or ())
        outcome = view.tally.outcome(
            "AllResourcesCopied", f"{copied} copied to {view.target_name}", counted=False
        )
        if outcome.failed:
            return outcome, Phase.PARTIAL if copied else Phase.ERROR
        return outcome, Phase.READY


async def _confirm(view: PreviewView, place: Place) -> None:
    found = await place.get()
    if not found or version_of(found) != view.preview.metadata.resource_version or view.is_due:
        raise Problem("Conflict", f"{place} changed or expired while its copies were made")


def _changed(view: PreviewView, request: PassRequest) -> set[str] | None:
    """The sources and copies that have changed, if all was well and nothing else has."""
    was_ready = request.previous and request.previous.state is State.READY
    same_spec = view.status.observed_generation == view.preview.metadata.generation
    if request.hints is None or not (was_ready and same_spec):
        return None
    changed = subjects(request.hints)
    return changed if all(each.startswith(("source ", "copy ")) for each in changed) else None


def _set_deadline(view: PreviewView) -> Blocked | None:
    """A `ttl` that cannot be read is returned, and leaves an earlier deadline standing."""
    began = view.status.creation_time or timestamp(datetime.now(UTC))
    try:
        ends = deadline(view.preview.spec.ttl, datetime.fromisoformat(began))
    except Blocked as problem:
        return problem
    view.update(creation_time=began, expiration_time=timestamp(ends))
    return None


async def _clear(view: PreviewView, success: str, about: str) -> Outcome:
    stock = Stock(view)
    await stock.survey(view.locations)
    await stock.prune()
    outcome = view.tally.outcome(success, about, counted=False)
    if outcome.failed:
        outcome.state = State.FAILING  # copies must not outlive their time for want of a retry
    else:
        view.update(copied_resources=None, dynamic_permissions=None, dependencies=None)
    view.update(locations=stock.unfinished())
    return outcome


async def _expire(view: PreviewView) -> Outcome:
    outcome = await _clear(view, "Expired", f"expired at {view.status.expiration_time}")
    if not outcome.failed:
        outcome.state = State.EXPIRED
    await view.report(outcome, Phase.EXPIRING if outcome.failed else Phase.EXPIRED)
    return outcome


async def _delete(view: PreviewView) -> Outcome:
    if not view.preview.has_finalizer:
        return Outcome(State.GONE, "Deleted", "nothing is left to clean up")
    outcome = await _clear(view, "Deleted", "the ShareKube is deleted")
    if outcome.failed and not view.preview.has_flag(marks.ABANDON):
        outcome.message += f". {view.record.way_out(marks.ABANDON)}"
        await view.report(outcome, Phase.EXPIRING)
    else:
        outcome.state = State.GONE
        await view.record.let_go()
    return outcome
