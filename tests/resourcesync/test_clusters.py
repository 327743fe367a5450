"""Syncs between two real API servers."""

import asyncio
from itertools import product

import pytest
import yaml
from aiohttp import web

from tests.support.cluster import allow, b64, unique
from tests.support.proxy import http_server, proxy_to
from tests.support.syncs import FORCE_DELETE, end
from workers.local.processes import LOOPBACK, free_port


def admin_kubeconfig(cluster, namespace="default"):
    return cluster.local.kubeconfig_for(cluster.local.admin_token, str(namespace))


def with_server(kubeconfig, server):
    kubeconfig["clusters"][0]["cluster"] = {"server": server}
    return kubeconfig


@pytest.mark.parametrize(
    ("source_at", "target_at"), list(product(["local", "far", "home"], repeat=2))
)
async def test_every_combination_of_ends(home, remote, ns, far, sync, source_at, target_at):
    """`home` is the controller's own cluster, reached through a kubeconfig."""
    places = {"local": ns, "far": far, "home": await home.namespace()}
    await ns.kubeconfig_secret("far", admin_kubeconfig(remote, far))
    await ns.kubeconfig_secret("home", admin_kubeconfig(home, places["home"]))
    source, target = places[source_at], places[target_at]
    ends = [
        end(name, "Secret", None if at == "local" else at)
        for name, at in (("a", source_at), ("b", target_at))
    ]
    await source.create("Secret", "a", data={"k": b64(b"\x00\xff")})
    demo = await sync(ns, *ends)

    copy = await target.has("Secret", "b", data={"k": b64(b"\x00\xff")})
    assert ("ownerReferences" in copy["metadata"]) == (target_at == "local")
    await source.patch("Secret", "a", data={"k": b64("2")})
    await target.has("Secret", "b", data={"k": b64("2")})
    await target.patch("Secret", "b", data={"k": b64("drift")})
    await target.has("Secret", "b", data={"k": b64("2")})
    await demo.delete()
    assert await target.get("Secret", "b") is None


async def test_remote_rights_govern_cluster_scoped_kinds(remote, ns, sync):
    await ns.kubeconfig_secret("far", admin_kubeconfig(remote))
    await ns.create("Widget", "a", spec={"size": 1})
    name = unique("gadget")
    await sync(ns, end("a", "Widget"), end(name, "Gadget", "far", namespace="ignored"))
    await remote.at("").has("Gadget", name, spec={"size": 1})
    await remote.at("").delete("Gadget", name)
    await remote.at("").has("Gadget", name, spec={"size": 1})


@pytest.mark.parametrize(
    "rule",
    [allow("get list watch", "configmaps"), allow("get watch", "configmaps", resourceNames=["a"])],
    ids=["one namespace", "one name and no list"],
)
async def test_the_watch_narrows_to_what_the_credentials_allow(remote, ns, far, sync, rule):
    await ns.kubeconfig_secret(
        "far", remote.local.kubeconfig_for(await far.account(rule), far.name)
    )
    mark = remote.audit.mark()
    demo = await sync(ns, end("a", secret="far"), "b")
    await demo.reaches("SourceNotFound")
    await far.create("ConfigMap", "a", data={"k": "1"})
    for value in "123":
        await far.patch("ConfigMap", "a", data={"k": value})
        await ns.has("ConfigMap", "b", data={"k": value})
    await far.delete("ConfigMap", "a")
    await demo.reaches("SourceNotFound")
    watches = [r for r in remote.audit.since(mark) if (r.verb, r.namespace) == ("watch", far.name)]
    assert len(watches) == 1, "one watch that lasts, and no polling"


async def test_a_client_certificate_works(remote, client_authority, ns, far, sync):
    issued = client_authority.issue_cert(
        "client.test", common_name="carol", organization_name="system:masters"
    )
    kubeconfig = admin_kubeconfig(remote, far)
    kubeconfig["users"][0]["user"] = {
        "client-certificate-data": b64(issued.cert_chain_pems[0].bytes()),
        "client-key-data": b64(issued.private_key_pem.bytes()),
    }
    as_windows_saves_it = "\ufeff" + yaml.safe_dump(kubeconfig).replace("\n", "\r\n")
    await ns.kubeconfig_secret("far", as_windows_saves_it)
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await sync(ns, "a", end("b", secret="far"))
    await far.has("ConfigMap", "b", data={"k": "1"})


