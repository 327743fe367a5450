"""The loop that every workflow runs: wait for a reason, make one pass, note the outcome.

Open runs replay this code. A change to the order of its commands, or to the wording of a trigger,
needs `workflow.patched`.
"""

from collections.abc import Awaitable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple, NoReturn

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import FailureError, is_cancelled_exception

from kubetempo.contract import (
    Changes,
    Hint,
    Outcome,
    Pass,
    PassRequest,
    Start,
    State,
    Status,
    backoff,
    captioned,
    subjects,
)
from kubetempo.metrics import observe_applied
from workflows.details import describe
from workflows.listing import NO_ATTRIBUTES, Listing

KEPT_PASSES = 50
MAX_HISTORY_EVENTS = 600
# Retries wait on the loop's own timer, which a change cuts short.
_ONCE = RetryPolicy(maximum_attempts=1)
_RETRIED = (State.FAILING, State.DELETING)
_CLOCK_SKEW_STEP = timedelta(milliseconds=200)  # for a worker that thinks the deadline is ahead


class Alarm(NamedTuple):
    delay: timedelta
    summary: str
    trigger: str

    @classmethod
    def at(cls, moment: datetime, summary: str, trigger: str) -> "Alarm":
        return cls(max(moment - workflow.now(), _CLOCK_SKEW_STEP), summary, trigger)


async def run_briefly(activity: str, request: object, trigger: str) -> Outcome:
    """A local activity, which starts several times sooner than an ordinary one."""
    outcome: Outcome = await workflow.execute_local_activity(
        captioned(activity, trigger),
        request,
        result_type=Outcome,
        summary=f"Pass: {trigger}",
        start_to_close_timeout=timedelta(minutes=2),
        retry_policy=_ONCE,
    )
    return outcome


async def run_at_length(activity: str, request: object, summary: str) -> Outcome:
    outcome: Outcome = await workflow.execute_activity(
        activity,
        request,
        result_type=Outcome,
        summary=summary,
        start_to_close_timeout=timedelta(hours=1),
        heartbeat_timeout=timedelta(seconds=8),
        retry_policy=_ONCE,
    )
    return outcome


async def survive(activities: Awaitable[Outcome]) -> Outcome:
    try:
        return await activities
    except FailureError as error:
        if is_cancelled_exception(error):
            raise
        return Outcome(State.FAILING, "Interrupted", "the pass timed out or lost its worker")


