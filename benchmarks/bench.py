"""The stack that benchmarks run on, and the stopwatch."""

import asyncio
import tempfile
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import psutil
import yaml

from kubetempo.api.objects import CONFIG_MAP, NAMESPACE, Kind, Object, name_of, namespace_of
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Client, Selection
from kubetempo.manifests import to_yaml
from workers.local.audit import AuditedRequest, AuditLog
from workers.local.cluster import LocalCluster, local_cluster
from workers.local.controller import LocalController, install, local_controller
from workers.local.processes import Process
from workers.local.temporal import local_temporal

_PATIENCE = 1800  # seconds; some peers make five requests a second
_CALM_SECONDS = 0.6


@dataclass(frozen=True)
class Bench:
    folder: Path
    cluster: LocalCluster
    audit: AuditLog
    kubeconfig: Path
    temporal_address: str
    writer: Client
    """The client that `put` uses."""
    temporal: Process | None = None

    @property
    def admin(self) -> Client:
        return self.cluster.admin

    def controller(self, command: str = "run") -> AbstractAsyncContextManager[LocalController]:
        address = f"--temporal-address={self.temporal_address}"
        return local_controller(self.folder / command, self.kubeconfig, {}, command, address)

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

    def requests(self, mark: int) -> list[AuditedRequest]:
        """What the contender has asked of the API server since `mark`, watches aside."""
        return [request for request in self.audit.since(mark) if request.verb != "watch"]

    async def settle(self) -> None:
        """Wait until the contender has stopped asking, and the servers have caught up."""

        async def is_calm() -> bool:
            mark, used = self.audit.mark(), sum(map(cpu_seconds, self._servers()))
            await asyncio.sleep(_CALM_SECONDS)
            used = sum(map(cpu_seconds, self._servers())) - used
            return used < _CALM_SECONDS / 4 and not self.requests(mark)

        async with asyncio.timeout(_PATIENCE):
            while not await is_calm():
                pass

    def _servers(self) -> list[Process]:
        return [self.cluster.api_server, *filter(None, [self.temporal])]

    @asynccontextmanager
    async def observer(
        self, namespace: str = "", kind: Kind = CONFIG_MAP
    ) -> AsyncIterator["Observer"]:
        resource = await self.admin.discovery.resolve(kind)
        selection = Selection(self.admin, resource, namespace, labels=ROUND, metadata_only=True)
        version = [page async for page in selection.pages()][-1]["metadata"]["resourceVersion"]
        async with aclosing(resuming(selection, version)) as events:
            await anext(events)
            yield Observer(events)


async def resuming(selection: Selection, version: str) -> AsyncGenerator[Object, None]:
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
        async with asyncio.timeout(_PATIENCE):
            while missing:
                obj = (await anext(self.events))["object"]
                if obj["metadata"].get("labels", {}).get(ROUND) == round_:
                    missing.discard((namespace_of(obj), name_of(obj)))
        elapsed = time.perf_counter() - started
        await changing
        return elapsed


@asynccontextmanager
async def fresh_bench(
    definitions: Sequence[Object] | None = None, *, temporal: bool = True
) -> AsyncIterator[Bench]:
    """With kubetempo's manifests, or else with `definitions` and an account that may do all."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kubetempo-bench-")))
        audit = AuditLog(folder / "audit.log")
        cluster = await stack.enter_async_context(local_cluster(folder / "cluster", audit.flags()))
        if definitions is None:
            kubeconfig = await install(cluster, {})
        else:
            kubeconfig = await _install_for_others(cluster, definitions)
        bench = Bench(folder, cluster, audit, kubeconfig, "", cluster.admin)
        if temporal:  # as `kubetempo run` starts it
            server = await stack.enter_async_context(
                local_temporal(folder / "temporal", on_disk=True)
            )
            bench = replace(bench, temporal_address=server.address, temporal=server.process)
        yield bench


async def _install_for_others(cluster: LocalCluster, definitions: Sequence[Object]) -> Path:
    """A service account, since the API server queues and audits those like kubetempo's own."""
    if definitions:
        await cluster.kubectl("apply", "--server-side", "-f", "-", stdin=to_yaml(definitions))
        await cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    await cluster.kubectl("-n", "kube-system", "create", "serviceaccount", "other")
    rights = ["--clusterrole=cluster-admin", "--serviceaccount=kube-system:other"]
    await cluster.kubectl("create", "clusterrolebinding", "other", *rights)
    token = await cluster.kubectl("-n", "kube-system", "create", "token", "other", "--duration=24h")
    kubeconfig = cluster.folder / "other.kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(cluster.kubeconfig_for(token.strip())))
    return kubeconfig


async def until(condition: Callable[[], Awaitable[bool]]) -> None:
    async with asyncio.timeout(_PATIENCE):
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


def cpu_seconds(process: Process) -> float:
    used = psutil.Process(process.popen.pid).cpu_times()
    return used.user + used.system


def payload(round_: str, size: int) -> Object:
    return {"value": round_.ljust(size, "x")}
