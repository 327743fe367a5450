"""From the edit of a source to its last replica, and from a new namespace to its replicas."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from itertools import count, product

from benchmarks.bench import ROUND, Bench, fresh_bench
from benchmarks.contenders import KUBETEMPO, Contender, Entrant, entering, in_turns
from benchmarks.peers import KUBERNETES_REPLICATOR, UNI_REPLICATOR, Programs
from benchmarks.replicators import HOME, PREFIX, publish, replicators, secret_data
from benchmarks.results import BARE, OURS, Figure, Row
from kubetempo.api.objects import NAMESPACE, SECRET, Object, name_of
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Selection
from kubetempo.kube.home import HomeOptions, connect_home

_SOURCES = [f"shared-{n}" for n in range(20)]
_numbers = count()


async def measure(programs: Programs) -> AsyncIterator[Row]:
    peers = replicators(programs)
    yield await fan_out("Update replicated to 1,000 namespaces", [KUBETEMPO, *peers], 1000, 7)
    yield await fan_out("Update replicated to 5,000 namespaces", [KUBETEMPO], 5000, 3)
    # uni-replicator does not watch namespaces.
    watching = [KUBETEMPO, *(peer for peer in peers if peer.name != UNI_REPLICATOR.name)]
    figures = {contender.name: await _new_namespaces(contender) for contender in watching}
    yield Row(f"A new namespace among 1,000 targets of {len(_SOURCES)} sources", figures)


async def fan_out(
    work: str,
    contenders: list[Contender],
    width: int,
    rounds: int,
    sources: int = 1,
    size: int = 1000,
) -> Row:
    """Every source is edited at once, and has the same `width` targets."""
    targets, names = _targets(width), [f"shared-{n}" for n in range(sources)]
    paces: dict[str, str] = {}

    async def edit(entrant: Entrant) -> float:
        bench, round_ = entrant.bench, str(next(_numbers))
        if entrant.name == BARE:
            copies = product(targets, names)
            change = for_each(copies, lambda copy: _apply_bare(bench, *copy, round_, size))
        else:
            change = for_each(
                names, lambda n: publish(entrant.name, bench, n, round_, targets, size)
            )
        mark = bench.audit.mark()
        async with bench.observer(kind=SECRET) as observer:
            took = await observer.time(change, round_, product(targets, names))
        paces[entrant.name] = f"{len(bench.requests(mark)) / took:,.0f} requests/s"
        return took

    async def rest(entrant: Entrant) -> None:
        await entrant.bench.settle()

    async with (
        entering(contenders) as entrants,
        fresh_bench([], temporal=False) as plain,
        connect_home(HomeOptions(plain.kubeconfig)) as client,
    ):
        entrants.insert(1, Entrant(BARE, replace(plain, writer=client), plain.cluster.api_server))
        for entrant in entrants:
            await entrant.bench.namespaces([HOME, *targets])
            await rest(entrant)
        # Untimed, so all at once: it takes the slow ones many minutes.
        await asyncio.gather(*(in_turns([entrant], 1, edit, rest) for entrant in entrants))
        figures = await in_turns(entrants, rounds, edit, rest)
    for peer in figures.keys() - {OURS, BARE}:
        figures[peer] = replace(figures[peer], note=paces[peer])
    return Row(work, figures)


def _apply_bare(
    bench: Bench, namespace: str, name: str, round_: str, size: int
) -> Awaitable[Object]:
    """An object of a replica's size."""
    metadata = {
        "labels": {ROUND: round_, "example.com/managed": "true"},
        "annotations": {"example.com/from": HOME, "example.com/hash": round_.zfill(64)},
    }
    return bench.put(SECRET, namespace, name, metadata, data=secret_data(round_, size))


async def _new_namespaces(contender: Contender) -> Figure:
    targets, round_ = _targets(1000), str(next(_numbers))

    async def populate(namespaces: list[str]) -> None:
        await bench.namespaces([HOME, *namespaces])
        await bench.settle()
        change = for_each(_SOURCES, lambda name: publish(contender.name, bench, name, round_, []))
        async with bench.observer(kind=SECRET) as observer:
            await observer.time(change, round_, product(namespaces, _SOURCES))

    async def add(_: Contender) -> float:
        name = f"{PREFIX}new-{next(_numbers)}"
        async with bench.observer(name, SECRET) as observer:
            return await observer.time(
                bench.put(NAMESPACE, "", name), round_, product([name], _SOURCES)
            )

    async def rest(_: Contender) -> None:
        await bench.settle()
        await asyncio.sleep(2)  # a rate limiter's bucket fills again

    async with contender.stage() as bench:
        # At its pace the 20,000 replicas would take an hour, so it makes those of one namespace.
        is_slow = contender.name == KUBERNETES_REPLICATOR.name
        if is_slow:
            async with contender.start(bench):
                await populate(targets[:1])
            await _duplicate(bench, targets[0], targets[1:])
        async with contender.start(bench):
            if not is_slow:
                await populate(targets)
            await rest(contender)
            return (await in_turns([contender], 11, add, rest))[contender.name]


async def _duplicate(bench: Bench, model: str, namespaces: list[str]) -> None:
    resource = await bench.admin.discovery.resolve(SECRET)
    secrets = [secret async for secret in Selection(bench.admin, resource, model).items()]

    def put(namespace: str, secret: Object) -> Awaitable[Object]:
        metadata = {key: secret["metadata"][key] for key in ("labels", "annotations")}
        return bench.put(SECRET, namespace, name_of(secret), metadata, data=secret["data"])

    await bench.namespaces(namespaces)
    await for_each(product(namespaces, secrets), lambda pair: put(*pair))


def _targets(width: int) -> list[str]:
    return [f"{PREFIX}{n}" for n in range(width)]
