"""Takes each type of workflow through an eventful life, and saves its histories.

python -m tests.replay.record [NAME]

replaces the set NAME, by default `current`.
"""

import asyncio
import shutil
import sys
import tempfile
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import asyncpg

from kubetempo.contract import Key
from tests.replay.histories import FOLDER, roll_over, to_text
from tests.support.cluster import b64, running_cluster
from tests.support.inventory import Reconciled, collect, export, item, table_maker
from tests.support.lab import Lab
from tests.support.replication import MATCHING
from tests.support.syncs import end
from tests.support.waiting import eventually
from tests.support.workflows import Workflow
from workers.lifetime import run_until_stopped
from workers.local.controller import install
from workers.local.postgres import local_postgres


async def has_passed(workflow, trigger):
    async def check():
        return f": {trigger}" in await workflow.history_text()

    await workflow.state("RUNNING")
    await eventually(check)


async def sync(lab, ns):
    demo = await lab.sync(ns, "a", end("b", "Secret"))
    await demo.reaches("SourceNotFound")
    await ns.create("ConfigMap", "a", data={"k": "not base64!"})
    await has_passed(demo.workflow, "retry")
    await ns.patch("ConfigMap", "a", data={"k": b64("1")})
    await demo.reaches("Synced")
    for trigger, signal, *hints in (
        ("resync", "resync"),
        ("full check", "changed"),
        ("a, b, c and 1 more changed", "changed", ["a@1", "b@1", "c@1", "d@1"]),
    ):
        await demo.workflow.handle.signal(signal, *hints)
        await has_passed(demo.workflow, trigger)
    await roll_over(demo.workflow)
    await demo.workflow.resync()
    await demo.delete()


async def replication(lab, ns):
    labels = {"replicas": "yes"}
    full = await lab.cluster.namespace(name="full", labels=labels)
    await full.refuse_new_config_maps()
    shared = await lab.source(ns, annotations={MATCHING: "replicas=yes"})
    await has_passed(shared.workflow, "retry")
    await full.delete("ResourceQuota", "none")
    await full.has("ConfigMap", "shared")
    for n in range(40):
        await lab.cluster.namespace(name=f"n{n}", labels={"many": "yes"})
    await shared.annotate({MATCHING: "many=yes"})  # too many for a local activity
    await full.lacks("ConfigMap", "shared")
    await shared.workflow.resync()
    await shared.delete()


async def preview(lab, ns):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await lab.share(ns, "ConfigMap/a", target=lab.cluster.at("preview-1"))
    await demo.reaches("Ready")
    await demo.workflow.resync()
    age = datetime.now(UTC) - (await demo.deadline() - timedelta(hours=1))
    await demo.edit(ttl=f"{age.seconds + 8}s")
    await has_passed(demo.workflow, "deadline")
    await demo.reaches("Expired")
    await demo.delete()


async def inventory(lab, ns):
    async with local_postgres({}) as server, asyncpg.create_pool(server.dsn, min_size=0) as pool:
        target = await collect(ns)
        await item(ns, "a", "1")
        db = await table_maker(server, pool)(ns, table="items")
        demo = await export(ns, lab.temporal, databaseSinkRefs=["db"])
        await db.holds(a="1")
        await demo.reaches("Ready", "Exported")

        async with pool.acquire() as connection, connection.transaction():
            await connection.execute("LOCK items")  # so the export outlasts the next passes
            await item(ns, "a", "2")
            await has_passed(demo.workflow, "retry")
            resync = asyncio.create_task(demo.workflow.resync())
            await has_passed(demo.workflow, "resync")
        await resync

        await pool.execute("ALTER TABLE items ADD CONSTRAINT closed CHECK (false) NOT VALID")
        await item(ns, "a", "3")
        await demo.reaches("Ready", "ExportTerminal")
        await pool.execute("ALTER TABLE items DROP CONSTRAINT closed")
        await demo.edit(exportMinInterval="2s")
        await has_passed(demo.workflow, "interval")
        await roll_over(demo.workflow)
        await demo.delete()

        spec = {"sinkRef": {"databaseSinkRef": "db"}, "ttlSecondsAfterFinished": 2}
        await ns.create("KollectConnectionTest", "probe", spec=spec)
        await Reconciled(ns, "KollectConnectionTest", "probe").reaches("Ready", "ProbeSucceeded")
        await ns.lacks("KollectConnectionTest", "probe")
        for obj, key in (
            (target, Key("inventory-target", ns.name, "things")),
            (db, Key("inventory-sink", ns.name, "db", "database")),
        ):
            await Workflow(lab.temporal, key).resync()
            await obj.delete()


async def record(destination):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = await stack.enter_async_context(running_cluster(folder / "cluster"))
        lab = Lab(cluster, await install(cluster.local, {}), folder, stack)
        await lab.start_temporal()
        await lab.start()
        async with asyncio.TaskGroup() as tasks:
            for life in (sync, replication, preview, inventory):
                tasks.create_task(life(lab, await cluster.namespace(name=life.__name__)))

        async def all_runs():
            runs = [run async for run in lab.temporal.list_workflows()]
            assert all(run.close_time for run in runs)
            return sorted(runs, key=lambda run: run.start_time)

        runs = await eventually(all_runs)
        shutil.rmtree(destination, ignore_errors=True)
        destination.mkdir(parents=True)
        for run in runs:
            handle = lab.temporal.get_workflow_handle(run.id, run_id=run.run_id)
            number = len(list(destination.glob(f"{run.workflow_type}.*"))) + 1
            path = destination / f"{run.workflow_type}.{number}.json"
            path.write_text(to_text(await handle.fetch_history()))
            print(f"{path.name}: {run.history_length} events")


if __name__ == "__main__":
    run_until_stopped(record(FOLDER / (sys.argv[1] if sys.argv[1:] else "current")))
