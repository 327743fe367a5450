"""What goes wrong around a tenant, and what the tenant's own objects may hold."""

from tests.support.cluster import unique
from tests.support.inventory import ALLOW_READ, LISTED, collect, export, item, profile, target
from tests.support.proxy import proxy_to
from tests.support.syncs import end

SEARCH = "spec..[?(" + "||".join(f"@.a=={n}" for n in range(16)) + ")]"


async def test_runaway_paths_and_expressions_stall_nobody_else(home, ns, temporal, sync, table):
    await collect(ns)
    await item(ns, "a", "0")
    db = await table(ns)
    await export(ns, temporal, databaseSinkRefs=["db"])
    await sync(ns, "a", "b", ("data", "data"))
    await db.holds(a="0")

    hog, vault = await home.namespaces(2)
    await hog.create("Widget", "big", {"labels": LISTED}, spec={"list": [[[0]] * 100] * 300})

    async def path():
        made = await sync(hog, end("big", "Widget"), "b", *[(SEARCH, "data.k")] * 256)
        assert "of computing" in await made.reaches("InvalidMapping")

    async def regular_expression():
        pattern = "(?i)" + r"\p{Any}?" * 2000
        grant = {"sinker.influxdata.io/allowed-namespaces": pattern}
        await vault.kubeconfig_secret("far", "unread", annotations=grant)
        far = end("b", secret="far", secret_namespace=vault)
        made = await sync(hog, end("big", "Widget"), far, name="far")
        assert "character classes" in await made.reaches("NotGranted")

    async def expression():
        loops = "object.spec.list.map(x, object.spec.list.map(y, [x, y, object.spec]))"
        await profile(hog, of="Widget", v=f"cel:{loops}")
        assert "too costly" in await (await target(hog)).reaches("Degraded", "ExtractionFailed")

    for runaway in (path, regular_expression, expression):
        await runaway()
        await hog.patch("Widget", "big", spec={"again": runaway.__name__})  # it runs once more
        await item(ns, "a", runaway.__name__)
        await ns.has("ConfigMap", "b", data={"v": runaway.__name__})
        await db.holds(a=runaway.__name__)
    await hog.delete("Widget", "big")


async def test_a_proxy_that_goes_silent_is_noticed_by_replicas_previews_and_rows(lab, far, table):
    async with proxy_to(lab.cluster) as proxy:
        await lab.start(settings={"watchTimeout": "2s"}, kubeconfig=lab.through(proxy))
        there, db = await lab.cluster.namespace(), await table(far)
        await lab.source(far, there, name="a", metadata={"labels": LISTED}, data={"v": "1"})
        preview = await lab.share(far, "ConfigMap/a", sync="Continuous")
        await collect(far)
        await export(far, lab.temporal, databaseSinkRefs=["db"])
        for value in "23":
            await far.patch("ConfigMap", "a", data={"v": value})
            for namespace in (there, preview.target):
                await namespace.has("ConfigMap", "a", data={"v": value})
            await db.holds(a=value)
            proxy.stall_open_responses()


async def test_a_late_namespace_is_collected_each_time_it_appears(home, ns, temporal, table):
    late, db = unique("late"), await table(ns)
    await collect(ns, includedNamespaces=[late])
    await export(ns, temporal, databaseSinkRefs=["db"])

    async def appears(value):
        await item(await home.namespace(name=late, annotations={ALLOW_READ: ns.name}), "a", value)
        await db.holds(a=value)

    await appears("1")
    await home.at("").delete("Namespace", late)
    await home.at("").lacks("Namespace", late)
    await db.holds()
    await appears("2")


async def test_content_arrives_exactly_and_a_removed_key_goes(ns, temporal, table):
    name, value, db = "a" * 253, "😀\x85\u2028\x7f" + "<" * (2**20 - 64), await table(ns)
    await collect(ns)
    await item(ns, name, value)
    await export(ns, temporal, databaseSinkRefs=["db"])
    await db.holds(**{name: value})
    await ns.patch("ConfigMap", name, data=None)
    await db.holds(**{name: None})
