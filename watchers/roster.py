"""Keeps one workflow running per object, whatever happens to Temporal, and counts the failing."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import timedelta
from itertools import count
from typing import Protocol

import structlog
from temporalio.client import Client
from temporalio.service import RPCError

from kubetempo.contract import FAILED, STATE_ATTRIBUTE, STATE_MEMO, Key
from kubetempo.metrics import FAILED_OBJECTS
from kubetempo.search import NO_SECONDS, search_of
from watchers.signals import Signals

log = structlog.get_logger(__name__)

_ROLL_CALL_SECONDS = 10.0
_CALLS_PER_LIST = 6  # without search attributes, only a list of all tells which are failing
_RPC_TIMEOUT = timedelta(seconds=10)


class Watcher(Protocol):
    @property
    def feature(self) -> str: ...

    def keys(self) -> Collection[Key] | None:
        """The objects that need a workflow, or `None` while that is not known."""

    def due_for_resync(self) -> Iterable[Key]:
        """The objects that get a full pass once in every resync period."""


async def keep_roster(
    watcher: Watcher, temporal: Client, signals: Signals, resync_period: timedelta
) -> None:
    """A period of zero turns the periodic resync off, but not the roll call."""
    period = resync_period.total_seconds() or float("inf")
    resynced_at = time.monotonic()
    search = search_of(temporal)
    indexed = await search.can_be_indexed()
    for call in count():
        await asyncio.sleep(min(_ROLL_CALL_SECONDS, period))
        if due := time.monotonic() - resynced_at >= period:
            resynced_at = time.monotonic()
            for key in watcher.due_for_resync():
                signals.send(key, None, urgent=False)
        was_indexed, indexed = indexed, await search.can_be_indexed()
        if indexed and not was_indexed:  # a full pass brings the attributes up to date
            await asyncio.sleep(NO_SECONDS)  # by then every worker knows of them
            for key in watcher.keys() or ():
                signals.send(key, None, urgent=False)
        try:
            await _call_roll(watcher, temporal, signals, by_name=due)
            if indexed or call % _CALLS_PER_LIST == 0:
                await _count_failing(watcher.feature, temporal, indexed)
        except RPCError as error:
            log.warning("cannot list workflows", cause=error.message)


async def _call_roll(watcher: Watcher, temporal: Client, signals: Signals, by_name: bool) -> None:
    """Start the workflows that were lost or terminated, and wake those whose object is gone."""
    query = _running(watcher.feature)
    present = (await temporal.count_workflows(query, rpc_timeout=_RPC_TIMEOUT)).count
    if (keys := watcher.keys()) is None or (present == len(keys) and not by_name):
        return
    expected = {key.workflow_id: key for key in keys}
    running = {run.id async for run in temporal.list_workflows(query, rpc_timeout=_RPC_TIMEOUT)}
    for workflow_id in expected.keys() - running:
        if not signals.owes(expected[workflow_id]):
            signals.send(expected[workflow_id], None, urgent=False)
    for workflow_id in running - expected.keys():
        await temporal.get_workflow_handle(workflow_id).signal("changed", rpc_timeout=_RPC_TIMEOUT)


async def _count_failing(feature: str, temporal: Client, indexed: bool) -> None:
    """Temporal is asked, since no one worker makes all the passes, or outlives them."""
    states: Counter[str] = Counter()
    if indexed:
        for state in FAILED:
            query = f"{_running(feature)} AND {STATE_ATTRIBUTE} = '{state}'"
            states[state] = (await temporal.count_workflows(query, rpc_timeout=_RPC_TIMEOUT)).count
    else:
        async for run in temporal.list_workflows(_running(feature), rpc_timeout=_RPC_TIMEOUT):
            states[await run.memo_value(STATE_MEMO, "")] += 1
    for state in FAILED:
        FAILED_OBJECTS.labels(feature, state).set(states[state])


def _running(feature: str) -> str:
    return f"WorkflowType = '{feature}' AND ExecutionStatus = 'Running'"
