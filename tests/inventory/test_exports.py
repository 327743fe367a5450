"""When an inventory exports, what it writes, and what its status says."""

import asyncio
import hashlib
import shlex
from datetime import timedelta
from itertools import pairwise

import pytest
import yaml

from kubetempo.concurrency import for_each
from kubetempo.problems import Problem
from tests.support.inventory import collect, export, item
from tests.support.waiting import eventually


async def test_the_life_of_a_row(ns, temporal, table):
    await collect(ns)
    uid = (await item(ns, "a", "1"))["metadata"]["uid"]
    await item(ns, "b", "2")
    db = await table(ns, cluster="lab")
    inventory = await export(ns, temporal, databaseSinkRefs=["db"])
    await db.holds(a="1", b="2")

    first, untouched = await db.records()
    assert list(first.items())[:7] == [
        ("inventory_namespace", ns.name),
        ("inventory_name", "inventory"),
        ("target_name", "things"),
        ("source_uid", uid),
        ("cluster", "lab"),
        ("resource_namespace", ns.name),
        (
            "payload",
            {"targetNamespace": ns.name, "targetName": "things", "namespace": ns.name, "name": "a"}
            | {"version": "v1", "kind": "ConfigMap", "uid": uid, "attributes": {"v": "1"}},
        ),
    ]
    assert first["exported_at"] == untouched["exported_at"]
    for type_, reason in [("Ready", "Exported"), ("SinkReachable", "ExportSucceeded")]:
        await inventory.reaches(type_, reason)
    assert (await inventory.condition("Synced"))["status"] == "True"

    await item(ns, "a", "changed")
    await db.holds(a="changed", b="2")
    await ns.delete("ConfigMap", "a")
    await db.holds(b="2")
    assert await db.records() == [untouched], "a change writes only its own rows"

    row = (
        f'[{{"targetNamespace":"{ns}","targetName":"things","namespace":"{ns}","name":"b",'
        f'"version":"v1","kind":"ConfigMap","uid":"{untouched["source_uid"]}",'
        '"attributes":{"v":"2"}}]'
    )
    await inventory.shows(itemCount=1)
    entry = await inventory.sink("database/db")
    assert entry["lastChecksum"] == hashlib.sha256(row.encode()).hexdigest()
    counts = [entry.counts for entry in (await inventory.workflow.status()).passes if entry.counts]
    assert counts[-2:] == [{"written": 1}, {"deleted": 1}]

    await inventory.delete()
    assert await db.records() == []
    await inventory.workflow.state("COMPLETED")


async def started(ns, temporal, table, **spec):
    await collect(ns)
    await item(ns, "a", "1")
    db = await table(ns)
    inventory = await export(ns, temporal, **{"databaseSinkRefs": ["db"]} | spec)
    await db.holds(a="1")
    await inventory.reaches("Ready", "Exported")
    return inventory, db


async def export_times(db, how_many):
    times = set()

    async def enough():
        times.update(record["exported_at"] for record in await db.records())
        return len(times) >= how_many

    await eventually(enough)
    return sorted(times)


async def test_each_sink_has_its_own_cadence_and_a_change_waits_for_none(ns, temporal, table):
    slow = await table(ns, "slow", exportMinInterval="1s")
    refs = ["db", {"name": "slow", "exportMinInterval": "1h"}]
    inventory, fast = await started(
        ns, temporal, table, exportMinInterval="500ms", databaseSinkRefs=refs
    )
    await slow.holds(a="1")
    before, entry = await slow.records(), await inventory.sink("database/slow")

    times = await export_times(fast, 4)
    assert min(b - a for a, b in pairwise(times[1:])) > timedelta(seconds=0.5)
    assert await slow.records() == before
    assert "database/slow" in await inventory.reaches("Synced", "PartiallySynced")
    assert (await inventory.condition("Ready"))["status"] == "True"
    debounced = await inventory.sink("database/slow")
    assert debounced["reason"] == "Debounced"
    assert [debounced[key] == entry[key] for key in ("lastChecksum", "lastExportTime")] == [
        True
    ] * 2
    assert "Export to database/db again" in await inventory.workflow.history_text()

    await item(ns, "a", "2")
    await slow.holds(a="2")


