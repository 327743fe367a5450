"""`plan`, beside a controller that then does the work, and on a cluster that has none of ours."""

import asyncio
import shlex

import orjson
import pytest
import yaml

from kubetempo import manifests
from kubetempo.api.objects import name_of, namespace_of, version_of
from kubetempo.concurrency import for_each
from kubetempo.config import Config
from kubetempo.contract import Refusal
from kubetempo.kube.client import Selection
from kubetempo.problems import Blocked
from kubetempo.rules import grants
from tests.support import inventory
from tests.support.cluster import allow, b64, kind, running_cluster, unique
from tests.support.commands import CommandLine
from tests.support.previews import ALLOW_PREVIEWS, FINALIZER
from tests.support.replication import ALLOW, MANAGED, SOURCE, TO
from tests.support.syncs import end, spec
from workers.commands.plan.grants import needed
from workers.local.processes import LOOPBACK

SECRET = "hunter2-hunter2"


def changes(plan):
    return {
        (change["action"], change["kind"], change["namespace"], change["name"])
        for item in plan["items"]
        for change in item["changes"]
    }


def refusals(plan):
    return {why["target"]: why["reason"] for item in plan["items"] for why in item["refusals"]}


def manifest(kind_name, name, metadata=None, **content):
    identity = {"apiVersion": kind(kind_name).api_version, "kind": kind_name}
    return identity | {"metadata": {"name": name, **(metadata or {})}, **content}


async def versions(cluster, *kinds):
    found = {}
    for name in kinds:
        resource = await cluster.admin.discovery.resolve(kind(name))
        async for obj in Selection(cluster.admin, resource, metadata_only=True).items():
            found[name, namespace_of(obj), name_of(obj)] = version_of(obj)
    return found


@pytest.fixture(scope="module")
async def unprepared(folder):
    """Two CRDs with a status that holds only conditions, and no admission policy."""
    async with running_cluster(folder / "unprepared") as cluster:
        for definition in manifests.crds():
            if definition["spec"]["names"]["kind"] in ("ResourceSync", "ShareKube"):
                schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
                status = schema["properties"]["status"]
                status["properties"] = {"conditions": status["properties"]["conditions"]}
                await cluster.install(definition)
        yield cluster


@pytest.fixture
def plan(unprepared):
    return CommandLine(KUBECONFIG=unprepared.local.kubeconfig)


async def test_the_controller_does_what_was_planned_and_the_plan_wrote_nothing(lab, home):
    cluster, away = lab.cluster, await home.namespace("far")
    ns, fresh, stale, frozen, dropped, taken, full = await cluster.namespaces(7)
    await ns.kubeconfig_secret("far", home.local.kubeconfig_for(home.local.admin_token, away.name))
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await lab.sync(ns, "b", "c", name="a-chain-end")
    await lab.sync(ns, "a", "b", name="b-chain-start")
    await lab.sync(ns, "a", end("there", secret="far"), name="remote")
    preview = await lab.share(ns, "ConfigMap/a")
    shared = await lab.source(ns, fresh, stale, frozen, taken, full, data={"k": "new"})
    ours = {"labels": {MANAGED: "true"}, "annotations": {SOURCE: ns.name}}
    for namespace, more in ((stale, {}), (dropped, {}), (frozen, {"immutable": True})):
        await namespace.create("ConfigMap", "shared", ours, data={"k": "old"}, **more)
    await taken.create("ConfigMap", "shared")
    await full.refuse_new_config_maps()
    await full.has("ConfigMap", "kube-root-ca.crt")
    kinds = ("ConfigMap", "Namespace", "ResourceSync", "ShareKube")
    before, mark = await versions(cluster, *kinds), cluster.audit.mark()
    cli = CommandLine(KUBECONFIG=lab.kubeconfig)

    planned = await cli.data(f"plan -n {ns}", 3)

    with cluster.local.folder.with_suffix(".audit").open("rb") as log:
        log.seek(mark)
        entries = [entry for entry in map(orjson.loads, log) if entry["userAgent"] == "kubetempo"]
    writes = [entry for entry in entries if entry["verb"] not in ("get", "list")]
    assert writes
    assert all(w["verb"] in ("create", "patch") and "dryRun=All" in w["requestURI"] for w in writes)

    def ours_in(found):
        places = {each.name for each in (ns, fresh, stale, frozen, dropped, taken, preview.target)}
        return {
            key: version
            for key, version in found.items()
            if places & {*key[1:]} and key[2] != "kube-root-ca.crt"
        }

    assert ours_in(await versions(cluster, *kinds)) == ours_in(before)
    assert await away.get("ConfigMap", "there") is None
    assert refusals(planned) == {taken.name: "TargetExists", full.name: "Forbidden"}
    assert ("replace", "ConfigMap", frozen.name, "shared") in changes(planned)
    assert ("create", "ConfigMap", away.name, "there") in changes(planned)

    await lab.start()
    await ns.has("ConfigMap", "c")
    await away.has("ConfigMap", "there")
    await preview.reaches("Ready")
    outcome = await shared.workflow.resync()
    assert {name: why.reason for name, why in outcome.refusals.items()} == refusals(planned)
    after = ours_in(await versions(cluster, *kinds))
    done = {key for key, _ in ours_in(before).items() ^ after.items() if key[0] in kinds[:2]}
    assert done == {change[1:] for change in changes(planned) if change[2] != away.name}
    assert not changes(await cli.data(f"plan -n {ns}", 3))


