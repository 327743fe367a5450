"""Sources on which tools that copy objects are known to trip."""

import pytest


@pytest.mark.parametrize("spec", [{}, {"clusterIP": "None"}, {"type": "NodePort"}], ids=str)
async def test_a_service_gets_its_own_address_and_port_and_keeps_them(home, ns, source, spec):
    there = await home.namespace()
    shared = await source(ns, there, kind="Service", spec=spec | {"ports": [{"port": 80}]})
    replica, original = await there.has("Service", "shared"), await ns.get("Service", "shared")
    ours, theirs = replica["spec"], original["spec"]
    assert (ours["clusterIP"] == theirs["clusterIP"]) == ("clusterIP" in spec)
    assert (ours["ports"] != theirs["ports"]) == ("type" in spec)
    assert (await shared.workflow.resync()).counts == {"unchanged": 1}
    assert await there.get("Service", "shared") == replica


async def test_odd_characters_arrive_exactly(home, ns, source):
    there, data = await home.namespace(), {"k": "😀\x85\u2028\x7f"}
    shared = await source(ns, there)
    await there.has("ConfigMap", "shared")
    await shared.patch(data=data)
    await there.has("ConfigMap", "shared", data=data)


async def test_namespaces_with_a_source_or_a_replica_can_be_deleted(home, ns, source):
    doomed, lasting = await home.namespaces(2)
    await source(ns, doomed, lasting)
    for there in (doomed, lasting):
        await there.has("ConfigMap", "shared")
    for namespace in (doomed, ns):
        await home.at("").delete("Namespace", namespace.name)
    for namespace in (doomed, ns):
        await home.at("").lacks("Namespace", namespace.name)
    await lasting.lacks("ConfigMap", "shared")
