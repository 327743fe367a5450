"""Policies, start-up, switching over, and what a pass costs."""

import asyncio

import pytest
import yaml
from aiohttp import web

from kubetempo import manifests
from kubetempo.concurrency import for_each
from kubetempo.config import Config
from tests.support.cluster import allow, b64, unique
from tests.support.commands import KUBETEMPO, run
from tests.support.lab import CONTROLLER
from tests.support.proxy import proxy_to
from tests.support.replication import HASH, MANAGED, MATCHING, SOURCE, TO, listed
from tests.support.waiting import eventually


async def test_retain_keeps_replicas_only_when_the_source_is_deleted(lab, far):
    await lab.start(settings={"policy": {"cascadeDeletion": "Retain"}})
    kept, dropped = await lab.cluster.namespaces(2)
    shared = await lab.source(far, kept, dropped, metadata={"labels": {"team": "x"}})
    withdrawn = await lab.source(far, kept, name="withdrawn")
    await dropped.has("ConfigMap", "shared")
    await kept.has("ConfigMap", "withdrawn")
    await shared.annotate({TO: kept.name})
    await withdrawn.annotate({TO: None})
    await dropped.lacks("ConfigMap", "shared")
    await kept.lacks("ConfigMap", "withdrawn")

    await kept.annotate("ConfigMap", "shared", {TO: "inert", MATCHING: "inert"})
    await shared.delete()
    await shared.workflow.state("COMPLETED")
    retained = await kept.has("ConfigMap", "shared", data={"k": "1"})
    assert retained["metadata"]["labels"] == {"team": "x"}
    assert "annotations" not in retained["metadata"]


async def test_overwrite_takes_over_only_what_nobody_holds(lab, far):
    await lab.start(settings={"policy": {"existingTarget": "Overwrite"}})
    foreign, replicated, synced, rival = await lab.cluster.namespaces(4)
    theirs = await foreign.create("ConfigMap", "shared", data={"k": "theirs"})
    await lab.source(rival, replicated, data={"k": "rival"})
    await synced.create("ConfigMap", "a", data={"k": "synced"})
    await lab.sync(synced, "a", "shared")
    held = {n.name: await n.has("ConfigMap", "shared") for n in (replicated, synced, rival)}

    shared = await lab.source(far, foreign, *held)
    taken = await foreign.has("ConfigMap", "shared", data={"k": "1"})
    assert taken["metadata"]["uid"] == theirs["metadata"]["uid"]
    refusals = (await shared.workflow.resync()).refusals
    assert {name: refusal.reason for name, refusal in refusals.items()} == dict.fromkeys(
        held, "TargetHeld"
    )
    for name, before in held.items():
        assert await lab.cluster.at(name).get("ConfigMap", "shared") == before


async def test_an_object_made_a_moment_before_our_write_is_left_alone(lab, far):
    there = await lab.cluster.namespace()
    async with proxy_to(lab.cluster) as proxy:

        async def get_in_first(request, _):
            if request.method == "PATCH" and not await there.get("ConfigMap", "shared"):
                await there.create("ConfigMap", "shared", data={"k": "theirs"})

        proxy.intercept = get_in_first
        await lab.start(kubeconfig=lab.through(proxy))
        await (await lab.source(far, there)).reports("TargetExists")
    assert (await there.get("ConfigMap", "shared"))["data"] == {"k": "theirs"}


async def test_a_failed_list_of_namespaces_deletes_nothing(lab, far):
    prefix = unique("listed")
    there = await lab.cluster.namespace(prefix)
    async with proxy_to(lab.cluster) as proxy:

        async def fail(request, query):
            return web.Response(status=500) if request.path == "/api/v1/namespaces" else None

        await lab.start(kubeconfig=lab.through(proxy))
        shared = await lab.source(far, f"{prefix}-*")
        replica = await there.has("ConfigMap", "shared")
        proxy.intercept = fail
        assert (await shared.workflow.resync()).reason == "ServerError"
    assert await there.get("ConfigMap", "shared") == replica


