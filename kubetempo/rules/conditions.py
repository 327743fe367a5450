"""Status conditions."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from kubetempo.api.base import Condition
from kubetempo.contract import Outcome, State

_MAX_MESSAGE = 32_768  # by the conventions of the API


class Verdict(NamedTuple):
    """A condition, less its type and its times."""

    holds: bool
    reason: str
    message: str


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def restate(
    before: Iterable[Condition] | None,
    verdicts: Mapping[str, Verdict | None],
    generation: int,
    now: datetime,
) -> tuple[Condition, ...]:
    """Set some conditions, or remove them. A transition time moves only when the status does."""
    by_type = {condition.type: condition for condition in before or ()}
    for type_, verdict in verdicts.items():
        if verdict is None:
            by_type.pop(type_, None)
            continue
        old, status = by_type.get(type_), str(verdict.holds)
        by_type[type_] = Condition(
            type=type_,
            status=status,
            reason=verdict.reason,
            message=verdict.message[:_MAX_MESSAGE],
            last_transition_time=(
                old.last_transition_time if old and old.status == status else timestamp(now)
            ),
            observed_generation=generation,
        )
    return tuple(by_type.values())


def sync_conditions(
    before: Iterable[Condition], outcome: Outcome, generation: int, now: datetime
) -> tuple[Condition, ...]:
    """`Ready`, and Sinker's `ResourceSyncFailing`, on which a suspended sync has no opinion."""
    verdicts = {}
    if outcome.state is not State.SUSPENDED:
        reason = "ResourceSyncFailing" if outcome.failed else "ResourceSyncSucceeded"
        verdicts["ResourceSyncFailing"] = Verdict(outcome.failed, reason, outcome.message)
    return restate(before, verdicts | {"Ready": _ready(outcome)}, generation, now)


def preview_conditions(
    before: Iterable[Condition], outcome: Outcome, generation: int, now: datetime
) -> tuple[Condition, ...]:
    """`Ready` in short, and `ResourcesCopied` with each failure in full."""
    verdicts, ready = {}, _ready(outcome)
    if outcome.state is not State.SUSPENDED:
        failures = "\n".join(f"{name}: {why.message}" for name, why in outcome.refusals.items())
        if (unnamed := outcome.counts.get("refused", 0) - len(outcome.refusals)) > 0:
            failures += f"\nand {unnamed} more"
        verdicts["ResourcesCopied"] = ready._replace(message=failures or ready.message)
    return restate(before, verdicts | {"Ready": ready}, generation, now)


def _ready(outcome: Outcome) -> Verdict:
    return Verdict(outcome.state is State.READY, outcome.reason, outcome.message)
