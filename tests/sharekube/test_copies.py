"""What a preview copies, when it copies again, and what it leaves alone."""

import pytest

from kubetempo.api.objects import annotations_of, labels_of, uid_of
from tests.support.cluster import b64, unique
from tests.support.lab import CONTROLLER
from tests.support.previews import ALLOW_PREVIEWS, ALLOW_READ, entries, pod_template, workload
from tests.support.waiting import eventually

JOB = {"template": pod_template(restartPolicy="Never")}
PORTS = {"ports": [{"port": 80}]}
STORAGE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
SPECS = {
    "Deployment/shop": workload(),
    "StatefulSet/shop": workload()
    | {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": STORAGE}]},
    "DaemonSet/shop": workload(),
    "ReplicaSet/shop": workload(),
    "Job/shop": JOB | {"ttlSecondsAfterFinished": 60},
    "CronJob/shop": {"schedule": "@daily", "jobTemplate": {"spec": JOB}},
    "Pod/shop": pod_template(nodeName="node-1", serviceAccountName="robot")["spec"],
    "Service/normal": PORTS | {"externalIPs": ["192.0.2.1"]},
    "Service/headless": PORTS | {"clusterIP": "None"},
    "Service/node-port": PORTS | {"type": "NodePort"},
    "PersistentVolumeClaim/shop": STORAGE
    | {"volumeName": "pv-1", "dataSource": {"kind": "PersistentVolumeClaim", "name": "old"}},
    "Widget/shop": {"size": 2**53 + 1, "note": "\U0001f600\u0085"},
}
OBJECTS = [tuple(entry.split("/")) for entry in SPECS]


def writes(home, mark, preview):
    here = (preview.namespace.name, preview.target.name)
    made = (r for r in home.audit.since(mark) if r.user == CONTROLLER and r.namespace in here)
    return [r for r in made if r.writes and r.resource != "events"]


@pytest.mark.parametrize(("ending", "sync"), [("expire", "Once"), ("delete", "Continuous")])
async def test_every_kind_is_accepted_stays_as_it_is_and_goes(home, ns, share, ending, sync):
    await ns.create("ServiceAccount", "robot")
    for (kind, name), spec in zip(OBJECTS, SPECS.values(), strict=True):
        await ns.create(kind, name, spec=spec)
    demo = await share(ns, *SPECS, "ServiceAccount/robot", sync=sync)
    await demo.reaches("Ready", "AllResourcesCopied")
    passes = (await demo.workflow.status()).passes
    assert [each.state for each in passes] == ["Ready"], "the Pod never lacked its account"

    made = {f"{kind}/{name}": await demo.target.get(kind, name) for kind, name in OBJECTS}
    owner = {"sharekube.dev/owner-name": "demo", "sharekube.dev/owner-namespace": ns.name}
    assert all(owner.items() <= labels_of(copy).items() for copy in made.values())
    specs = {entry: copy["spec"] for entry, copy in made.items()}
    normal, node_port = [(await ns.get("Service", n))["spec"] for n in ("normal", "node-port")]
    assert specs["Service/normal"]["clusterIP"] != normal["clusterIP"]
    assert "externalIPs" not in specs["Service/normal"]
    assert specs["Service/headless"]["clusterIP"] == "None"
    assert specs["Service/node-port"]["ports"][0]["nodePort"] != node_port["ports"][0]["nodePort"]
    assert not {"volumeName", "dataSource"} & specs["PersistentVolumeClaim/shop"].keys()
    assert "ttlSecondsAfterFinished" not in specs["Job/shop"]
    assert "nodeName" not in specs["Pod/shop"]
    assert specs["Widget/shop"] == SPECS["Widget/shop"]
    assert (await demo.status())["copiedResources"] == [
        f"{kind}/{ns}/{name}" for kind, name in [*OBJECTS, ("ServiceAccount", "robot")]
    ]

    mark = home.audit.mark()
    assert (await demo.workflow.resync()).counts == {"unchanged": len(SPECS) + 1}
    assert writes(home, mark, demo) == []
    await demo.annotate({"kubetempo.dev/refresh": "1"})
    await demo.workflow.resync()
    await demo.reaches("Ready")
    for entry, spec in specs.items():
        assert (await demo.target.get(*entry.split("/")))["spec"] == spec

    await getattr(demo, ending)()
    for kind, name in OBJECTS:
        await demo.target.lacks(kind, name)
        assert await ns.get(kind, name)
    assert (
        "deletionTimestamp"
        not in (await home.at("").get("Namespace", demo.target.name))["metadata"]
    )


async def test_a_copy_is_made_once_returns_when_deleted_and_is_refreshed_on_request(ns, share):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await share(ns, "configmaps/a")
    await demo.reaches("Ready")
    await ns.patch("ConfigMap", "a", data={"k": "2"})
    await demo.target.patch("ConfigMap", "a", data={"k": "mine"})
    await demo.workflow.resync()
    assert (await demo.target.get("ConfigMap", "a"))["data"] == {"k": "mine"}

    await demo.annotate({"kubetempo.dev/refresh": "now"})
    await demo.target.has("ConfigMap", "a", data={"k": "2"})
    await demo.target.patch("ConfigMap", "a", data={"k": "mine"})
    assert (await demo.workflow.resync()).counts == {"unchanged": 1}

    await demo.target.delete("ConfigMap", "a")
    await demo.target.has("ConfigMap", "a", data={"k": "2"})


async def test_a_deleted_target_namespace_returns(home, ns, share):
    await ns.create("ConfigMap", "a")
    demo = await share(ns, "ConfigMap/a")
    await demo.reaches("Ready")
    await home.at("").delete("Namespace", demo.target.name)
    await demo.reaches("Error", "NamespaceTerminating")
    await demo.reaches("Ready")
    assert await demo.target.get("ConfigMap", "a")


async def test_continuous_follows_and_reads_only_what_changed(home, ns, share):
    for name in "abc":
        await ns.create("ConfigMap", name, data={"k": "1", "old": "1"})
    demo = await share(ns, "ConfigMap/a", "ConfigMap/b", "ConfigMap/c", sync="Continuous")
    await demo.reaches("Ready")
    await demo.target.patch("ConfigMap", "b", data={"k": "drift"})
    await demo.target.has("ConfigMap", "b", data={"k": "1", "old": "1"})
    await ns.patch("ConfigMap", "a", data={"k": "2", "old": None})
    await demo.target.has("ConfigMap", "a", data={"k": "2"})

    async def only_that_is_read():
        mark, data = home.audit.mark(), {"k": unique("value")}
        await ns.patch("ConfigMap", "a", data=data)
        await demo.target.has("ConfigMap", "a", data=data)
        requests = [r for r in home.audit.since(mark) if r.namespace == ns.name]
        return {r.name for r in requests if r.resource == "configmaps"} == {"a"}

    await eventually(only_that_is_read)  # once the watches have caught up
    await demo.edit(transformationRules=[{"kind": "ConfigMap", "removeFields": ["data.old"]}])
    await demo.target.has("ConfigMap", "c", data={"k": "1"})


async def test_copies_follow_the_list_and_the_target(home, ns, share):
    other = await home.namespace(annotations={ALLOW_READ: ns.name})
    await other.create("ConfigMap", "a", data={"from": "other"})
    await ns.create("ConfigMap", "a", data={"from": "own"})
    await ns.create("Secret", "b")
    demo = await share(ns, "ConfigMap/a", "Secret/b")
    await demo.reaches("Ready")

    await demo.edit(resources=entries(f"ConfigMap/{other}/a"))
    await demo.reaches("Ready")
    assert (await demo.target.get("ConfigMap", "a"))["data"] == {"from": "other"}
    assert await demo.target.get("Secret", "b") is None

    moved = home.at(unique("preview"))
    await demo.edit(targetNamespace=moved.name)
    await demo.reaches("Ready")
    assert await moved.get("ConfigMap", "a")
    assert await demo.target.get("ConfigMap", "a") is None
    assert [each["namespace"] for each in (await demo.status())["locations"]] == [moved.name]


@pytest.mark.parametrize("labelled", [False, True])
async def test_a_foreign_object_is_never_touched(home, ns, share, labelled):
    target = await home.namespace(annotations={ALLOW_PREVIEWS: ns.name})
    labels = {"sharekube.dev/owner-name": "demo", "sharekube.dev/owner-namespace": ns.name}
    foreign = await target.create("ConfigMap", "a", {"labels": labels if labelled else {}})
    for name in "ab":
        await ns.create("ConfigMap", name, data={"k": "1"})
    demo = await share(ns, "ConfigMap/a", "ConfigMap/b", target=target)
    assert "Delete it to get a copy" in await demo.reaches("Partial", "TargetExists")
    mark = home.audit.mark()
    await demo.workflow.resync()
    assert writes(home, mark, demo) == []

    await demo.edit(resources=entries("ConfigMap/b"))
    await demo.reaches("Ready")
    await demo.edit(resources=entries("ConfigMap/a"))
    await demo.reaches("Error", "TargetExists")
    await ns.delete("ConfigMap", "a")
    await demo.expire()
    await demo.delete()
    assert await target.get("ConfigMap", "a") == foreign


async def test_the_first_preview_holds_a_name_until_it_goes(ns, share):
    await ns.create("ConfigMap", "a")
    first = await share(ns, "ConfigMap/a", name="first")
    await first.reaches("Ready")
    second = await share(ns, "ConfigMap/a", name="second", target=first.target)
    assert f"ShareKube {ns}/first" in await second.reaches("Error", "TargetHeld")
    await first.delete()
    await second.reaches("Ready")


async def test_transformation_rules_remove_fields_and_a_broken_one_stops_everything(ns, share):
    await ns.create("Secret", "tls", data={"tls.key": b64("private"), "tls.crt": b64("public")})
    await ns.create("Deployment", "shop", spec=workload() | {"replicas": 5})
    rules = [
        {"kind": "secret", "removeFields": ["data.tls.key", "no.such.field"]},
        {"kind": "Deployment", "removeFields": ["spec.replicas", "metadata"]},
    ]
    for broken in ({"kind": "Secert"}, {"kind": "Secret", "removeFields": ["data["]}):
        demo = await share(ns, "Secret/tls", "Deployment/shop", transformationRules=[broken])
        assert "transformationRules[0]" in await demo.reaches("Error", "InvalidTransformation")
        assert await demo.target.get("Secret", "tls") is None
        await demo.delete()
    demo = await share(ns, "Secret/tls", "Deployment/shop", transformationRules=rules)
    await demo.reaches("Ready")
    assert (await demo.target.get("Secret", "tls"))["data"] == {"tls.crt": b64("public")}
    assert (await demo.target.get("Deployment", "shop"))["spec"]["replicas"] == 1
    history = await demo.workflow.history_text()
    assert not any(text in history for text in ("private", b64("private"), b64("public")))


async def test_dependencies_come_first_and_go_when_nothing_needs_them(home, ns, share):
    await ns.create("ServiceAccount", "robot")
    await ns.create("ConfigMap", "settings")
    await ns.create("PersistentVolumeClaim", "data", spec=STORAGE)
    for name in ("password", "hidden"):
        await ns.create("Secret", name)
    uses = [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "password"}}]
    uses.append({"configMapRef": {"name": "extra", "optional": True}})
    spec = pod_template(
        {"envFrom": uses},
        serviceAccountName="robot",
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        imagePullSecrets=[{"name": "hidden"}],
    )["spec"]
    await ns.create("Pod", "shop", spec=spec)
    rules = [{"kind": "Pod", "removeFields": ["spec.imagePullSecrets"]}]
    mark = home.audit.mark()
    demo = await share(ns, "Pod/shop", includeDependencies=True, transformationRules=rules)
    await demo.reaches("Ready")
    written = [r.name for r in writes(home, mark, demo) if r.namespace == demo.target.name]
    assert (sorted(written[:-1]), written[-1]) == (
        ["data", "password", "robot", "settings"],
        "shop",
    )

    await ns.create("ConfigMap", "extra")
    await demo.target.has("ConfigMap", "extra")
    await demo.workflow.resync()
    mark = home.audit.mark()
    await demo.workflow.resync()
    assert writes(home, mark, demo) == []

    await demo.edit(resources=entries("Pdo/shop"))
    await demo.reaches("Error", "UnknownKind")
    assert await demo.target.get("Pod", "shop"), "a typo deletes nothing"
    assert await demo.target.get("Secret", "password")

    await demo.edit(resources=entries("Pod/shop"), includeDependencies=False)
    await demo.reaches("Ready")
    assert await demo.target.get("Secret", "password") is None
    assert (await demo.status())["copiedResources"] == [f"Pod/{ns}/shop"]


