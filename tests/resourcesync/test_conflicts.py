"""Syncs that would fight, or feed on themselves."""

import asyncio

from tests.support.syncs import end


async def test_the_source_cannot_be_the_target(ns, sync):
    source = await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "a", annotations={"kubetempo.dev/delete-adopted-target": "true"})
    await demo.reaches("SourceIsTarget")
    await demo.delete()
    assert await ns.get("ConfigMap", "a") == source


async def test_nor_by_way_of_a_kubeconfig(home, ns, sync):
    await ns.kubeconfig_secret("self", home.local.kubeconfig_for(home.local.admin_token, ns.name))
    source = await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", end("a", secret="self"))
    await demo.reaches("SourceIsTarget")
    await demo.delete()
    assert await ns.get("ConfigMap", "a") == source


async def test_the_older_of_two_syncs_keeps_the_target_until_it_goes(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "a"})
    await ns.create("ConfigMap", "b", data={"k": "b"})
    older = await sync(ns, "a", "target", name="z-older")
    await older.reaches("Synced")
    written = await ns.get("ConfigMap", "target")
    newer, newest = (
        await sync(ns, "b", "target", name="a-newer"),
        await sync(ns, "b", "target", name="b-newest"),
    )
    assert f"ResourceSync {ns}/z-older" in await newer.reaches("TargetHeld")
    await newest.reaches("TargetHeld")
    await newest.delete()
    assert await ns.get("ConfigMap", "target") == written

    await ns.patch("ConfigMap", "a", data={"k": "a2"})
    await ns.has("ConfigMap", "target", data={"k": "a2"})
    await older.delete()
    await ns.has("ConfigMap", "target", data={"k": "b"})
    await newer.reaches("Synced")


async def test_rivals_made_at_the_same_moment_settle_on_one(ns, sync):
    names = "abcdef"
    for name in names:
        await ns.create("ConfigMap", name, data={"k": name})
    syncs = await asyncio.gather(*(sync(ns, name, "target", name=name) for name in names))
    for _ in range(2):
        outcomes = [await each.workflow.resync() for each in syncs]
    winners = [
        name for name, outcome in zip(names, outcomes, strict=True) if outcome.state == "Ready"
    ]
    assert len(winners) == 1
    await ns.has("ConfigMap", "target", data={"k": winners[0]})


async def test_rivals_are_found_through_different_kubeconfigs(home, ns, remote, far, sync):
    other, syncs = await home.namespace(), []
    for namespace in (ns, other):
        kubeconfig = remote.local.kubeconfig_for(remote.local.admin_token, far.name)
        await namespace.kubeconfig_secret("far", kubeconfig)
        await namespace.create("ConfigMap", "a", data={"k": namespace.name})
        syncs.append(await sync(namespace, "a", end("target", secret="far")))
        await syncs[-1].workflow.resync()
    assert f"ResourceSync {ns}/sync" in await syncs[1].reaches("TargetHeld")

    await far.delete("ConfigMap", "target")
    await far.has("ConfigMap", "target", data={"k": ns.name})
    assert (await syncs[1].workflow.resync()).reason == "TargetHeld"
    await syncs[1].delete()
    assert (await far.get("ConfigMap", "target"))["data"] == {"k": ns.name}


async def test_a_circle_is_refused_until_it_is_broken(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    first, second = await sync(ns, "a", "b", name="ab"), await sync(ns, "b", "c", name="bc")
    await second.reaches("Synced")
    closing = await sync(ns, "c", "a", name="ca")
    assert f"ResourceSync {ns}/ab" in await closing.reaches("FeedbackLoop")
    await ns.patch("ConfigMap", "a", data={"k": "2"})
    await ns.has("ConfigMap", "c", data={"k": "2"})

    await first.annotate({"sinker.influxdata.io/disable-target-deletion": "true"})
    await first.delete()
    await closing.reaches("Synced")


async def test_different_fields_may_flow_in_opposite_directions(ns, sync):
    await ns.create("ConfigMap", "a", data={"request": "1"})
    await ns.create("ConfigMap", "b", data={"reply": "1"})
    await sync(ns, "a", "b", ("data.request", "data.request"), name="there")
    await sync(ns, "b", "a", ("data.reply", "data.reply"), name="back")
    await ns.patch("ConfigMap", "a", data={"request": "2"})
    await ns.patch("ConfigMap", "b", data={"reply": "3"})
    for name in "ab":
        await ns.has("ConfigMap", name, data={"request": "2", "reply": "3"})


async def test_a_previews_copy_is_not_taken(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    labels = {"sharekube.dev/owner-name": "pr-1", "sharekube.dev/owner-namespace": "dev"}
    theirs = await ns.create("ConfigMap", "b", {"labels": labels})
    demo = await sync(ns, "a", "b", annotations={"kubetempo.dev/delete-adopted-target": "true"})
    assert "ShareKube dev/pr-1" in await demo.reaches("TargetHeld")
    await demo.delete()
    assert await ns.get("ConfigMap", "b") == theirs
