"""Whole commands, start-up included, against the `kubectl get -o json` that reads as much."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.bench import Bench, fresh_bench, payload, quiet
from benchmarks.peers import Programs
from benchmarks.results import Row, compared
from kubetempo.api import marks
from kubetempo.api.objects import CONFIG_MAP
from workers.local.processes import environment_without

_ROUNDS = 5
_TARGETS = 1000


async def measure(_: Programs) -> AsyncIterator[Row]:
    async with fresh_bench() as bench:
        await bench.namespaces(["platform", *(f"team-{n}" for n in range(_TARGETS))])
        wish = {"annotations": {marks.REPLICATE_TO: "team-*"}}
        await bench.put(CONFIG_MAP, "platform", "shared", wish, data=payload("1", 1000))
        await bench.settle()
        work, read = f"`plan`, {_TARGETS:,} replicas", "namespaces,configmaps"
        yield await race(bench, f"{work} to create", ["plan"], "1,000 to create", read)
        async with bench.controller() as controller:
            await quiet(controller)
        yield await race(bench, f"{work} in place", ["plan"], "nothing to do", read)


async def race(bench: Bench, work: str, words: list[str], expected: str, resources: str) -> Row:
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
