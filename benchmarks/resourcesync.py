"""From the edit of a source to the write of its target, in one cluster and between two."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator
from functools import partial

import yaml

from benchmarks.bare import BARE_WORKFLOW
from benchmarks.bench import fresh_bench
from benchmarks.contenders import KUBETEMPO, Entrant, entering, in_turns
from benchmarks.distance import at_a_distance
from benchmarks.peers import SINKER, Programs, given
from benchmarks.results import BARE, Figure, Row
from benchmarks.syncs import NAMESPACE, Syncer, settle, syncing
from kubetempo.api.objects import SECRET

_MANY = 1000
_ROUND_TRIP = 0.02


async def measure(programs: Programs) -> AsyncIterator[Row]:
    async with entering([KUBETEMPO, BARE_WORKFLOW, *given(programs, SINKER)]) as entrants:
        for rows in (_one, _far, _many):
            async for row in rows(entrants):
                yield row


async def _one(entrants: list[Entrant]) -> AsyncIterator[Row]:
    async with syncing(entrants) as syncers:
        await in_turns(syncers, 1, lambda syncer: syncer.add(["one"]), settle)
        marks, rounds = {syncer.name: syncer.home.audit.mark() for syncer in syncers}, 300
        yield Row("Sync of 1 KB", await in_turns(syncers, rounds, partial(_edit, "one", 1000)))
        requests = {s.name: len(s.home.requests(marks[s.name])) / rounds for s in syncers}
        yield Row("API requests for it", {name: Figure([n], "") for name, n in requests.items()})
        yield Row("Sync of 1 MB", await in_turns(syncers, 30, partial(_edit, "one", 1_000_000)))


async def _far(entrants: list[Entrant]) -> AsyncIterator[Row]:
    entrants = [entrant for entrant in entrants if entrant.name != BARE]
    async with (
        fresh_bench([], temporal=False) as far,
        at_a_distance(far.cluster.server, _ROUND_TRIP) as url,
    ):
        await far.namespaces([NAMESPACE])
        kubeconfig = yaml.safe_load(far.kubeconfig.read_text())
        kubeconfig["clusters"][0]["cluster"]["server"] = url
        data = {"config": b64encode(yaml.safe_dump(kubeconfig).encode()).decode()}
        for entrant in entrants:
            await entrant.bench.put(SECRET, NAMESPACE, "far", data=data)
        for role, direction in (("target", "to"), ("source", "from")):
            async with syncing(entrants, **{role: far}) as syncers:
                work = f"Sync {direction} a cluster {_ROUND_TRIP * 1000:.0f} ms away"
                yield Row(work, await _across(syncers, role))
        for entrant in entrants:  # or they would go on knocking at a cluster that is gone
            await entrant.bench.cluster.kubectl("-n", NAMESPACE, "delete", "resourcesyncs", "--all")


async def _across(syncers: list[Syncer], role: str) -> dict[str, Figure]:
    cluster = {
        "namespace": NAMESPACE,
        "kubeConfig": {"secretRef": {"name": "far", "key": "config"}},
    }

    def names(syncer: Syncer) -> list[str]:
        return [f"{role}-{syncer.name.lower()}"]  # the far cluster is shared

    async def rest(_: Syncer) -> None:
        await asyncio.sleep(10 * _ROUND_TRIP)  # for the echo, and what a contender does about it

    await in_turns(syncers, 1, lambda s: s.add(names(s), **{role: cluster}), settle)
    return await in_turns(syncers, 40, lambda syncer: syncer.edit(names(syncer)), rest)


async def _many(entrants: list[Entrant]) -> AsyncIterator[Row]:
    names = [f"s{n}" for n in range(_MANY)]
    async with syncing(entrants) as syncers:
        created = await in_turns(syncers, 1, lambda syncer: syncer.add(names), settle)
        del created[BARE]  # it has no sync to create, so its work is not the same
        yield Row(f"{_MANY:,} syncs created at once", created)
        edited = await in_turns(syncers, 5, lambda syncer: syncer.edit(names), settle)
        yield Row(f"{_MANY:,} sources edited at once", edited)


async def _edit(name: str, size: int, syncer: Syncer) -> float:
    return await syncer.edit([name], size)
