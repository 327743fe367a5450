"""`kubetempo run`, `watcher` and `worker` as processes."""

import json
import signal
import socket

import aiohttp
import pytest

from kubetempo import manifests
from tests.support.commands import KUBETEMPO, alive, descendants, run
from tests.support.syncs import Sync, sync_maker
from tests.support.waiting import eventually
from workers.local.processes import LOOPBACK, free_port
from workers.temporal import connect_temporal


def log_entries(controller):
    return [json.loads(line) for line in controller.process.log.read_text().splitlines()]


async def test_the_embedded_temporal_keeps_its_history_and_stops_with_the_controller(lab, far):
    async def start():
        arguments = ["--log-format=json", f"--data-dir={lab.folder / 'data'}"]
        controller = await lab.start("run", *arguments, embedded=True)
        (started,) = (e for e in log_entries(controller) if e["event"] == "started Temporal")
        assert started["address"].startswith(LOOPBACK)
        return controller, started, await connect_temporal({"target_host": started["address"]})

    controller, started, temporal = await start()
    assert "<html" in await fetch(started["ui"])
    await far.create("ConfigMap", "a", data={"k": "1"})
    await (await sync_maker(temporal)(far, "a", "b")).reaches("Synced")
    rival = [
        KUBETEMPO,
        "run",
        f"--kubeconfig={lab.kubeconfig}",
        f"--data-dir={lab.folder / 'data'}",
    ]
    assert "another kubetempo is using" in await run(*rival, f"--admin-addr={LOOPBACK}:0", status=1)
    children = await descendants(controller.process.popen.pid)
    await controller.process.stop(grace=30)
    assert controller.process.popen.returncode == 0
    assert children
    assert not await alive(children)
    assert {entry["level"] for entry in log_entries(controller)} == {"info"}

    controller, _, temporal = await start()
    status = await Sync(far, "sync", temporal).workflow.status()
    assert status.passes[0].counts == {"created": 1}
    children = await descendants(controller.process.popen.pid)
    controller.process.popen.send_signal(signal.SIGKILL)

    async def all_gone():
        return not await alive(children)

    await eventually(all_gone)


async def fetch(url):
    async with aiohttp.request("GET", url, raise_for_status=True) as response:
        return await response.text()


async def test_the_admin_server_reports_health_and_metrics(controller, ns, sync):
    await (await sync(ns, "a", "b")).reaches("SourceNotFound")
    assert await controller.get("/live")
    assert await controller.get("/ready")
    assert await controller.metric("kubetempo_api_requests_total", cluster="home", code="404")
    await eventually(lambda: controller.metric("kubetempo_passes_total", state="Blocked"))
    assert ns.name not in await controller.get("/metrics")


async def test_split_processes_share_the_work_and_a_standby_watcher_takes_over(lab, far):
    active = await lab.start("watcher")
    await eventually(lambda: "is the active one" in active.process.log.read_text())
    standby = await lab.start("watcher")
    await far.create("ConfigMap", "a", data={"k": "0"})
    demo = await lab.sync(far, "a", "b")
    for value in range(300):
        await far.patch("ConfigMap", "a", data={"k": str(value)})
    assert 0 < await active.metric("kubetempo_signals_total") <= 30, "they must not pile up"

    worker = await lab.start("worker")
    await far.has("ConfigMap", "b", data={"k": "299"})
    await demo.workflow.resync()
    passes = (await demo.workflow.status()).total
    for value in "abc":
        await far.patch("ConfigMap", "a", data={"k": value})
        await far.has("ConfigMap", "b", data={"k": value})
    assert (await demo.workflow.status()).total == passes + 3, "an echo is no reason for a pass"
    assert await standby.metric("kubetempo_signals_total") == 0

    await lab.start("worker")
    for process in (active.process, worker.process):
        await process.stop(grace=20)
        assert process.popen.returncode == 0
    await far.patch("ConfigMap", "a", data={"k": "later"})
    await far.has("ConfigMap", "b", data={"k": "later"})

    standby.process.popen.kill()
    await far.patch("ConfigMap", "a", data={"k": "after a crash"})
    last = await lab.start("watcher")
    await far.has("ConfigMap", "b", data={"k": "after a crash"})
    await last.process.stop(grace=20)


async def test_syncs_start_when_their_crds_appear(lab, far):
    await lab.cluster.kubectl("delete", "crd", "resourcesyncs.sinker.influxdata.io")
    try:
        controller = await lab.start()
        await eventually(lambda: _failures(controller, at_least=3))
        assert controller.process.log.read_text().count("syncs are off") == 1
    finally:
        for definition in manifests.crds():
            await lab.cluster.install(definition)
    await far.create("ConfigMap", "a", data={"k": "1"})
    await lab.sync(far, "a", "b")
    await far.has("ConfigMap", "b", data={"k": "1"})


async def _failures(controller, at_least):
    return await controller.metric("kubetempo_watch_failures_total") >= at_least


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --kubeconfig=missing", "cannot use kubeconfig missing: no such file"),
        ("run --kubeconfig={config} --context=other", "it has no context named 'other'"),
        ("run --config=missing.yaml", "missing.yaml: No such file or directory"),
        ("run --log-level=loud", "log level 'loud' is not one of"),
        ("run --admin-addr=8080x", "is not HOST:PORT"),
        ("run --admin-addr={taken}", "Choose another --admin-addr"),
        ("worker --kubeconfig={config}", "Pass --temporal-address"),
    ],
)
async def test_a_wrong_start_gets_one_clear_line(lab_kubeconfig, tmp_path, arguments, message):
    with socket.create_server((LOOPBACK, port := free_port())):
        command, *rest = arguments.format(config=lab_kubeconfig, taken=f"{LOOPBACK}:{port}").split()
        environment = {"TEMPORAL_CONFIG_FILE": str(tmp_path / "none"), "SINKER_LOG": "error"}
        admin = f"--admin-addr={LOOPBACK}:0"
        output = await run(
            KUBETEMPO, command, admin, *rest, cwd=tmp_path, env=environment, status=1
        )
    assert message in output
    assert output.count("\n") == 1