async def test_the_floor_of_a_scope_raises_even_zero_and_an_edit_exports_at_once(
    ns, temporal, table
):
    inventory, db = await started(ns, temporal, table)
    assert "again" not in await inventory.workflow.history_text(), "0s sets no timer"

    await ns.create("KollectScope", "scope", spec={"minExportInterval": "1s"})
    await export_times(db, 3)

    await ns.patch("KollectScope", "scope", spec={"minExportInterval": "1h"})
    await inventory.workflow.resync()
    (before,) = await db.records()
    await inventory.edit(exportMinInterval="10s")
    await inventory.reaches("Ready", "Exported")
    assert (await db.records())[0]["exported_at"] > before["exported_at"]
    events = (await inventory.workflow.handle.fetch_history()).events
    timers = [e.timer_started_event_attributes.start_to_fire_timeout.seconds for e in events]
    assert max(timers) > 3500


async def test_a_resync_repairs_the_table_before_it_answers(ns, temporal, table, sql):
    inventory, db = await started(ns, temporal, table)
    for damage in (
        "TRUNCATE {}",
        "DROP TABLE {}",
        "UPDATE {} SET source_uid = 'stale'",
        "UPDATE {} SET payload = '{{}}'",
    ):
        await sql.execute(damage.format(db.quoted))
        assert (await inventory.workflow.resync()).reason == "Exported"
        assert [r["payload"]["attributes"] for r in await db.records()] == [{"v": "1"}]

    await sql.execute(f"DROP TABLE {db.quoted}")
    await item(ns, "b", "2")
    await db.holds(a="1", b="2")


async def test_a_change_that_alters_no_row_costs_nothing_and_a_burst_little(ns, temporal, table):
    inventory, db = await started(ns, temporal, table)
    await db.reaches("ConnectionVerified", "ConnectionOK")
    await inventory.workflow.resync()
    passes = (await inventory.workflow.status()).total

    for n in range(20):
        await item(ns, "a", "1", annotations={"noise": str(n)})
    await item(ns, "a", "2")
    await db.holds(a="2")
    assert (await inventory.workflow.status()).total == passes + 1

    exports = await inventory.exports()
    await for_each(range(1000), lambda n: item(ns, f"n{n}", "1"))
    await inventory.shows(itemCount=1001)
    await db.holds(a="2", **{f"n{n}": "1" for n in range(1000)})
    assert await inventory.exports() - exports < 25
    await ns.cluster.kubectl(
        "-n", ns.name, "delete", "--raw", f"/api/v1/namespaces/{ns}/configmaps"
    )
    await db.holds()


async def test_a_long_history_rolls_over_and_keeps_the_sinks(ns, temporal, table):
    inventory, db = await started(ns, temporal, table)
    run = (await inventory.workflow.handle.describe()).run_id
    await item(ns, "b", "0")
    while (await inventory.workflow.handle.describe()).run_id == run:
        await asyncio.gather(*(inventory.workflow.handle.signal("changed") for _ in range(20)))

    kept = (await db.records())[0]
    await item(ns, "b", "1")
    await db.holds(a="1", b="1")
    assert (await db.records())[0] == kept


async def test_suspension_leaves_the_sink_alone(ns, temporal, table):
    inventory, db = await started(ns, temporal, table)
    await inventory.edit(suspend=True)
    await inventory.reaches("Degraded", "Suspended")
    await item(ns, "a", "2")
    assert (await inventory.workflow.resync()).state == "Suspended"
    await db.holds(a="1")

    await inventory.edit(suspend=False)
    await db.holds(a="2")
    await inventory.reaches("Ready", "Exported")
    assert not await inventory.condition("Degraded")


async def test_a_payload_that_is_too_large_is_not_exported(ns, temporal, table):
    roomy = await table(ns, "roomy")
    refs = ["db", {"name": "roomy", "maxExportBytes": 100_000}]
    inventory, db = await started(ns, temporal, table, maxExportBytes=1000, databaseSinkRefs=refs)

    await item(ns, "b", "x" * 1000)
    assert "database/db: the payload is over 1000 bytes" in await inventory.reaches(
        "Degraded", "PayloadTooLarge"
    )
    await roomy.holds(a="1", b="x" * 1000)
    await db.holds(a="1")

    await item(ns, "b", "small")
    await db.holds(a="1", b="small")


