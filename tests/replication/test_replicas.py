"""What a replica holds, and how it is kept that way."""

import pytest

from tests.support.cluster import b64, unique
from tests.support.replication import HASH, KEYS, MANAGED, SOURCE, TO

SUSPEND = "kubetempo.dev/suspend"


@pytest.fixture
async def there(home):
    return await home.namespace()


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("ConfigMap", {"data": {"k": "1"}}, {"data": {"k": "🎉\x85"}}),
        ("Secret", {"data": {"k": b64(b"\xff")}}, {"data": {"k": b64("2")}}),
        ("Widget", {"spec": {"n": 1}}, {"spec": {"n": 2**63 - 1}}),
    ],
)
async def test_the_life_of_a_replica(home, ns, source, kind, first, second):
    targets = await home.namespaces(2)
    shared = await source(ns, *targets, ns, kind=kind, **first)
    original = await ns.get(kind, "shared")
    for target in targets:
        metadata = (await target.has(kind, "shared", **first))["metadata"]
        assert metadata["labels"] == {MANAGED: "true"}
        assert metadata["annotations"].keys() == {SOURCE, HASH}
        assert metadata["annotations"][SOURCE] == ns.name
        assert [entry["manager"] for entry in metadata["managedFields"]] == ["uni-replicator"]
    assert "2 created" in await shared.reports("Replicated")
    assert await ns.get(kind, "shared") == original, "the source is never written"

    await shared.patch(**second)
    for target in targets:
        await target.has(kind, "shared", **second)
    await targets[0].patch(kind, "shared", **first)
    await targets[1].delete(kind, "shared")
    for target in targets:
        await target.has(kind, "shared", **second)

    await shared.delete()
    for target in targets:
        await target.lacks(kind, "shared")
    await shared.workflow.state("COMPLETED")


async def test_tracking_metadata_owners_and_finalizers_stay_behind(ns, there, source):
    uid = (await ns.create("ConfigMap", "owner"))["metadata"]["uid"]
    metadata = {
        "labels": {
            "team": "x",
            "app.kubernetes.io/managed-by": "Helm",
            "kustomize.toolkit.fluxcd.io/name": "a",
        },
        "finalizers": ["example.com/hold"],
        "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}],
    }
    annotations = {
        "note": "kept",
        "argocd.argoproj.io/tracking-id": "a",
        "cert-manager.io/issuer-name": "a",
    }
    await source(ns, there, metadata=metadata, annotations=annotations)
    copied = (await there.has("ConfigMap", "shared"))["metadata"]
    assert copied["labels"] == {"team": "x", MANAGED: "true"}
    assert copied["annotations"].keys() == {"note", SOURCE, HASH}
    assert not copied.keys() & {"finalizers", "ownerReferences"}


async def test_removed_keys_leave_the_replica(ns, there, source):
    shared = await source(
        ns, there, data={"a": "1", "b": "2"}, binaryData={"x": "AA==", "y": "/w=="}
    )
    await there.has("ConfigMap", "shared", data={"a": "1", "b": "2"})
    await shared.patch(data={"b": None}, binaryData={"y": None})
    await there.has("ConfigMap", "shared", data={"a": "1"}, binaryData={"x": "AA=="})
    await shared.patch(data=None, binaryData=None)
    await there.has("ConfigMap", "shared", data=None, binaryData=None)


async def test_the_longest_name_and_the_largest_value_arrive(ns, there, source):
    name, data = "a" * 253, {"k": "<" * (2**20 - 1)}
    await source(ns, there, name=name, data=data)
    await there.has("ConfigMap", name, data=data)


async def test_an_immutable_replica_returns_and_is_replaced(ns, there, source):
    shared = await source(ns, there, immutable=True, data={"k": "1"})
    await there.has("ConfigMap", "shared", immutable=True)
    await there.delete("ConfigMap", "shared")
    await there.has("ConfigMap", "shared", data={"k": "1"})

    await shared.delete()
    await source(ns, there, immutable=True, data={"k": "2"})
    await there.has("ConfigMap", "shared", immutable=True, data={"k": "2"})
    outcome = await shared.workflow.resync()
    assert (outcome.state, outcome.counts) == ("Ready", {"unchanged": 1})


