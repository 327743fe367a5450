"""The workflow contract, and what a change costs."""

import asyncio
import base64
import hashlib
from itertools import count

from temporalio.api.enums.v1 import EventType

from tests.support.cluster import b64
from tests.support.commands import run
from tests.support.syncs import end
from tests.support.waiting import eventually
from workflows.loop import KEPT_PASSES, MAX_HISTORY_EVENTS


async def test_the_temporal_cli_triggers_a_pass_that_the_history_explains(
    ns, sync, temporal_server
):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b", name="demo")
    await demo.reaches("Synced")
    cli = [temporal_server.program, "workflow", "--address", temporal_server.address]
    await run(*cli, "signal", "-w", f"resourcesync/{ns}/demo", "--name", "resync")

    async def resynced():
        return (await demo.workflow.status()).last.trigger == "resync"

    await eventually(resynced)
    history = await demo.workflow.history_text()
    assert "Pass: resync" in history
    assert f"ConfigMap {ns}/b follows ConfigMap {ns}/a" in history
    metadata = await run(*cli, "metadata", "-w", f"resourcesync/{ns}/demo")
    assert "**Ready** (Synced)" in metadata


async def test_status_lists_the_passes_that_mattered_with_names_and_no_values(ns, controller, sync):
    demo = await sync(ns, end("a", "Secret"), end("b", "Secret"))
    await demo.reaches("SourceNotFound")
    await demo.workflow.resync()
    await ns.create("Secret", "a", data={"tls.key": b64("first-marker"), "same": b64("x")})
    await demo.reaches("Synced")
    await ns.patch("Secret", "a", data={"tls.key": b64("second-marker")})
    await ns.has("Secret", "b", data={"tls.key": b64("second-marker"), "same": b64("x")})
    await demo.workflow.resync()

    status = await demo.workflow.status()
    waiting, created, updated = status.passes
    assert (waiting.reason, waiting.repeats > 1) == ("SourceNotFound", True)
    assert created.counts == {"created": 1}
    assert (updated.trigger, updated.fields) == ("source changed", ["data['tls.key']"])
    assert (status.last.trigger, status.last.counts) == ("resync", {"unchanged": 1})
    traces = await demo.workflow.history_text() + controller.process.log.read_text()
    for value in (b"first-marker", b"second-marker"):
        for form in (
            value.decode(),
            base64.b64encode(value).decode(),
            hashlib.sha256(value).hexdigest(),
        ):
            assert form not in traces


async def test_a_change_costs_one_pass_and_three_requests(home, remote, ns, far, sync):
    token = await far.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]})
    await ns.kubeconfig_secret("far", remote.local.kubeconfig_for(token, far.name))
    for name, target, there in (("near", "b", ns), ("far", end("b", secret="far"), far)):
        await ns.create("ConfigMap", name, data={"k": "0"})
        demo = await sync(ns, name, target, name=name)

        async def edit(value, name=name, there=there):
            await ns.patch("ConfigMap", name, data={"k": value})
            await there.has("ConfigMap", "b", data={"k": value})

        await edit("warm")
        await there.patch("ConfigMap", "b", data={"k": "drift"})
        await there.has("ConfigMap", "b", data={"k": "warm"})  # so the target's watch is up
        await demo.workflow.resync()
        before, marks = (
            (await demo.workflow.status()).total,
            (home.audit.mark(), remote.audit.mark()),
        )
        for value in range(10):
            await edit(str(value))
        assert (await demo.workflow.status()).total == before + 10
        requests = home.audit.since(marks[0]) + remote.audit.since(marks[1])
        verbs = [
            r.verb for r in requests if r.namespace in (ns.name, far.name) and r.verb != "watch"
        ]
        assert sorted(verbs) == ["get"] * 20 + ["patch"] * 10


async def test_watches_do_not_grow_with_syncs(home, remote, controller, ns, sync):
    async def add_syncs(how_many):
        for _ in range(how_many):
            here, there = await home.namespace(), await remote.namespace()
            await here.kubeconfig_secret(
                "far", remote.local.kubeconfig_for(remote.local.admin_token)
            )
            await here.create("ConfigMap", "a", data={"k": "1"})
            await sync(here, "a", end("b", secret="far", namespace=there))
            await there.has("ConfigMap", "b")
            await there.delete("ConfigMap", "b")
            await there.has("ConfigMap", "b")
        return await controller.metric("kubetempo_watches")

    assert await add_syncs(1) >= await add_syncs(10) > 0