async def test_a_key_whose_removal_failed_is_removed_by_the_retry(lab, far):
    there = await lab.cluster.namespace()
    async with proxy_to(lab.cluster) as proxy:

        async def fail(request, _):
            return web.Response(status=500) if "merge-patch" in request.content_type else None

        proxy.intercept = fail
        await lab.start(kubeconfig=lab.through(proxy))
        shared = await lab.source(far, there, data={"k": "1", "old": "1"})
        await there.has("ConfigMap", "shared")
        restored = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shared"}}
        await there.apply(restored | {"data": {"old": "1"}}, "backup")
        await shared.patch(data={"old": None})
        await shared.reports("ServerError")
        proxy.intercept = None
        await there.has("ConfigMap", "shared", data={"k": "1"})


async def test_what_happens_while_the_watch_on_sources_lags_is_made_up_for(lab, far):
    prefix, cluster = unique("late"), lab.cluster
    async with proxy_to(cluster) as proxy:
        flowing, held = asyncio.Event(), asyncio.Event()

        async def hold(request, query):
            if request.path == "/api/v1/configmaps" and "watch" in query:
                held.set()
                await flowing.wait()

        await lab.start(kubeconfig=lab.through(proxy))
        shared = await lab.source(far, f"{prefix}-none*")
        reborn = await lab.source(far, "absent", name="reborn")
        witness = await lab.source(far, f"{prefix}-a", name="witness")
        for source in (reborn, witness):
            await source.reports("NamespaceNotFound")
        proxy.intercept = hold
        await eventually(lambda: proxy.reset_open_responses() or held.is_set())

        await reborn.delete()
        await lab.source(far, "absent", name="reborn")
        await reborn.workflow.resync()
        assert len({event["involvedObject"]["uid"] for event in await far.events("reborn")}) == 2

        await shared.annotate({TO: f"{prefix}-*"})
        await shared.workflow.resync()
        late = await cluster.namespace(name=f"{prefix}-a")
        await late.has("ConfigMap", "witness")  # so the watcher has seen the namespace
        flowing.set()
        await late.has("ConfigMap", "shared")


async def test_a_cluster_that_ran_uni_replicator_switches_over_in_place(lab, far):
    """The replicas are as uni-replicator leaves them: with its hash, and not cleaned."""
    kept, dropped = await lab.cluster.namespaces(2)
    shared = await lab.source(far, kept)
    before = {}
    for namespace, name in ((kept, "shared"), (dropped, "shared"), (kept, "orphan")):
        annotations = {TO: listed(kept, dropped), SOURCE: far.name, HASH: "0" * 64}
        annotations["kubectl.kubernetes.io/last-applied-configuration"] = "{}"
        metadata = {"name": name, "labels": {MANAGED: "true"}, "annotations": annotations}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"k": "1"}}
        before[namespace.name, name] = await namespace.apply(body, "uni-replicator")

    mark = lab.cluster.audit.mark()
    await lab.start()
    await dropped.lacks("ConfigMap", "shared")
    await kept.lacks("ConfigMap", "orphan")
    await shared.workflow.resync()
    metadata = (await kept.get("ConfigMap", "shared"))["metadata"]
    assert metadata["uid"] == before[kept.name, "shared"]["metadata"]["uid"]
    assert metadata["annotations"].keys() == {SOURCE, HASH}
    assert [r.verb for r in lab.cluster.audit.since(mark) if r.verb == "patch"] == ["patch"]


async def test_among_a_thousand_targets_one_more_is_cheap_and_a_restart_writes_nothing(lab, far):
    cluster, prefix = lab.cluster, unique("many")
    await for_each(range(1000), lambda n: cluster.namespace(name=f"{prefix}-{n}"))
    controller = await lab.start()
    shared = await lab.source(far, f"{prefix}-*")
    assert "1000 created" in await shared.reports("Replicated")
    await shared.patch(data={"k": "2"})
    await cluster.at(f"{prefix}-999").has("ConfigMap", "shared", data={"k": "2"}, timeout=60)
    assert (await shared.workflow.resync()).counts == {"unchanged": 1000}
    status = await shared.workflow.status()
    assert [entry.counts for entry in status.passes] == [{"created": 1000}, {"updated": 1000}]
    assert "data.k" in status.passes[1].fields

    def requests_since(mark):
        return [r for r in cluster.audit.since(mark) if r.user == CONTROLLER and r.verb != "watch"]

    mark = cluster.audit.mark()
    await (await cluster.namespace(name=f"{prefix}-new")).has("ConfigMap", "shared")
    await cluster.at(f"{prefix}-5").delete("ConfigMap", "shared")
    await cluster.at(f"{prefix}-5").has("ConfigMap", "shared")
    assert sorted(r.verb for r in requests_since(mark)) == ["get"] * 10 + ["patch"] * 2

    await controller.process.stop(grace=20)
    mark = cluster.audit.mark()
    await lab.start()

    async def swept():
        return (await shared.workflow.status()).last.counts == {"unchanged": 1001}

    await eventually(swept)
    assert not [r for r in requests_since(mark) if r.writes]
    await shared.delete()
    await shared.workflow.state("COMPLETED", timeout=60)
    assert (await shared.workflow.status()).last.counts == {"deleted": 1001}


