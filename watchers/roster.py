"""Keeps one workflow running per object, whatever happens to Temporal."""

import asyncio
import time
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Protocol

import structlog
from temporalio.client import Client
from temporalio.service import RPCError

from kubetempo.contract import Key
from watchers.signals import Signals

log = structlog.get_logger(__name__)

_ROLL_CALL_SECONDS = 10.0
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
    while True:
        await asyncio.sleep(min(_ROLL_CALL_SECONDS, period))
        if due := time.monotonic() - resynced_at >= period:
            resynced_at = time.monotonic()
            for key in watcher.due_for_resync():
                signals.send(key, None, urgent=False)
        try:
            await _call_roll(watcher, temporal, signals, by_name=due)
        except RPCError as error:
            log.warning("cannot list workflows", cause=error.message)


async def _call_roll(watcher: Watcher, temporal: Client, signals: Signals, by_name: bool) -> None:
    """Start the workflows that were lost or terminated, and wake those whose object is gone."""
    query = f"WorkflowType = '{watcher.feature}' AND ExecutionStatus = 'Running'"
    count = (await temporal.count_workflows(query, rpc_timeout=_RPC_TIMEOUT)).count
    if (keys := watcher.keys()) is None or (count == len(keys) and not by_name):
        return
    expected = {key.workflow_id: key for key in keys}
    running = {run.id async for run in temporal.list_workflows(query, rpc_timeout=_RPC_TIMEOUT)}
    for workflow_id in expected.keys() - running:
        if not signals.owes(expected[workflow_id]):
            signals.send(expected[workflow_id], None, urgent=False)
    for workflow_id in running - expected.keys():
        await temporal.get_workflow_handle(workflow_id).signal("changed", rpc_timeout=_RPC_TIMEOUT)
