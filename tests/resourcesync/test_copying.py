"""A whole copy follows its source."""

import pytest

from tests.support.cluster import b64, crd, unique
from tests.support.syncs import FINALIZER, end
from tests.support.waiting import eventually


async def test_the_target_follows_its_source(ns, sync):
    await ns.create("ConfigMap", "a", {"labels": {"team": "x"}}, data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    target, stored = await ns.get("ConfigMap", "b"), await demo.get()

    assert target["data"] == {"k": "1"}, "success must mean that the target is written"
    assert target["metadata"]["labels"] == {"team": "x"}
    assert "annotations" not in target["metadata"]
    assert [entry["manager"] for entry in target["metadata"]["managedFields"]] == [
        "sinker.influxdata.io"
    ]
    assert target["metadata"]["ownerReferences"] == [
        {
            "apiVersion": "sinker.influxdata.io/v1alpha1",
            "kind": "ResourceSync",
            "name": "sync",
            "uid": stored["metadata"]["uid"],
            "controller": False,
            "blockOwnerDeletion": True,
        }
    ]
    assert stored["metadata"]["finalizers"] == [FINALIZER]
    assert stored["status"]["target"] == {"uid": target["metadata"]["uid"], "origin": "Created"}
    failing = await demo.condition("ResourceSyncFailing")
    assert (failing["status"], failing["reason"]) == ("False", "ResourceSyncSucceeded")
    assert failing["observedGeneration"] == 1

    await ns.patch("ConfigMap", "a", data={"k": "2"})
    await ns.has("ConfigMap", "b", data={"k": "2"})


async def test_drift_is_repaired_and_foreign_keys_stay(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1", "j": "2"})
    await (await sync(ns, "a", "b")).reaches("Synced")

    await ns.patch("ConfigMap", "b", data={"k": "edited", "theirs": "3"})
    await ns.has("ConfigMap", "b", data={"k": "1", "j": "2", "theirs": "3"})
    await ns.patch("ConfigMap", "b", data={"j": None})
    await ns.has("ConfigMap", "b", data={"k": "1", "j": "2", "theirs": "3"})
    await ns.delete("ConfigMap", "b")
    await ns.has("ConfigMap", "b", data={"k": "1", "j": "2"})


async def test_a_sync_waits_for_its_source_each_time(ns, sync):
    demo = await sync(ns, "a", "b")
    assert f"ConfigMap {ns}/a" in await demo.reaches("SourceNotFound")
    failing = await demo.condition("ResourceSyncFailing")
    assert (failing["status"], failing["reason"]) == ("True", "ResourceSyncFailing")
    assert await ns.get("ConfigMap", "b") is None

    await ns.create("ConfigMap", "a", data={"k": "1"})
    first = await ns.has("ConfigMap", "b", data={"k": "1"})
    await ns.delete("ConfigMap", "a")
    await demo.reaches("SourceNotFound")
    assert await ns.get("ConfigMap", "b") == first

    await ns.create("ConfigMap", "a", data={"k": "2"})
    await ns.has("ConfigMap", "b", data={"k": "2"})
    await demo.reaches("Synced")
    events = {(event["type"], event["reason"]) for event in await ns.events("sync")}
    assert events == {("Warning", "SourceNotFound"), ("Normal", "Synced")}


async def test_a_sync_waits_for_the_crd_of_its_kind(home, ns, sync):
    demo = await sync(ns, end("a", "Latecomer"), end("b", "Latecomer"))
    assert "Latecomer (late.kubetempo.dev/v1)" in await demo.reaches("UnknownKind")

    for size in (1, 2):
        await home.install(crd("Latecomer"))
        await home.kubectl("-n", ns.name, "get", "latecomers")
        await ns.create("Latecomer", "a", spec={"size": size})
        await ns.has("Latecomer", "b", spec={"size": size})
        await ns.patch("Latecomer", "a", spec={"size": 10})
        await ns.has("Latecomer", "b", spec={"size": 10})
        await demo.reaches("Synced")
        await home.kubectl("delete", "crd", "latecomers.late.kubetempo.dev")
        await eventually(lambda: _is_failing(demo))
    await demo.delete()


async def _is_failing(demo):
    return (await demo.condition())["status"] == "False"


async def test_a_misspelt_kind_gets_a_suggestion(ns, sync):
    demo = await sync(ns, end("a", "configmap"), "b")
    assert "did you mean ConfigMap?" in await demo.reaches("UnknownKind")
    await demo.delete()


@pytest.mark.parametrize("name", ["a/status", "..", "a%2Fb", ""])
async def test_a_name_is_never_a_path(ns, sync, name):
    demo = await sync(ns, name, "b")
    await demo.reaches("InvalidName")
    await demo.delete()


async def test_tracking_metadata_owners_and_finalizers_stay_behind(ns, sync):
    owner = await ns.create("ConfigMap", "owner")
    metadata = {
        "labels": {
            "team": "x",
            "app.kubernetes.io/name": "shop",
            "app.kubernetes.io/instance": "argo-app",
            "app.kubernetes.io/managed-by": "Helm",
            "helm.sh/chart": "shop-1.0.0",
            "kustomize.toolkit.fluxcd.io/name": "apps",
            "helm.toolkit.fluxcd.io/namespace": "flux-system",
            "controller.cert-manager.io/fao": "true",
        },
        "annotations": {
            "note": "kept",
            "argocd.argoproj.io/tracking-id": "app:/ConfigMap:x/a",
            "meta.helm.sh/release-name": "shop",
            "cert-manager.io/certificate-name": "tls",
            "kubectl.kubernetes.io/last-applied-configuration": "{}",
            "kubetempo.dev/allow-read": "*",
            "reflector.v1.k8s.emberstack.com/reflection-allowed": "true",
        },
        "finalizers": ["example.com/hold"],
        "ownerReferences": [
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "name": "owner",
                "uid": owner["metadata"]["uid"],
            }
        ],
    }
    await ns.create("ConfigMap", "a", metadata, data={"k": "1"})
    await sync(ns, "a", "b")
    copied = (await ns.has("ConfigMap", "b"))["metadata"]
    assert copied["labels"] == {"team": "x", "app.kubernetes.io/name": "shop"}
    assert copied["annotations"] == {"note": "kept"}
    assert "finalizers" not in copied
    assert [reference["kind"] for reference in copied["ownerReferences"]] == ["ResourceSync"]


@pytest.mark.parametrize("mappings", [[], [("data", "data"), ("binaryData", "binaryData")]])
async def test_removed_keys_leave_the_target(ns, sync, mappings):
    await ns.create(
        "ConfigMap", "a", data={"a": "1", "b": "2"}, binaryData={"x": "AA==", "y": "/w=="}
    )
    await sync(ns, "a", "b", *mappings)
    await ns.has("ConfigMap", "b", data={"a": "1", "b": "2"}, binaryData={"x": "AA==", "y": "/w=="})
    await ns.patch("ConfigMap", "a", data={"b": None}, binaryData={"y": None})
    await ns.has("ConfigMap", "b", data={"a": "1"}, binaryData={"x": "AA=="})
    await ns.patch("ConfigMap", "a", data=None, binaryData=None)
    await ns.has("ConfigMap", "b", data=None, binaryData=None)


@pytest.mark.parametrize(
    "value",
    [
        "🎉 é 漢",
        "a\x85b",
        "a \u2028 b \u2029 c",
        "\x7f\x9f\ufeff\ufffe\uffff\x00",
        "",
        "<" * (2**20 - 1),
    ],
    ids=["emoji", "next line", "separators", "controls", "empty", "1 MiB"],
)
async def test_content_arrives_exactly(ns, sync, value):
    await ns.create("ConfigMap", "a", data={"k": "first"})
    await (await sync(ns, "a", "b")).reaches("Synced")
    await ns.patch("ConfigMap", "a", data={"k": value})
    await ns.has("ConfigMap", "b", data={"k": value})
    await ns.cluster.kubectl("-n", ns.name, "get", "configmap", "b")


async def test_numbers_and_empty_values_arrive_exactly(ns, sync):
    spec = {"big": 2**63 - 1, "small": -(2**63), "real": 1e-7, "huge": 1.5e300, "yes": True}
    spec |= {"list": [], "map": {}, "text": "true", "<<": {"a": "1"}, "nested": [{"a": None}]}
    await ns.create("Widget", "a", spec=spec)
    demo = await sync(ns, end("a", "Widget"), end("b", "Widget"))
    await ns.has("Widget", "b", spec=spec)
    await demo.reaches("Synced")
    await ns.patch("Widget", "a", spec={"yes": 1})
    await eventually(lambda: _spec_value_is(ns, "yes", int))


async def _spec_value_is(ns, key, type_):
    return type((await ns.get("Widget", "b"))["spec"][key]) is type_


async def test_the_longest_names_work(home, controller, sync):
    ns = await home.namespace(name=unique("n" * 54))
    source, target, name = (letter * 253 for letter in "abc")
    await ns.create("ConfigMap", source, data={"k": "1"})
    demo = await sync(ns, source, target, name=name)
    await ns.has("ConfigMap", target, data={"k": "1"})
    await demo.reaches("Synced")
    assert (await demo.workflow.resync()).state == "Ready"
    assert await ns.events(name)
    await demo.delete()


async def test_a_chain_flows(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    for source, target in ("cd", "bc", "ab"):
        await sync(ns, source, target, name=source + target)
    for value in "123":
        await ns.patch("ConfigMap", "a", data={"k": value})
        await ns.has("ConfigMap", "d", data={"k": value})


async def test_the_last_of_many_quick_edits_wins(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "0"})
    await sync(ns, "a", "b")
    for value in range(1, 201):
        await ns.patch("ConfigMap", "a", data={"k": str(value)})
    await ns.has("ConfigMap", "b", data={"k": "200"})


async def test_suspension_pauses_copying_but_not_deletion(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await demo.annotate({"kubetempo.dev/suspend": "true"})
    await ns.patch("ConfigMap", "a", data={"k": "2"})
    assert (await demo.workflow.resync()).state == "Suspended"
    await demo.reaches("Suspended")
    assert (await ns.get("ConfigMap", "b"))["data"] == {"k": "1"}

    await demo.annotate({"kubetempo.dev/suspend": None})
    await ns.has("ConfigMap", "b", data={"k": "2"})
    await demo.annotate({"kubetempo.dev/suspend": "true"})
    await demo.delete()
    await ns.lacks("ConfigMap", "b")


async def test_our_immutable_target_is_replaced(ns, sync):
    await ns.create("Secret", "a", immutable=True, data={"k": b64("1")})
    demo = await sync(ns, end("a", "Secret"), end("b", "Secret"))
    await ns.has("Secret", "b", immutable=True)
    await ns.delete("Secret", "a")
    await ns.create("Secret", "a", type="example.com/other", data={"k": b64("2")})
    target = await ns.has("Secret", "b", type="example.com/other", data={"k": b64("2")})
    await demo.reaches("Synced")
    assert (await demo.workflow.resync()).counts == {"unchanged": 1}
    assert (await demo.get())["status"]["target"] == {
        "uid": target["metadata"]["uid"],
        "origin": "Created",
    }


async def test_an_adopted_immutable_target_is_only_reported(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    theirs = await ns.create("ConfigMap", "b", immutable=True, data={"k": "theirs"})
    demo = await sync(ns, "a", "b")
    assert "data: may not be changed" in await demo.reaches("Immutable")
    assert await ns.get("ConfigMap", "b") == theirs
    await ns.delete("ConfigMap", "b")
    await ns.has("ConfigMap", "b", data={"k": "1"})


async def test_a_service_account_token_is_refused(ns, sync):
    await ns.create("ServiceAccount", "robot")
    metadata = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    await ns.create("Secret", "a", metadata, type="kubernetes.io/service-account-token")
    demo = await sync(ns, end("a", "Secret"), end("b", "Secret"))
    assert "service-account token" in await demo.reaches("NotCopyable")
    assert await ns.get("Secret", "b") is None


POD = {"containers": [{"name": "app", "image": "app", "ports": [{"containerPort": 80}]}]}
WORKLOADS = {
    "service": ("Service", {"ports": [{"port": 80}], "selector": {"app": "a"}}),
    "headless": ("Service", {"ports": [{"port": 80}], "clusterIP": "None"}),
    "node port": ("Service", {"ports": [{"port": 80}], "type": "NodePort"}),
    "job": ("Job", {"template": {"spec": POD | {"restartPolicy": "Never"}}}),
    "deployment": (
        "Deployment",
        {
            "selector": {"matchLabels": {"app": "a"}},
            "template": {"metadata": {"labels": {"app": "a"}}, "spec": POD},
        },
    ),
}


@pytest.mark.parametrize(("kind", "spec"), WORKLOADS.values(), ids=WORKLOADS)
async def test_allocated_values_are_allocated_anew_and_stay(home, ns, sync, kind, spec):
    source = await ns.create(kind, "a", spec=spec)
    demo = await sync(ns, end("a", kind), end("b", kind))
    await demo.reaches("Synced")
    target = await ns.get(kind, "b")
    if kind == "Service":
        same_address = target["spec"]["clusterIP"] == source["spec"]["clusterIP"]
        assert same_address == ("clusterIP" in spec)

    mark = home.audit.mark()
    assert (await demo.workflow.resync()).counts == {"unchanged": 1}
    requests = [r for r in home.audit.since(mark) if r.namespace == ns.name]
    assert {r.verb for r in requests if r.resource != "events"} == {"get"}  # the first pass's
    assert await ns.get(kind, "b") == target


async def test_a_target_is_not_replaced_by_one_that_would_be_refused(home, ns, sync):
    await ns.create("ConfigMap", "a", immutable=True, data={"k": "1"})
    demo = await sync(ns, "a", "b")
    working = await ns.has("ConfigMap", "b")
    await ns.delete("ConfigMap", "a")
    await demo.annotate({"kubetempo.dev/suspend": "true"})
    await ns.create("ConfigMap", "a", data={"k": "2"})
    await ns.refuse_new_config_maps()
    await demo.annotate({"kubetempo.dev/suspend": None})
    assert "quota" in await demo.reaches("Forbidden")
    assert await ns.get("ConfigMap", "b") == working
    await demo.delete()


@pytest.mark.parametrize("depth", [300, 1100])
async def test_an_absurdly_nested_object_spoils_nothing_else(home, ns, sync, depth):
    await ns.create("Widget", "a", spec={"n": 1})
    await sync(ns, end("a", "Widget"), end("b", "Widget"))
    await ns.has("Widget", "b")
    spec = '{"a":' * depth + '"[{"' + "}" * depth
    head = '"apiVersion":"test.kubetempo.dev/v1","kind":"Widget","metadata":{"name":"deep"}'
    deep = f'{{{head},"spec":{spec}}}'
    await home.kubectl("-n", ns.name, "create", "-f", "-", stdin=deep)
    await ns.patch("Widget", "a", spec={"n": 2})
    await ns.has("Widget", "b", spec={"n": 2})
    await (await sync(ns, end("deep", "Widget"), end("c", "Widget"), name="deep")).reaches(
        "TooDeep"
    )