async def test_each_fault_of_a_kubeconfig_is_named_and_a_rotation_takes_effect(
    home, remote, controller, ns, far, sync
):
    await far.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, end("a", secret="far"), "b")
    assert f"{ns}/far does not exist" in await demo.reaches("KubeconfigNotFound")

    async def rotate(kubeconfig):
        await ns.patch("Secret", "far", data={"value": b64(yaml.safe_dump(kubeconfig))})

    await ns.create("Secret", "far", data={"config": b64("x")})
    assert "has no key 'value'. Its keys: config" in (await demo.workflow.resync()).message
    await rotate(remote.local.kubeconfig_for("wrong-token-marker", far.name))
    await demo.reaches("Unauthorized")
    await rotate(remote.local.kubeconfig_for(await far.account(), far.name))
    assert 'cannot get resource "configmaps"' in await demo.reaches("Forbidden")
    untrusted = admin_kubeconfig(home, far)
    untrusted["clusters"][0]["cluster"]["server"] = remote.local.server
    await rotate(untrusted)
    assert "certificate that the kubeconfig does not trust" in await demo.reaches(
        "ClusterUnreachable"
    )
    assert await ns.get("ConfigMap", "b") is None

    await rotate(admin_kubeconfig(remote, far))
    await ns.has("ConfigMap", "b", data={"k": "1"})
    await far.patch("ConfigMap", "a", data={"k": "2"})
    await ns.has("ConfigMap", "b", data={"k": "2"})
    traces = await demo.workflow.history_text() + str(await ns.events("sync"))
    traces += controller.process.log.read_text()
    assert "wrong-token-marker" not in traces
    assert remote.local.admin_token not in traces


async def test_a_kubeconfig_cannot_run_a_command(remote, ns, sync, tmp_path):
    kubeconfig = admin_kubeconfig(remote)
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "touch",
        "args": [f"{tmp_path}/ran"],
    }
    kubeconfig["users"][0]["user"] = {"exec": plugin}
    await ns.kubeconfig_secret("far", kubeconfig)
    demo = await sync(ns, end("a", secret="far"), "b")
    assert "egress.execCommands" in await demo.reaches("InvalidKubeconfig")
    assert not (tmp_path / "ran").exists()


async def test_a_dead_cluster_is_named_and_its_return_noticed(remote, ns, far, sync):
    port = free_port()
    await ns.create("ConfigMap", "a", data={"k": "1"})
    async with proxy_to(remote, port) as proxy:
        await ns.kubeconfig_secret("far", proxy.kubeconfig(namespace=far.name))
        demo = await sync(ns, "a", end("b", secret="far"))
        await demo.reaches("Synced")
    await ns.patch("ConfigMap", "a", data={"k": "2"})
    assert f"{proxy.url} is unreachable (connection refused)" in await demo.reaches(
        "ClusterUnreachable"
    )
    assert (await far.get("ConfigMap", "b"))["data"] == {"k": "1"}
    async with proxy_to(remote, port):
        await far.has("ConfigMap", "b", data={"k": "2"})
        await demo.reaches("Synced")

    await demo.delete(wait=False)
    assert "force-delete=true" in await demo.reaches("ClusterUnreachable")
    await demo.annotate(FORCE_DELETE)
    await ns.lacks("ResourceSync", "sync")


async def test_force_delete_lets_go_of_a_target_that_may_not_be_deleted(remote, ns, far, sync):
    token = await far.account(allow("get list watch create patch", "configmaps"))
    await ns.kubeconfig_secret("far", remote.local.kubeconfig_for(token, far.name))
    await ns.create("ConfigMap", "a")
    demo = await sync(ns, "a", end("b", secret="far"))
    await demo.reaches("Synced")
    await demo.delete(wait=False)
    await demo.reaches("Forbidden")
    await demo.annotate(FORCE_DELETE)
    await ns.lacks("ResourceSync", "sync")


