"""Each fault strikes, lasts for a while, and puts back what an operator would."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from aiohttp import ClientError, web
from temporalio.service import RPCError

from kubetempo import manifests
from kubetempo.problems import Problem
from tests.chaos import model as m
from tests.chaos.stack import PATIENCE, Stack, is_write, persist
from tests.chaos.user import User
from tests.support.brokers import frozen
from tests.support.cluster import crd, unique
from tests.support.proxy import hang_up
from tests.support.waiting import eventually

_AMBUSH_SECONDS = 6  # other faults may keep every write from happening


class Missed(Exception):
    """There was nothing to strike, so the fault does not count."""


@dataclass
class Scene:
    stack: Stack
    user: User
    model: m.Model
    random: Random

    async def linger(self, longest=3.0):
        await asyncio.sleep(self.random.uniform(0.3, longest))

    def some_lines(self):
        return self.random.sample(self.stack.lines, self.random.randint(1, 6))


class Fault(NamedTuple):
    name: str
    strike: Callable
    victims: str
    """One word for each. Faults that share a victim take turns."""
    most: int
    """In one round."""


FAULTS = {}


def fault(victims, most=1):
    def register(strike):
        name = strike.__name__.replace("_", "-")
        FAULTS[name] = Fault(name, strike, victims, most)
        return strike

    return register


@contextmanager
def troubled(lines, trouble):
    with ExitStack() as stack:
        for line in lines:
            line.troubles.append(trouble)
            stack.callback(line.troubles.remove, trouble)
        yield


@asynccontextmanager
async def caught_write(lines, provoke=None, wanted=lambda request, body: True):
    """Holds the next write. Gives its line, and a function that hands it to the API server."""
    caught, over = asyncio.get_running_loop().create_future(), asyncio.Event()

    def ambush(line):
        async def trouble(request, query):
            if not is_write(request) or not wanted(request, await request.read()) or caught.done():
                return None

            async def deliver():
                with suppress(ClientError):
                    (await line.proxy.forward(request, query)).close()

            caught.set_result((line, deliver))
            await over.wait()
            return hang_up(request)

        return trouble

    with ExitStack() as stack:
        stack.callback(over.set)
        for line in lines:
            stack.enter_context(troubled([line], ambush(line)))
        if provoke:
            await provoke()
        if not (await asyncio.wait([caught], timeout=_AMBUSH_SECONDS))[0]:
            raise Missed
        yield caught.result()


@asynccontextmanager
async def caught_export(scene):
    """Holds an export to Postgres before its commit. Gives the new object that it is about."""
    at = _new_item()
    async with scene.stack.table.pausing_exports() as one_waits:
        await scene.user.do(scene.user.write, at)
        try:
            await eventually(one_waits, _AMBUSH_SECONDS)
        except AssertionError:
            await scene.user.do(scene.user.remove, at)
            raise Missed from None
        yield at


def _new_item():
    return m.Address("ConfigMap", m.QUIET, unique("item"))


@fault("workers", most=3)
async def kill_worker(scene):
    await scene.random.choice(scene.stack.workers).end()


@fault("workers", most=3)
async def kill_worker_in_mid_write(scene):
    async with caught_write(scene.stack.workers) as (worker, deliver):
        if scene.random.random() < 0.7:
            await deliver()
        await worker.end()


@fault("workers")
async def freeze_worker_in_mid_write(scene):
    """Its write lands after another worker has taken the workflow over."""
    async with caught_write(scene.stack.workers, wanted=_is_safe_to_delay) as (worker, deliver):
        with frozen(await worker.up()):
            await asyncio.sleep(12)
            await deliver()


def _is_safe_to_delay(request, body):
    """All but the create of a sync's or a preview's copy: see docs/reliability.md."""
    creates = b'"resourceVersion":"1"' in body
    return not creates or request.query["fieldManager"] == "uni-replicator"


@fault("watchers")
async def kill_watcher(scene):
    await (await scene.stack.leader()).end()


@fault("watchers postgres")
async def kill_watcher_in_mid_write(scene):
    leader = await scene.stack.leader()
    async with caught_export(scene) as at:
        await leader.end()
    await scene.user.do(scene.user.remove, at)


@fault("watchers")
async def kill_watcher_after_export(scene):
    """Nothing records the export, and then the rows become what they were before it."""
    leader, user, at = await scene.stack.leader(), scene.user, _new_item()

    def is_status(request, _):
        return f"/{m.QUIET}/kollectinventories/" in request.path

    try:
        async with caught_write([leader], lambda: user.do(user.write, at), is_status):
            await leader.end()
    finally:
        await user.do(user.remove, at)


@fault("watchers")
async def freeze_watcher(scene):
    leader = await scene.stack.leader()
    with frozen(await leader.up()):
        (other,) = (node for node in scene.stack.watchers if node is not leader)
        await eventually(lambda: other.leads, PATIENCE)
        await asyncio.sleep(4)  # for it to export


@fault("watchers postgres")
async def freeze_watcher_in_mid_write(scene):
    """Its open transaction locks a row that its successor has to write, and then to delete."""
    leader = await scene.stack.leader()
    with ExitStack() as stack:
        async with caught_export(scene) as at:
            stack.enter_context(frozen(await leader.up()))
        row = (at.namespace, scene.model.owned[at].uid)
        await _await_row(scene, row, present=True)
        await scene.user.do(scene.user.remove, at)
        await _await_row(scene, row, present=False)


async def _await_row(scene, row, present):
    async def check():
        await asyncio.sleep(0.3)
        held = row in await scene.stack.table.rows()
        assert held == present, f"not converged while a watcher is frozen: row {row}"
        return True

    await eventually(check, PATIENCE)


@fault("watchers workers")
async def restart_one_by_one(scene):
    for node in scene.random.sample(scene.stack.nodes, 5):
        await node.end(signal.SIGTERM)
        await node.up()


@fault("temporal", most=2)
async def kill_temporal(scene):
    await scene.stack.restart_temporal()


@fault("temporal", most=2)
async def kill_temporal_in_mid_write(scene):
    async with caught_write(scene.stack.nodes) as (_, deliver):
        scene.stack.temporal_server.process.popen.kill()
        await deliver()
    await scene.stack.restart_temporal()


@fault("temporal")
async def wipe_temporal(scene):
    await scene.stack.restart_temporal(wipe=True)


@fault("workflows", most=5)
async def terminate_workflow(scene):
    temporal = scene.stack.temporal
    try:
        running = {run.id async for run in temporal.list_workflows("ExecutionStatus = 'Running'")}
        await temporal.get_workflow_handle(scene.random.choice(sorted(running))).terminate()
    except (IndexError, RPCError):
        raise Missed from None


@fault("api")
async def kill_api_server(scene):
    async with scene.stack.steady:
        await persist(scene.stack.cluster.local.restart_api_server)


@fault("api")
async def kill_api_server_in_mid_write(scene):
    local = scene.stack.cluster.local
    async with caught_write(scene.stack.lines) as (_, deliver):
        await scene.stack.steady.acquire()
        delivery = asyncio.create_task(deliver())
        await asyncio.sleep(scene.random.uniform(0, 0.01))
        local.api_server.popen.kill()
        await delivery
    try:
        await persist(local.restart_api_server)
    finally:
        scene.stack.steady.release()


@fault("postgres", most=3)
async def kill_postgres(scene):
    await scene.stack.postgres.kill()
    await scene.linger(2)
    await persist(scene.stack.postgres.start)


@fault("postgres", most=2)
async def kill_postgres_in_mid_write(scene):
    async with caught_export(scene) as at:
        await scene.stack.postgres.kill()
    await scene.user.do(scene.user.remove, at)
    await persist(scene.stack.postgres.start)


@fault("watches", most=3)
async def expire_watches(scene):
    """Events are missed, and the API server refuses to resume from before them."""

    async def from_long_ago(_, query):
        if "watch" in query and "resourceVersion" in query:
            query["resourceVersion"] = "1"

    lines = scene.stack.lines
    with troubled(lines, from_long_ago):
        for line in lines:
            line.proxy.reset_open_responses()
        await scene.linger(2)


@fault("stalls", most=2)
async def stall(scene):
    async def never_answer(*_):
        await asyncio.Future()

    lines = scene.some_lines()
    for line in lines:
        line.proxy.stall_open_responses()
    with troubled(lines, never_answer):
        await scene.linger(2)


@fault("resets", most=4)
async def reset_connections(scene):
    async def reset(request, _):
        return hang_up(request) if scene.random.random() < 0.5 else None

    lines = scene.some_lines()
    for line in lines:
        line.proxy.reset_open_responses()
    with troubled(lines, reset):
        await scene.linger(2)


@fault("answers", most=5)
async def lose_answer_to_write(scene):
    async with caught_write(scene.stack.lines) as (_, deliver):
        await deliver()


@fault("429", most=3)
async def answer_429(scene):
    await _answer(scene, 429, {"Retry-After": "1"})


@fault("500", most=3)
async def answer_500(scene):
    await _answer(scene, 500)


async def _answer(scene, status, headers=None):
    share = scene.random.choice([0.3, 1])

    async def refuse(*_):
        refused = scene.random.random() < share
        return web.Response(status=status, headers=headers) if refused else None

    with troubled(scene.some_lines(), refuse):
        await scene.linger()


@fault("rights", most=2)
async def withdraw_rights(scene):
    """Some verbs of some rules, from the controller or from the other cluster's account."""
    stack, random = scene.stack, scene.random
    roles = [("", "ClusterRole", manifests.NAME)] * 2 + [(m.FAR, "Role", scene.user.far_role)]
    namespace, *role = random.choice(roles)
    place = stack.cluster.at(namespace)
    async with stack.steady:
        rules = (await place.get(*role))["rules"]
        fewer = [r | {"verbs": [v for v in r["verbs"] if random.random() < 0.5]} for r in rules]
        await place.patch(*role, rules=[rule for rule in fewer if rule["verbs"]])
    await scene.linger(6)
    async with stack.steady:
        await place.patch(*role, rules=rules)


