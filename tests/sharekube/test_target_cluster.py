"""Previews on a second real API server."""

import pytest
import yaml
from aiohttp import web

from kubetempo.api.objects import annotations_of
from kubetempo.concurrency import LANES, for_each
from tests.support.cluster import allow, b64, unique
from tests.support.previews import run_command_in, workload
from tests.support.proxy import proxy_to
from workers.local.processes import free_port

THERE = {"name": "staging", "kubeconfigSecret": "staging"}


def admin_of(cluster):
    return cluster.local.kubeconfig_for(cluster.local.admin_token)


async def test_the_example_of_the_original_manual(home, controller, remote, share):
    dev, config = [await home.namespace(name=name) for name in ("dev", "config")]
    await dev.create("Deployment", "my-app-deployment", spec=workload())
    await dev.create("Service", "my-app-service", spec={"ports": [{"port": 80}]})
    await config.create("ConfigMap", "my-app-config")
    await dev.kubeconfig_secret("aws-kubeconfig-secret", admin_of(remote))
    copied = [
        "Deployment/dev/my-app-deployment",
        "ConfigMap/config/my-app-config",
        "Service/dev/my-app-service",
    ]
    demo = await share(
        dev,
        *copied[:2],
        "Service/my-app-service",
        name="my-preview",
        target=remote.at("preview"),
        targetCluster={"name": "aws-dev", "kubeconfigSecret": "aws-kubeconfig-secret"},
        accessControl={
            "restrict": True,
            "allowedSourceNamespaces": ["dev", "config"],
            "allowedTargetNamespaces": ["preview-*"],
        },
        transformationRules=[
            {"kind": "Service", "removeFields": ["spec.clusterIP", "spec.clusterIPs", "status"]}
        ],
    )
    await run_command_in(await demo.reaches("Partial", "NotGranted"), home)
    await demo.reaches("Ready", "AllResourcesCopied")
    status, objects = await demo.status(), [entry.split("/")[::2] for entry in copied]
    assert status["copiedResources"] == copied
    assert status["dynamicPermissions"] == [
        "config/sharekube-my-preview-source",
        "dev/sharekube-my-preview-source",
    ]
    assert all([await demo.target.get(*each) for each in objects])
    assert await home.at("").get("Namespace", "preview") is None

    await demo.expire()
    assert not any([await demo.target.get(*each) for each in objects])
    assert await config.get("Role", "sharekube-my-preview-source") is None
    made = await remote.at("").get("Namespace", "preview")
    assert annotations_of(made)["kubetempo.dev/created-for"] == "dev of another cluster"


@pytest.mark.parametrize("keys", [["kubeconfig", "other"], ["config", "other"], ["any-name"]])
async def test_the_remote_identity_governs(ns, remote, far, share, keys):
    token = await far.account(allow("get list watch create patch delete", "configmaps"))
    await ns.create("ConfigMap", "a")
    await ns.create("Secret", "b")
    demo = await share(ns, "ConfigMap/a", "Secret/b", target=far, targetCluster=THERE)
    await demo.reaches("Error", "KubeconfigNotFound")
    kubeconfig = b64(yaml.safe_dump(remote.local.kubeconfig_for(token)))
    await ns.create("Secret", "staging", data=dict.fromkeys(keys, "") | {keys[0]: kubeconfig})
    assert "cannot list secrets" in await demo.reaches("Partial", "Forbidden")
    await far.delete("ConfigMap", "a")
    await far.has("ConfigMap", "a")
    await demo.delete()
    assert await far.get("ConfigMap", "a") is None


async def test_another_kubeconfig_for_the_same_cluster_keeps_the_copies(ns, remote, far, share):
    await ns.create("ConfigMap", "a")
    for name in ("staging", "renamed"):
        await ns.kubeconfig_secret(name, admin_of(remote))
    demo = await share(ns, "ConfigMap/a", target=far, targetCluster=THERE)
    await demo.reaches("Ready")
    copy = await far.get("ConfigMap", "a")
    await demo.edit(targetCluster={"kubeconfigSecret": "renamed"})
    await demo.reaches("Ready")
    assert await far.get("ConfigMap", "a") == copy

    await demo.edit(targetCluster=None, targetNamespace=unique("preview"))
    await demo.reaches("Ready")
    assert await far.get("ConfigMap", "a") is None


async def test_a_cluster_that_is_away_at_the_deadline_is_cleared_on_return(ns, remote, far, share):
    port = free_port()
    await ns.create("ConfigMap", "a")
    async with proxy_to(remote, port) as proxy:
        await ns.kubeconfig_secret("staging", proxy.kubeconfig())
        demo = await share(ns, "ConfigMap/a", target=far, targetCluster=THERE)
        await demo.reaches("Ready")
    await demo.edit(ttl="1s")
    await demo.reaches("Expiring", "ClusterUnreachable")
    assert await far.get("ConfigMap", "a")
    async with proxy_to(remote, port):
        await demo.reaches("Expired")
    assert await far.get("ConfigMap", "a") is None


async def test_a_deletion_that_cannot_finish_says_how_to_get_out(home, ns, remote, far, share):
    """The namespace is deleted, and the credentials go first."""
    await ns.create("ConfigMap", "a")
    await ns.kubeconfig_secret("staging", admin_of(remote))
    stuck = await share(ns, "ConfigMap/a", target=far, targetCluster=THERE)
    local = await share(ns, "ConfigMap/a", name="local")
    await stuck.reaches("Ready")
    await local.reaches("Ready")
    await ns.delete("Secret", "staging")
    await home.at("").delete("Namespace", ns.name)
    await run_command_in(await stuck.reaches("Expiring", "KubeconfigNotFound"), home)
    await ns.lacks("ShareKube", "demo")
    await ns.lacks("ShareKube", "local")
    assert await local.target.get("ConfigMap", "a") is None
    assert await far.get("ConfigMap", "a")


async def test_a_pass_that_meets_an_edit_repeats_and_keeps_its_count(ns, remote, far, share):
    async def edit_meanwhile(request, _):
        if request.method == "PATCH":
            await ns.annotate("ShareKube", "demo", {"edited": "meanwhile"})

    await ns.create("ConfigMap", "a")
    async with proxy_to(remote) as proxy:
        proxy.intercept = edit_meanwhile
        await ns.kubeconfig_secret("staging", proxy.kubeconfig())
        demo = await share(ns, "ConfigMap/a", target=far, targetCluster=THERE)
        await demo.reaches("Ready")
        (first,) = (await demo.workflow.status()).passes
        assert (first.state, first.counts["created"]) == ("Ready", 1)
        await demo.delete()


async def test_a_cluster_that_fails_midway_is_not_asked_for_every_object(ns, remote, far, share):
    names, asked = [f"c{n}" for n in range(3 * LANES)], set()

    async def hang_up(request, _):
        if request.method == "PATCH":
            asked.add(request.path)
            request.transport.abort()
            return web.Response()
        return None

    await for_each(names, lambda name: ns.create("ConfigMap", name))
    async with proxy_to(remote) as proxy:
        proxy.intercept = hang_up
        await ns.kubeconfig_secret("staging", proxy.kubeconfig())
        resources = (f"ConfigMap/{name}" for name in names)
        demo = await share(ns, *resources, target=far, targetCluster=THERE)
        await demo.reaches("Error", "ClusterUnreachable")
        assert 0 < len(asked) < len(names)
        proxy.intercept = None
        await demo.reaches("Ready")
        assert len((await demo.status())["copiedResources"]) == len(names)
        await demo.delete()
    assert await far.get("ConfigMap", names[-1]) is None