async def test_editing_a_copy_does_not_choose_what_is_copied(ns, share):
    await ns.create("Secret", "private")
    await ns.create("Deployment", "shop", spec=workload())
    demo = await share(ns, "Deployment/shop")
    await demo.reaches("Ready")
    await demo.target.patch(
        "Deployment", "shop", spec=workload(imagePullSecrets=[{"name": "private"}])
    )
    await demo.edit(includeDependencies=True)
    await demo.reaches("Ready")
    assert await demo.target.get("Secret", "private") is None


async def test_a_suspended_preview_copies_nothing_but_still_expires(ns, share):
    await ns.create("ConfigMap", "a")
    await ns.create("ConfigMap", "b")
    demo = await share(ns, "ConfigMap/a")
    await demo.reaches("Ready")
    await demo.annotate({"kubetempo.dev/suspend": "true"})
    await demo.edit(resources=entries("ConfigMap/b"))
    await demo.reaches("Ready", "Suspended")
    assert await demo.target.get("ConfigMap", "a")
    assert await demo.target.get("ConfigMap", "b") is None
    await demo.expire()
    assert await demo.target.get("ConfigMap", "a") is None


async def test_the_longest_names_work(ns, share):
    stem, restrict = "n" * 252, {"restrict": True}
    await ns.create("ConfigMap", f"{stem}a")
    await ns.create("ConfigMap", f"{stem}b")
    first = await share(ns, f"ConfigMap/{stem}a", name=f"{stem}a", accessControl=restrict)
    second = await share(ns, f"ConfigMap/{stem}b", name=f"{stem}b", target=first.target)
    await first.reaches("Ready")
    await second.reaches("Ready")
    kept = await first.target.get("ConfigMap", f"{stem}b")
    assert annotations_of(kept)["kubetempo.dev/copy-of"] == f"ConfigMap/{ns}/{stem}b"
    await first.delete()
    assert await first.target.get("ConfigMap", f"{stem}a") is None
    assert uid_of(await first.target.get("ConfigMap", f"{stem}b")) == uid_of(kept)
