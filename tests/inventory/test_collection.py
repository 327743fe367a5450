"""Which objects become rows, what the rows hold, and who must agree."""

import base64
import gzip
import shlex

import orjson
import pytest

from tests.support.cluster import b64, crd, unique
from tests.support.inventory import ALLOW_READ, LISTED, collect, export, gvk, item, profile, target
from tests.support.waiting import eventually

REDACTED = {"reason": "sensitive-key", "redacted": True}
WATCH = "kollect.dev/watch"


@pytest.fixture
async def db(ns, table):
    return await table(ns)


@pytest.fixture
async def inventory(ns, temporal, db):
    made = await export(ns, temporal, databaseSinkRefs=["db"])
    yield made
    await made.delete()


async def attributes_are(db, expected):
    async def check():
        assert await db.attributes() == expected
        return True

    await eventually(check)


async def test_paths_of_every_dialect_on_a_custom_kind(ns, db, inventory):
    spec = {
        "parts": [{"name": "a", "size": 1.5}, {"name": "b", "size": 2**53 + 1}],
        "env": [{"name": "DB_PASSWORD", "value": "marker"}, {"name": "MODE", "value": "<é\0🎉>"}],
        "card": {"PIN": "marker", "apiToken": "marker"},
    }
    await ns.create("Widget", "w", {"labels": LISTED | {"a.b/c": "d"}}, spec=spec)
    await profile(
        ns,
        of="Widget",
        names="$.spec.parts[*].name",
        last="{.spec.parts[-1].size}",
        bare='spec.parts[?(@.name=="a")].size',
        label=r".metadata.labels.a\.b/c",
        total="cel:size(object.spec.parts) * 2",
        env="$.spec.env",
        card="cel:object.spec.card",
        absent="$.spec.nothing",
        left_out={"path": "$.spec.parts[7]", "optional": True},
    )
    await target(ns)
    env = [{"name": "DB_PASSWORD", "value": REDACTED}, {"name": "MODE", "value": "<é\ufffd🎉>"}]
    expected = {"names": ["a", "b"], "last": 2**53 + 1, "bare": 1.5, "label": "d", "total": 4}
    expected |= {"env": env, "card": {"PIN": REDACTED, "apiToken": REDACTED}, "absent": None}
    await attributes_are(db, {"w": expected})
    assert (await db.records())[0]["payload"]["group"] == "test.kubetempo.dev"


async def test_an_object_that_fails_loses_its_row_and_the_target_says_so(ns, db, inventory):
    await profile(ns, v="cel:object.data[object.data.v]")
    things = await target(ns)
    await item(ns, "good", "v")
    await item(ns, "bad", "marker")
    message = await things.reaches("Degraded", "ExtractionFailed")
    assert f"{ns}/bad: attribute v: a key is absent" in message
    await db.holds(good="v")
    assert "marker" not in str(await things.get())

    await item(ns, "bad", "v")
    await things.reaches("Ready", "Collecting")
    await things.shows(collectedCount=2, extractionFailures=None)


async def test_a_typo_that_fails_every_object_wipes_nothing(ns, db, inventory):
    await collect(ns)
    await item(ns, "a", "1")
    await db.holds(a="1")
    typo = [{"name": "v", "path": "cel:object.dta.v"}]
    await ns.patch("KollectProfile", "things", spec={"attributes": typo})
    assert "no object has a row" in await inventory.reaches("Degraded", "TargetDegraded")
    await db.holds(a="1")

    await ns.delete("ConfigMap", "a")
    await db.holds()


async def test_selectors_names_and_markers(home, ns, db, inventory):
    team, grant = unique("team"), {ALLOW_READ: ns.name}
    plain, excluded, unwanted, muted, opted = [
        await home.namespace(labels={team: "yes"} | labels, annotations=grant | annotations)
        for labels, annotations in [
            ({}, {}),
            ({}, {}),
            ({"legacy": "yes"}, {}),
            ({}, {"kollect.dev/namespace-watch": "disabled"}),
            ({WATCH: "enabled"}, {}),
        ]
    ]
    for name, where in {"a": plain, "b": excluded, "c": unwanted, "d": muted, "e": opted}.items():
        await item(where, name, "1")
    await item(muted, "insists", "1", labels=LISTED | {WATCH: "enabled"})
    await item(opted, "declines", "1", labels=LISTED | {WATCH: "disabled"})
    await item(plain, "unlabelled", "1", labels={})
    things = await collect(
        ns,
        includedNamespaces=None,
        namespaceSelector={"matchExpressions": [{"key": team, "operator": "Exists"}]},
        excludedNamespaces=[excluded.name],
        namespaceExcludeSelector={"matchLabels": {"legacy": "yes"}},
    )
    await db.holds(a="1", e="1", insists="1")
    await things.shows(matchedNamespaces=sorted(n.name for n in (plain, muted, opted)))

    await home.at("").patch("Namespace", unwanted.name, metadata={"labels": {"legacy": None}})
    await home.at("").patch("Namespace", plain.name, metadata={"labels": {team: None}})
    await item(await home.namespace(labels={team: "new"}, annotations=grant), "f", "1")
    await db.holds(c="1", e="1", f="1", insists="1")

    await things.edit(watchMode="OptIn")
    await db.holds(e="1", insists="1")
    await things.edit(names=["e"])
    await db.holds(e="1")
    await things.edit(suspend=True)
    await db.holds()
    await things.reaches("Degraded", "Suspended")


