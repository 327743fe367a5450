"""Sources and targets on which tools that copy objects are known to trip."""

from tests.support.cluster import b64
from tests.support.syncs import end


async def test_mapping_only_the_ca_leaves_the_private_key_nowhere(ns, sync):
    public, private = {"ca.crt": b64("public")}, b64("private key")
    applied = {"kubectl.kubernetes.io/last-applied-configuration": f'{{"tls.key":"{private}"}}'}
    data = public | {"tls.crt": b64("certificate"), "tls.key": private}
    await ns.create("Secret", "a", {"annotations": applied}, data=data, type="kubernetes.io/tls")
    await sync(ns, end("a", "Secret"), end("b", "Secret"), ("data['ca.crt']", "data['ca.crt']"))
    assert private not in str(await ns.has("Secret", "b", data=public))


async def test_a_target_namespace_that_is_deleted_and_made_again_is_served(remote, ns, far, sync):
    await ns.kubeconfig_secret("far", remote.local.kubeconfig_for(remote.local.admin_token))
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", end("b", secret="far", namespace=far))
    await demo.reaches("Synced")
    await remote.at("").delete("Namespace", far.name)
    await remote.at("").lacks("Namespace", far.name)
    assert (await demo.condition())["status"] == "False"
    await remote.namespace(name=far.name)
    await far.has("ConfigMap", "b", data={"k": "1"})
    assert (await demo.workflow.status()).total < 20, "it waited between its retries"
