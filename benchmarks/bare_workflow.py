"""The least that a workflow can do for a change: one signal, one local activity, one apply."""

from datetime import timedelta

from temporalio import workflow


@workflow.defn(name="bare")
class BareWorkflow:
    def __init__(self) -> None:
        self._round: str | None = None

    @workflow.signal
    def changed(self, round_: str) -> None:
        self._round = round_

    @workflow.run
    async def run(self, name: str) -> None:
        while True:
            await workflow.wait_condition(lambda: self._round is not None)
            round_, self._round = self._round, None
            await workflow.execute_local_activity(
                "apply", args=[name, round_], start_to_close_timeout=timedelta(minutes=1)
            )