async def test_rules_replace_the_label_selector_and_two_targets_give_two_rows(ns, db, inventory):
    await item(ns, "big", "100", labels={})
    await item(ns, "small", "1", labels={})
    await item(ns, "odd", "not a number", labels={})
    await item(ns, "gold", "1", labels=LISTED | {"tier": "gold"})
    rules = [
        {"gvk": gvk("ConfigMap"), "matchPolicy": "int(object.data.v) > 10"},
        {"gvk": gvk("ConfigMap"), "matchLabels": {"tier": "gold"}},
        {"gvk": gvk("Secret")},
    ]
    await collect(ns, resourceRules=rules)
    await db.holds(big="100", gold="1")

    second = await target(ns, "second", profileRef="things")
    await inventory.shows(itemCount=3)
    await second.delete()
    await db.holds(big="100", gold="1")


async def test_the_whole_object_is_pruned_and_scrubbed(ns, db, inventory):
    spec = {"keep": [1, 2, 3], "drop": 1, "a/b": 1, "nested": {"x": 1, "internal": "marker"}}
    await ns.create("Widget", "w", {"labels": LISTED}, spec=spec)
    prune = {
        "jsonPointers": ["/spec/a~1b", "/spec/keep/1", "/metadata/creationTimestamp"],
        "jsonPaths": ["$.spec.drop"],
        "scrubKeys": ["Internal"],
        "cel": ["true"],
    }
    whole = {"mode": "Resource", "as": "manifest", "include": "All", "prune": prune}
    await profile(ns, of="Widget", export=whole, v="$.spec.drop")
    things = await target(ns)
    manifest = {
        "apiVersion": "test.kubetempo.dev/v1",
        "kind": "Widget",
        "metadata": {"labels": LISTED},
        "spec": {"keep": [1, None, 3], "nested": {"x": 1, "internal": REDACTED}},
    }
    await attributes_are(db, {"w": {"v": 1, "manifest": manifest}})
    assert "export.prune.cel" in await things.reaches("FieldsIgnored", "Unsupported")


async def test_a_secrets_data_is_out_of_sight_without_the_opt_in(ns, db, inventory):
    marker = b64("marker")
    manifest = {"apiVersion": "v1", "kind": "Secret", "data": {"k": marker}}
    manifest["metadata"] = {"name": "s", "labels": LISTED}
    await ns.cluster.kubectl(
        "-n", ns.name, "apply", "-f", "-", stdin=orjson.dumps(manifest).decode()
    )
    paths = {"v": "$.data.k", "everything": "cel:object", "deep": "$..k"}
    whole = {"mode": "Resource", "include": "All", "prune": {"defaults": False}}
    secrets = await profile(ns, of="Secret", export=whole, **paths)
    oracle = [{"gvk": gvk("Secret"), "matchLabels": LISTED, "matchPolicy": "has(object.data)"}]
    assert "without the data" in await (await target(ns)).reaches("Ready", "Collecting")
    await db.holds(s=None)
    assert marker not in str(await db.records())
    guessing = await target(ns, "guess", profileRef="things", resourceRules=oracle)
    await guessing.shows(collectedCount=0)
    await guessing.delete()

    await secrets.annotate({"kollect.dev/allow-secret-extraction": "true"})
    await db.holds(s=marker)
    assert marker not in str((await db.attributes())["s"]["resource"])
    assert marker not in await inventory.workflow.history_text()


async def test_a_helm_release_gives_its_summary_and_not_its_values(ns, db, inventory):
    chart = {"metadata": {"name": "shop", "version": "1.2.0"}, "values": {"k": "marker"}}
    release = {"name": "web", "version": 3, "chart": chart, "config": {"k": "marker"}}
    stored = b64(base64.b64encode(gzip.compress(orjson.dumps(release))))
    await ns.create("Secret", "release", {"labels": LISTED}, data={"release": stored})
    paths = {"v": "helm:release.chartVersion", "revision": "helm:release.revision"}
    await profile(ns, of="Secret", chart="helm:release.chart", **paths)
    await target(ns)
    expected = {"v": "1.2.0", "revision": 3, "chart": {"metadata": chart["metadata"]}}
    await attributes_are(db, {"release": expected})


