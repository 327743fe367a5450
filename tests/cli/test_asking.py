"""`status`, `history` and `resync`, and the client that they stand on."""

import asyncio
import re
import socket
import sys
from datetime import UTC, datetime

import asyncpg
import pytest
import yaml

from kubetempo.client import Client
from kubetempo.problems import Problem
from tests.support import inventory
from tests.support.cluster import allow, unique
from tests.support.commands import KUBETEMPO, CommandLine, execute, run
from tests.support.waiting import eventually
from workers.local.postgres import local_postgres
from workers.local.processes import LOOPBACK
from workers.local.temporal import local_temporal


@pytest.fixture
def closed_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{held.getsockname()[1]}"


@pytest.fixture
async def table():
    async with local_postgres() as server, asyncpg.create_pool(server.dsn, min_size=0) as pool:
        yield inventory.table_maker(server, pool)


async def test_a_broken_sync_is_explained_mended_and_remembered(ns, sync, cli):
    demo = await sync(ns, "source", "copy")
    await demo.reaches("SourceNotFound")
    why, waited = await asyncio.gather(
        cli(f"status cm/copy -n {ns}", 3), cli(f"resync --wait ResourceSync sync -n {ns}", 3)
    )
    assert f"ConfigMap {ns}/source, does not exist. Create it" in why.out
    assert "Blocked (SourceNotFound)" in waited.out

    await ns.create("ConfigMap", "source", data={"k": "first-value"})
    await demo.reaches("Synced")
    await ns.patch("ConfigMap", "source", data={"k": "second-value"})
    await ns.has("ConfigMap", "copy", data={"k": "second-value"})
    await demo.workflow.resync()
    history = await cli(f"history resourcesync/{ns}/sync")
    _, broken, mended, edited, _, link = history.out.splitlines()
    assert "SourceNotFound" in broken
    assert "1 created" in mended
    assert re.search(r"source changed +Ready +Synced +1 updated: data.k$", edited)
    assert link.endswith(f"/namespaces/default/workflows/resourcesync%2F{ns}%2Fsync")
    assert "value" not in history.out


async def test_every_feature_is_listed_with_temporal_and_without(
    home, ns, sync, source, share, temporal, cli, closed_address
):
    served, absent = await home.namespace(), unique("absent")
    await ns.create("ConfigMap", "a", data={"k": "1"})
    await (await sync(ns, "a", "b")).reaches("Synced")
    shared = await source(ns, served, absent)
    await shared.reports("NamespaceNotFound")
    await source(ns, served, kind="Widget", name="w", spec={"size": 1})
    await (await share(ns, "ConfigMap/a", "ConfigMap/lost")).reaches("Partial")
    await inventory.collect(ns)
    exported = await inventory.export(ns, temporal, databaseSinkRefs=["nowhere"])
    await exported.reaches("Ready", "SinkNotFound")
    await served.has("Widget", "w")
    offline = CommandLine(**cli.env | {"TEMPORAL_ADDRESS": closed_address})

    async def with_the_widget():  # its kind is in no configuration, so only Temporal knows of it
        items = (await cli.data(f"status -n {ns}", 3))["items"]
        return len(items) == 6 and items

    items, table, replicas, copies, sinks = await asyncio.gather(
        eventually(with_the_widget),
        offline(f"status -n {ns}", 3),
        cli(f"status configmap/shared -n {served} -o yaml", 3),
        offline.data(f"status sharekube/{ns}/demo", 3),
        cli.data(f"status kinv/inventory -n {ns}", 3),
    )
    assert {item["id"].replace(f"/{ns}", ""): item["reason"] for item in items} == {
        "inventory-target/things": "Collecting",
        "inventory/inventory": "SinkNotFound",
        "replication/configmaps/shared": "NamespaceNotFound",
        "replication/widgets.test.kubetempo.dev/w": "Replicated",
        "resourcesync/sync": "Synced",
        "sharekube/demo": "SourceNotFound",
    }
    assert all(item["changedAt"] for item in items)
    assert f"cannot reach Temporal at {closed_address}" in table.err
    assert re.search(r"/shared +NotReady +NamespaceNotFound +\d+s ago", table.out)
    assert re.search(r"/demo +NotReady +SourceNotFound +\d+s ago +59m", table.out)
    assert re.search(r"/sync +Ready +Synced", table.out)

    def targets(answer):
        return {part["name"]: part["state"] for part in answer["items"][0]["targets"]}

    assert targets(yaml.safe_load(replicas.out)) == {absent: "Blocked", served.name: "Ready"}
    assert targets(copies) == {f"ConfigMap/{ns}/lost": "NotReady", f"ConfigMap/{ns}/a": "Ready"}
    assert targets(sinks) == {
        "database/nowhere": "Blocked",
        f"inventory-target/{ns}/things": "Ready",
    }


