"""What happens to a target when its sync goes."""

import pytest

from tests.support.syncs import FINALIZER, FORCE_DELETE, KEEP_TARGET, end
from tests.support.waiting import eventually

DELETE_ADOPTED = {"kubetempo.dev/delete-adopted-target": "true"}


async def survives(ns, name):
    """The target is there, and no owner reference could hand it to the garbage collector."""
    metadata = (await ns.get("ConfigMap", name))["metadata"]
    return "ownerReferences" not in metadata and "deletionTimestamp" not in metadata


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
async def test_a_created_target_goes_and_the_workflow_ends(ns, sync, propagation):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await demo.delete(propagation)
    assert await ns.get("ConfigMap", "b") is None
    assert await ns.get("ConfigMap", "a")
    await demo.workflow.state("COMPLETED")


async def test_a_sync_can_be_made_again_at_once(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    for target in ("b", "c", "b"):
        demo = await sync(ns, "a", target)
        await ns.has("ConfigMap", target, data={"k": "1"})
        await demo.delete()
        assert await ns.get("ConfigMap", target) is None


async def test_an_adopted_target_stays(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await ns.create("ConfigMap", "b", data={"k": "theirs"})
    demo = await sync(ns, "a", "b")
    await ns.has("ConfigMap", "b", data={"k": "1"})
    assert (await demo.get())["status"]["target"]["origin"] == "Adopted"
    await demo.delete("Foreground")
    assert await survives(ns, "b")


async def test_a_target_that_was_never_written_stays(ns, sync):
    theirs = await ns.create("ConfigMap", "b", data={"k": "theirs"})
    demo = await sync(ns, "missing", "b")
    await demo.reaches("SourceNotFound")
    await demo.delete()
    assert await ns.get("ConfigMap", "b") == theirs


async def test_a_target_that_somebody_replaced_stays(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await demo.annotate({"kubetempo.dev/suspend": "true"})
    await demo.reaches("Suspended")
    await ns.delete("ConfigMap", "b")
    theirs = await ns.create("ConfigMap", "b", data={"k": "theirs"})
    await demo.delete()
    assert await ns.get("ConfigMap", "b") == theirs


@pytest.mark.parametrize("source", ["a", "missing"])
async def test_an_annotation_has_an_adopted_target_deleted(ns, sync, source):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await ns.create("ConfigMap", "b", data={"k": "theirs"})
    demo = await sync(ns, source, "b", annotations=DELETE_ADOPTED)
    await demo.workflow.resync()
    await demo.delete()
    assert await ns.get("ConfigMap", "b") is None


@pytest.mark.parametrize("suspended", [False, True])
async def test_disable_target_deletion_keeps_a_local_target(ns, sync, suspended):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await demo.annotate(KEEP_TARGET | {"kubetempo.dev/suspend": str(suspended).lower()})
    await eventually(lambda: survives(ns, "b"))
    await demo.delete("Foreground")
    assert await survives(ns, "b")

    successor = await sync(ns, "a", "b", name="successor")
    await successor.reaches("Synced")
    await successor.delete()
    assert await survives(ns, "b"), "it existed before the second sync"


async def test_disable_target_deletion_works_at_the_last_moment(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await demo.annotate(KEEP_TARGET)
    await demo.delete()
    assert await survives(ns, "b")


async def test_deletion_waits_for_the_finalizers_of_the_target(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await ns.patch("ConfigMap", "b", metadata={"finalizers": ["example.com/hold"]})
    await demo.delete(wait=False)
    assert "example.com/hold" in await demo.reaches("TargetTerminating")
    await ns.patch("ConfigMap", "b", metadata={"finalizers": None})
    await ns.lacks("ResourceSync", "sync")


async def test_force_delete_does_not_wait_for_them(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b", annotations=FORCE_DELETE)
    await demo.reaches("Synced")
    await ns.patch("ConfigMap", "b", metadata={"finalizers": ["example.com/hold"]})
    await demo.delete()
    assert "deletionTimestamp" in (await ns.get("ConfigMap", "b"))["metadata"]


async def test_other_finalizers_on_the_sync_stay(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b", finalizers=["example.com/hold"])
    await demo.reaches("Synced")
    assert (await demo.get())["metadata"]["finalizers"] == ["example.com/hold", FINALIZER]
    await demo.delete(wait=False)
    await demo.workflow.state("COMPLETED")
    assert (await demo.get())["metadata"]["finalizers"] == ["example.com/hold"]
    assert await ns.get("ConfigMap", "b") is None


async def test_an_unreachable_source_does_not_block_deletion(ns, remote, far, sync):
    await ns.kubeconfig_secret("far", remote.local.kubeconfig_for(remote.local.admin_token))
    await far.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, end("a", secret="far", namespace=far), "b")
    await demo.reaches("Synced")
    await ns.delete("Secret", "far")
    await demo.delete()
    assert await ns.get("ConfigMap", "b") is None


async def test_a_namespace_deleted_credentials_first_says_how_to_get_out(
    home, ns, remote, far, sync
):
    await ns.kubeconfig_secret("far", remote.local.kubeconfig_for(remote.local.admin_token))
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", end("b", secret="far", namespace=far))
    kept = await sync(
        ns, "a", end("c", secret="far", namespace=far), name="kept", annotations=KEEP_TARGET
    )
    await demo.reaches("Synced")
    await kept.reaches("Synced")
    await ns.delete("Secret", "far")
    await home.at("").delete("Namespace", ns.name)

    async def advice():
        return (await demo.condition())["message"].partition("regardless: kubectl ")[2]

    await home.kubectl(*(await eventually(advice)).split())
    await home.at("").lacks("Namespace", ns.name)
    assert await far.get("ConfigMap", "b")
    assert await far.get("ConfigMap", "c")
