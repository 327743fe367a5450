"""How long a change waits when the process that was to deal with it is killed."""

import asyncio
import time

from tests.chaos import model as m
from tests.chaos.faults import caught_write
from tests.chaos.stack import PATIENCE
from tests.chaos.user import content

_SOURCE, _TARGET = m.SYNCS["sync-0"]


async def of_idle_worker(run):
    """The one that has the workflow in its cache."""
    before = [each.writes for each in run.stack.workers]
    await _edit(run)
    await run.bar.check(PATIENCE)
    await asyncio.sleep(1)  # for its pass to end
    worker = next(w for w, n in zip(run.stack.workers, before, strict=True) if w.writes > n)
    return await _time(run, worker, edit=True)


async def of_busy_worker(run):
    async with caught_write(run.stack.workers, lambda: _edit(run)) as (worker, _):
        return await _time(run, worker, edit=False)


async def of_watcher(run):
    return await _time(run, await run.stack.leader(), edit=True)


async def _time(run, node, edit):
    """The victim stays down, so that it is another process that takes over."""
    node.may_start.clear()
    began = time.monotonic()
    await node.end()
    if edit:
        await _edit(run)
    await _arrival(run)
    seconds = time.monotonic() - began
    node.may_start.set()
    await run.stack.all_up()
    await run.bar.check(PATIENCE)
    return seconds


async def _edit(run):
    await run.user.do(run.user.write, _SOURCE)


async def _arrival(run):
    wanted = content(_SOURCE.kind, run.model.owned[_SOURCE].value)
    place = run.stack.cluster.at(_TARGET.namespace)
    await place.has(_TARGET.kind, _TARGET.name, PATIENCE, **wanted)


TAKEOVERS = {
    "an idle worker": of_idle_worker,
    "a worker in mid-write": of_busy_worker,
    "the active watcher": of_watcher,
}
