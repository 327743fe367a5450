"""Status conditions."""

from collections.abc import Iterable
from datetime import datetime

from kubetempo.api.base import Condition
from kubetempo.contract import Outcome, State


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

    def condition(type_: str, holds: bool, reason: str) -> Condition:
        return Condition(
            type=type_,
            status="True" if holds else "False",
            reason=reason,
            message=outcome.message,
            last_transition_time=timestamp(now),
            observed_generation=generation,
        )

    if outcome.state is not State.SUSPENDED:
        reason = "ResourceSyncFailing" if outcome.failed else "ResourceSyncSucceeded"
        before = with_condition(before, condition("ResourceSyncFailing", outcome.failed, reason))
    return with_condition(before, condition("Ready", outcome.state is State.READY, outcome.reason))
