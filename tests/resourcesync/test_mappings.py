"""The four forms of mapping, and what happens when one is wrong."""

import pytest
import yaml

from kubetempo.problems import Problem
from tests.support.cluster import b64
from tests.support.syncs import end, spec


async def test_both_paths_copy_one_value(ns, sync):
    metadata = {"annotations": {"example.com/key": "note", "argocd.argoproj.io/hook": "x"}}
    await ns.create("ConfigMap", "a", metadata, data={"tls.crt": "cert", "other": "no"})
    await sync(
        ns,
        "a",
        "b",
        ("data['tls.crt']", "data['ca.crt']"),
        ("metadata.annotations['example.com/key']", "metadata.labels.note"),
        ("metadata.annotations", "metadata.annotations"),
    )
    target = await ns.has("ConfigMap", "b", data={"ca.crt": "cert"})
    assert target["metadata"]["labels"] == {"note": "note"}
    assert target["metadata"]["annotations"] == metadata["annotations"], "named, so not cleaned"


async def test_only_a_destination_stores_the_whole_source(ns, sync):
    source = await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", end("box", "SinkerContainer"), (None, "spec"))
    await ns.has("SinkerContainer", "box", spec=source)
    source = await ns.patch("ConfigMap", "a", data={"k": None, "j": "2"})
    await ns.has("SinkerContainer", "box", spec=source)
    assert (await demo.workflow.resync()).counts == {"unchanged": 1}


async def test_only_a_source_path_unwraps_an_object(ns, sync):
    inner = {"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "1", "b": "2"}}
    inner["metadata"] = {"name": "ignored", "namespace": "kube-system", "labels": {"team": "x"}}
    await ns.create("SinkerContainer", "box", spec=inner)
    mappings = [("kind", "data.discarded"), ("spec", None), ("kind", "metadata.labels.from")]
    await sync(ns, end("box", "SinkerContainer"), end("b", "Secret"), *mappings)
    target = await ns.has("Secret", "b", data={"a": b64("1"), "b": b64("2")})
    assert target["metadata"]["labels"] == {"team": "x", "from": "SinkerContainer"}
    await ns.patch("SinkerContainer", "box", spec={"stringData": {"b": None}})
    await ns.has("Secret", "b", data={"a": b64("1")})


async def test_an_empty_mapping_is_refused_on_creation(ns):
    manifest = {"apiVersion": "sinker.influxdata.io/v1alpha1", "kind": "ResourceSync"}
    manifest |= {"metadata": {"name": "sync"}, "spec": spec("a", "b", (None, None))}
    with pytest.raises(Problem, match="a mapping needs fromFieldPath, toFieldPath or both"):
        await ns.cluster.kubectl("-n", ns.name, "apply", "-f", "-", stdin=yaml.safe_dump(manifest))


async def test_the_spec_is_immutable(ns, sync):
    await sync(ns, "a", "b")
    patch = '{"spec":{"mappings":[{"toFieldPath":"spec"}]}}'
    with pytest.raises(Problem, match="spec is immutable"):
        await ns.cluster.kubectl(
            "-n", ns.name, "patch", "resourcesync/sync", "--type=merge", "-p", patch
        )


@pytest.mark.parametrize(
    ("kind", "destination", "expected"),
    [("ConfigMap", "data.k", {"data": {"k": ""}}), ("Widget", "spec.k", {"spec": {"k": None}})],
)
async def test_no_match_gives_null_and_says_so(ns, sync, kind, destination, expected):
    await ns.create("ConfigMap", "a")
    demo = await sync(ns, "a", end("b", kind), ("data.tls.crt", destination))
    assert "mappings[0].fromFieldPath" in await demo.reaches("Synced")
    await ns.has(kind, "b", **expected)
    assert (await demo.workflow.resync()).counts == {"unchanged": 1}


async def test_a_change_to_an_unmapped_field_writes_nothing(home, ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1", "other": "1"})
    demo = await sync(ns, "a", "b", ("data.k", "data.k"))
    await demo.reaches("Synced")
    await demo.workflow.resync()
    mark = home.audit.mark()
    await ns.patch("ConfigMap", "a", data={"other": "2"})
    await demo.workflow.resync()
    assert {r.verb for r in home.audit.since(mark) if r.namespace == ns.name} == {"get"}


async def test_several_matches_leave_the_target_until_there_is_one(ns, sync):
    await ns.create("Widget", "a", spec={"ports": [{"name": "web", "port": "80"}]})
    path = "spec.ports[?(@.name=='web')].port"
    demo = await sync(ns, end("a", "Widget"), "b", (path, "data.port"))
    before = await ns.has("ConfigMap", "b", data={"port": "80"})

    await ns.patch("Widget", "a", spec={"ports": [{"name": "web", "port": p} for p in "12"]})
    assert "spec.mappings[0].fromFieldPath: it matches 2" in await demo.reaches("InvalidMapping")
    assert await ns.get("ConfigMap", "b") == before

    await ns.patch("Widget", "a", spec={"ports": [{"name": "web", "port": "81"}]})
    await ns.has("ConfigMap", "b", data={"port": "81"})
    await demo.reaches("Synced")


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        (("data[", "data.k"), "fromFieldPath: expected a JSONPath"),
        (("data.k", "data.items[0]"), "toFieldPath: expected dotted keys"),
        (("data.k", "metadata.namespace"), "metadata.namespace comes from the target's reference"),
        (("data", None), "must select an object with apiVersion: v1 and kind: ConfigMap"),
    ],
)
async def test_a_bad_path_is_named_and_leaves_the_target(ns, sync, mapping, cause):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    theirs = await ns.create("ConfigMap", "b", data={"k": "theirs"})
    demo = await sync(ns, "a", "b", mapping)
    assert cause in await demo.reaches("InvalidMapping")
    await demo.delete()
    assert await ns.get("ConfigMap", "b") == theirs


MARKER = "hunter2 marker!"


@pytest.mark.parametrize(
    ("kind", "mapping", "cause"),
    [
        ("ConfigMap", ("spec.text", "metadata.labels.k"), "metadata.labels: invalid value"),
        ("ConfigMap", ("spec", "data.k"), "data.k: expected string"),
        ("ConfigMap", ("spec.text", "nonsense"), "nonsense: field not declared in schema"),
        ("ConfigMap", ("spec.text", "immutable"), "immutable: expected boolean"),
        ("ConfigMap", ("spec.text", "data"), "data: expected map"),
        ("ConfigMap", ("spec", "metadata.annotations.k"), "metadata.annotations.k"),
        ("Secret", ("spec.text", "data.k"), "not base64"),
        ("Service", ("spec.text", "spec.type"), "spec.type: unsupported value"),
    ],
)
async def test_a_rejection_names_the_field_and_never_the_value(
    ns, controller, sync, kind, mapping, cause
):
    await ns.create("Widget", "a", spec={"text": MARKER})
    demo = await sync(ns, end("a", "Widget"), end("b", kind), mapping)
    assert cause in await demo.reaches("Rejected")
    await demo.workflow.resync()
    traces = [await demo.get(), await ns.events("sync"), await demo.workflow.history_text()]
    assert "hunter2" not in f"{traces}{controller.process.log.read_text()}"
    await demo.delete()
