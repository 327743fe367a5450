"""The baseline for syncs, as a process: it watches sources and has a bare workflow write each.

It reads nothing and checks nothing, so it shows what Temporal and the API server cost.
"""

import asyncio
import sys
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

from temporalio import activity

from benchmarks.bare_workflow import BareWorkflow
from benchmarks.bench import ROUND, Bench, fresh_bench, resuming
from benchmarks.contenders import Contender
from benchmarks.results import BARE
from benchmarks.syncs import NAMESPACE, SOURCE, content
from kubetempo.api.objects import CONFIG_MAP, labels_of, name_of
from kubetempo.kube.client import Selection
from kubetempo.kube.home import HomeOptions, connect_home
from workers.lifetime import run_until_stopped
from workers.local.processes import Process, environment_without, spawn
from workers.temporal import connect_temporal, new_worker


def _start(bench: Bench) -> AbstractAsyncContextManager[Process]:
    command = [sys.executable, "-m", __name__, str(bench.kubeconfig), bench.temporal_address]
    environment = environment_without("TEMPORAL_") | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return spawn(command, bench.folder / "bare.log", env=environment)


BARE_WORKFLOW = Contender(BARE, partial(fresh_bench, []), _start)


async def serve(kubeconfig: Path, address: str) -> None:
    temporal = await connect_temporal({"target_host": address})
    async with connect_home(HomeOptions(kubeconfig)) as home, asyncio.TaskGroup() as tasks:

        @activity.defn
        async def apply(name: str, round_: str) -> None:
            body = {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "data": content(round_),
            }
            metadata = {"name": f"{name}-copy", "labels": {ROUND: round_}}
            place = await home.place(CONFIG_MAP, NAMESPACE, f"{name}-copy")
            await place.apply(body | {"metadata": metadata}, "bare")

        in_flight = asyncio.Semaphore(16)

        async def signal(name: str, round_: str) -> None:
            async with in_flight:
                await temporal.start_workflow(
                    "bare",
                    name,
                    id=f"bare/{name}",
                    task_queue="bare",
                    start_signal="changed",
                    start_signal_args=[round_],
                )

        resource = await home.discovery.resolve(CONFIG_MAP)
        sources = Selection(home, resource, NAMESPACE, labels=SOURCE, metadata_only=True)
        async with new_worker(temporal, [BareWorkflow], [apply], "bare"):
            async for event in resuming(sources, ""):
                if event.get("type") in ("ADDED", "MODIFIED"):
                    source = event["object"]
                    tasks.create_task(signal(name_of(source), labels_of(source)[ROUND]))


if __name__ == "__main__":
    run_until_stopped(serve(Path(sys.argv[1]), sys.argv[2]))