async def test_a_switch_over_gets_every_grant_as_a_command(unprepared, plan):
    one, two, vault = await unprepared.namespaces(3)
    names = [f"{one}-{n}" for n in range(55)]  # more than an outcome has room for
    await for_each(names, lambda name: unprepared.namespace(name=name))
    await unprepared.at("").annotate("Namespace", names[0], {ALLOW: "older-*"})
    await one.create("ConfigMap", "x", {"annotations": {TO: f"{one}-*"}})
    await two.create("ConfigMap", "y", {"annotations": {TO: names[0]}})
    await vault.kubeconfig_secret(
        "far", unprepared.local.kubeconfig_for(unprepared.local.admin_token)
    )
    await vault.create("Secret", "key", data={"k": b64(SECRET)})
    far = end("z", secret="far", secret_namespace=vault, namespace=vault)
    await one.create("ResourceSync", "sync", spec=spec("x", far))
    await one.create("ResourceSync", "wide", spec=spec(end("g", "Gadget"), "g"))
    listed = [{"kind": "Secret", "namespace": vault.name, "name": "key"}]
    preview = {"targetNamespace": two.name, "ttl": "1h", "resources": listed}  # needs two grants
    await one.create("ShareKube", "demo", spec=preview)
    definitions = manifests.to_yaml(manifests.definitions(Config()))

    planned, policed = await asyncio.gather(
        plan.data("plan", 3), plan.data("plan -A -f -", 3, definitions)
    )
    *commands, trust = (line for line in planned["grants"] if one.name in line)
    assert len(commands) == 58
    assert trust == f"# In the configuration, add to trustedNamespaces: {one}"
    merged = f"{ALLOW}=older-*,{','.join(sorted([one.name, two.name]))}"
    first = next(each for each in commands if ALLOW in each)
    assert shlex.split(first)[-2:] == [names[0], merged]
    assert "admission policy" in planned["notes"][0]
    assert len([line for line in policed["grants"] if ALLOW in line and one.name in line]) == 1

    for command in (first, *(each for each in commands if ALLOW not in each)):
        await unprepared.kubectl(*shlex.split(command)[1:])
    assert changes(await plan.data(f"plan -n {one}", 3)) >= {
        ("create", "ConfigMap", names[0], "x"),
        ("create", "ConfigMap", vault.name, "z"),
        ("create", "Secret", preview["targetNamespace"], "key"),
    }


