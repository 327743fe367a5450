"""Sources and targets on which tools that copy objects are known to trip."""

import asyncio

import pytest

from kubetempo.api.objects import annotations_of, labels_of, uid_of
from tests.support.cluster import b64
from tests.support.proxy import http_server
from workers.local.processes import LOOPBACK, free_port


async def test_tracking_metadata_owners_and_finalizers_stay_behind(ns, share):
    owner = await ns.create("ConfigMap", "owner")
    tracking = {"argocd.argoproj.io/tracking-id": "a", "meta.helm.sh/release-name": "a"}
    metadata = {
        "labels": {"team": "x", "kustomize.toolkit.fluxcd.io/name": "a"},
        "annotations": tracking | {"cert-manager.io/certificate-name": "a"},
        "finalizers": ["example.com/hold"],
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid_of(owner)}
        ],
    }
    await ns.create("ConfigMap", "a", metadata)
    copy = await (await share(ns, "ConfigMap/a")).target.has("ConfigMap", "a")
    marks = {*labels_of(copy), *annotations_of(copy)}
    assert {key for key in marks if not key.startswith(("sharekube.", "kubetempo."))} == {"team"}
    assert not {"finalizers", "ownerReferences"} & copy["metadata"].keys()


async def test_an_immutable_copy_returns_and_is_replaced(ns, share):
    await ns.create("ConfigMap", "a", immutable=True, data={"k": "1"})
    demo = await share(ns, "ConfigMap/a", sync="Continuous")
    await demo.reaches("Ready")
    await demo.target.delete("ConfigMap", "a")
    await demo.target.has("ConfigMap", "a", data={"k": "1"})
    await ns.delete("ConfigMap", "a")
    await demo.reaches("Partial", "SourceNotFound")
    await ns.create("ConfigMap", "a", immutable=True, data={"k": "2"})
    await demo.target.has("ConfigMap", "a", immutable=True, data={"k": "2"})
    await demo.reaches("Ready")
    assert (await demo.workflow.resync()).counts == {"unchanged": 1}


@pytest.mark.parametrize("field", ["data", "binaryData"])
async def test_removed_keys_leave_the_copy(ns, share, field):
    value = b64("1")
    await ns.create("ConfigMap", "a", **{field: {"a": value, "b": value}})
    demo = await share(ns, "ConfigMap/a", sync="Continuous")
    await demo.reaches("Ready")
    for gone, left in (("b", {"a": value}), ("a", None)):
        await ns.patch("ConfigMap", "a", **{field: {gone: None}})
        await demo.target.has("ConfigMap", "a", **{field: left})


async def test_a_service_account_token_is_refused(ns, share):
    await ns.create("ServiceAccount", "robot")
    metadata = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    await ns.create("Secret", "token", metadata, type="kubernetes.io/service-account-token")
    demo = await share(ns, "Secret/token")
    assert "token" in await demo.reaches("Error", "NotCopyable")
    assert await demo.target.get("Secret", "token") is None


async def test_a_removed_key_is_nowhere_in_the_copy(ns, share):
    public, private = {"ca.crt": b64("public")}, b64("private key")
    applied = {"kubectl.kubernetes.io/last-applied-configuration": f'{{"tls.key":"{private}"}}'}
    await ns.create("Secret", "a", {"annotations": applied}, data=public | {"tls.key": private})
    rules = [{"kind": "Secret", "removeFields": ["data.tls.key"]}]
    demo = await share(ns, "Secret/a", transformationRules=rules)
    assert private not in str(await demo.target.has("Secret", "a", data=public))


async def test_content_arrives_exactly(ns, share):
    name, data = "a" * 253, {"odd": "😀\x85\u2028\x7f", "large": "<" * (2**20 - 64)}
    await ns.create("ConfigMap", name, data=data)
    await (await share(ns, f"ConfigMap/{name}")).target.has("ConfigMap", name, data=data)


async def test_a_cluster_that_never_answers_delays_no_other_preview(home, ns, share):
    asked = asyncio.Event()

    async def never_answer(_):
        asked.set()
        await asyncio.Future()

    async with http_server(never_answer, port := free_port()):
        kubeconfig = home.local.kubeconfig_for("unused")
        kubeconfig["clusters"][0]["cluster"] = {"server": f"http://{LOOPBACK}:{port}"}
        await ns.kubeconfig_secret("mute", kubeconfig)
        await ns.create("ConfigMap", "a")
        there = {"name": "mute", "kubeconfigSecret": "mute"}
        stuck = await share(ns, "ConfigMap/a", name="stuck", targetCluster=there)
        await asked.wait()
        await (await share(ns, "ConfigMap/a")).reaches("Ready")
        assert (await stuck.status()).get("phase") != "Error", "its first pass still hangs"
        assert "did not answer in time" in await stuck.reaches("Error", "ClusterUnreachable")
    await stuck.delete()
