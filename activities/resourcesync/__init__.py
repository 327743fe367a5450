"""The activity of a ResourceSync: one pass, which either copies or cleans up."""

import secrets

from cachetools import LRUCache

from activities.boundary import run_pass
from activities.copies import ATTEMPTS, is_conflict
from activities.resourcesync.cleanup import clean_up, protect
from activities.resourcesync.copying import copy
from activities.resourcesync.view import Memo, SyncView
from kubetempo.api import marks
from kubetempo.context import Context
from kubetempo.contract import Key, Outcome, PassRequest, State, subjects
from kubetempo.problems import Problem, as_problem

_MEMO_BYTES = 64 * 1024 * 1024


class SyncActivities:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._memos: LRUCache[Key, tuple[str, Memo]] = LRUCache(
            _MEMO_BYTES, getsizeof=lambda entry: entry[1].size
        )

    async def sync(self, request: PassRequest) -> Outcome:
        return await run_pass(request.key, self._sync(request), self._context.echoes)

    async def _sync(self, request: PassRequest) -> Outcome:
        view = SyncView(self._context, request.key, self._recall(request))
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                outcome = await _attempt(view, may_repeat=attempts_left > 0)
                break
            except Problem as problem:
                if not is_conflict(problem) or not attempts_left:
                    raise
                view.start_over()
        outcome.seen, outcome.counts, outcome.fields = view.seen, view.counts, view.fields
        if outcome.state is State.READY:
            outcome.memo = secrets.token_hex(4)
            self._memos[request.key] = (outcome.memo, view.memo())
        return outcome

    def _recall(self, request: PassRequest) -> Memo | None:
        """What the previous pass learnt, if it ran here and only the source has changed since."""
        name, memo = self._memos.pop(request.key, (None, None))
        only_source = request.hints is not None and subjects(request.hints) == {"source"}
        return memo if only_source and request.previous and request.previous.memo == name else None


async def _attempt(view: SyncView, may_repeat: bool) -> Outcome:
    if not await view.load():
        return Outcome(State.GONE, "Deleted", "the ResourceSync no longer exists")
    try:
        if view.sync.metadata.deletion_timestamp:
            return await clean_up(view, may_repeat)
        if view.sync.has_flag(marks.SUSPEND):
            outcome = Outcome.suspended()
        else:
            outcome = await copy(view)
    except Exception as error:
        problem = as_problem(error)
        if is_conflict(problem) and may_repeat:
            raise
        outcome = Outcome.of(problem)
    if outcome.state is not State.READY and not view.sync.metadata.deletion_timestamp:
        try:
            await protect(view)
        except Problem as problem:
            outcome = outcome if outcome.state is State.FAILING else Outcome.of(problem)
    await view.report(outcome)
    return outcome