async def test_an_immutable_field_of_another_kind_is_reported(ns, there, source):
    spec = {"ports": [{"port": 80}], "type": "LoadBalancer", "loadBalancerClass": "example.com/a"}
    shared = await source(ns, there, kind="Service", spec=spec)
    replica = await there.has("Service", "shared")
    await there.patch("Service", "shared", spec={"type": "ClusterIP", "loadBalancerClass": None})
    assert (await shared.workflow.resync()).state == "Ready"
    await shared.annotate({SUSPEND: "true"})
    await shared.patch(spec={"type": "ClusterIP", "loadBalancerClass": None})
    await shared.patch(spec={"type": "LoadBalancer", "loadBalancerClass": "example.com/b"})
    await shared.annotate({SUSPEND: None})
    assert "spec.loadBalancerClass: may not be changed" in await shared.reports("Immutable")
    assert (await there.get("Service", "shared"))["metadata"]["uid"] == replica["metadata"]["uid"]
    await shared.delete()


async def test_a_service_account_token_is_refused(ns, there, source):
    await ns.create("ServiceAccount", "robot")
    annotations = {"kubernetes.io/service-account.name": "robot"}
    shared = await source(
        ns,
        there,
        kind="Secret",
        annotations=annotations,
        type="kubernetes.io/service-account-token",
    )
    assert "service-account token is never copied" in await shared.reports("NotCopyable")
    assert await there.get("Secret", "shared") is None


async def test_sharing_only_the_ca_leaves_the_private_key_nowhere(ns, there, source):
    key = b64("private-marker")
    data = {"ca.crt": b64("ca"), "tls.crt": b64("crt"), "tls.key": key}
    snapshots = dict.fromkeys(
        ["kubectl.kubernetes.io/last-applied-configuration", "example.com/was"], key
    )
    shared = await source(
        ns, there, kind="Secret", annotations=snapshots, type="kubernetes.io/tls", data=data
    )
    await there.has("Secret", "shared", type="kubernetes.io/tls", data=data)

    await shared.annotate({KEYS: " ca.crt, typo "})
    replica = await there.has("Secret", "shared", type="Opaque", data={"ca.crt": b64("ca")})
    assert key not in str(replica)
    assert "lacks: typo" in (await shared.workflow.resync()).message
    await shared.patch(data={"tls.key": b64("rotated")})
    await shared.workflow.resync()
    assert await there.get("Secret", "shared") == replica, "not even the hash tells of the key"
    assert key not in await shared.workflow.history_text()


async def test_suspension_pauses_everything_but_the_deletion_of_the_source(ns, there, source):
    shared = await source(ns, there)
    replica = await there.has("ConfigMap", "shared")
    await shared.annotate({SUSPEND: "true"})
    await shared.patch(data={"k": "2"})
    assert (await shared.workflow.resync()).state == "Suspended"
    assert await there.get("ConfigMap", "shared") == replica
    await shared.annotate({SUSPEND: None})
    await there.has("ConfigMap", "shared", data={"k": "2"})
    await shared.annotate({SUSPEND: "true"})
    await shared.delete()
    await there.lacks("ConfigMap", "shared")


async def test_features_chain(home, ns, there, source, sync):
    """A sync writes a source, whose replica another sync reads."""
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await source(ns, there)
    await sync(ns, "a", "shared")
    await sync(there, "shared", "end")
    await ns.patch("ConfigMap", "a", data={"k": "2"})
    end = await there.has("ConfigMap", "end", data={"k": "2"})
    assert "labels" not in end["metadata"], "a copy of a replica is no replica"


