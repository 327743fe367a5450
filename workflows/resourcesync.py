"""One workflow per ResourceSync."""

from datetime import timedelta

from temporalio import workflow

from kubetempo.contract import Outcome, PassRequest, Start
from workflows.loop import ONCE, Loop


@workflow.defn(name="resourcesync")
class ResourceSyncWorkflow(Loop):
    @workflow.init
    def __init__(self, start: Start) -> None:
        super().__init__(start)

    @workflow.run
    async def run(self, start: Start) -> Outcome:
        return await self.loop()

    async def act(self, request: PassRequest, trigger: str) -> Outcome:
        outcome: Outcome = await workflow.execute_local_activity(
            "sync",
            request,
            result_type=Outcome,
            summary=f"Pass: {trigger}",
            start_to_close_timeout=timedelta(minutes=2),
            retry_policy=ONCE,
        )
        return outcome
