"""From the edit of a source to the write of its target."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable
from itertools import count

from benchmarks import bare
from benchmarks.bench import ROUND, Bench, Observer, Row, compared, payload, quiet, spread
from kubetempo.api.objects import CONFIG_MAP
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.concurrency import for_each

OURS = "ours"
_MANY = 1000
_THINK_SECONDS = 0.03  # lets Temporal finish its bookkeeping, so that each edit finds it idle
_rounds = count()


async def measure(bench: Bench) -> AsyncIterator[Row]:
    await bench.namespaces([OURS, bare.NAMESPACE])
    names = [f"s{n}" for n in range(_MANY)]
    async with (
        bare.running(bench),
        bench.observer() as observer,
    ):
        async with bench.controller() as controller:
            await _add_syncs(bench, observer, names[:1])
            await quiet(controller)
            watches = await controller.metric("kubetempo_watches")
            for label, size, rounds in (("1 KB", 1000, 300), ("1 MB", 1_000_000, 30)):
                passes, mark = await controller.metric("kubetempo_passes_total"), bench.audit.mark()
                ours, theirs = await _alternate(bench, observer, names[:1], size, rounds)
                yield compared(f"Sync of {label}, edit to written", ours, theirs)
            await quiet(controller)
            passes = await controller.metric("kubetempo_passes_total") - passes
            requests = [
                r
                for r in bench.audit.since(mark)
                if r.verb != "watch" and r.namespace != bare.NAMESPACE
            ]
            yield Row("API requests per change", f"{len(requests) / rounds:.2f}")
            yield Row("Passes per change", f"{passes / rounds:.2f}")

            await _add_syncs(bench, observer, names)
            await quiet(controller)
            more = await controller.metric("kubetempo_watches")
            yield Row(f"Watches with 1 and with {_MANY:,} syncs", f"{watches:.0f} and {more:.0f}")
            yield compared(
                f"{_MANY:,} sources edited at once",
                *await _alternate(bench, observer, names, 1000, 3),
            )

        mark = bench.audit.mark()
        async with bench.controller() as controller:
            started, during = time.perf_counter(), []
            while await controller.metric("kubetempo_passes_total") < _MANY:
                during.append(await _edit(bench, observer, OURS, names[-1:], 1000))
                await asyncio.sleep(0.25)
            await quiet(controller)
            written = {r.name for r in bench.audit.since(mark) if r.writes} - {f"{names[-1]}-copy"}
            took = time.perf_counter() - started
            yield Row(
                f"Restart with {_MANY:,} syncs", f"swept in {took:.0f} s, {len(written)} writes"
            )
            yield Row("Edit to written during that sweep", spread(during))
            megabytes = await controller.metric("process_resident_memory_bytes") / 2**20
            yield Row(f"Memory with {_MANY:,} syncs", f"{megabytes:.0f} MiB")


async def _add_syncs(bench: Bench, observer: Observer, names: list[str]) -> None:
    def end(name: str) -> object:
        return {"resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}}

    def add(name: str) -> Awaitable[object]:
        return bench.put(
            ResourceSync.KIND, OURS, name, spec={"source": end(name), "target": end(f"{name}-copy")}
        )

    await for_each(names, add)
    await _alternate(bench, observer, names, 1000, 1)


async def _alternate(
    bench: Bench, observer: Observer, names: list[str], size: int, rounds: int
) -> tuple[list[float], list[float]]:
    """Time kubetempo and the baseline turn by turn, so that both meet the same machine."""
    times: dict[str, list[float]] = {OURS: [], bare.NAMESPACE: []}
    for _ in range(rounds):
        for namespace, series in times.items():
            series.append(await _edit(bench, observer, namespace, names, size))
            await asyncio.sleep(_THINK_SECONDS)
    return times[OURS], times[bare.NAMESPACE]


async def _edit(
    bench: Bench, observer: Observer, namespace: str, names: list[str], size: int
) -> float:
    round_ = f"{size}-{next(_rounds)}"
    metadata, data = {"labels": {ROUND: round_, "source": ""}}, payload(round_, size)
    edits = for_each(
        names, lambda name: bench.put(CONFIG_MAP, namespace, name, metadata, data=data)
    )
    return await observer.time(edits, round_, ((namespace, f"{name}-copy") for name in names))
