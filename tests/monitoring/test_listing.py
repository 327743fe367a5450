"""What Temporal's lists and its UI show of a workflow."""

import asyncio
import json
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import (
    AddSearchAttributesRequest,
    RemoveSearchAttributesRequest,
)
from temporalio.service import RPCError

from kubetempo.contract import SEARCH_ATTRIBUTES, Key, Outcome, State, Status, hint
from kubetempo.echoes import Echoes
from tests.replay.histories import roll_over
from tests.support.waiting import eventually
from watchers import roster
from watchers.signals import Signals
from workflows.details import describe

FAILED = "KubeState IN ('Blocked', 'Failing')"


async def lists(temporal, query, *workflows):
    async def check():
        runs = temporal.list_workflows(f"ExecutionStatus = 'Running' AND {query}")
        with suppress(RPCError):  # the attributes are not registered yet
            assert {run.id async for run in runs} == {w.workflow.handle.id for w in workflows}
            return True

    await eventually(check)


async def test_workflows_are_found_by_kind_namespace_and_state(home, ns, temporal, sync, source):
    here = f"KubeNamespace = '{ns}'"
    shared, demo = await source(ns, await home.namespace()), await sync(ns, "a", "b")
    await lists(temporal, here, shared, demo)
    await lists(temporal, f"{here} AND WorkflowType = 'replication'", shared)
    await lists(temporal, f"{here} AND {FAILED}", demo)
    await ns.create("ConfigMap", "a", data={"k": "0"})
    await lists(temporal, f"{here} AND KubeState = 'Ready'", shared, demo)
    await roll_over(demo.workflow)
    await lists(temporal, f"{here} AND KubeState = 'Ready'", shared, demo)


async def test_a_history_has_one_plain_entry_for_each_pass_and_each_new_state(ns, sync):
    demo = await sync(ns, "a", "b")
    await demo.reaches("SourceNotFound")
    await demo.workflow.resync()
    for value in "123":
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
        await ns.apply(body | {"data": {"k": value}}, "user")
        await ns.has("ConfigMap", "b", data={"k": value})
    await demo.workflow.resync()

    events = (await demo.workflow.handle.fetch_history()).events
    markers = [
        {name: json.loads(value.payloads[0].data) for name, value in details.items()}
        for event in events
        if (details := event.marker_recorded_event_attributes.details)
    ]
    names = [marker["data"]["activity_type"] for marker in markers]
    assert names[0] == "sync: start"
    assert names[-3:] == ["sync: source changed", "sync: source changed", "sync: resync"]
    states = [name for name in names if not name.startswith("sync: ")]
    assert states == ["state: Blocked (SourceNotFound)", "state: Ready (Synced)"]
    kinds = Counter(event.WhichOneof("attributes") for event in events)
    assert kinds["upsert_workflow_search_attributes_event_attributes"] == 2
    assert kinds["workflow_properties_modified_event_attributes"] == 2
    assert markers[0]["result"].keys() == {"state", "reason", "message", "seen"}


def test_a_tenants_text_stays_text_in_the_details():
    outcome = Outcome(State.BLOCKED, "Rejected", "a` [link](x)\n\n# title")
    assert describe(Status(), outcome) == "**Blocked** (Rejected)\n\n`a' [link](x) # title`"


async def remove_attributes(temporal, names):
    request = RemoveSearchAttributesRequest(namespace="default", search_attributes=names)
    await temporal.operator_service.remove_search_attributes(request)


@asynccontextmanager
async def no_room_for_attributes(temporal):
    """Others take every column, ours included."""
    taken = []

    async def take(most):
        with suppress(RPCError):
            for name in (f"Other{len(taken)}" for _ in range(most)):
                types = {name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD}
                await temporal.operator_service.add_search_attributes(
                    AddSearchAttributesRequest(namespace="default", search_attributes=types)
                )
                taken.append(name)

    await take(100)
    await remove_attributes(temporal, SEARCH_ATTRIBUTES)
    await take(len(SEARCH_ATTRIBUTES))
    yield
    await remove_attributes(temporal, taken)


@pytest.fixture
async def split(lab, far, monkeypatch):
    """A worker process, and in this one the watcher's half for one sync, with a quick roll call."""
    monkeypatch.setattr(roster, "_ROLL_CALL_SECONDS", 0.05)
    key, versions = Key("resourcesync", far.name, "sync"), count()
    watcher = SimpleNamespace(feature=key.feature, keys=lambda: [key])
    signals = asyncio.Future()

    async def watch():
        async with asyncio.TaskGroup() as tasks:
            signals.set_result(Signals(lab.temporal, Echoes(), tasks))
            await roster.keep_roster(watcher, lab.temporal, signals.result(), timedelta(0))

    def notice():
        signals.result().send(key, hint("source", f"v{next(versions)}"), urgent=True)

    worker, demo = await lab.start("worker"), await lab.sync(far, "a", "b")
    watching = asyncio.create_task(watch())
    await demo.reaches("SourceNotFound")
    yield SimpleNamespace(worker=worker, demo=demo, notice=notice)
    watching.cancel()


async def counts_blocked(how_many):
    labels = {"feature": "resourcesync", "state": "Blocked"}
    await eventually(
        lambda: REGISTRY.get_sample_value("kubetempo_failing_objects", labels) == how_many
    )


async def test_work_and_metrics_go_on_while_the_attributes_vanish_and_return(lab, far, split):
    temporal, demo = lab.temporal, split.demo
    await lists(temporal, FAILED, demo)
    await counts_blocked(1)
    await demo.workflow.resync()
    async with no_room_for_attributes(temporal):
        await far.create("ConfigMap", "a", data={"k": "1"})
        await demo.workflow.handle.signal("resync")
        await counts_blocked(0)
        await roll_over(demo.workflow)
        await far.delete("ConfigMap", "a")
        split.notice()
        await counts_blocked(1)

        # The time of a change is the watcher's, though another process makes the pass.
        applied, started = "kubetempo_change_applied_seconds", time.monotonic()
        assert await split.worker.metric(f"{applied}_count") == 0
        await far.create("ConfigMap", "a", data={"k": "2"})
        split.notice()
        time.sleep(0.3)  # noqa: ASYNC251, holds the signal back
        await counts_blocked(0)
        assert await split.worker.metric(f"{applied}_count") == 1
        assert 0.3 < await split.worker.metric(f"{applied}_sum") < time.monotonic() - started
    await lists(temporal, f"KubeNamespace = '{far}' AND KubeState = 'Ready'", demo)
    assert split.worker.process.log.read_text().count("cannot filter") == 1
