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
        return await run_briefly("preview", request, trigger)
