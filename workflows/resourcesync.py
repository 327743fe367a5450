"""One workflow per ResourceSync."""

from temporalio import workflow

from kubetempo.contract import Outcome, PassRequest, Start
from workflows.loop import Loop, run_briefly


@workflow.defn(name="resourcesync")
class ResourceSyncWorkflow(Loop):
    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        return await run_briefly("sync", request, trigger)