async def test_a_current_inventory_plans_no_export_and_a_held_one_has_no_ready_sink(lab, table):
    ns, closed = await lab.cluster.namespaces(2)
    cli = CommandLine(KUBECONFIG=lab.kubeconfig, TEMPORAL_ADDRESS=lab.temporal_server.address)
    await lab.start()
    await inventory.item(ns, "thing", "1")
    await inventory.collect(ns, includedNamespaces=[ns.name, closed.name])
    await table(ns)
    exported = await inventory.export(ns, lab.temporal, databaseSinkRefs=["db"])
    await exported.reaches("Ready", "Exported")
    assert "nothing to do" in (await cli(f"plan -n {ns} --exit-code")).out
    await ns.delete("KollectProfile", "things")
    await exported.reaches("Ready", "TargetDegraded")
    sinks, namespaces = await asyncio.gather(
        cli(f"status kinv/inventory -n {ns}", 3), cli(f"status ktgt/things -n {ns}", 3)
    )
    assert re.search("database/db +Held", sinks.out)
    assert re.search(f"{closed} +LeftOut", namespaces.out)


async def test_a_copy_that_nobody_asked_for_is_explained(home, ns, source, cli, tmp_path):
    served, forgotten = await home.namespaces(2)
    await source(ns, served, name=(name := unique("shared")))
    await served.has("ConfigMap", name)
    answer = await cli(f"status cm/{name} -n {forgotten}")
    assert f"does not go to namespace {forgotten}" in answer.err

    token = await ns.account(allow("get list", "configmaps"), name="tenant")
    await served.grant(f"system:serviceaccount:{ns}:tenant", allow("get", "configmaps"))
    (path := tmp_path / "tenant").write_text(yaml.safe_dump(home.local.kubeconfig_for(token)))
    limited = await cli(f"status cm/{name} -n {served} --kubeconfig {path}")
    assert "Unknown" in limited.out
    assert "does not go" not in limited.err


async def test_a_resync_of_many_says_what_it_skips_and_bears_a_closed_pipe(ns, sync, cli):
    syncs = await asyncio.gather(*(sync(ns, "a", f"b{n}", name=f"s{n}") for n in range(16)))

    client = await Client.connect(cli.env["TEMPORAL_ADDRESS"])

    async def listed():
        return {each.workflow.handle.id for each in syncs} <= {*await client.workflows()}

    await eventually(listed)
    items = (await cli.data(f"resync --all --wait --timeout 0 -n {ns}", 1))["items"]
    assert len(items) == len(syncs)
    assert {item["state"] for item in items} == {"Error", "Skipped"}
    piped = await run("sh", "-c", f"{KUBETEMPO} resync --all -n {ns} | true", env=cli.env)
    assert not piped


async def test_many_are_resynced_and_their_histories_merged(ns, sync, cli, temporal_server):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    long_name = "n" * 250  # its id ends in a hash
    syncs = [await sync(ns, "a", f"b{n}", name=name) for n, name in enumerate(["s", long_name])]
    ids = sorted(each.workflow.handle.id for each in syncs)
    client = await Client.connect(temporal_server.address)

    async def listed():
        return {*ids} <= {*await client.workflows("resourcesync")}

    await eventually(listed)
    waited = await cli(f"resync --all --wait -n {ns}")
    assert [line[:5] for line in waited.out.splitlines()] == ["[1/2]", "[2/2]", "2 wor"]
    for workflow_id in ids:
        assert (await client.status(workflow_id)).last.trigger == "resync"
        assert await client.history(workflow_id, since=datetime.now(UTC)) == []
    total = (await client.status(ids[1])).total
    _, merged, found = await asyncio.gather(
        cli(f"resync {ids[1]}"),
        cli.data(f"history -n {ns} --since 1h"),
        cli.data(f"status {ids[0]}"),
    )
    assert sorted(item["id"] for item in merged["items"]) == ids
    assert found["items"][0]["name"] == long_name

    async def resynced():
        return (await client.status(ids[1])).total > total

    await eventually(resynced)


async def test_text_from_objects_does_not_drive_the_terminal(ns, sync, cli):
    demo = await sync(ns, "a\x1b[2J\x9b\u202e\nforged", "copy")
    await demo.reaches("SourceNotFound")
    await demo.workflow.resync()
    for answer in await asyncio.gather(
        cli(f"status -n {ns}", 3),
        cli(f"status resourcesync/{ns}/sync -o json", 3),
        cli(f"history resourcesync/{ns}/sync"),
    ):
        assert "forged" in answer.out
        assert "\nforged" not in answer.out
        assert answer.out.replace("\n", "").isprintable()


