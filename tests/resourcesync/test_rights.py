"""The controller does not lend out its rights."""

import pytest

from tests.support.cluster import allow, unique
from tests.support.lab import CONTROLLER
from tests.support.syncs import end

SHARED_WITH = "sinker.influxdata.io/allowed-namespaces"


async def test_a_kubeconfig_of_another_namespace_must_be_shared(home, ns, remote, far, sync):
    vault = await home.namespace()
    await far.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, end("a", secret="far", secret_namespace=vault, namespace=far), "b")
    when_missing = await demo.reaches("NotGranted")
    await vault.kubeconfig_secret("far", remote.local.kubeconfig_for(remote.local.admin_token))
    assert (await demo.workflow.resync()).message == when_missing

    command = when_missing.partition("with: kubectl ")[2].partition(" (")[0]
    await home.kubectl(*command.replace("'", "").split())
    await ns.has("ConfigMap", "b", data={"k": "1"})
    await far.patch("ConfigMap", "a", data={"k": "2"})
    frozen = await ns.has("ConfigMap", "b", data={"k": "2"})

    await vault.annotate("Secret", "far", {SHARED_WITH: "^others$"})
    await demo.reaches("NotGranted")
    await far.patch("ConfigMap", "a", data={"k": "3"})
    await demo.workflow.resync()
    assert await ns.get("ConfigMap", "b") == frozen


async def test_a_trusted_namespace_may_use_cluster_scoped_kinds(home, controller, sync):
    trusted, cluster = await home.namespace("trusted"), home.at("")
    source, target = unique("a"), unique("b")
    await cluster.create("Gadget", source, spec={"size": 1})
    demo = await sync(trusted, end(source, "Gadget"), end(target, "Gadget"))
    assert (
        "ownerReferences" not in (await cluster.has("Gadget", target, spec={"size": 1}))["metadata"]
    )
    await cluster.patch("Gadget", source, spec={"size": 2})
    await cluster.has("Gadget", target, spec={"size": 2})
    await demo.delete()
    assert await cluster.get("Gadget", target) is None


@pytest.mark.parametrize("kind", ["Gadget", "Role"])
@pytest.mark.parametrize("role", ["source", "target"])
async def test_others_may_not_touch_those_or_rbac(ns, sync, kind, role):
    name = unique("theirs")
    theirs = await ns.create(kind, name)
    await ns.create("ConfigMap", "a")
    ends = (end(name, kind), "b") if role == "source" else ("a", end(name, kind))
    annotations = {"kubetempo.dev/delete-adopted-target": "true"}
    demo = await sync(ns, *ends, ("metadata.name", "metadata.labels.k"), annotations=annotations)
    assert f"add {ns} to trustedNamespaces" in await demo.reaches("NotGranted")
    await demo.delete()
    assert await ns.get(kind, name) == theirs
    assert await ns.get("ConfigMap", "b") is None


@pytest.mark.parametrize(
    "annotation",
    ["replicator.kuoss.github.io/replicate-to", "kubetempo.dev/allow-read", SHARED_WITH],
)
async def test_only_a_trusted_sync_writes_annotations_that_confer_rights(
    home, ns, sync, annotation
):
    trusted, mapping = (
        await home.namespace("trusted"),
        ("data.to", f"metadata.annotations['{annotation}']"),
    )
    for namespace in (ns, trusted):
        await namespace.create("ConfigMap", "a", data={"to": "nowhere"})
    assert annotation in await (await sync(ns, "a", "b", mapping)).reaches("NotGranted")
    assert await ns.get("ConfigMap", "b") is None
    await sync(trusted, "a", "b", mapping)
    assert (await trusted.has("ConfigMap", "b"))["metadata"]["annotations"] == {
        annotation: "nowhere"
    }


async def test_a_kind_that_the_controller_may_not_use_recovers_once_it_may(ns, sync):
    await ns.create("ResourceQuota", "a", spec={"hard": {"pods": "1"}})
    demo = await sync(ns, end("a", "ResourceQuota"), end("b", "ResourceQuota"))
    assert 'cannot get resource "resourcequotas"' in await demo.reaches("Forbidden")
    await ns.grant(CONTROLLER, allow("get list watch create patch delete", "resourcequotas"))
    await ns.has("ResourceQuota", "b", spec={"hard": {"pods": "1"}})
    await ns.patch("ResourceQuota", "a", spec={"hard": {"pods": "2"}})
    await ns.has("ResourceQuota", "b", spec={"hard": {"pods": "2"}})


async def test_a_sync_that_was_refused_the_kubeconfig_holds_no_target(home, ns, remote, far, sync):
    vault, refused = await home.namespaces(2)
    kubeconfig = remote.local.kubeconfig_for(remote.local.admin_token, far.name)
    await vault.kubeconfig_secret("far", kubeconfig, annotations={SHARED_WITH: f"^{ns}$"})
    target = end("b", secret="far", secret_namespace=vault)
    await (await sync(refused, "a", target)).reaches("NotGranted")
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await sync(ns, "a", target, name="z")
    await far.has("ConfigMap", "b", data={"k": "1"})


async def test_an_empty_name_starts_no_watch(controller, ns, sync):
    before = await controller.metric("kubetempo_watches")
    demo = await sync(ns, end("", "Pod"), end("", "Pod"))
    await demo.reaches("InvalidName")
    assert await controller.metric("kubetempo_watches") <= before