class Loop:
    RETRIES_IN_FULL = True
    """If not, a retry has only the hints that have come, and the previous outcome, to go by."""

    @workflow.init
    def __init__(self, start: Start) -> None:
        self._key = start.key
        self._status = start.status
        self._outcome = start.outcome
        self._failures = start.failures
        self._resync = start.resync
        self._changes = Changes()
        self._changes.add(start.pending, start.noticed_at)
        self._unapplied_since: datetime | None = None
        self._listing = Listing(start.key)
        self._begun = self._concluded = start.status.total

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        """Run the activities of one pass."""
        raise NotImplementedError

    @workflow.signal
    def changed(self, hints: list[Hint] | None = None, noticed_at: datetime | None = None) -> None:
        """From watchers: look again, at what the hints name or at everything."""
        self._changes.add(hints, noticed_at)

    @workflow.signal
    def resync(self) -> None:
        """From people: look again at everything, with no shortcut."""
        self._resync = True

    @workflow.update
    async def resync_and_wait(self) -> Outcome:
        """Resync, and return the outcome of a pass that began after the call."""
        self._resync = True
        begun = self._begun
        await workflow.wait_condition(lambda: self._concluded > begun)
        assert self._outcome
        return self._outcome

    @workflow.query
    def status(self) -> Status:
        return self._status

    @workflow.query
    def ping(self) -> None:
        """Lets a watcher wait until its signals have been dealt with."""

    async def loop(self) -> Outcome:
        if self._outcome:
            await self._listing.show(self._outcome, try_again=True)
        while True:
            if self._outcome:
                workflow.set_current_details(describe(self._status, self._outcome))
            if trigger := await self._next_trigger():
                await self._make_pass(trigger)
            if self._is_conclusive():
                self._concluded = self._status.total
                # A waiting update has either its answer, or has asked for one more pass.
                await workflow.wait_condition(
                    lambda: workflow.all_handlers_finished() or self._resync
                )
            if not workflow.all_handlers_finished():
                continue
            if self._outcome and self._outcome.state is State.GONE and not self._has_news():
                return self._outcome
            if self._can_roll_over():
                self._roll_over()

    def _roll_over(self) -> NoReturn:
        noticed_at, pending = self._changes.noticed_at, self._changes.take()
        start = Start(
            self._key,
            self._status,
            self._outcome,
            pending,
            self._resync,
            self._failures,
            noticed_at,
        )
        workflow.continue_as_new(start, search_attributes=NO_ATTRIBUTES)

    async def _next_trigger(self) -> str | None:
        """Wait, and say what for. `None` is a call to roll the history over."""
        if not self._has_news():
            alarm = min(self._alarms(), default=None)
            try:
                await workflow.wait_condition(
                    lambda: self._has_news() or self._can_roll_over(),
                    timeout=alarm.delay if alarm else None,
                    timeout_summary=alarm.summary if alarm else None,
                )
            except TimeoutError:
                if self.RETRIES_IN_FULL:
                    self._changes.add(None)
                return alarm.trigger if alarm else None
        if not self._has_news():
            return None
        self._changes.drop(self._echoes())
        return self._describe_news()

    def _alarms(self) -> Iterator[Alarm]:
        """The times to make a pass even if nothing changes. The soonest becomes a timer."""
        if (outcome := self._outcome) and self._failures:
            yield Alarm(backoff(self._failures), f"Retry after {outcome.reason}", "retry")
        if outcome and (deadline := outcome.deadline):
            yield Alarm.at(deadline, f"Expire at {deadline:%Y-%m-%d %H:%M:%S} UTC", "deadline")

    async def _make_pass(self, trigger: str) -> None:
        # Cleared before the pass, so that whatever arrives during it causes another.
        noticed_at, hints = self._changes.noticed_at, self._changes.take()
        request = PassRequest(self._key, None if self._resync else hints, self._outcome)
        self._resync = False
        self._begun += 1
        outcome = await survive(self.act(request, trigger))
        self._failures = self._failures + 1 if outcome.state in _RETRIED else 0
        self._record(trigger, outcome)
        self._measure(noticed_at, outcome)
        await self._listing.show(outcome, try_again=request.hints is None)

    def _measure(self, noticed_at: datetime | None, outcome: Outcome) -> None:
        """Only the workflow sees both ends of a change that takes several passes or processes."""
        since = self._unapplied_since or noticed_at
        if since and outcome.wrote and not workflow.unsafe.is_replaying():
            observe_applied(self._key.feature, since)
        self._unapplied_since = since if outcome.is_interim and not outcome.wrote else None

    def _record(self, trigger: str, outcome: Outcome) -> None:
        status = self._status
        state, reason, message = outcome.state, outcome.reason, outcome.message
        entry = Pass(
            workflow.now(), trigger, state, reason, message, outcome.counts, outcome.fields
        )
        before = self._outcome
        same_failure = before and before.failed and outcome.failed and before.message == message
        if before and same_failure and not (outcome.wrote or before.wrote):
            entry.repeats = status.passes.pop().repeats + 1
        if outcome.wrote or outcome.failed or (before and before.state is not state):
            status.passes = [*status.passes, entry][-KEPT_PASSES:]
        status.last, status.total, self._outcome = entry, status.total + 1, outcome
        status.refusals = outcome.refusals

    def _echoes(self) -> set[Hint]:
        return set(self._outcome.seen) if self._outcome else set()

    def _has_news(self) -> bool:
        return self._resync or self._changes.everything or not self._changes.hints <= self._echoes()

    def _describe_news(self) -> str:
        if self._resync:
            return "resync"
        if self._changes.everything:
            return "full check" if self._status.total else "start"
        names = sorted(subjects(self._changes.hints))
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        return f"{', '.join(names[:3])}{more} changed"

    def _is_conclusive(self) -> bool:
        """Whether the latest outcome answers a resync."""
        return True

    def _can_roll_over(self) -> bool:
        info = workflow.info()
        too_long = info.get_current_history_length() > MAX_HISTORY_EVENTS
        return too_long or info.is_continue_as_new_suggested()