async def test_unrelated_secrets_cost_little_memory(lab, far):
    async def peak_megabytes():
        controller = await lab.start()
        shared = await lab.source(
            far, "default", kind="Secret", name=unique("s"), data={"k": b64("1")}
        )
        await shared.reports("Replicated")
        peak = controller.peak_memory()
        await controller.process.stop(grace=20)
        return peak

    empty = await peak_megabytes()
    # As `kubectl apply` leaves them, with the data again in an annotation that watches carry.
    metadata = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "x" * 100_000}}
    names, data = [f"unrelated-{n}" for n in range(2000)], {"k": b64("x" * 100_000)}
    await for_each(names, lambda name: far.create("Secret", name, metadata, data=data), lanes=4)
    try:
        assert await peak_megabytes() < empty * 1.1
    finally:
        await for_each(names, lambda name: far.delete("Secret", name), lanes=4)


async def test_the_resync_period_checks_every_source(lab, far):
    await lab.start("run", "--resync-period=1s", "--workers=1")
    shared = await lab.source(far, await lab.cluster.namespace())
    await shared.reports("Replicated")

    async def was_checked_again():
        status = await shared.workflow.status()
        return status.total > 3 and status.last.trigger == "full check"

    await eventually(was_checked_again)
    assert len(await far.events("shared")) == 1


@pytest.mark.parametrize(
    ("watches", "cause"),
    [
        (
            "[{apiVersion: v1, resources: [secrets, nodes]}]",
            "watches[0].resources[1]: nodes is cluster-scoped",
        ),
        (
            "[{apiVersion: v1, resources: [Secret]}]",
            "has no resource 'secret'; did you mean secrets?",
        ),
        ("[{apiVersion: example.com/v1, resources: [a]}]", "does not serve example.com/v1"),
        ("[{apiVersion: v1, resources: [secrets, secrets]}]", "secrets is listed twice"),
        (
            "[{apiVersion: v1, resources: [pods/log]}]",
            "watches[0].resources[0]: 'pods/log' is not a plural",
        ),
        ("[{apiVersion: v1, resources: []}]", "watches[0].resources: it must list at least one"),
    ],
)
async def test_a_wrong_watch_stops_start_up(lab_kubeconfig, tmp_path, watches, cause):
    (path := tmp_path / "replicator.yaml").write_text(f"watches: {watches}")
    environment = {"UNI_REPLICATOR_CONFIG": str(path), "KUBECONFIG": str(lab_kubeconfig)}
    output = await run(KUBETEMPO, "run", "--admin-addr=127.0.0.1:0", env=environment, status=1)
    assert output.splitlines()[-1].startswith(f"kubetempo: configuration file {path}: ")
    assert cause in output


async def test_a_missing_right_stops_start_up(remote, far, tmp_path):
    token = await far.account(name="robot")
    rules = (
        allow("get list watch patch delete", "secrets configmaps"),
        allow("get list watch", "namespaces"),
    )
    await remote.at("").grant(
        f"system:serviceaccount:{far}:robot", *rules, allow("create", "configmaps")
    )
    (path := tmp_path / "kubeconfig").write_text(yaml.safe_dump(remote.local.kubeconfig_for(token)))
    output = await run(
        KUBETEMPO, "run", f"--kubeconfig={path}", "--admin-addr=127.0.0.1:0", cwd=tmp_path, status=1
    )
    assert "needs these rights in all namespaces: create secrets. " in output


async def test_wildcard_rights_draw_a_warning_and_a_role_to_copy(lab):
    modest, mighty = await lab.start(), await lab.start(kubeconfig=lab.cluster.local.kubeconfig)
    assert "wildcard" not in modest.process.log.read_text().replace("test_wildcard", "")
    role = mighty.process.log.read_text().partition("---\n")[2].partition("...\n")[0]
    assert yaml.safe_load(role) == manifests.cluster_role(Config())
