"""From the edit of a source to the write of its last replica."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import count

from benchmarks.bench import ROUND, Bench, Observer, Row, compared, payload, quiet, spread
from kubetempo.api import marks
from kubetempo.api.objects import CONFIG_MAP, NAMESPACE, SECRET
from kubetempo.concurrency import for_each
from kubetempo.kube.home import HomeOptions, connect_home

_HOME = "platform"
_rounds = count()


async def measure(bench: Bench) -> AsyncIterator[Row]:
    await bench.namespaces([_HOME])
    async with bench.observer() as observer:
        for width, rounds in ((1000, 7), (5000, 3)):
            names = [f"team-{n}" for n in range(width)]
            await bench.namespaces(names)
            await _populated(bench, names[-1])
            yield await _fan_out(bench, observer, names, rounds)
        async for row in _one_at_a_time(bench, observer):
            yield row
    yield await _memory(bench)


async def _populated(bench: Bench, namespace: str) -> None:
    """Wait until the cluster's own controllers are done with the new namespaces."""
    place = await bench.admin.place(CONFIG_MAP, namespace, "kube-root-ca.crt")
    while not await place.get():
        await asyncio.sleep(0.5)
    await asyncio.sleep(2)


async def _fan_out(bench: Bench, observer: Observer, names: list[str], rounds: int) -> Row:
    """The baseline runs with the controller stopped, so that it does not pay for our watches."""
    ours, bare = [], []
    for _ in range(rounds):
        async with bench.controller() as controller:
            await _edit(bench, observer, names)  # warms connections and caches
            await quiet(controller)
            ours.append(await _edit(bench, observer, names))
            await quiet(controller)
        async with connect_home(HomeOptions(bench.kubeconfig)) as client:
            writer = replace(bench, writer=client)
            await _apply_bare(writer, observer, names)
            bare.append(await _apply_bare(writer, observer, names))
    return compared(f"Update replicated to {len(names):,} namespaces", ours, bare)


async def _edit(bench: Bench, observer: Observer, names: list[str]) -> float:
    round_ = str(next(_rounds))
    metadata = {"labels": {ROUND: round_}, "annotations": {marks.REPLICATE_TO: "team-*"}}
    edit = bench.put(CONFIG_MAP, _HOME, "shared", metadata, data=payload(round_, 1000))
    return await observer.time(edit, round_, ((name, "shared") for name in names))


async def _apply_bare(bench: Bench, observer: Observer, names: list[str]) -> float:
    """The objects are a replica's size, but not marked as one."""
    round_ = str(next(_rounds))
    annotations = {
        "example.com/source-namespace": _HOME,
        "example.com/source-hash": round_.zfill(64),
    }
    metadata = {
        "labels": {ROUND: round_, "example.com/managed": "true"},
        "annotations": annotations,
    }
    data = payload(round_, 1000)
    applies = for_each(names, lambda name: bench.put(CONFIG_MAP, name, "bare", metadata, data=data))
    return await observer.time(applies, round_, ((name, "bare") for name in names))


async def _one_at_a_time(bench: Bench, observer: Observer) -> AsyncIterator[Row]:
    source = await (await bench.admin.place(CONFIG_MAP, _HOME, "shared")).get()
    assert source
    round_ = source["metadata"]["labels"][ROUND]

    async def add(name: str) -> None:
        await bench.put(NAMESPACE, "", name)

    async def damage(name: str) -> None:
        place = await bench.admin.place(CONFIG_MAP, name, "shared")
        await place.merge({"metadata": {"labels": {ROUND: "damaged"}}})

    mark = bench.audit.mark()
    async with bench.controller() as controller:
        await quiet(controller)
        writes = sum(request.writes for request in bench.audit.since(mark))
        yield Row("Restart with 5,000 replicas", f"{writes} writes")
        for work, change in (("One new namespace", add), ("One replica repaired", damage)):
            times, mark, names = [], bench.audit.mark(), [f"team-new-{n}" for n in range(30)]
            for name in names:
                times.append(await observer.time(change(name), round_, [(name, "shared")]))
                await asyncio.sleep(0.05)
            requests = sum(request.verb != "watch" for request in bench.audit.since(mark))
            yield Row(
                f"{work} among 5,000", f"{spread(times)}, {requests / len(names):.0f} requests"
            )


async def _memory(bench: Bench) -> Row:
    async def peak() -> float:
        async with bench.controller() as controller:
            await quiet(controller)
            return controller.peak_memory()

    before, data = await peak(), {"value": "eHh4" * 66_667}
    await for_each(range(2000), lambda n: bench.put(SECRET, _HOME, f"unrelated-{n}", data=data), 4)
    after = await peak()
    work = "Peak memory with 400 MB of unrelated Secrets, and without"
    return Row(work, f"{after:.0f} MiB", f"{before:.0f} MiB", f"{after / before:.2f}x")
