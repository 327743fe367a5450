"""`kubetempo resync`: a full pass now, for one workflow or for many."""

import sys
from collections import Counter

from kubetempo.api.objects import Object
from kubetempo.client import Client as Workflows
from kubetempo.concurrency import for_each
from kubetempo.contract import Outcome
from kubetempo.problems import Problem
from workers.commands import names
from workers.commands.output import RED, counted, print_data, say, warn
from workers.commands.progress import progress
from workers.commands.session import Session, within
from workers.options import Exit, Output

_LANES = 8  # few, so that a live change does not queue behind them


async def resync(session: Session, words: list[str], wait_seconds: float | None) -> Exit:
    """Without `words`, everything in scope."""
    keys = await names.resolve(session, words) if words else []
    workflows, ids = await session.workflows(), [key.workflow_id for key in keys]
    if not words:
        namespace = await session.scope()
        if not (ids := names.ids_within(namespace, await workflows.workflows())):
            warn(f"no workflow is running {within(namespace)}")
    run = _Run(workflows, wait_seconds, len(ids), session.output is Output.TEXT)

    async def work(workflow_id: str) -> None:
        await run.resync(workflow_id)
        advance()

    with progress("Resyncing", len(ids)) as advance:
        await for_each(ids, work, _LANES)
    skipped = set(ids) - {result["id"] for result in run.results}
    run.results += [{"id": workflow_id, "state": "Skipped"} for workflow_id in skipped]
    if session.output is not Output.TEXT:
        print_data({"items": sorted(run.results, key=lambda each: each["id"])}, session.output)
    elif len(ids) > 1:
        states = Counter(result["state"] for result in run.results)
        tally = ", ".join(f"{number} {state}" for state, number in states.most_common())
        say(f"{counted(len(ids), 'workflow')}: {tally}")
    return Exit.ERROR if run.errors else Exit.TROUBLE if run.troubled else Exit.OK


class _Run:
    def __init__(
        self, workflows: Workflows, wait_seconds: float | None, total: int, aloud: bool
    ) -> None:
        self.results: list[Object] = []
        self.errors = 0
        self.troubled = False
        self._workflows, self._wait_seconds = workflows, wait_seconds
        self._total, self._aloud = total, aloud

    async def resync(self, workflow_id: str) -> None:
        if self.errors >= _LANES and self.errors == len(self.results):
            return  # nothing answers, and each of the rest would wait its time in turn
        try:
            if self._wait_seconds is None:
                await self._workflows.resync(workflow_id)
                self._note({"id": workflow_id, "state": "Requested"}, "resync requested")
            else:
                outcome = await self._workflows.resync_and_wait(workflow_id, self._wait_seconds)
                self._note_outcome(workflow_id, outcome)
        except Problem as problem:
            self.errors += 1
            cause = {"reason": problem.reason, "message": problem.message}
            self.results.append({"id": workflow_id, "state": "Error", **cause})
            warn(problem.message)

    def _note_outcome(self, workflow_id: str, outcome: Outcome) -> None:
        self.troubled |= outcome.failed
        shown = ("state", "reason", "message", "counts", "fields")
        result = {"id": workflow_id} | {name: getattr(outcome, name) for name in shown}
        changed = f" (changed: {', '.join(outcome.fields)})" if outcome.fields else ""
        text = f"{outcome.state} ({outcome.reason}): {outcome.message}{changed}"
        self._note(result, text, RED if outcome.failed else "")

    def _note(self, result: Object, text: str, colour: str = "") -> None:
        self.results.append(result)
        if self._aloud:
            position = f"[{len(self.results)}/{self._total}] " if self._total > 1 else ""
            say(f"{position}{result['id']}: {text}", colour)
            sys.stdout.flush()