async def test_the_other_refusals_become_commands_but_a_name_does_not(unprepared):
    config, default = Config(), {"metadata": {"name": "default"}}
    own = {
        "metadata": {"name": "dev", "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}
    }
    made = {"metadata": {"name": "preview", "annotations": {"kubetempo.dev/created-for": "dev"}}}
    odd = "x To allow it: kubectl annotate namespace default kubetempo.dev/allow-replicas=odd"
    causes = []
    for check, *arguments in (
        (grants.check_preview, own, default),
        (grants.check_preview, own, made),
        (grants.check_read, "dev", default, "secrets", "absent", None),
        (grants.check_read, "dev", default, "secrets", odd, None),
        (grants.check_kubeconfig, "dev", "default", odd, None),
    ):
        with pytest.raises(Blocked) as raised:
            check(*arguments, config)
        causes.append(Refusal(raised.value.reason, raised.value.message))
    assert await needed(unprepared.admin, causes) == [
        "kubectl annotate --overwrite namespace default kubetempo.dev/allow-previews=dev",
        "# Once it exists: kubectl annotate -n default secret absent kubetempo.dev/allow-read=dev",
        "kubectl label --overwrite namespace preview pod-security.kubernetes.io/enforce=baseline",
    ]


async def test_an_odd_grant_is_not_quoted_into_a_command(unprepared):
    ns = await unprepared.namespace()
    odd = {inventory.ALLOW_READ: "a\\'; echo harm; '"}  # fish would end the quotation here
    secret = await ns.create("Secret", "key", {"annotations": odd})
    why = grants.read_refusal("dev", {"metadata": {"name": ns.name}}, "secrets", name_of(secret))
    assert await needed(unprepared.admin, [Refusal(why.reason, why.message)]) == [
        f"# By hand: add dev to the annotation {inventory.ALLOW_READ} of -n {ns} secret key"
    ]


async def test_the_clean_up_after_an_inherited_sync_is_planned(unprepared, plan):
    ns = await unprepared.namespace()
    finalizer = {"finalizers": ["sinker.influxdata.io/target"]}
    await ns.create("ResourceSync", "sync", finalizer, spec=spec("a", "b"))
    await ns.apply(manifest("ConfigMap", "b", data={"k": "1"}), "sinker.influxdata.io")
    await ns.delete("ResourceSync", "sync")
    assert changes(await plan.data(f"plan -n {ns}")) == {("delete", "ConfigMap", ns.name, "b")}
    assert await ns.get("ConfigMap", "b")
    assert await ns.get("ResourceSync", "sync")


async def test_the_copies_of_an_inherited_preview_are_planned_to_stay(lab):
    ns, target = await lab.cluster.namespaces(2)
    await lab.cluster.at("").annotate("Namespace", target.name, {ALLOW_PREVIEWS: ns.name})
    await ns.create("ConfigMap", "a")
    labels = {"sharekube.dev/owner-name": "demo", "sharekube.dev/owner-namespace": ns.name}
    await target.create("ConfigMap", "a", {"labels": labels})
    await lab.share(ns, "ConfigMap/a", target=target, metadata={"finalizers": [FINALIZER]})
    await (await ns.place("ShareKube", "demo")).merge({"status": {"phase": "Ready"}}, "status")
    planned = await CommandLine(KUBECONFIG=lab.cluster.local.kubeconfig).data(f"plan -n {ns}")
    assert [(item["reason"], item["changes"]) for item in planned["items"]] == [
        ("AllResourcesCopied", [])
    ]


async def test_a_file_shows_what_it_affects_and_hides_what_comes_from_secrets(unprepared, plan):
    ns = await unprepared.namespace()
    old = manifest("ConfigMap", "plain", data={"kept": "1", "dropped": "2"})
    await unprepared.kubectl("-n", ns.name, "apply", "-f", "-", stdin=yaml.safe_dump(old))
    await ns.create("ResourceSync", "plain", spec=spec("plain", "plain-copy"))
    await ns.create("ResourceSync", "unrelated", spec=spec("nothing", "nowhere"))
    await ns.create("ResourceSync", "onward", spec=spec("leak", "further"))
    mapping = ("data.token", "data.token")
    text = yaml.safe_dump_all(
        [
            old | {"data": {"kept": "\x1b[2J\x9b"}},
            manifest("Secret", "token", stringData={"token": SECRET}),
            manifest("ResourceSync", "leak", spec=spec(end("token", "Secret"), "leak", mapping)),
        ]
    )
    shown, data = await asyncio.gather(
        plan(f"plan -n {ns} -f - --exit-code", 4, text), plan(f"plan -n {ns} -f - -o yaml", 0, text)
    )
    created = {change[3] for change in changes(yaml.safe_load(data.out))}
    assert created == {"plain-copy", "leak", "further"}
    assert shown.out.count("data.token: (hidden)") == 2
    assert r'data.kept: "\u001b[2J\x9b"' in shown.out
    for output in (shown.out, data.out):
        assert not any(word in output for word in (SECRET, b64(SECRET), "dropped", "unrelated"))
    assert await ns.get("Secret", "token") is None


async def test_a_wrapped_secret_and_what_a_replaced_sync_copied_are_hidden(
    unprepared, plan, tmp_path
):
    ns = await unprepared.namespace()
    token = await ns.account(name="auditor")  # whose file the server does not get to refuse
    auditor = f"system:serviceaccount:{ns}:auditor"
    await unprepared.at("").grant(auditor, allow("get list", "*", "*"))
    (path := tmp_path / "auditor").write_text(
        yaml.safe_dump(unprepared.local.kubeconfig_for(token))
    )
    mapping = ("data.k", "data.k")
    await ns.create("ResourceSync", "sync", spec=spec(end("key", "Secret"), "copy", mapping))
    await ns.create("ConfigMap", "copy", data={"k": b64(SECRET)})
    boxes = (end(name, "SinkerContainer") for name in ("box", "box-copy"))
    wrapped = manifest("Secret", "key", stringData={"k": SECRET})
    text = yaml.safe_dump_all(
        [
            manifest("ConfigMap", "plain", data={"k": "1"}),
            manifest("ResourceSync", "sync", spec=spec("plain", "copy", mapping)),
            manifest("SinkerContainer", "box", spec={"items": [wrapped]}),
            manifest("ResourceSync", "box", spec=spec(*boxes)),
        ]
    )
    planned = await plan.data(f"plan -n {ns} -f - --kubeconfig {path}", 0, text)
    assert {change[3] for change in changes(planned)} == {"copy", "box-copy"}
    assert SECRET not in str(planned)
    assert b64(SECRET) not in str(planned)


async def test_an_inventory_is_planned_without_its_crds_or_its_sink(unprepared, plan, tmp_path):
    ns, closed = await unprepared.namespaces(2)
    for namespace in (ns, closed):
        await inventory.item(namespace, "thing", "1")
    calls = []
    server = await asyncio.start_server(lambda *streams: calls.append(streams), LOOPBACK)
    dsn = f"postgres://user:{SECRET}@{LOOPBACK}:{server.sockets[0].getsockname()[1]}/db"
    selection = {
        "includedNamespaces": [ns.name, closed.name],
        "labelSelector": {"matchLabels": inventory.LISTED},
    }
    postgres = {"databaseRef": {"name": "db"}, "table": "items"}
    objects = [
        manifest("Secret", "db", stringData={"dsn": dsn}),
        manifest("KollectProfile", "things", spec={"targetGVK": inventory.gvk("ConfigMap")}),
        manifest("KollectTarget", "things", spec={"profileRef": "things", **selection}),
        manifest("KollectTarget", "broken", spec={"profileRef": "none", **selection}),
        manifest("KollectDatabaseSink", "db", spec={"type": "postgres", "postgres": postgres}),
        manifest("KollectInventory", "all", spec={"databaseSinkRefs": ["db"]}),
    ]
    text = yaml.safe_dump_all(objects)
    (config := tmp_path / "config.yaml").write_text(f"trustedNamespaces: [{ns}]")
    async with server:
        planned, trusted = await asyncio.gather(
            plan.data(f"plan -n {ns} -f -", 3, text),
            plan(f"plan -n {ns} -f - --config {config}", 3, text),
        )
    items = {item["id"]: item for item in planned["items"]}
    assert items[f"inventory-target/{ns}/things"]["rows"] == [f"{ns}/thing"]
    assert items[f"inventory-target/{ns}/broken"]["reason"] == "ProfileNotFound"
    assert changes(planned) == {("export", "KollectDatabaseSink", ns.name, "db")}
    grant = f"kubectl annotate --overwrite namespace {closed} {inventory.ALLOW_READ}={ns}"
    assert planned["grants"] == [grant]
    assert "no CRD for KollectInventory" in planned["notes"][0]
    assert f"> export to KollectDatabaseSink {ns}/db: 2 rows" in trusted.out
    assert "Grants" not in trusted.out
    assert not calls


async def test_reading_rights_are_enough(unprepared, plan, tmp_path):
    ns = await unprepared.namespace()
    token = await ns.account(name="auditor")
    auditor = f"system:serviceaccount:{ns}:auditor"
    await unprepared.at("").grant(auditor, allow("get list", "*", "*"))
    (path := tmp_path / "auditor").write_text(
        yaml.safe_dump(unprepared.local.kubeconfig_for(token))
    )
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await ns.create("ResourceSync", "sync", spec=spec("a", "b"))
    own, impersonated = await asyncio.gather(
        plan.data(f"plan -n {ns} --kubeconfig {path}"), plan.data(f"plan -n {ns} --as {auditor}", 3)
    )
    assert changes(own) == {("create", "ConfigMap", ns.name, "b")}
    assert "could not try 1 change" in own["notes"][0]
    assert refusals(impersonated) == {"": "Forbidden"}


async def test_the_passes_run_without_the_slow_imports(unprepared):
    profiled = CommandLine(KUBECONFIG=unprepared.local.kubeconfig, PYTHONPROFILEIMPORTTIME=1)
    finished = await profiled("plan", status=None)
    loaded = {line.rpartition("| ")[2].strip() for line in finished.err.splitlines()}
    assert "activities.replication" in loaded
    assert not loaded & {"temporalio", "rich.traceback"}


async def test_a_wrong_file_gets_one_line_that_quotes_no_value(plan):
    new = manifest("Namespace", unique("new"))
    secret = manifest("Secret", "s", {"namespace": name_of(new)}, data={"k": f"{SECRET}!"})
    cases = {
        f"data:\n\tk: {SECRET}": "standard input: not valid YAML at line 2",
        yaml.safe_dump(manifest("Secret", "s", data={"k": 10**30})): "a number is too large",
        "kind: Secret": "document 1 is not a Kubernetes object",
        yaml.safe_dump_all([secret, new]): "a value is not base64",
    }
    lines = await asyncio.gather(*(plan.complaint("plan -f -", text) for text in cases))
    for line, expected in zip(lines, cases.values(), strict=True):
        assert expected in line
        assert SECRET not in line
