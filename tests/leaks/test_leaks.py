"""Every feature fails in many ways, and then all that kubetempo has said is searched."""

import asyncio
import secrets
from contextlib import suppress

import orjson
import pytest

from kubetempo import manifests
from kubetempo.api.objects import name_of
from kubetempo.kube.client import Selection
from kubetempo.problems import Problem
from tests.leaks.failures import Failures, echo, parrot
from tests.leaks.markers import Markers
from tests.support.cluster import kind
from tests.support.commands import CommandLine
from tests.support.inventory import profile, target
from tests.support.proxy import http_server
from tests.support.syncs import sync_maker
from tests.support.waiting import eventually
from workers.local.git import local_git
from workers.local.postgres import local_postgres
from workers.local.processes import LOOPBACK, free_port

PLANTED = f"planted-{secrets.token_hex(8)}"
COMMANDS = ["status", "status -o json", "history -o json", "plan", "plan -o json"]
CHANNELS = ["histories", "queries", "log", "events", "statuses", "metrics", *COMMANDS]


@pytest.fixture(scope="module")
def markers():
    return Markers()


@pytest.fixture(scope="module")
async def traces(home, controller, temporal_server, temporal, markers, tmp_path_factory):
    ns, other = await home.namespaces(2)
    web_port, echo_port = free_port(), free_port()
    markers.note("the cluster's token", home.local.admin_token)
    async with (
        local_postgres() as postgres,
        local_git(tmp_path_factory.mktemp("git")) as git,
        http_server(parrot, web_port),
        await asyncio.start_server(echo, LOOPBACK, echo_port),
    ):
        url = f"http://{LOOPBACK}:{web_port}"
        try:
            await Failures(ns, other, temporal, markers, url, echo_port, postgres, git).drive()
            await plant_a_leak(ns, temporal, controller)
            cli = CommandLine(
                KUBECONFIG=home.local.kubeconfig, TEMPORAL_ADDRESS=temporal_server.address
            )
            return await gather_traces(ns, temporal, controller) | await ask(cli, ns)
        finally:
            await clear(ns)


async def plant_a_leak(ns, temporal, controller):
    """Names are shown everywhere, so a marker that is used as one must be found everywhere."""
    made = await sync_maker(temporal)(ns, PLANTED, "nowhere", name="planted")
    await made.reaches("SourceNotFound")
    await profile(ns, PLANTED)
    await target(ns, "planted", profileRef=PLANTED)

    async def is_counted():
        return await controller.metric("kollect_collected_objects", profile=PLANTED)

    await eventually(is_counted)


async def custom_objects(ns):
    admin = ns.cluster.admin
    for definition in manifests.crds():
        if definition["spec"]["scope"] == "Namespaced":
            name = definition["spec"]["names"]["kind"]
            resource = await admin.discovery.resolve(kind(name))
            async for obj in Selection(admin, resource, ns.name).items():
                yield name, obj


async def gather_traces(ns, temporal, controller):
    runs = [run async for run in temporal.list_workflows() if f"/{ns}/" in run.id]
    handles = [temporal.get_workflow_handle(run.id, run_id=run.run_id) for run in runs]
    histories = await asyncio.gather(*(handle.fetch_history() for handle in handles))
    # Serialized, an event holds the bytes of its payloads as they are.
    events = (event.SerializeToString() for history in histories for event in history.events)
    return {
        "histories": b"\n".join(events).decode("latin-1"),
        "queries": "\n".join(await asyncio.gather(*map(answers, handles))),
        "log": controller.process.log.read_text(),
        "events": await ns.cluster.kubectl("get", "events", "--all-namespaces", "-o", "json"),
        "statuses": "\n".join([orjson.dumps(o).decode() async for _, o in custom_objects(ns)]),
        "metrics": await controller.get("/metrics"),
    }


async def answers(handle):
    status = await handle.query("status")
    in_the_ui = await handle.query("__temporal_workflow_metadata")
    return f"{orjson.dumps(status).decode()} {in_the_ui}"


async def ask(cli, ns):
    finished = await asyncio.gather(*(cli(f"{words} -n {ns}", status=None) for words in COMMANDS))
    return {words: out + err for words, (_, out, err) in zip(COMMANDS, finished, strict=True)}


async def clear(ns):
    """Or the controller would go on retrying for the rest of the session."""
    async for name, obj in custom_objects(ns):
        with suppress(Problem):  # it has gone already
            await ns.delete(name, name_of(obj))
            await ns.patch(name, name_of(obj), metadata={"finalizers": None})


@pytest.mark.parametrize("channel", CHANNELS)
def test_no_secret_shows(traces, markers, channel):
    assert markers.found_in(traces[channel]) == {}


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_planted_leak_is_found(traces, channel):
    planted = Markers()
    planted.note("planted", PLANTED)
    assert planted.found_in(traces[channel])
