"""Status conditions."""

from collections.abc import Iterable
from datetime import datetime

from kubetempo.api.base import Condition
from kubetempo.contract import Outcome, State

_MAX_MESSAGE = 32_768  # by the conventions of the API


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def with_condition(conditions: Iterable[Condition], new: Condition) -> tuple[Condition, ...]:
    """Set one condition. Its transition time moves only when its status does."""
    by_type = {condition.type: condition for condition in conditions}
    if (old := by_type.get(new.type)) and old.status == new.status:
        new = new.model_copy(update={"last_transition_time": old.last_transition_time})
    return tuple((by_type | {new.type: new}).values())


def sync_conditions(
    before: Iterable[Condition], outcome: Outcome, generation: int, now: datetime
) -> tuple[Condition, ...]:
    """`Ready`, and Sinker's `ResourceSyncFailing`, on which a suspended sync has no opinion."""
    ready = _ready(outcome, generation, now)
    if outcome.state is not State.SUSPENDED:
        reason = "ResourceSyncFailing" if outcome.failed else "ResourceSyncSucceeded"
        failing = {"type": "ResourceSyncFailing", "status": str(outcome.failed), "reason": reason}
        before = with_condition(before, ready.model_copy(update=failing))
    return with_condition(before, ready)


def preview_conditions(
    before: Iterable[Condition], outcome: Outcome, generation: int, now: datetime
) -> tuple[Condition, ...]:
    """`Ready` in short, and `ResourcesCopied` with each failure in full."""
    ready = _ready(outcome, generation, now)
    if outcome.state is not State.SUSPENDED:
        failures = "\n".join(f"{name}: {why.message}" for name, why in outcome.refusals.items())
        if (unnamed := outcome.counts.get("refused", 0) - len(outcome.refusals)) > 0:
            failures += f"\nand {unnamed} more"
        copied = {"type": "ResourcesCopied", "message": (failures or ready.message)[:_MAX_MESSAGE]}
        before = with_condition(before, ready.model_copy(update=copied))
    return with_condition(before, ready)


def _ready(outcome: Outcome, generation: int, now: datetime) -> Condition:
    return Condition(
        type="Ready",
        status=str(outcome.state is State.READY),
        reason=outcome.reason,
        message=outcome.message[:_MAX_MESSAGE],
        last_transition_time=timestamp(now),
        observed_generation=generation,
    )
