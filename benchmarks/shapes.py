"""Less usual work: large objects, many narrow sources, and the watcher apart from the worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from benchmarks.bare import BARE_WORKFLOW
from benchmarks.bench import Bench, fresh_bench
from benchmarks.contenders import KUBETEMPO, Contender, entering, in_turns
from benchmarks.peers import CLUSTER_SECRET, Programs
from benchmarks.replication import fan_out
from benchmarks.replicators import replicators
from benchmarks.results import OURS, Row
from benchmarks.syncs import settle, syncing
from workers.local.processes import Process


async def measure(programs: Programs) -> AsyncIterator[Row]:
    yield await fan_out("1 MB replicated to 100 namespaces", [KUBETEMPO], 100, 3, size=1_000_000)
    unlimited = [peer for peer in replicators(programs) if peer.name == CLUSTER_SECRET.name]
    work = "200 sources with 20 targets each, edited at once"
    yield await fan_out(work, [KUBETEMPO, *unlimited], 20, 3, sources=200)
    async for row in _split():
        yield row


async def _split() -> AsyncIterator[Row]:
    names = [f"s{n}" for n in range(1000)]
    async with (
        entering([Contender(OURS, fresh_bench, _start_apart), BARE_WORKFLOW]) as entrants,
        syncing(entrants) as syncers,
    ):
        await in_turns(syncers, 1, lambda syncer: syncer.add(names), settle)
        one = await in_turns(syncers, 100, lambda syncer: syncer.edit(names[:1]))
        yield Row("Watcher and worker apart: sync of 1 KB", one)
        many = await in_turns(syncers, 3, lambda syncer: syncer.edit(names), settle)
        yield Row(f"Watcher and worker apart: {len(names):,} sources edited at once", many)


@asynccontextmanager
async def _start_apart(bench: Bench) -> AsyncIterator[Process]:
    async with bench.controller("watcher"), bench.controller("worker") as worker:
        yield worker.process
