"""When a sink gets an export. The interval holds back an unchanged payload, and nothing else."""

import hashlib
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kubetempo.contract import SinkState
from kubetempo.rules.inventory.rows import Snapshot

_SOONEST = timedelta(seconds=1)

_shards: WeakKeyDictionary[Snapshot, dict[str, Snapshot]] = WeakKeyDictionary()


class Job(StrEnum):
    """Why a sink gets an export. Only a `CHANGE` is a delta."""

    CHANGE = "rows changed"
    REFRESH = "rows changed, and the others are due"
    INTERVAL = "the interval is over"
    NEW = "the inventory or the sink is new or edited"
    RESYNC = "resync"
    RETRY = "retry"
    VERIFY = "check after a restart"
    """A crash may have come between an export and its record."""


class Situation(NamedTuple):
    now: datetime
    interval: timedelta
    generation: int
    version: str
    rows_changed: bool
    resync: bool = False
    retry: bool = False


def decide(state: SinkState, situation: Situation) -> Job | None:
    now, interval = situation.now, situation.interval
    if situation.resync:
        return Job.RESYNC
    if state.failure:
        return Job.RETRY if situation.retry or not state.due_at or state.due_at <= now else None
    edited = (state.generation, state.version) != (situation.generation, situation.version)
    if edited or not state.exported_at:
        return Job.NEW
    if situation.rows_changed:
        # Or under steady change no export would ever refresh the other rows, or repair them.
        overdue = _is_over(state.refreshed_at or state.exported_at, interval, now)
        return Job.REFRESH if overdue else Job.CHANGE
    return Job.INTERVAL if _is_over(state.exported_at, interval, now) else None


def next_due(state: SinkState, interval: timedelta) -> datetime | None:
    if state.failure:
        return state.due_at
    return state.exported_at + max(interval, _SOONEST) if state.exported_at and interval else None


def after_success(
    state: SinkState, decided_at: datetime, generation: int, version: str, job: Job, checksum: str
) -> SinkState:
    return SinkState(
        started=True,
        exported_at=decided_at,
        checksum=checksum,
        generation=generation,
        version=version,
        refreshed_at=(state.refreshed_at or state.exported_at) if job is Job.CHANGE else decided_at,
    )


def fingerprint(rows: Snapshot, family: str, *, roll_up: bool) -> str:
    """`lastChecksum` as Kollect has it. It reads every row."""
    if roll_up:
        lines = [f"{namespace}:{shard.checksum}" for namespace, shard in shards(rows).items()]
    elif family == "snapshot":
        lines = [rows.checksum]
    else:
        return rows.checksum
    return hashlib.sha256("".join(f"{line}\n" for line in lines).encode()).hexdigest()


def shards(rows: Snapshot) -> dict[str, Snapshot]:
    """The rows of each namespace."""
    if rows not in _shards:
        groups = groupby(rows, key=lambda row: row.target_namespace)
        _shards[rows] = {namespace: Snapshot.of(group) for namespace, group in groups}
    return _shards[rows]


def _is_over(since: datetime, interval: timedelta, now: datetime) -> bool:
    return bool(interval) and since + max(interval, _SOONEST) <= now