@fault("definitions")
async def remove_crd_of_copies(scene):
    model = scene.model

    def forget():
        model.owned = {at: owned for at, owned in model.owned.items() if at.kind != "Widget"}

    await _reinstall(scene, crd("Widget"), forget)
    await scene.user.do(scene.user.write_all, ["Widget"])
    scene.user.missing_kinds.clear()


@fault("definitions")
async def remove_crd_of_feature(scene):
    kind, objects = scene.random.choice(
        [("ShareKube", scene.model.previews), ("ResourceSync", scene.model.syncs)]
    )
    (definition,) = (each for each in manifests.crds() if each["spec"]["names"]["kind"] == kind)
    await _reinstall(scene, definition, objects.clear)
    scene.user.missing_kinds.clear()
    await scene.user.do(scene.user.create_missing)


async def _reinstall(scene, definition, forget):
    stack, name = scene.stack, definition["metadata"]["name"]
    kind, everywhere = definition["spec"]["names"]["kind"], stack.cluster.at("")

    async def is_gone():
        async with stack.steady:
            return await everywhere.get("CustomResourceDefinition", name) is None

    async def is_served():
        async with stack.steady:
            with suppress(Problem):
                await stack.cluster.at(m.HOME).get(kind, "any")
                return True

    async with stack.steady:
        scene.user.missing_kinds.add(kind)
        await everywhere.delete("CustomResourceDefinition", name)
        forget()
        scene.model.note()
    await eventually(is_gone, PATIENCE)
    await scene.linger()
    async with stack.steady:
        await everywhere.create("CustomResourceDefinition", name, spec=definition["spec"])
    await eventually(is_served, PATIENCE)


@fault("token", most=2)
async def rotate_controller_token(scene):
    await scene.user.do(scene.stack.renew_token)


@fault("kubeconfig", most=3)
async def rotate_kubeconfig(scene):
    await scene.user.do(scene.user.rotate_kubeconfig)


@fault("postgres", most=2)
async def rotate_postgres_password(scene):
    await scene.user.do(scene.user.rotate_password)


@fault("git", most=2)
async def rotate_git_token(scene):
    await scene.stack.restart_git()
    await scene.linger(1)
    await scene.user.do(scene.user.store_git_token)
