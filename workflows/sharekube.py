"""One workflow per ShareKube. Its TTL is the loop's timer for the outcome's deadline."""

from temporalio import workflow

from kubetempo.contract import Outcome, PassRequest, Start
from workflows.loop import Loop, run_briefly


@workflow.defn(name="sharekube")
class ShareKubeWorkflow(Loop):
    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        outcome = await run_briefly("preview", request, trigger)
        earlier = request.previous.deadline if request.previous else None
        if outcome.failed and not outcome.deadline and earlier and earlier > workflow.now():
            outcome.deadline = earlier  # the pass could not tell, and a retry might come later
        return outcome
