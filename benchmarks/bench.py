"""The stack that benchmarks run on, and the stopwatch."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from kubetempo.api.objects import CONFIG_MAP, NAMESPACE, Kind, Object, name_of, namespace_of
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Client, Selection
from workers.local.audit import AuditLog
from workers.local.cluster import LocalCluster, local_cluster
from workers.local.controller import LocalController, install, local_controller
from workers.local.temporal import local_temporal


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    bare: str = ""
    ratio: str = ""


@dataclass(frozen=True)
class Bench:
    folder: Path
    cluster: LocalCluster
    audit: AuditLog
    kubeconfig: Path
    temporal_address: str
    writer: Client
    """The client that `put` uses."""

    @property
    def admin(self) -> Client:
        return self.cluster.admin

    def controller(self) -> AbstractAsyncContextManager[LocalController]:
        address = f"--temporal-address={self.temporal_address}"
        return local_controller(self.folder / "controller", self.kubeconfig, {}, "run", address)

    async def put(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        metadata: Object | None = None,
        **content: object,
    ) -> Object:
        body = {"apiVersion": kind.api_version, "kind": kind.kind, **content}
        place = await self.writer.place(kind, namespace, name)
        return await place.apply(
            body | {"metadata": {"name": name, **(metadata or {})}}, "benchmark"
        )

    async def namespaces(self, names: Iterable[str]) -> None:
        await for_each(names, lambda name: self.put(NAMESPACE, "", name))

    @asynccontextmanager
    async def observer(self, namespace: str = "") -> AsyncIterator["Observer"]:
        resource = await self.admin.discovery.resolve(CONFIG_MAP)
        selection = Selection(self.admin, resource, namespace, labels=ROUND, metadata_only=True)
        version = [page async for page in selection.pages()][-1]["metadata"]["resourceVersion"]
        async with aclosing(_resuming(selection, version)) as events:
            await anext(events)
            yield Observer(events)


async def _resuming(selection: Selection, version: str) -> AsyncGenerator[Object, None]:
    """A server ends a watch that falls behind a burst. An empty event says that it is open."""
    for attempt in count():
        async with selection.watch(version, 3600) as events:
            if not attempt:
                yield {}
            async for event in events:
                version = event["object"]["metadata"]["resourceVersion"]
                yield event


ROUND = "round"
"""The label that a benchmark changes along with the data, and looks for on the copies."""


@dataclass(frozen=True)
class Observer:
    """Sees results from outside, through a watch."""

    events: AsyncIterator[Object]

    async def time(
        self, change: Awaitable[object], round_: str, copies: Iterable[tuple[str, str]]
    ) -> float:
        """Seconds from the start of `change` until every copy bears the round's label."""
        missing, started = set(copies), time.perf_counter()
        changing = asyncio.ensure_future(change)
        async with asyncio.timeout(600):
            while missing:
                obj = (await anext(self.events))["object"]
                if obj["metadata"].get("labels", {}).get(ROUND) == round_:
                    missing.discard((namespace_of(obj), name_of(obj)))
        elapsed = time.perf_counter() - started
        await changing
        return elapsed


@asynccontextmanager
async def fresh_bench() -> AsyncIterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="kubetempo-bench-") as name:
        folder = Path(name)
        audit = AuditLog(folder / "audit.log")
        async with (
            local_temporal(folder / "temporal") as temporal,
            local_cluster(folder / "cluster", audit.flags()) as cluster,
        ):
            yield Bench(
                folder, cluster, audit, await install(cluster, {}), temporal.address, cluster.admin
            )


async def until(condition: Callable[[], Awaitable[bool]]) -> None:
    async with asyncio.timeout(900):
        while not await condition():
            await asyncio.sleep(0.2)


async def quiet(controller: LocalController) -> None:
    """Wait until the controller has nothing left to do."""
    previous = -1.0

    async def is_idle() -> bool:
        nonlocal previous
        before, previous = previous, await controller.metric("kubetempo_passes_total")
        return 0 < before == previous and not await controller.metric("kubetempo_signal_backlog")

    await until(is_idle)


def payload(round_: str, size: int) -> Object:
    return {"value": round_.ljust(size, "x")}


def compared(work: str, ours: list[float], bare: list[float]) -> Row:
    return Row(
        work,
        spread(ours),
        spread(bare),
        f"{statistics.median(ours) / statistics.median(bare):.2f}x",
    )


def spread(seconds: list[float]) -> str:
    """The median and the quartiles."""
    low, median, high = statistics.quantiles(seconds, n=4, method="inclusive")
    if median < 1:
        return f"{median * 1000:.1f} ms ({low * 1000:.1f} to {high * 1000:.1f})"
    return f"{median:.2f} s ({low:.2f} to {high:.2f})"
