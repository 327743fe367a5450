"""5,000 syncs: what they cost at rest, and how a restart's sweep bears on a live change."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from operator import sub

from benchmarks.bench import cpu_seconds
from benchmarks.commands import race
from benchmarks.contenders import KUBETEMPO, Contender, Entrant, in_all, in_turns
from benchmarks.peers import SINKER, Programs, given
from benchmarks.results import OURS, Figure, Row
from benchmarks.syncs import NAMESPACE, Syncer, syncing

_SYNCS = 5000
_NAMES = [f"s{n}" for n in range(_SYNCS)]
_IDLE_SECONDS = 60  # long enough for everything that kubetempo does periodically


async def measure(programs: Programs) -> AsyncIterator[Row]:
    figures: defaultdict[str, dict[str, Figure]] = defaultdict(dict)
    for contender in (KUBETEMPO, *given(programs, SINKER)):
        async for row in _play(contender):
            figures[row.work] |= row.figures
    for work, of_all in figures.items():
        yield Row(work, of_all)


async def _play(contender: Contender) -> AsyncIterator[Row]:
    name = contender.name
    async with contender.stage() as bench:
        async with contender.start(bench) as process:
            entrant = Entrant(name, bench, process)
            async with syncing([entrant]) as (syncer,):
                for first in range(0, _SYNCS, 500):
                    await syncer.add(_NAMES[first : first + 500])
                await bench.settle()
                yield Row(f"Idle with {_SYNCS:,} syncs: CPU", {name: await _idle(entrant)})
                yield Row(f"Idle with {_SYNCS:,} syncs: memory", {name: entrant.memory()})
                scattered = _scattered()
                at_rest = await in_turns([syncer], 100, lambda s: s.edit([next(scattered)]))
                yield Row(f"One edit among {_SYNCS:,} syncs", at_rest)
            if name != OURS:
                return  # a restarted Sinker asks for all at once, and is refused for minutes
            words = ["status", "-n", NAMESPACE, f"--temporal-address={bench.temporal_address}"]
            last = f"resourcesync/{NAMESPACE}/{_NAMES[-1]}"
            yield await race(bench, f"`status`, {_SYNCS:,} syncs", words, last, "resourcesyncs")
        await bench.settle()
        mark = bench.audit.mark()
        async with (
            contender.start(bench) as process,
            syncing([Entrant(name, bench, process)]) as (syncer,),
        ):
            async for row in _sweep(syncer, mark):
                yield row


def _scattered() -> Iterator[str]:
    """Each name once, so that no edit finds a cache warmed by the one before."""
    return (_NAMES[turn * 1237 % _SYNCS] for turn in range(_SYNCS))


async def _idle(entrant: Entrant) -> Figure:
    before = [*map(cpu_seconds, entrant.processes)]
    await asyncio.sleep(_IDLE_SECONDS)
    used = map(sub, map(cpu_seconds, entrant.processes), before)
    return in_all([seconds / _IDLE_SECONDS * 100 for seconds in used], "% of a core")


async def _sweep(syncer: Syncer, began_at: int) -> AsyncIterator[Row]:
    """The sweep is over once every source has been read."""
    audit, unread, mark = syncer.home.audit, set(_NAMES), began_at
    started, edits, scattered = time.perf_counter(), {}, _scattered()
    while unread:
        name = next(scattered)
        edits[f"{name}-copy"] = await syncer.edit([name])
        await asyncio.sleep(0.25)
        since, mark = mark, audit.mark()
        unread -= {r.name for r in audit.since(since) if r.resource == "configmaps"}
    took = time.perf_counter() - started
    await syncer.home.settle()
    written = {r.name for r in audit.since(began_at) if r.writes} - edits.keys()
    yield Row("One edit during the sweep after a restart", {syncer.name: Figure([*edits.values()])})
    yield Row("That sweep", {syncer.name: Figure([took], note=f"{len(written):,} objects written")})