async def test_no_change_is_lost_and_status_survives_when_histories_roll_over(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "0"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    runs = set()
    for value in map(str, count(1)):
        await ns.patch("ConfigMap", "a", data={"k": value})
        await asyncio.gather(demo.workflow.resync(), demo.workflow.handle.signal("changed"))
        assert (await ns.get("ConfigMap", "b"))["data"] == {"k": value}
        described = await demo.workflow.handle.describe()
        assert described.history_length < MAX_HISTORY_EVENTS + 50
        runs.add(described.run_id)
        if len(runs) == 3:
            break
    status = await demo.workflow.status()
    assert len(status.passes) == KEPT_PASSES
    assert status.total > int(value)


async def test_retries_back_off_on_timers_that_a_change_cuts_short(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "not base64!"})
    demo = await sync(ns, "a", end("b", "Secret"))

    async def timers():
        events = (await demo.workflow.handle.fetch_history()).events
        started = (e for e in events if e.event_type == EventType.EVENT_TYPE_TIMER_STARTED)
        return [e.timer_started_event_attributes.start_to_fire_timeout.seconds for e in started]

    async def waits_a_minute():
        await demo.workflow.resync()
        return 60 in await timers()

    await demo.reaches("Rejected")
    await eventually(waits_a_minute)
    assert (await timers()) == sorted(await timers())
    assert "Retry after Rejected" in await demo.workflow.history_text()
    await ns.patch("ConfigMap", "a", data={"k": b64("1")})
    await ns.has("Secret", "b", data={"k": b64("1")}, timeout=20)


async def test_a_terminated_workflow_comes_back_and_rewrites_nothing(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await demo.workflow.resync()
    before = await ns.get("ConfigMap", "b"), await demo.get()
    await demo.workflow.handle.terminate()
    await demo.workflow.state("RUNNING")
    await demo.workflow.resync()
    assert (await ns.get("ConfigMap", "b"), await demo.get()) == before


async def test_a_status_or_finalizer_that_somebody_edits_is_restored(ns, sync):
    await ns.create("ConfigMap", "a", data={"k": "1"})
    demo = await sync(ns, "a", "b")
    await demo.reaches("Synced")
    await (await ns.place("ResourceSync", "sync")).merge({"status": {"conditions": None}}, "status")
    await demo.reaches("Synced")
    await ns.patch("ResourceSync", "sync", metadata={"finalizers": None})

    async def has_finalizer():
        return (await demo.get())["metadata"].get("finalizers")

    await eventually(has_finalizer)


async def test_workflows_that_do_not_fit_in_memory_go_on_where_they_were(lab, far):
    await lab.start("run", "--cached-workflows=100")
    await far.create("ConfigMap", "a", data={"k": "1"})
    syncs = [await lab.sync(far, "a", f"b{n}", name=f"s{n}") for n in range(120)]
    for each in syncs:
        await each.reaches("Synced")
    await far.patch("ConfigMap", "a", data={"k": "2"})
    for n, each in enumerate(syncs):
        await far.has("ConfigMap", f"b{n}", data={"k": "2"})
        assert (await each.workflow.status()).total >= 2, "it remembers its first pass"


async def test_an_edit_that_a_separate_watcher_takes_for_an_echo_is_repaired(lab, far):
    await asyncio.gather(lab.start("watcher"), lab.start("worker"))
    await far.create("ConfigMap", "a", data={"k": "1", "other": "1"})
    demo = await lab.sync(far, "a", "b", ("data.k", "data.k"))
    await demo.reaches("Synced")
    await far.patch("ConfigMap", "a", data={"other": "2"})  # so the awaited write never comes

    async def has_looked():
        return "source" in (await demo.workflow.status()).last.trigger

    await eventually(has_looked)
    await far.patch("ConfigMap", "b", data={"k": "damaged"})
    await far.has("ConfigMap", "b", data={"k": "1"})
