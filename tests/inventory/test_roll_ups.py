"""The cluster-wide kinds."""

import hashlib

import pytest

from tests.support.cluster import unique
from tests.support.inventory import Reconciled, export, gvk, item, profile, target


@pytest.fixture
async def platform(home, ns):
    """Makes cluster targets for the namespaces that have its label, with a profile of `ns`."""
    await profile(ns)
    cluster, made = home.at(""), []

    async def make(name=None, **metadata):
        rules = [{"gvk": gvk("ConfigMap"), "matchLabels": {"listed": "yes"}}]
        spec = {"profileRef": {"name": "things", "namespace": ns.name}, "resourceRules": rules}
        made.append(Reconciled(cluster, "KollectClusterTarget", name or unique("target")))
        await cluster.create(made[-1].kind, made[-1].name, metadata, spec=spec | make.selecting)
        return made[-1]

    make.labels = {unique("tenant"): "yes"}
    make.selecting = {"namespaceSelector": {"matchLabels": make.labels}}
    yield make
    for each in made:
        await each.delete()


async def test_a_roll_up_follows_namespaces_and_targets(home, ns, temporal, table, platform):
    cluster = home.at("")
    a, b = [await home.namespace(prefix, labels=platform.labels) for prefix in "ab"]
    outside = await home.namespace("c")
    for namespace in (a, b, outside):
        await item(namespace, namespace.name[0], "1")
    first = await platform(labels=platform.labels)
    db = await table(ns)
    roll_up = await export(
        cluster,
        temporal,
        unique("roll-up"),
        sinkNamespace=ns.name,
        databaseSinkRefs=["db"],
        targetSelector={"matchLabels": platform.labels},
        **platform.selecting,
    )
    await db.holds(a="1", b="1")
    await first.shows(matchedNamespaces=[a.name, b.name], ungrantedNamespaces=None)
    record = (await db.records())[0]
    assert (record["inventory_namespace"], record["payload"]["targetNamespace"]) == (
        "cluster",
        a.name,
    )

    await roll_up.reaches("Ready", "Exported")
    shards = (await roll_up.shows(itemCount=2, targetCount=1))["namespaceShards"]
    lines = "".join(f"{shard['namespace']}:{shard['checksum']}\n" for shard in shards)
    entry = await roll_up.sink("database/db")
    assert entry["lastChecksum"] == hashlib.sha256(lines.encode()).hexdigest()
    assert entry["namespace"] == ns.name

    await item(b, "b", "2")
    await cluster.patch("Namespace", outside.name, metadata={"labels": platform.labels})
    await db.holds(a="1", b="2", c="1")
    await roll_up.edit(namespaces=[a.name, b.name])
    await db.holds(a="1", b="2")

    await platform(labels=platform.labels)
    await platform()
    await roll_up.shows(itemCount=4, targetCount=2)
    await roll_up.edit(dedupe="byResourceUID")
    await db.holds(a="1", b="2")

    await roll_up.edit(targetRefs=["typo"], namespaces=[a.name])
    assert "typo" in await roll_up.reaches("Degraded", "NoTargets")
    await item(b, "b", "3")
    await db.holds(a="1", b="2")
    await roll_up.edit(targetRefs=None, namespaces=[a.name, b.name])
    await db.holds(a="1", b="3")

    await roll_up.delete()
    assert await db.records() == []


async def test_a_costly_tenant_holds_up_only_itself(home, ns, temporal, table, platform):
    heavy = [{"name": f"n{n}", "path": "cel:object.data.all(k, k != '')"} for n in range(255)]
    await ns.patch("KollectProfile", "things", spec={"attributes": heavy})
    costly, modest = [await home.namespace(labels=platform.labels) for _ in range(2)]
    wide, db = await platform(), await table(modest)
    held = await export(costly, temporal)
    await export(modest, temporal, databaseSinkRefs=["db"])

    data = {f"k{n}": "" for n in range(9000)}
    for name in "abc":
        await costly.create("ConfigMap", name, {"labels": {"listed": "yes"}}, data=data)
    await wide.reaches("Degraded", "TooCostly")
    await held.reaches("Degraded", "TargetDegraded")
    await item(modest, "a", "1")
    await db.holds(a=None)


async def test_a_tenant_gets_only_its_own_rows_from_a_cluster_target(
    home, temporal, table, platform
):
    mine, theirs = [await home.namespace(labels=platform.labels) for _ in range(2)]
    await item(mine, "mine", "1")
    await item(theirs, "theirs", "1")
    wide = await platform()
    db = await table(mine)
    await export(mine, temporal, databaseSinkRefs=["db"])
    await db.holds(mine="1")

    await profile(mine, wide.name)
    await (await target(mine, wide.name)).reaches("Ready", "Collecting")
    await item(theirs, "theirs", "2")
    await item(mine, "mine", "2")
    await db.holds(mine="2")


async def test_the_cluster_scope_limits_references(home, ns, temporal, table, platform):
    cluster = home.at("")
    await item(await home.namespace(labels=platform.labels), "a", "1")
    db = await table(ns)
    await cluster.create(
        "KollectClusterScope", "scope", spec={"allowedStaticRefNamespaces": ["elsewhere"]}
    )
    try:
        wide = await platform()
        assert "its profile is in" in await wide.reaches("Degraded", "ScopeNamespaceDenied")
        refs = [{"name": "db", "namespace": ns.name}]
        spec = {"databaseSinkRefs": refs, "targetRefs": [wide.name]} | platform.selecting
        roll_up = await export(cluster, temporal, unique("roll-up"), **spec)
        await roll_up.reaches("Degraded", "SinkNamespaceDenied")
    finally:
        await cluster.delete("KollectClusterScope", "scope")
    await db.holds(a="1")
    events = await home.at("default").events(roll_up.name)
    assert "SinkNamespaceDenied" in [event["reason"] for event in events]
    await roll_up.delete()
