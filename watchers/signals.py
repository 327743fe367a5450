"""Delivers `changed` signals: merged per workflow, retried until taken, live changes first."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import structlog
from temporalio.client import Client, WorkflowQueryFailedError
from temporalio.service import RPCError

from kubetempo.contract import Changes, Hint, Key, Start, newest, version_in
from kubetempo.echoes import Echoes
from kubetempo.metrics import SIGNAL_BACKLOG, SIGNALS

log = structlog.get_logger(__name__)

_MAX_IN_FLIGHT = 16
_RPC_TIMEOUT = timedelta(seconds=10)
_TASK_TIMEOUT = timedelta(seconds=8)  # how long a worker that dies in a pass holds up its workflow
_LONGEST_PAUSE = 5.0
# A run takes only so many signals. After this many, wait until a worker has dealt with them.
_MAX_UNCONFIRMED = 25
_CONFIRM_TIMEOUT = timedelta(seconds=30)
_SWEEP_LANES = 2
_SWEEP_PATIENCE = timedelta(seconds=0.5)  # a pass that hangs must not hold up the sweep
_BATCH = 32
_BATCH_PATIENCE = timedelta(seconds=1)  # nor a burst

# For whoever opens a workflow in the Temporal UI.
_SUMMARY = "kubetempo looks after the Kubernetes object that the workflow id names."
_LEGEND = (
    "A watcher signals `changed`, and the workflow makes a pass. The timeline names each pass for "
    "its trigger, and has the outcome as its result. Send the signal `resync` for a full pass now."
)


class Signals:
    def __init__(self, temporal: Client, echoes: Echoes, tasks: asyncio.TaskGroup) -> None:
        self._temporal = temporal
        self._echoes = echoes
        self._tasks = tasks
        self._owed: dict[Key, Changes] = {}
        self._deliveries: dict[Key, asyncio.Task[bool]] = {}
        self._unconfirmed: Counter[Key] = Counter()
        self._in_flight = asyncio.Semaphore(_MAX_IN_FLIGHT)
        self._sweep: asyncio.PriorityQueue[tuple[int, int, Key]] = asyncio.PriorityQueue()
        self._arrivals = count()
        self._failing = False
        self._pacing = asyncio.Lock()
        self._turns = count(1)
        self._milestone: asyncio.Task[None] | None = None
        SIGNAL_BACKLOG.set_function(lambda: len(self._owed.keys() | self._deliveries))
        for _ in range(_SWEEP_LANES):
            tasks.create_task(self._run_sweep())

    def send(self, key: Key, hint: Hint | None, *, urgent: bool) -> None:
        """Tell a workflow to look again, and start it if need be. No hint means at everything."""
        noticed_at = datetime.now(UTC) if urgent else None
        self._owed.setdefault(key, Changes()).add(None if hint is None else [hint], noticed_at)
        if urgent:
            self._start_delivery(key)
        else:
            self._sweep.put_nowait((-_recency(hint), next(self._arrivals), key))

    def owes(self, key: Key) -> bool:
        return key in self._owed or key in self._deliveries

    def forget(self, key: Key) -> None:
        """The object is gone."""
        if delivery := self._deliveries.get(key):
            delivery.add_done_callback(lambda _: self._unconfirmed.pop(key, None))
        del self._unconfirmed[key]

    def _start_delivery(self, key: Key) -> asyncio.Task[bool]:
        if key not in self._deliveries:
            self._deliveries[key] = self._tasks.create_task(self._deliver(key))
        return self._deliveries[key]

    async def _run_sweep(self) -> None:
        """One workflow after another, so that Temporal has no backlog for a live change to join."""
        while True:
            *_, key = await self._sweep.get()
            if key in self._owed:
                delivery = self._start_delivery(key)
                await asyncio.wait([delivery], timeout=_SWEEP_PATIENCE.total_seconds())
                if delivery.done() and delivery.result():
                    await self._confirm(key, _SWEEP_PATIENCE)

    async def _deliver(self, key: Key) -> bool:
        """Send until nothing is owed. Returns whether there was anything but echoes."""
        sent, pause = False, 0.1
        while key in self._owed:
            echoes = await self._echoes.settled(key)
            changes = self._owed.pop(key)
            changes.drop(echoes)
            if not changes:
                continue
            noticed_at, hints = changes.noticed_at, changes.take()
            if await self._signal(key, hints, noticed_at):
                sent = True
                self._unconfirmed[key] += 1
                if self._unconfirmed[key] >= _MAX_UNCONFIRMED:
                    await self._confirm(key, _CONFIRM_TIMEOUT)
            else:
                self._owed.setdefault(key, Changes()).add(hints, noticed_at)
                pause = min(pause * 2, _LONGEST_PAUSE)
                await asyncio.sleep(pause * random.uniform(0.5, 1))
        del self._deliveries[key]
        return sent

    async def _keep_pace(self, key: Key) -> None:
        """Keep a burst at most two batches ahead of the workers.

        A task that waits long in Temporal loses its tie to a worker, and then needs a replay.
        """
        async with self._pacing:
            if len(self._deliveries) > _BATCH and next(self._turns) % _BATCH == 0:
                if self._milestone:
                    await self._milestone
                self._milestone = self._tasks.create_task(self._confirm(key, _BATCH_PATIENCE))

    async def _signal(
        self, key: Key, hints: list[Hint] | None, noticed_at: datetime | None
    ) -> bool:
        sent, failed = (SIGNALS.labels(key.feature, result) for result in ("sent", "failed"))
        try:
            async with self._in_flight:
                await self._temporal.start_workflow(
                    key.feature,
                    Start(key),
                    id=key.workflow_id,
                    task_queue=key.task_queue,
                    task_timeout=_TASK_TIMEOUT,
                    static_summary=_SUMMARY,
                    static_details=_LEGEND,
                    start_signal="changed",
                    start_signal_args=[hints, noticed_at] if hints or noticed_at else [],
                    rpc_timeout=_RPC_TIMEOUT,
                )
                await self._keep_pace(key)
        except RPCError as error:
            failed.inc()
            if not self._failing:
                log.warning("Temporal takes no signals; they are kept", cause=error.message)
            self._failing = True
            return False
        sent.inc()
        self._failing = False
        return True

    async def _confirm(self, key: Key, patience: timedelta) -> None:
        """Wait until a worker has handled the signals so far: a query is answered after them."""
        with suppress(RPCError, WorkflowQueryFailedError):
            handle = self._temporal.get_workflow_handle(key.workflow_id)
            await handle.query("ping", rpc_timeout=patience)
            del self._unconfirmed[key]


def _recency(hint: Hint | None) -> int:
    """Versions grow, so a sweep by them comes first to what changed while nobody watched."""
    return int(newest([version_in(hint or "")]) or 0)