async def test_a_missing_target_namespace_is_named(remote, ns, sync):
    late = unique("late")
    await ns.kubeconfig_secret("far", admin_kubeconfig(remote, late))
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", end("b", secret="far"))
    assert f'namespaces "{late}" not found' in await demo.reaches("NotFound")
    await (await remote.namespace(name=late)).has("ConfigMap", "b", data={"k": "1"})


async def test_a_server_that_never_answers_delays_nobody_else(remote, ns, sync):
    asked = asyncio.Event()

    async def never_answer(_):
        asked.set()
        await asyncio.Future()

    async with http_server(never_answer, port := free_port()):
        await ns.kubeconfig_secret(
            "mute", with_server(admin_kubeconfig(remote), f"http://{LOOPBACK}:{port}")
        )
        await ns.create("ConfigMap", "a", data={"k": "1"})
        others = [await sync(ns, "a", f"b{n}", name=f"sync{n}") for n in range(49)]
        for other in others:
            await other.reaches("Synced")
        stuck = await sync(ns, "a", end("b", secret="mute"))
        await asked.wait()
        await ns.patch("ConfigMap", "a", data={"k": "2"})
        for n in range(49):
            await ns.has("ConfigMap", f"b{n}", data={"k": "2"})
        assert await stuck.condition() == {}, "the others were served while its first pass hung"
        assert "did not answer in time" in await stuck.reaches("ClusterUnreachable")
    await stuck.delete()


@pytest.mark.parametrize("status", [200, 302, 403, 500])
async def test_what_some_other_service_answers_is_not_shown(remote, ns, sync, status):
    paths = set()

    async def answer(request):
        paths.add(request.path)
        return web.Response(
            status=status, text="internal-marker", headers={"Location": "/elsewhere"}
        )

    async with http_server(answer, port := free_port()):
        await ns.kubeconfig_secret(
            "web", with_server(admin_kubeconfig(remote), f"http://{LOOPBACK}:{port}")
        )
        demo = await sync(ns, end("a", secret="web"), "b")
        outcome = await demo.workflow.resync()
        await demo.delete()
    assert outcome.state == "Failing"
    assert "internal-marker" not in outcome.message
    assert paths == {"/api/v1"}


async def test_a_source_whose_cluster_dies_quietly_gets_a_condition(remote, ns, far, sync):
    await far.create("ConfigMap", "a", data={"k": "1"})
    async with proxy_to(remote, port := free_port()) as proxy:
        await ns.kubeconfig_secret("far", proxy.kubeconfig(namespace=far.name))
        demo = await sync(ns, end("a", secret="far"), "b")
        await demo.reaches("Synced")
    await demo.reaches("ClusterUnreachable")
    await far.patch("ConfigMap", "a", data={"k": "2"})
    async with proxy_to(remote, port):
        await ns.has("ConfigMap", "b", data={"k": "2"})
        await demo.delete()


async def test_a_gateway_that_answers_nonsense_changes_nothing(remote, ns, far, sync):
    async def maintenance(*_):
        return web.json_response({"status": "maintenance"})

    await far.create("ConfigMap", "a", data={"k": "1"})
    async with proxy_to(remote) as proxy:
        await ns.kubeconfig_secret("far", proxy.kubeconfig(namespace=far.name))
        pull = await sync(ns, end("a", secret="far"), "b", ("data.k", "data.k"), name="pull")
        push = await sync(ns, "b", end("c", secret="far"), name="push", annotations=FORCE_DELETE)
        await push.reaches("Synced")
        proxy.intercept = maintenance
        assert (await pull.workflow.resync()).reason == "ServerError"
        assert (await ns.get("ConfigMap", "b"))["data"] == {"k": "1"}
        await push.delete()
        await pull.delete()
