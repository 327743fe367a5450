"""One workflow per replicated source."""

from temporalio import workflow

from kubetempo.contract import (
    FULL_PASS_SUBJECTS,
    HANDED_OVER,
    Hint,
    Outcome,
    PassRequest,
    Start,
    subjects,
)
from workflows.loop import Loop, run_at_length, run_briefly


@workflow.defn(name="replication")
class ReplicationWorkflow(Loop):
    _full_check_asked = False

    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    @workflow.signal
    def changed(self, hints: list[Hint] | None = None) -> None:
        self._full_check_asked |= hints is None
        super().changed(hints)

    async def _make_pass(self, trigger: str) -> None:
        """A retry is for what failed. But a signal may have come in together with its timer."""
        if trigger == "retry":
            self._changes.everything = self._full_check_asked
        self._full_check_asked = False
        await super()._make_pass(trigger)

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        full = request.hints is None or subjects(request.hints) & {"source", *FULL_PASS_SUBJECTS}
        if not (full and request.previous and request.previous.fan_out.wide):
            outcome = await run_briefly("replicate", request, trigger)
            if outcome.reason != HANDED_OVER:
                return outcome
        return await run_at_length("fan_out", request, trigger)
