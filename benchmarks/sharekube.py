"""From the creation of a ShareKube to Ready, and from its deadline to its copies' deletion."""

import asyncio
import statistics
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count, product

from benchmarks import bare
from benchmarks.bench import ROUND, Bench, Row, compared, payload, quiet, spread
from kubetempo.api import marks
from kubetempo.api.objects import CONFIG_MAP, NAMESPACE, Object, name_of, namespace_of
from kubetempo.api.sharekube import Phase, ShareKube
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Selection
from kubetempo.kube.home import HomeOptions, connect_home
from workers.local.controller import LocalController

_HOME = "dev"
_CROWD = 200
_SETTLE_SECONDS = 0.15  # for the cluster's own controllers, and Temporal's bookkeeping
_numbers = count()


@dataclass(frozen=True)
class _Previews:
    bench: Bench
    controller: LocalController
    events: AsyncIterator[Object]

    async def target(self) -> str:
        """A namespace that exists and has agreed, as the baseline needs one that exists."""
        name = f"preview-{next(_numbers)}"
        await self.bench.put(NAMESPACE, "", name, {"annotations": {marks.ALLOW_PREVIEWS: _HOME}})
        return name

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


async def measure(bench: Bench) -> AsyncIterator[Row]:
    await bench.namespaces([_HOME, bare.NAMESPACE])
    metadata, data = {"labels": {ROUND: "preview"}}, payload("", 1000)
    await for_each(range(500), lambda n: bench.put(CONFIG_MAP, _HOME, f"c{n}", metadata, data=data))
    selection = Selection(bench.admin, await bench.admin.discovery.resolve(ShareKube.KIND))
    async with bench.controller() as controller, selection.watch("", 3600) as events:
        previews = _Previews(bench, controller, events)
        async with bare.running(bench), connect_home(HomeOptions(bench.kubeconfig)) as client:
            baseline = replace(bench, writer=client)
            for size, rounds in ((50, 25), (500, 5)):
                yield await _to_ready(previews, baseline, size, rounds)
            yield await _expire_alone(previews)
            async for row in _expire_together(previews, baseline):
                yield row


async def _to_ready(previews: _Previews, baseline: Bench, size: int, rounds: int) -> Row:
    """Turn by turn, so that both meet the same machine. The first round warms up."""
    ours, theirs = [], []
    for _ in range(rounds + 1):
        name, other = await previews.target(), await previews.target()
        await asyncio.sleep(_SETTLE_SECONDS)
        started = time.perf_counter()
        await previews.put(name, size)
        await previews.reach(Phase.READY, name)
        ours.append(time.perf_counter() - started)
        await quiet(previews.controller)
        copying = await _copy_bare(baseline, other, size)
        await asyncio.sleep(_SETTLE_SECONDS)
        theirs.append(copying + await _bare_pass(previews.bench))
    return compared(f"Preview of {size} ConfigMaps, created to Ready", ours[1:], theirs[1:])


async def _copy_bare(bench: Bench, target: str, size: int) -> float:
    """The objects are a copy's size, but not marked as one."""
    labels = {"example.com/owner-name": target, "example.com/owner-namespace": _HOME}

    async def copy(name: str) -> None:
        source = await (await bench.writer.place(CONFIG_MAP, _HOME, name)).get()
        assert source
        metadata = {
            "labels": source["metadata"]["labels"] | labels,
            "annotations": {"example.com/copy-of": f"ConfigMap/{_HOME}/{name}"},
        }
        await bench.put(CONFIG_MAP, target, name, metadata, data=source["data"])

    started = time.perf_counter()
    await for_each((f"c{n}" for n in range(size)), copy)
    return time.perf_counter() - started


async def _bare_pass(bench: Bench) -> float:
    """From an edit to the write of a workflow that it starts, as a new preview starts one."""
    number = next(_numbers)
    name, round_ = f"s{number}", f"1000-{number}"
    metadata = {"labels": {ROUND: round_, "source": ""}}
    async with bench.observer(bare.NAMESPACE) as observer:
        edit = bench.put(CONFIG_MAP, bare.NAMESPACE, name, metadata, data=payload(round_, 1000))
        return await observer.time(edit, round_, [(bare.NAMESPACE, f"{name}-copy")])


async def _expire_alone(previews: _Previews) -> Row:
    delays = []
    async with previews.bench.observer() as observer:
        for _ in range(7):
            await previews.put(name := await previews.target(), 50, "2s")
            status = (await previews.reach(Phase.READY, name))[name]
            deadline = datetime.fromisoformat(status["expirationTime"])
            delays.append((await _deletions(observer.events, deadline, 50))[name][0])
    work = "Deadline to first delete, 50 objects"
    return Row(work, f"{spread(delays)}, at most {max(delays) * 1000:.0f} ms")


async def _expire_together(previews: _Previews, baseline: Bench) -> AsyncIterator[Row]:
    size, names = 5, [await previews.target() for _ in range(_CROWD)]
    await for_each(names, lambda name: previews.put(name, size))
    statuses = await previews.reach(Phase.READY, *names)
    await quiet(previews.controller)
    deadline = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=12)

    async def shorten(name: str) -> None:
        ttl = deadline - datetime.fromisoformat(statuses[name]["creationTime"])
        await previews.put(name, size, f"{ttl.total_seconds():.0f}s")

    await for_each(names, shorten)
    await quiet(previews.controller)
    async with previews.bench.observer() as observer:
        assert datetime.now(UTC) < deadline, "the machine is too busy to set the deadlines in time"
        delays = await _deletions(observer.events, deadline, _CROWD * size)
    firsts, last = [each[0] for each in delays.values()], max(map(max, delays.values()))
    work = f"{_CROWD} previews of {size} objects expire together"
    yield Row(
        f"{work}: deadline to each one's first delete",
        f"first {min(firsts):.2f} s, median {statistics.median(firsts):.2f} s, "
        f"last {max(firsts):.2f} s",
    )
    await previews.reach(Phase.EXPIRED, *names)
    floor = await _delete_bare(baseline, names, size)
    work += ": deadline to last delete, against the deletes alone"
    yield Row(work, f"{last:.2f} s", f"{floor:.2f} s", f"{last / floor:.2f}x")


async def _delete_bare(bench: Bench, namespaces: list[str], size: int) -> float:
    made: list[Object] = []

    async def make(address: tuple[str, int]) -> None:
        namespace, number = address
        made.append(await bench.put(CONFIG_MAP, namespace, f"c{number}", data=payload("", 1000)))

    async def delete(obj: Object) -> None:
        await (await bench.writer.place(CONFIG_MAP, namespace_of(obj), name_of(obj))).delete(obj)

    await for_each(product(namespaces, range(size)), make)
    started = time.perf_counter()
    await for_each(made, delete)
    return time.perf_counter() - started


async def _deletions(
    events: AsyncIterator[Object], deadline: datetime, how_many: int
) -> dict[str, list[float]]:
    """By namespace, how long after the deadline each copy was seen to go."""
    delays: dict[str, list[float]] = {}
    async with asyncio.timeout(120):
        while how_many:
            if (event := await anext(events))["type"] == "DELETED":
                delay = (datetime.now(UTC) - deadline).total_seconds()
                delays.setdefault(namespace_of(event["object"]), []).append(delay)
                how_many -= 1
    return delays