async def test_a_missing_or_denied_sink_blocks_only_itself(ns, temporal, table):
    inventory, db = await started(ns, temporal, table)
    await inventory.edit(databaseSinkRefs=["db", "late"])
    assert f"no KollectDatabaseSink {ns}/late" in await inventory.reaches(
        "Degraded", "SinkNotFound"
    )
    await item(ns, "a", "2")
    await db.holds(a="2")

    await ns.create("KollectScope", "b-counts-not", spec={"databaseSinkRefs": ["late"]})
    await ns.create("KollectScope", "a-counts", spec={"databaseSinkRefs": ["db"]})
    late = await table(ns, "late")
    await late.reaches("ConnectionVerified", "ConnectionOK")
    await inventory.workflow.resync()
    assert "database/late" in await inventory.reaches("Degraded", "ScopeSinkDenied")
    assert await late.records() == []

    await ns.patch("KollectScope", "a-counts", spec={"databaseSinkRefs": []})
    await late.holds(a="2")
    await inventory.reaches("Ready", "Exported")
    assert {"SinkNotFound", "Exported"} <= {e["reason"] for e in await ns.events("inventory")}


@pytest.mark.parametrize(
    ("refs", "cause"),
    [
        (["db", {"name": " db "}], "[1]: db is listed twice"),
        (["other/db"], "without a namespace"),
        ([{"name": "db", "namespace": "other"}], "the inventory's own namespace"),
        ([{"name": "db", "exportMinInterval": "25h"}], "25h is longer than 24h"),
        ([{"name": "db", "interval": "1h"}], "interval: unknown key"),
        ([["db"]], "[0]: name: Input should be a valid string"),
    ],
)
async def test_a_wrong_ref_is_named(ns, temporal, refs, cause):
    inventory = await export(ns, temporal, databaseSinkRefs=refs)
    assert cause in await inventory.reaches("Degraded", "InvalidInventory")
    await inventory.delete()


@pytest.mark.parametrize(
    ("kind", "spec", "cause"),
    [
        ("KollectInventory", {"exportMinInterval": "25h"}, "from 0s to 24h"),
        ("KollectInventory", {"maxExportBytes": 0}, "maxExportBytes"),
        ("KollectTarget", {"profileRef": "other/profile"}, "profileRef"),
        ("KollectDatabaseSink", {"type": "postgres"}, "spec.postgres"),
        ("KollectSnapshotSink", {"type": "s3", "git": {}}, "spec.git is for git or gitlab"),
        ("KollectSnapshotSink", {"type": "s3", "options": {"apiToken": ""}}, "belong in a Secret"),
    ],
)
async def test_the_api_server_refuses_what_a_schema_can_tell(ns, kind, spec, cause):
    manifest = {"apiVersion": "kollect.dev/v1alpha1", "kind": kind, "metadata": {"name": "x"}}
    with pytest.raises(Problem, match=cause):
        await ns.cluster.kubectl(
            "-n", ns.name, "create", "-f", "-", stdin=yaml.safe_dump(manifest | {"spec": spec})
        )


async def test_an_inventory_without_sinks_counts(ns, temporal):
    await collect(ns)
    await item(ns, "a", "1")
    inventory = await export(ns, temporal, httpEndpoint={"enabled": True, "port": 9000})
    await inventory.reaches("Synced", "NoExport")
    await inventory.shows(itemCount=1)
    assert "httpEndpoint" in await inventory.reaches("FieldsIgnored", "Unsupported")
    table = await ns.cluster.kubectl("-n", ns.name, "get", "kinv,ktgt,kprof,kscope,ksnap,kdb,kevt")
    assert "NoExport" in table
    assert "COLLECTED" in table


async def test_deletion_always_has_a_way_out(ns, temporal, table):
    inventory, db = await started(ns, temporal, table)
    second = await export(ns, temporal, "second", databaseSinkRefs=["db"])
    await second.reaches("Ready", "Exported")

    await ns.delete("Secret", "db")
    await inventory.delete(wait=False)
    message = await inventory.reaches("Degraded", "CleanupTerminal")
    await ns.cluster.kubectl(*shlex.split(message.partition("regardless: kubectl ")[2]))
    await ns.lacks("KollectInventory", "inventory")

    await second.delete(wait=False)
    await db.delete()
    await ns.lacks("KollectInventory", "second")
