"""One workflow per replicated source."""

from temporalio import workflow

from kubetempo.contract import (
    FULL_PASS_SUBJECTS,
    HANDED_OVER,
    Outcome,
    PassRequest,
    Start,
    subjects,
)
from workflows.loop import Loop, run_at_length, run_briefly


@workflow.defn(name="replication")
class ReplicationWorkflow(Loop):
    RETRIES_IN_FULL = False

    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        full = request.hints is None or subjects(request.hints) & {"source", *FULL_PASS_SUBJECTS}
        if not (full and request.previous and request.previous.fan_out.wide):
            outcome = await run_briefly("replicate", request, trigger)
            if outcome.reason != HANDED_OVER:
                return outcome
        return await run_at_length("fan_out", request, f"Pass: {trigger}")
