"""Kubernetes is the truth: whatever was down, everything converges and nothing is rewritten."""

import asyncio
from unittest.mock import ANY

from tests.support.lab import CONTROLLER
from tests.support.proxy import proxy_to
from tests.support.syncs import FINALIZER, end
from tests.support.waiting import eventually


async def test_a_restart_writes_nothing_and_catches_up_on_the_rest(lab, far):
    controller = await lab.start()
    syncs = {}
    for name in ("same", "edited", "deleted"):
        await far.create("ConfigMap", name, data={"k": "1"})
        syncs[name] = await lab.sync(far, name, f"{name}-copy", name=name)
        await syncs[name].reaches("Synced")
    syncs["waiting"] = await lab.sync(far, "missing", "missing-copy", name="waiting")
    await syncs["waiting"].reaches("SourceNotFound")
    await controller.process.stop(grace=20)
    assert controller.process.popen.returncode == 0

    await far.patch("ConfigMap", "edited", data={"k": "2"})
    await syncs["deleted"].delete(wait=False)
    mark = lab.cluster.audit.mark()
    controller = await lab.start()
    await far.has("ConfigMap", "edited-copy", data={"k": "2"})
    await far.lacks("ResourceSync", "deleted")
    for name in ("same", "waiting"):

        async def swept(name=name):
            return (await syncs[name].workflow.status()).last.trigger == "full check"

        await eventually(swept)
    written = {r.name for r in lab.cluster.audit.since(mark) if r.writes and r.user == CONTROLLER}
    assert written == {"edited-copy", "deleted-copy", "deleted"}


async def test_with_temporal_wiped_everything_converges(lab, far):
    await lab.start()
    syncs = {}
    for name in ("same", "edited"):
        await far.create("ConfigMap", name, data={"k": "1"})
        syncs[name] = await lab.sync(far, name, f"{name}-copy", name=name)
        await syncs[name].reaches("Synced")
    untouched = await far.get("ConfigMap", "same-copy")

    await lab.stop_temporal()
    await far.patch("ConfigMap", "edited", data={"k": "2"})
    await lab.start_temporal()
    await far.has("ConfigMap", "edited-copy", data={"k": "2"}, timeout=60)
    await syncs["same"].workflow.state("RUNNING", timeout=60)
    assert (await syncs["same"].workflow.resync()).counts == {"unchanged": 1}
    assert await far.get("ConfigMap", "same-copy") == untouched
    await syncs["same"].delete()
    assert await far.get("ConfigMap", "same-copy") is None, (
        "who created it is not Temporal's to know"
    )


async def test_a_proxy_that_goes_silent_is_noticed(lab, far):
    async with proxy_to(lab.cluster) as proxy:
        controller = await lab.start(settings={"watchTimeout": "2s"}, kubeconfig=lab.through(proxy))
        await far.create("ConfigMap", "a", data={"k": "1"})
        await (await lab.sync(far, "a", "b")).reaches("Synced")
        await far.patch("ConfigMap", "a", data={"k": "2"})
        await far.has("ConfigMap", "b", data={"k": "2"})

        proxy.stall_open_responses()
        await far.patch("ConfigMap", "a", data={"k": "3"})

        async def is_stale():
            return await controller.metric("kubetempo_watch_staleness_seconds", cluster="home") > 3

        await eventually(is_stale)
        await far.has("ConfigMap", "b", data={"k": "3"})
        assert await controller.metric(
            "kubetempo_watch_failures_total", reason="ClusterUnreachable"
        )


async def test_a_cluster_that_ran_sinker_switches_over_in_place(lab, far):
    """The objects are as Sinker leaves them: its finalizer, field manager and owner reference."""
    await far.create("ConfigMap", "source", data={"k": "1"})
    await far.create("ConfigMap", "adopted", data={"theirs": "1"})
    await far.create("ConfigMap", "stranded", data={"theirs": "1"})
    syncs, targets = {}, {}
    for name in ("created", "adopted", "stranded", "half-deleted"):
        source = "missing" if name == "stranded" else "source"
        syncs[name] = await lab.sync(far, source, name, name=name, finalizers=[FINALIZER])
        owner = {
            "apiVersion": "sinker.influxdata.io/v1alpha1",
            "kind": "ResourceSync",
            "name": name,
        }
        owner |= {"uid": (await syncs[name].get())["metadata"]["uid"]}
        owner |= {"controller": False, "blockOwnerDeletion": True}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"k": "1"}}
        body["metadata"] = {"name": name, "ownerReferences": [owner]}
        targets[name] = await far.apply(body, "sinker.influxdata.io")
    await syncs["half-deleted"].delete(wait=False)

    await lab.start()
    await far.lacks("ResourceSync", "half-deleted")
    assert await far.get("ConfigMap", "half-deleted") is None
    await syncs["created"].reaches("Synced")
    assert await far.get("ConfigMap", "created") == targets["created"]
    await syncs["created"].delete()
    assert await far.get("ConfigMap", "created") is None
    for name, reason in (("adopted", "Synced"), ("stranded", "SourceNotFound")):
        await syncs[name].reaches(reason)
        assert "ownerReferences" not in (await far.get("ConfigMap", name))["metadata"]
        await syncs[name].delete()
        assert (await far.get("ConfigMap", name))["data"] == {"theirs": "1", "k": "1"}


async def test_the_origin_is_recorded_before_the_write(lab, far):
    """The controller dies after the API server has created the target, and before it hears so."""
    async with proxy_to(lab.cluster) as proxy:
        controller = await lab.start(kubeconfig=lab.through(proxy))

        async def kill_after_the_write(request, _):
            if request.path.endswith("/status") and await far.get("ConfigMap", "b"):
                controller.process.popen.kill()
                request.transport.abort()
                raise asyncio.CancelledError

        proxy.intercept = kill_after_the_write
        await far.create("ConfigMap", "a", data={"k": "1"})
        demo = await lab.sync(far, "a", "b")
        await eventually(lambda: controller.process.popen.poll() is not None)
    assert (await demo.get())["status"] == {"sourceUid": ANY, "target": {"origin": "Creating"}}

    await lab.start()
    await demo.reaches("Synced")
    assert (await demo.get())["status"]["target"]["origin"] == "Created"


async def test_a_target_that_appears_just_before_our_write_is_adopted(lab, far):
    async with proxy_to(lab.cluster) as proxy:

        async def get_in_first(request, _):
            if request.method == "PATCH" and not await far.get("ConfigMap", "b"):
                await far.create("ConfigMap", "b", data={"theirs": "1"})

        proxy.intercept = get_in_first
        await lab.start()
        await far.kubeconfig_secret("self", proxy.kubeconfig(namespace=far.name))
        await far.create("ConfigMap", "a", data={"k": "1"})
        demo = await lab.sync(far, "a", end("b", secret="self"))
        await demo.reaches("Synced")
        await demo.delete()
    assert (await far.get("ConfigMap", "b"))["data"] == {"theirs": "1", "k": "1"}
