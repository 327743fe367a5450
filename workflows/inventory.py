"""One workflow per inventory, and one for each target, sink and connection test.

An inventory's pass is brief. The exports that it asks for run beside the loop, each on its own, so
that a slow sink holds up no other. The end of one is a reason for another pass.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from temporalio import workflow

from kubetempo.contract import (
    ExportRequest,
    InventoryRequest,
    Outcome,
    PassRequest,
    SinkState,
    Start,
    State,
    hint,
    subjects,
)
from workflows.loop import Alarm, Loop, run_at_length, run_briefly, survive

_ABANDON_EXPORTS_AT_EVENTS = 10_000
_EXPORT = "state of "  # the subject of the hint that the end of an export gives


@workflow.defn(name="inventory")
class InventoryWorkflow(Loop):
    @workflow.init
    def __init__(self, start: Start) -> None:
        super().__init__(start)
        self._sinks = start.outcome.sinks if start.outcome else None
        self._running: dict[str, asyncio.Task[None]] = {}
        self._finished: dict[str, Outcome] = {}
        self._resync_is_due = False  # its pass has found the rows incomplete
        self._awaited: Counter[str] = Counter()  # how many exports a resync awaits of each sink
        self._timed = False  # the latest pass has set each sink's time

    @workflow.run
    async def run(self, start: Start) -> Outcome:
        self._start_exports()  # those that the previous run left
        self._changes.add(None)  # for the timers
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        finished, self._finished = self._finished, {}
        self._take_in(finished)
        resync = trigger == "resync" or self._resync_is_due
        retry = any(not name.startswith(_EXPORT) for name in subjects(request.hints or ()))
        review = InventoryRequest(request.key, self._sinks, resync, retry)
        outcome = await survive(run_briefly("review", review, trigger))
        self._timed = outcome.sinks is not None
        self._sinks = outcome.sinks = self._sinks if outcome.sinks is None else outcome.sinks
        self._resync_is_due = resync and not self._timed and outcome.state is State.WAITING
        exporting = Counter(name for name, state in (self._sinks or {}).items() if state.job)
        if resync and self._timed:  # an export that began before the resync does not count
            self._awaited = exporting + Counter([*self._running, *self._finished])
        self._awaited = Counter({name: n for name, n in self._awaited.items() if name in exporting})
        if not self._can_roll_over():
            self._start_exports()
        for name, export in finished.items():
            outcome.counts = dict(Counter(outcome.counts) + Counter(export.counts))
            outcome.fields += [name] if export.wrote and name not in outcome.fields else []
        return outcome

    def _take_in(self, finished: dict[str, Outcome]) -> None:
        sinks = self._sinks or {}
        for name in [name for name in finished if name in sinks]:
            export = finished[name]
            lost = sinks[name].failed(export.message, workflow.now())
            sinks[name] = export.sinks[name] if export.sinks else lost
            self._awaited -= Counter([name])
            if name in self._awaited:
                sinks[name].job = "resync"

    def _start_exports(self) -> None:
        for name, state in (self._sinks or {}).items():
            if state.job and name not in self._running and name not in self._finished:
                self._running[name] = asyncio.create_task(self._export(name, replace(state)))

    async def _export(self, name: str, state: SinkState) -> None:
        request = ExportRequest(self._key, name, state)
        summary = f"Export to {name}: {state.job}"
        self._finished[name] = await survive(run_at_length("export", request, summary))
        del self._running[name]
        self._changes.add([hint(_EXPORT + name, "end")])

    def _alarms(self) -> Iterator[Alarm]:
        """Each sink has its own time. The loop's retry is for what goes wrong beside them."""
        sinks = (self._sinks or {}) if self._timed else {}
        for name, state in sinks.items():
            if state.due_at and state.failure:
                yield Alarm.at(state.due_at, f"Retry {name}", "retry")
            elif state.due_at:
                yield Alarm.at(state.due_at, f"Export to {name} again", "interval")
        yield from super()._alarms()

    def _is_conclusive(self) -> bool:
        return not self._awaited and not self._resync_is_due

    def _can_roll_over(self) -> bool:
        """An export that is cut short starts again, so wait for a gap if one comes."""
        overdue = workflow.info().get_current_history_length() > _ABANDON_EXPORTS_AT_EVENTS
        idle = not self._running and not self._finished
        return super()._can_roll_over() and (idle or overdue) and self._is_conclusive()


@workflow.defn(name="inventory-target")
class TargetWorkflow(Loop):
    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        return await run_briefly("report_target", request, trigger)


@workflow.defn(name="inventory-sink")
class SinkWorkflow(Loop):
    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        return await run_briefly("check_sink", request, trigger)


@workflow.defn(name="inventory-test")
class ConnectionTestWorkflow(Loop):
    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        return await run_briefly("test_sink", request, trigger)


WORKFLOWS = (InventoryWorkflow, TargetWorkflow, SinkWorkflow, ConnectionTestWorkflow)