async def test_another_namespace_is_read_only_while_it_agrees(home, ns, db, inventory):
    other = await home.namespace()
    await item(ns, "own", "1")
    await item(other, "theirs", "1")
    await item(other, "offered", "1", annotations={ALLOW_READ: "t-*"})
    things = await collect(ns, includedNamespaces=[ns.name, other.name])
    await db.holds(own="1", offered="1")
    await things.shows(ungrantedNamespaces=[other.name], effectiveNamespaces=[ns.name])

    message = await things.reaches("Granted", "NotGranted")
    await home.kubectl(*shlex.split(message.partition("To allow it: kubectl ")[2]))
    await db.holds(own="1", offered="1", theirs="1")

    await home.at("").annotate("Namespace", other.name, {ALLOW_READ: None})
    await db.holds(own="1", offered="1")


async def test_a_namespaces_grant_does_not_cover_its_secrets(home, ns, db, inventory):
    other = await home.namespace(annotations={ALLOW_READ: ns.name})
    await other.create("Secret", "private", {"labels": LISTED})
    await other.create("Secret", "shared", {"labels": LISTED, "annotations": {ALLOW_READ: ns.name}})
    await profile(ns, of="Secret", v="$.type")
    await target(ns, includedNamespaces=[other.name])
    await db.holds(shared="Opaque")


async def test_cluster_scoped_and_rbac_kinds_need_a_trusted_namespace(home, ns, temporal, table):
    for kind in ("Gadget", "Role"):
        await profile(ns, kind.lower(), of=kind)
        refused = await target(ns, kind.lower(), includedNamespaces=None)
        assert "trustedNamespaces" in await refused.reaches("Degraded", "NotGranted")

    trusted, label = await home.namespace("trusted"), {unique("mine"): "yes"}
    await home.at("").create("Gadget", name := unique("gadget"), {"labels": label}, spec={"v": 1})
    await trusted.create("Role", odd := "it's:\\ é\"; --", {"labels": label})
    await profile(trusted, of="Gadget", v="$.spec.v")
    await profile(trusted, "roles", of="Role")
    await target(trusted, includedNamespaces=["default"], labelSelector={"matchLabels": label})
    await target(trusted, "roles", labelSelector={"matchLabels": label})
    db = await table(trusted)
    await export(trusted, temporal, databaseSinkRefs=["db"])
    await db.holds(**{name: 1, odd: None})
    record = (await db.records())[0]
    assert (record["resource_namespace"], record["payload"]["namespace"]) == (trusted.name, "")


async def test_a_target_that_breaks_holds_the_export_until_it_is_mended(ns, db, inventory):
    things = await collect(ns)
    await item(ns, "a", "1")
    await db.holds(a="1")

    await ns.delete("KollectProfile", "things")
    await things.reaches("Degraded", "ProfileNotFound")
    assert f"KollectTarget {ns}/things" in await inventory.reaches("Degraded", "TargetDegraded")
    await item(ns, "a", "2")
    await profile(ns, v="$.data[")
    assert "attribute v" in await things.reaches("Degraded", "InvalidProfile")
    await ns.create("KollectScope", "scope", spec={"allowedGVKs": [gvk("Service")]})
    await things.reaches("Degraded", "ScopeGVKDenied")
    await ns.delete("KollectProfile", "things")
    await profile(ns)
    await ns.patch("KollectScope", "scope", spec={"allowedGVKs": [], "deniedNamespaces": [ns.name]})
    await things.reaches("Degraded", "ScopeNamespaceDenied")
    assert (await inventory.workflow.resync()).reason == "TargetDegraded"
    await db.holds(a="1")

    await ns.delete("KollectScope", "scope")
    await db.holds(a="2")


async def test_a_kind_that_is_not_installed_holds_nothing_up_and_is_picked_up(
    home, ns, db, inventory
):
    await profile(ns, "late", of="Straggler", v="$.spec.v")
    late = await target(ns, "late")
    assert "install its CRD" in await late.reaches("Degraded", "InformerRegistrationFailed")
    await collect(ns)
    await item(ns, "a", "1")
    await db.holds(a="1")

    await home.install(crd("Straggler"))
    await ns.create("Straggler", "s", {"labels": LISTED}, spec={"v": 1})
    await db.holds(a="1", s=1)


async def test_a_kind_that_the_controller_may_not_list_holds_the_export(ns, db, inventory):
    await profile(ns, "limits", of="LimitRange")
    limits = await target(ns, "limits")
    assert "inventories.resources" in await limits.reaches("Degraded", "AccessCheckFailed")
    await collect(ns)
    await item(ns, "a", "1")
    await inventory.reaches("Degraded", "TargetDegraded")
    assert await db.records() == []

    await limits.delete()
    await db.holds(a="1")