async def test_a_replica_is_never_a_source(home, ns, there, source):
    beyond, name = await home.namespace(), unique("shared")
    shared = await source(ns, there, name=name)
    await there.has("ConfigMap", name)
    await there.annotate("ConfigMap", name, {TO: beyond.name})
    await shared.patch(data={"k": "2"})
    await there.has("ConfigMap", name, data={"k": "2"})
    await shared.workflow.resync()
    assert await beyond.get("ConfigMap", name) is None


@pytest.mark.parametrize("immutable", [False, True])
async def test_a_filtered_key_goes_although_another_manager_owns_it_too(
    ns, there, source, immutable
):
    public, private = {"ca.crt": b64("public")}, {"ca.key": b64("private")}
    shared = await source(ns, there, kind="Secret", data=public | private, immutable=immutable)
    await there.has("Secret", "shared")
    added = {} if immutable else {"theirs": b64("1")}
    restored = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shared"}}
    await there.apply(restored | {"data": public | private | added}, "backup")
    await shared.annotate({KEYS: "ca.crt"})
    await there.has("Secret", "shared", data=public | added)
    assert (await shared.workflow.resync()).counts == {"unchanged": 1}


async def test_a_full_quota_keeps_an_immutable_replica_and_names_the_way_out(ns, there, source):
    shared = await source(ns, there, immutable=True, data={"k": "1"})
    await there.has("ConfigMap", "shared")
    await shared.annotate({SUSPEND: "true"})
    await there.refuse_new_config_maps()
    await shared.annotate({SUSPEND: None, KEYS: "other"})
    assert "against the quota too; delete it" in await shared.reports("Forbidden")
    await there.has("ConfigMap", "shared", data={"k": "1"})
    await shared.delete()


async def test_each_new_set_of_missing_keys_draws_one_warning(ns, there, source):
    shared = await source(ns, there, annotations={KEYS: "k,typo"})
    await shared.reports("MissingKeys")
    await shared.patch(data={"k": "2"})
    await shared.workflow.resync()
    await shared.annotate({KEYS: "k,slip"})
    await shared.workflow.resync()
    warnings = [e["message"] for e in await ns.events("shared") if e["type"] == "Warning"]
    assert sorted(message.split()[-1] for message in warnings) == ["slip", "typo"]


@pytest.mark.parametrize("ending", ["resumed", "replica deleted"])
async def test_a_suspended_source_that_lost_its_targets_is_followed_to_the_end(
    ns, there, source, ending
):
    shared = await source(ns, there)
    await there.has("ConfigMap", "shared")
    await shared.annotate({SUSPEND: "true", TO: None})
    await shared.reports("Suspended")
    assert await there.get("ConfigMap", "shared")
    if ending == "resumed":
        await shared.annotate({SUSPEND: None})
    else:
        await there.delete("ConfigMap", "shared")
    await shared.workflow.state("COMPLETED")
    await shared.reports("NotASource")
    assert await there.get("ConfigMap", "shared") is None


async def test_a_forged_replica_draws_no_event_on_the_object_that_it_names(ns, there, source):
    bystander = await source(ns)
    forged = {"labels": {MANAGED: "true"}, "annotations": {SOURCE: ns.name}}
    await there.create("ConfigMap", "shared", forged)
    await bystander.workflow.state("COMPLETED")
    assert await ns.events("shared") == []


async def test_edits_that_come_back_to_an_old_value_end_there(ns, there, source):
    """A list from before our last write would make the replica look up to date."""
    shared = await source(ns, there, data={"k": "old"})
    for turn in range(15):
        await shared.patch(data={"k": str(turn)})
        await there.has("ConfigMap", "shared", data={"k": str(turn)})
        await shared.patch(data={"k": "other"})
        await shared.patch(data={"k": str(turn)})
    await shared.patch(data={"k": "old"})
    await there.has("ConfigMap", "shared", data={"k": "old"})
    assert (await shared.workflow.resync()).counts == {"unchanged": 1}
