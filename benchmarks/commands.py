"""Whole commands, start-up included, against the `kubectl get -o json` that reads as much."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.bench import Bench, Row, compared, payload, quiet
from kubetempo.api import marks
from kubetempo.api.objects import CONFIG_MAP
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.concurrency import for_each
from workers.local.processes import environment_without

_ROUNDS = 5
_TARGETS = 1000
_SYNCS = 5000


async def measure(bench: Bench) -> AsyncIterator[Row]:
    for rows in (_plan(bench), _status(bench)):
        async for row in rows:
            yield row


async def _plan(bench: Bench) -> AsyncIterator[Row]:
    await bench.namespaces(["platform", *(f"team-{n}" for n in range(_TARGETS))])
    wish = {"annotations": {marks.REPLICATE_TO: "team-*"}}
    await bench.put(CONFIG_MAP, "platform", "shared", wish, data=payload("1", 1000))
    plan, read = ["plan"], "namespaces,configmaps"
    yield await _race(
        bench, f"`plan`, {_TARGETS:,} replicas to create", plan, "1,000 to create", read
    )
    async with bench.controller() as controller:
        await quiet(controller)
    yield await _race(bench, f"`plan`, {_TARGETS:,} replicas in place", plan, "nothing to do", read)


async def _status(bench: Bench) -> AsyncIterator[Row]:
    await bench.namespaces(["syncs"])
    await bench.put(CONFIG_MAP, "syncs", "shared", data=payload("1", 1000))
    await for_each(range(_SYNCS), lambda n: _add_sync(bench, n))
    status = ["status", "-n", "syncs", f"--temporal-address={bench.temporal_address}"]
    async with bench.controller() as controller:
        await quiet(controller)
        last = f"resourcesync/syncs/sync-{_SYNCS - 1}"
        yield await _race(bench, f"`status`, {_SYNCS:,} syncs", status, last, "resourcesyncs")


async def _add_sync(bench: Bench, number: int) -> None:
    def end(name: str) -> object:
        return {"resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}}

    spec = {"source": end("shared"), "target": end(f"copy-{number}")}
    await bench.put(ResourceSync.KIND, "syncs", f"sync-{number}", spec=spec)


async def _race(bench: Bench, work: str, words: list[str], expected: str, resources: str) -> Row:
    """The first round warms the caches of both, and does not count."""
    (config := bench.folder / "config.yaml").write_text("{}")
    kubetempo = [sys.executable, "-P", "-m", "workers", *words, f"--config={config}"]
    cache = f"--cache-dir={bench.folder / 'kubectl-cache'}"
    kubectl = [str(bench.cluster.bin / "kubectl"), cache, "get", resources, "-A", "-o", "json"]
    ours, bare = [], []
    for _ in range(_ROUNDS + 1):
        ours.append(await _time(kubetempo, bench.cluster.kubeconfig, expected))
        bare.append(await _time(kubectl, bench.cluster.kubeconfig, '"items"'))
    return compared(work, ours[1:], bare[1:])


async def _time(command: list[str], kubeconfig: Path, expected: str) -> float:
    environment = environment_without("TEMPORAL_", "KUBERNETES_", "PYTHONDONTWRITEBYTECODE")
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *command, f"--kubeconfig={kubeconfig}", env=environment, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    elapsed = time.perf_counter() - started
    assert expected.encode() in output, output[-500:]
    return elapsed
