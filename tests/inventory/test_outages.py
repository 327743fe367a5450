"""Nothing is lost or wiped when a sink, the controller or Temporal goes away."""

import asyncio
from copy import deepcopy

import asyncpg
import yaml

from kubetempo.api.crd import definition
from kubetempo.api.kollect.inventory import KollectInventory
from tests.support.inventory import (
    ALLOW_READ,
    Inventory,
    Table,
    collect,
    export,
    item,
    profile,
    table_maker,
    target,
)
from tests.support.lab import CONTROLLER
from tests.support.proxy import proxy_to
from tests.support.waiting import eventually
from workers.local.postgres import local_postgres


async def is_waiting_for_a_lock(sql):
    return await sql.fetchval("SELECT count(*) FROM pg_locks WHERE NOT granted")


async def test_a_sink_that_was_down_gets_the_current_rows(ns, temporal, table):
    await collect(ns)
    await item(ns, "a", "1")
    async with local_postgres() as server:
        other = await table_maker(server, Direct(server))(ns, "other")
        db = await table(ns)
        inventory = await export(ns, temporal, databaseSinkRefs=["db", "other"])
        await inventory.reaches("Ready", "Exported")

        await server.stop()
        await item(ns, "b", "1")
        await ns.delete("ConfigMap", "a")
        await db.holds(b="1")
        assert "database/other" in await inventory.reaches("Synced", "Progressing")
        await inventory.reaches("Ready", "PartiallySynced")
        failed = await inventory.sink("database/other")
        assert (failed["reason"], "lastChecksum" in failed) == ("ExportFailed", True)

        await server.start()
        await other.holds(b="1")
        await inventory.reaches("Synced", "Exported")


class Direct:
    """A pool that outlives its server."""

    def __init__(self, server):
        self.server = server

    async def fetch(self, *query):
        connection = await asyncpg.connect(self.server.dsn)
        try:
            return await connection.fetch(*query)
        finally:
            await connection.close()

    async def fetchval(self, *query):
        return (await self.fetch(*query))[0][0]


async def test_a_hung_sink_holds_up_no_other(ns, temporal, table, sql):
    await collect(ns)
    await item(ns, "a", "0")
    hung, fine = await table(ns, "hung"), await table(ns, "fine")
    inventory = await export(ns, temporal, databaseSinkRefs=["hung", "fine"])
    await inventory.reaches("Ready", "Exported")

    async with sql.acquire() as connection, connection.transaction():
        await connection.execute(f"LOCK TABLE {hung.quoted} IN EXCLUSIVE MODE")
        for value in "123":
            await item(ns, "a", value)
            await fine.holds(a=value)
        resync = asyncio.create_task(inventory.workflow.resync())
        await item(ns, "a", "4")
        await fine.holds(a="4")
        await hung.holds(a="0")
        assert not resync.done()
    assert (await resync).reason == "Exported"
    await hung.holds(a="4")


async def test_a_first_export_is_on_record_before_it_begins(ns, temporal, table, sql):
    await collect(ns)
    await item(ns, "a", "1")
    db = await table(ns)
    await export(ns, temporal, "earlier", databaseSinkRefs=["db"])
    await db.holds(a="1")

    async with sql.acquire() as connection, connection.transaction():
        await connection.execute(f"LOCK TABLE {db.quoted} IN EXCLUSIVE MODE")
        inventory = await export(ns, temporal, databaseSinkRefs=["db"])
        await eventually(lambda: is_waiting_for_a_lock(sql))
        assert (await inventory.sink("database/db")).get("started")
    await inventory.reaches("Ready", "Exported")
    assert len(await db.records()) == 2


