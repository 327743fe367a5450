"""`python -m benchmarks.endurance`: works kubetempo for long, and fails if anything grows.

It reads /proc, so it needs Linux.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import NamedTuple

from temporalio.client import Client

from benchmarks.bench import ROUND, Bench, payload
from benchmarks.churn import churning
from kubetempo.api.objects import CONFIG_MAP
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.rules.durations import parse_duration
from workers.lifetime import run_until_stopped
from workers.local.audit import AuditLog
from workers.local.cluster import local_cluster
from workers.local.controller import install
from workers.local.processes import Process
from workers.local.temporal import local_temporal
from workers.temporal import connect_temporal

_SAMPLES = 90

Work = Callable[[Bench], AsyncGenerator[float, None]]
"""Yields after each step how much of the whole is done, from 0 to 1."""


class Figure(NamedTuple):
    name: str
    slack: float
    """By how much its peak may rise from the middle third of a run to the last."""


async def _changes(bench: Bench, count: int) -> AsyncGenerator[float, None]:
    """Each waits for the previous one's copy, so that none is merged with another."""
    await bench.namespaces(["busy"])
    ends = {
        role: {"resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": role}}
        for role in ("source", "target")
    }
    await bench.put(ResourceSync.KIND, "busy", "sync", spec=ends)
    for first in range(0, count, 1000):
        async with bench.observer("busy") as observer:  # a watch does not last for ever
            for number in range(first, min(first + 1000, count)):
                labels, data = {"labels": {ROUND: str(number)}}, payload(str(number), 1024)
                change = bench.put(CONFIG_MAP, "busy", "source", labels, data=data)
                await observer.time(change, str(number), [("busy", "target")])
                yield (number + 1) / count


async def _churn(bench: Bench, seconds: float, pace: float) -> AsyncGenerator[float, None]:
    async with churning(bench) as churn:
        began = time.monotonic()
        while time.monotonic() - began < seconds:
            await asyncio.gather(churn.round(), asyncio.sleep(pace))
            yield min((time.monotonic() - began) / seconds, 1)


def _usage(process: Process) -> dict[str, float]:
    folder = Path(f"/proc/{process.popen.pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    files = []
    for descriptor in (folder / "fd").iterdir():
        with suppress(FileNotFoundError):
            files.append(str(descriptor.readlink()))
    return {
        "memory": int(status["RssAnon"].split()[0]) / 1024,
        "connections": sum(name.startswith("socket:") for name in files),
        "descriptors": len(files),
        "threads": int(status["Threads"]),
    }


async def _sample(controller: Process, server: Process, temporal: Client) -> dict[Figure, float]:
    running = [run.id async for run in temporal.list_workflows("ExecutionStatus = 'Running'")]
    lengths = [(await temporal.get_workflow_handle(i).describe()).history_length for i in running]
    ours, theirs = _usage(controller), _usage(server)
    return {
        Figure("Longest history, events", 600): max(lengths, default=0),  # it is a sawtooth
        Figure("Running workflows", 8): len(running),
        Figure("kubetempo's memory, MiB", 3): ours["memory"],
        Figure("kubetempo's connections", 8): ours["connections"],
        Figure("kubetempo's file descriptors", 12): ours["descriptors"],
        Figure("kubetempo's threads", 4): ours["threads"],
        Figure("Temporal's memory, MiB", 30): theirs["memory"],
        Figure("Temporal's connections", 8): theirs["connections"],
        Figure("Temporal's file descriptors", 12): theirs["descriptors"],
        Figure("Temporal's threads", 4): theirs["threads"],
    }


async def _endure(work: Work, folder: Path) -> list[str]:
    """Prints the peaks of each third, and returns the names of the figures that grew."""
    thirds: list[list[dict[Figure, float]]] = [[], [], []]
    async with (
        local_temporal(folder / "temporal", on_disk=True) as server,  # as `run` starts it
        local_cluster(folder / "cluster") as cluster,
    ):
        kubeconfig, unused = await install(cluster, {}), AuditLog(folder / "audit.log")
        bench = Bench(folder, cluster, unused, kubeconfig, server.address, cluster.admin)
        temporal = await connect_temporal({"target_host": server.address})
        async with bench.controller() as controller, aclosing(work(bench)) as steps:
            began, due = time.monotonic(), 0.0
            async for done in steps:
                if done >= due:
                    due = min(done + 1 / _SAMPLES, 1)
                    sample = await _sample(controller.process, server.process, temporal)
                    thirds[min(int(done * 3), 2)].append(sample)
            passes = await controller.metric("kubetempo_passes_total")
        stored = sum(file.stat().st_size for file in (folder / "temporal").glob("temporal.db*"))
    print(f"{passes:,.0f} passes in {time.monotonic() - began:,.0f} s. ", end="")
    print(f"Temporal's database, which keeps closed runs for a day, has {stored >> 20} MiB.\n")
    if not all(thirds):
        raise SystemExit("the run was too short to sample each third of it")
    return _report(thirds)


def _report(thirds: list[list[dict[Figure, float]]]) -> list[str]:
    print("| Peak | Early | Middle | End |\n|---|---|---|---|")
    grown = []
    for figure in thirds[0][0]:
        early, middle, end = (max(sample[figure] for sample in third) for third in thirds)
        print(f"| {figure.name} | {early:.0f} | {middle:.0f} | {end:.0f} |", flush=True)
        if end > middle + figure.slack:
            grown.append(figure.name)
    return grown


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    changes = parts.add_parser("changes", help="change one object many times")
    changes.add_argument("--count", type=int, default=20_000, help="default: 20000")
    churn = parts.add_parser("churn", help="create, edit and delete objects of all four features")
    churn.add_argument("--duration", type=parse_duration, default="1h", help="default: 1h")
    churn.add_argument("--pace", type=parse_duration, default="15s", help="of rounds; default: 15s")
    options = parser.parse_args()

    def work(bench: Bench) -> AsyncGenerator[float, None]:
        if options.part == "changes":
            return _changes(bench, options.count)
        return _churn(bench, options.duration.total_seconds(), options.pace.total_seconds())

    async def run() -> None:
        with tempfile.TemporaryDirectory(prefix="kubetempo-endurance-") as name:
            if grown := await _endure(work, Path(name)):
                raise SystemExit(f"still growing: {'; '.join(grown)}")

    run_until_stopped(run())


if __name__ == "__main__":
    main()