async def test_a_tenant_sees_its_own_namespace(home, ns, sync, cli, tmp_path):
    token = await ns.account(allow("list", "resourcesyncs", "sinker.influxdata.io"))
    await (await sync(ns, "a", "b")).reaches("SourceNotFound")
    (path := tmp_path / "tenant").write_text(
        yaml.safe_dump(home.local.kubeconfig_for(token, ns.name))
    )
    answer = await cli(f"status --kubeconfig {path}", 3)
    assert [line.split()[0] for line in answer.out.splitlines()] == [
        "ID",
        f"resourcesync/{ns}/sync",
    ]
    (warning,) = answer.err.splitlines()
    assert "may not list" in warning
    assert "secrets" in warning


async def test_each_missing_thing_gets_one_line(home, ns, cli, closed_address, tmp_path):
    kubeconfig = home.local.kubeconfig_for("token")
    kubeconfig["clusters"][0]["cluster"]["server"] = f"https://{closed_address}"
    (dead := tmp_path / "dead").write_text(yaml.safe_dump(kubeconfig))
    bare = CommandLine()
    cases = [
        (bare, "status", "cannot use kubeconfig /nonexistent: no such file"),
        (bare, "history resourcesync/a/b", "no Temporal runs here. Start `kubetempo run`"),
        (bare, f"resync --all --temporal-address {closed_address}", "cannot reach Temporal"),
        (cli, f"plan --kubeconfig {dead}", "is unreachable (connection refused)"),
        (cli, f"status resourcesync/{ns}/none", f"ResourceSync {ns}/none does not exist"),
        (cli, f"resync resourcesync/{ns}/none", f"no workflow resourcesync/{ns}/none"),
        (cli, "status cm/\udcff", "is not a workflow id"),
        (cli, "status wodget/w", "the cluster has no kind 'wodget'"),
    ]
    lines = await asyncio.gather(*(command.complaint(words) for command, words, _ in cases))
    for line, (_, _, expected) in zip(lines, cases, strict=True):
        assert expected in line
    await bare("resync", 2)


async def test_the_client_says_when_no_worker_answers(temporal, temporal_server):
    handle = await temporal.start_workflow("idle", id=unique("idle"), task_queue="unserved")
    client = await Client.connect(temporal_server.address)
    for call in (client.status, client.resync_and_wait):
        with pytest.raises(Problem, match="Is kubetempo running") as raised:
            await call(handle.id, timeout=0.2)
        assert raised.value.reason == "NoWorker"
    await handle.terminate()


async def test_the_shell_completes_ids(ns, sync, cli):
    await sync(ns, "a", "b")
    typed = {"COMP_WORDS": f"kubetempo history -n {ns} res", "COMP_CWORD": "4"}
    offered = await run(KUBETEMPO, env=cli.env | typed | {"_KUBETEMPO_COMPLETE": "complete_bash"})
    assert offered.split() == [f"resourcesync/{ns}/sync"]


async def test_help_loads_nothing_heavy():
    finished = await execute(sys.executable, "-X", "importtime", KUBETEMPO, "plan", "--help")
    assert "--filename" in finished.out
    loaded = {line.rpartition("| ")[2].strip().split(".")[0] for line in finished.err.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"temporalio", "aiohttp", "kubetempo", "kubernetes_asyncio"}


async def test_each_cluster_finds_its_own_embedded_temporal(lab, home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    ours, other = (
        CommandLine(XDG_STATE_HOME=tmp_path, KUBECONFIG=cluster.local.kubeconfig)
        for cluster in (lab.cluster, home)
    )
    ns = await lab.cluster.namespace()
    await lab.sync(ns, "a", "b")
    history = f"history resourcesync/{ns}/sync"
    # As in the demo, Temporal is not the controller's child. It takes the usual port first.
    async with local_temporal(tmp_path / "demo", usual_ports=True) as demo:
        controller = await lab.start("run", f"--data-dir={tmp_path / 'data'}", embedded=True)
        ui = re.search(r"ui=(\S+)", controller.process.log.read_text())[1]

        async def answers():
            finished = await execute(KUBETEMPO, *history.split(), env=ours.env)
            return "SourceNotFound" in finished.out and finished.out

        assert f"UI: {ui}/" in await eventually(answers)
        assert "no Temporal runs here for the cluster" in await other.complaint(history)
        await controller.process.stop(0)
        await lab.start("run", f"--temporal-address={demo.address}", embedded=True)
        assert f"UI: {demo.ui}/" in await eventually(answers)