async def test_restarts_with_a_cold_cache_write_nothing_and_miss_nothing(lab, far, table):
    cluster = lab.cluster
    controller = await lab.start()
    things = await collect(far)
    for name in "abc":
        await item(far, name, "1")
    db = await table(far)
    inventory = await export(far, lab.temporal, databaseSinkRefs=["db"], exportMinInterval="1h")
    await inventory.reaches("Ready", "Exported")
    await db.reaches("ConnectionVerified", "ConnectionOK")
    await things.shows(collectedCount=3)
    await things.reaches("SinkReachable", "SinksReachable")
    before = await db.records()

    controller.process.popen.kill()
    await lab.stop_temporal()
    await lab.start_temporal()
    mark, released = cluster.audit.mark(), asyncio.Event()
    async with proxy_to(cluster) as proxy:

        async def hold_the_list(request, query):
            whole = "PartialObjectMetadata" not in request.headers["Accept"]
            if request.path == "/api/v1/configmaps" and whole:
                await released.wait()

        async def is_in(state):
            await inventory.workflow.state("RUNNING")
            last = (await inventory.workflow.status()).last
            return last and last.state == state

        proxy.intercept = hold_the_list
        token = yaml.safe_load(lab.kubeconfig.read_text())["users"][0]["user"]["token"]
        (path := lab.folder / "slow").write_text(yaml.safe_dump(proxy.kubeconfig(token)))
        controller = await lab.start(kubeconfig=path)
        inventory = Inventory(far, "inventory", lab.temporal)
        await eventually(lambda: is_in("Waiting"))
        released.set()

        async def has_its_timer():
            return "Export to database/db again" in await inventory.workflow.history_text()

        await eventually(has_its_timer)
        assert await db.records() == before
        assert not [r for r in cluster.audit.since(mark) if r.user == CONTROLLER and r.writes]

        await item(far, "a", "2")
        await db.holds(a="2", b="1", c="1")
        assert (await db.records())[1:] == before[1:], "the checksum showed what the table holds"
        await controller.process.stop(grace=20)

    await far.delete("ConfigMap", "b")
    controller = await lab.start()
    await db.holds(a="2", c="1")
    await inventory.shows(itemCount=2)
    await eventually(lambda: is_in("Ready"))

    controller.process.popen.kill()
    await lab.stop_temporal()
    await lab.start_temporal()
    await db.edit(postgres={"table": f"{db.table}-moved"})
    await lab.start()
    await Table(far, "db", f"{db.table}-moved", db.pool).holds(a="2", c="1")


async def test_a_crash_in_mid_export_leaves_the_old_rows_and_then_the_new(lab, far, table, sql):
    controller = await lab.start()
    await collect(far)
    await item(far, "a", "1")
    await item(far, "z", "1")
    db = await table(far)
    inventory = await export(far, lab.temporal, databaseSinkRefs=["db"])
    await inventory.reaches("Ready", "Exported")

    async with sql.acquire() as connection, connection.transaction():
        await connection.execute(f"SELECT FROM {db.quoted} WHERE payload->>'name' = 'z' FOR UPDATE")
        await inventory.edit(suspend=True)
        await item(far, "a", "2")
        await far.delete("ConfigMap", "z")
        await inventory.edit(suspend=False)
        await eventually(lambda: is_waiting_for_a_lock(sql))
        controller.process.popen.kill()
    await db.holds(a="1", z="1")

    controller = await lab.start()
    await db.holds(a="2")

    # As if one more export had committed, but had been cut short of its record
    await inventory.reaches("Ready", "Exported")
    await controller.process.stop(grace=20)
    await sql.execute(
        f"UPDATE {db.quoted} SET payload = jsonb_set(payload, '{{attributes,v}}', '3')"
    )
    await lab.start()
    await db.holds(a="2")


async def test_what_kollect_exported_is_not_shrunk_for_want_of_a_grant(lab, far, table):
    other, cluster = await lab.cluster.namespace(), lab.cluster.at("")
    await item(far, "own", "1")
    await item(other, "theirs", "1")
    await profile(far)
    await target(far, includedNamespaces=[far.name, other.name])
    await far.patch(
        "KollectTarget", "things", metadata={"finalizers": ["kollect.dev/target-cleanup"]}
    )
    db = await table(far)
    inventory = await export(far, lab.temporal, databaseSinkRefs=["db"])
    status = {"itemCount": 2, "lastExportTime": "2026-01-01T00:00:00Z"}
    status["sinkExports"] = [{"name": "database/db"}]
    await (await far.place("KollectInventory", "inventory")).merge({"status": status}, "status")

    await lab.start()
    assert other.name in await inventory.reaches("Degraded", "NotGranted")
    assert await db.records() == []

    await cluster.annotate("Namespace", other.name, {ALLOW_READ: far.name})
    await db.holds(own="1", theirs="1")
    await inventory.reaches("Ready", "Exported")
    await cluster.annotate("Namespace", other.name, {ALLOW_READ: None})
    await db.holds(own="1")
    await far.delete("KollectTarget", "things")
    await far.lacks("KollectTarget", "things")


async def test_kollects_own_crd_is_named_as_the_cause(lab, far, table):
    ours = definition(KollectInventory)
    theirs = deepcopy(ours)
    schema = theirs["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    del schema["properties"]["status"]["properties"]["exportedBy"]
    await lab.cluster.install(theirs)
    try:
        await lab.start()
        await collect(far)
        await item(far, "a", "1")
        db = await table(far)
        inventory = await export(far, lab.temporal, databaseSinkRefs=["db"])
        assert "kubetempo manifests" in await inventory.reaches("Degraded", "OutdatedCRD")
    finally:
        await lab.cluster.install(ours)
    await db.holds(a="1")
