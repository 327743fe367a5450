"""A user's hands on Temporal."""

from temporalio.service import RPCError

from kubetempo.contract import Outcome, Status
from tests.support.waiting import eventually


class Workflow:
    def __init__(self, temporal, key):
        self.handle = temporal.get_workflow_handle(key.workflow_id)

    async def status(self):
        return await self.handle.query("status", result_type=Status)

    async def resync(self):
        await self.state("RUNNING")
        return await self.handle.execute_update("resync_and_wait", result_type=Outcome)

    async def state(self, wanted, timeout=45):
        async def check():
            try:
                return (await self.handle.describe()).status.name == wanted
            except RPCError:
                return False

        await eventually(check, timeout)

    async def history_text(self):
        """The history, with the bytes of every payload in the clear."""
        history = await self.handle.fetch_history()
        return b"".join(event.SerializeToString() for event in history.events).decode("latin-1")
