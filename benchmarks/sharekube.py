"""From the creation of a ShareKube to Ready, and from its deadline to its copies' deletion."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count, product

from benchmarks.bare import BARE_WORKFLOW
from benchmarks.bench import ROUND, Bench, payload
from benchmarks.contenders import KUBETEMPO, entering, in_turns
from benchmarks.peers import SHAREKUBE, Programs, given
from benchmarks.results import BARE, Row, alone, compared
from benchmarks.syncs import Syncer, syncing
from kubetempo.api import marks
from kubetempo.api.objects import CONFIG_MAP, NAMESPACE, Object, name_of, namespace_of
from kubetempo.api.sharekube import Phase, ShareKube
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Selection
from kubetempo.kube.home import HomeOptions, connect_home

_HOME = "dev"
_CROWD = 200
_numbers = count()


@dataclass(frozen=True)
class _Previews:
    name: str
    bench: Bench
    events: AsyncIterator[Object]

    async def time(self, size: int) -> float:
        name = await _target(self.bench)
        await self.bench.settle()
        started = time.perf_counter()
        await self.put(name, size)
        status = (await self.reach(Phase.READY, name))[name]
        took = time.perf_counter() - started
        assert len(status["copiedResources"]) == size, f"{self.name} left copies out"
        return took

    async def put(self, name: str, size: int, ttl: str = "1h") -> None:
        resources = [{"kind": "ConfigMap", "name": f"c{n}"} for n in range(size)]
        spec = {"targetNamespace": name, "ttl": ttl, "resources": resources}
        await self.bench.put(ShareKube.KIND, _HOME, name, spec=spec)

    async def reach(self, phase: Phase, *names: str) -> dict[str, Object]:
        """The status of each, once it has that phase."""
        reached: dict[str, Object] = {}
        async with asyncio.timeout(120):
            while len(reached) < len(names):
                obj = (await anext(self.events))["object"]
                if obj.get("status", {}).get("phase") == phase and name_of(obj) in names:
                    reached[name_of(obj)] = obj["status"]
        return reached


@dataclass(frozen=True)
class _Bare:
    """Concurrent reads and applies, and the first pass of a workflow, as a new preview has one."""

    bench: Bench
    workflow: Syncer
    name: str = BARE

    async def time(self, size: int) -> float:
        bench, target = self.bench, await _target(self.bench)
        labels = {"example.com/owner-name": target, "example.com/owner-namespace": _HOME}

        async def copy(name: str) -> None:
            source = await (await bench.writer.place(CONFIG_MAP, _HOME, name)).get()
            assert source
            metadata = {
                "labels": source["metadata"]["labels"] | labels,
                "annotations": {"example.com/copy-of": f"ConfigMap/{_HOME}/{name}"},
            }
            await bench.put(CONFIG_MAP, target, name, metadata, data=source["data"])

        await bench.settle()
        started = time.perf_counter()
        await for_each((f"c{n}" for n in range(size)), copy)
        return time.perf_counter() - started + await self.workflow.add([target])


async def measure(programs: Programs) -> AsyncIterator[Row]:
    async with (
        entering([BARE_WORKFLOW, KUBETEMPO, *given(programs, SHAREKUBE)]) as (plain, *entrants),
        connect_home(HomeOptions(plain.bench.kubeconfig)) as client,
        syncing([plain]) as (workflow,),
        AsyncExitStack() as stack,
    ):
        bare, previews = _Bare(replace(plain.bench, writer=client), workflow), []
        await _stock(plain.bench)
        for entrant in entrants:
            await _stock(bench := entrant.bench)
            selection = Selection(bench.admin, await bench.admin.discovery.resolve(ShareKube.KIND))
            events = await stack.enter_async_context(selection.watch("", 3600))
            previews.append(_Previews(entrant.name, bench, events))
        everyone: list[_Previews | _Bare] = [*previews, bare]
        await in_turns(everyone, 1, partial(_time, 50))  # warms up
        for size, rounds in ((50, 15), (500, 3)):
            figures = await in_turns(everyone, rounds, partial(_time, size), _rest)
            yield Row(f"Preview of {size} ConfigMaps, created to Ready", figures)
        yield await _expire_alone(previews[0])
        yield await _expire_together(previews[0], bare.bench)


async def _time(size: int, maker: _Previews | _Bare) -> float:
    return await maker.time(size)


async def _rest(maker: _Previews | _Bare) -> None:
    await maker.bench.settle()


async def _stock(bench: Bench) -> None:
    await bench.namespaces([_HOME])
    metadata, data = {"labels": {ROUND: "preview"}}, payload("", 1000)
    await for_each(range(500), lambda n: bench.put(CONFIG_MAP, _HOME, f"c{n}", metadata, data=data))


async def _target(bench: Bench) -> str:
    """A namespace that exists and has agreed, as the baseline needs one that exists."""
    name = f"preview-{next(_numbers)}"
    await bench.put(NAMESPACE, "", name, {"annotations": {marks.ALLOW_PREVIEWS: _HOME}})
    return name


async def _expire_alone(previews: _Previews) -> Row:
    delays = []
    async with previews.bench.observer() as observer:
        for _ in range(7):
            await previews.put(name := await _target(previews.bench), 50, "2s")
            status = (await previews.reach(Phase.READY, name))[name]
            deadline = datetime.fromisoformat(status["expirationTime"])
            delays.append((await _deletions(observer.events, deadline, 50))[0])
    return alone("Preview's deadline to its first delete", delays)


async def _expire_together(previews: _Previews, baseline: Bench) -> Row:
    bench, size = previews.bench, 5
    names = [await _target(bench) for _ in range(_CROWD)]
    await for_each(names, lambda name: previews.put(name, size))
    statuses = await previews.reach(Phase.READY, *names)
    await bench.settle()
    deadline = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=15)

    async def shorten(name: str) -> None:
        ttl = deadline - datetime.fromisoformat(statuses[name]["creationTime"])
        await previews.put(name, size, f"{ttl.total_seconds():.0f}s")

    await for_each(names, shorten)
    await bench.settle()
    async with bench.observer() as observer:
        assert datetime.now(UTC) < deadline, "the machine is too busy to set the deadlines in time"
        last = (await _deletions(observer.events, deadline, _CROWD * size))[-1]
    await bench.settle()
    work = f"{_CROWD} previews of {size} expire together, deadline to last delete"
    return compared(work, [last], [await _delete_bare(baseline, names, size)])


async def _delete_bare(bench: Bench, namespaces: list[str], size: int) -> float:
    made: list[Object] = []

    async def make(address: tuple[str, int]) -> None:
        namespace, number = address
        made.append(await bench.put(CONFIG_MAP, namespace, f"c{number}", data=payload("", 1000)))

    async def delete(obj: Object) -> None:
        await (await bench.writer.place(CONFIG_MAP, namespace_of(obj), name_of(obj))).delete(obj)

    await bench.namespaces(namespaces)
    await for_each(product(namespaces, range(size)), make)
    await bench.settle()
    started = time.perf_counter()
    await for_each(made, delete)
    return time.perf_counter() - started


async def _deletions(
    events: AsyncIterator[Object], deadline: datetime, how_many: int
) -> list[float]:
    """How long after the deadline each copy was seen to go."""
    delays: list[float] = []
    async with asyncio.timeout(120):
        while len(delays) < how_many:
            if (await anext(events))["type"] == "DELETED":
                delays.append((datetime.now(UTC) - deadline).total_seconds())
    return delays
