"""Two watchers and three workers, and every server that they need. All of it may be broken."""

import asyncio
import itertools
import secrets
import shutil
import signal
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime

import yaml

from kubetempo.kube.transport import Request
from kubetempo.problems import Problem
from tests.chaos.sinks import GitJournal, PostgresJournal
from tests.support.cluster import running_cluster, unique
from tests.support.proxy import proxy_to
from tests.support.waiting import eventually
from workers.local.controller import install, local_controller
from workers.local.git import local_git
from workers.local.postgres import local_postgres
from workers.local.processes import free_port
from workers.local.temporal import local_temporal
from workers.temporal import connect_temporal

PATIENCE = 150
"""Seconds. A retry may be a minute away, and the machine may be busy."""

_WIDGETS = {"apiVersion": "test.kubetempo.dev/v1", "resources": ["widgets"]}
_RESOURCES = [{"apiVersion": "v1", "resources": ["configmaps", "secrets"]}, _WIDGETS]
SETTINGS = {
    "watches": _RESOURCES,
    "syncResources": [_WIDGETS],
    "previews": {"resources": _RESOURCES},
    "inventories": {"resources": _RESOURCES},
    "watchTimeout": "4s",
}


class Line:
    """A proxy to the API server. Each of its `troubles` may answer a request, or pass it on."""

    def __init__(self, name, proxy):
        self.name = name
        self.proxy = proxy
        self.troubles = []
        self.writes = 0
        proxy.intercept = self._intercept

    async def _intercept(self, request, query):
        self.writes += is_write(request)
        for trouble in list(self.troubles):
            if (answer := await trouble(request, query)) is not None:
                return answer
        return None


def is_write(request):
    return request.method != "GET" and not any(
        word in request.path for word in ("/leases", "/events", "reviews")
    )


class Node(Line):
    """A process that is started again whenever it ends, as a kubelet would."""

    def __init__(self, name, proxy, folder):
        super().__init__(name, proxy)
        self.folder = folder / name
        self.kubeconfig = folder / f"{name}.kubeconfig"
        self.process = None
        """`None` while it starts."""
        self.may_start = asyncio.Event()
        self.may_start.set()

    async def supervise(self, temporal_address):
        # No periodic resync, which would make up for a change that was lost.
        flags = [f"--temporal-address={temporal_address}", "--resync-period=0"]
        flags += ["--log-level=kubetempo=debug,warn"]
        command = self.name.partition("-")[0]
        for life in itertools.count():
            await self.may_start.wait()
            started = local_controller(
                self.folder / str(life), self.kubeconfig, SETTINGS, command, *flags
            )
            with suppress(Problem):  # it does not start without its cluster or its rights
                async with started as controller:
                    self.process = controller.process
                    try:
                        while self.is_up:
                            await asyncio.sleep(0.1)
                    finally:
                        self.process = None
                        controller.process.popen.kill()
                continue
            await asyncio.sleep(2)

    @property
    def is_up(self):
        return self.process is not None and self.process.popen.poll() is None

    @property
    def leads(self):
        return self.is_up and "the active one" in self.process.log.read_text()

    async def up(self):
        await eventually(lambda: self.is_up, PATIENCE)
        return self.process

    async def end(self, how=signal.SIGKILL):
        process = await self.up()
        process.popen.send_signal(how)
        await eventually(lambda: process.popen.poll() is not None, PATIENCE)


class Stack:
    def __init__(self, folder, exits):
        self.folder = folder
        self.steady = asyncio.Lock()
        """Held while the API server is down, so that the fate of a user's write is always known."""
        self._exits = exits
        self._temporal_port, self._git_port = free_port(), free_port()
        self._temporal_exit, self._git_exit = AsyncExitStack(), AsyncExitStack()

    async def start(self):
        enter = self._exits.enter_async_context
        await enter(self._temporal_exit)
        await enter(self._git_exit)
        self.cluster, self.postgres, *_ = await asyncio.gather(
            enter(running_cluster(self.folder / "cluster")),
            enter(local_postgres()),
            self._start_temporal(),
            self.restart_git(),
        )
        self.temporal = await connect_temporal({"target_host": self.temporal_server.address})
        self.table = PostgresJournal(self.postgres.dsn)
        self.files = GitJournal(self.git.repository)
        await asyncio.gather(install(self.cluster.local, SETTINGS), self.table.create())
        names = ["watcher-0", "watcher-1", "worker-0", "worker-1", "worker-2"]
        self.nodes = [Node(n, await enter(proxy_to(self.cluster)), self.folder) for n in names]
        self.watchers, self.workers = self.nodes[:2], self.nodes[2:]
        self.far = Line("the other cluster", await enter(proxy_to(self.cluster)))
        self.lines = [*self.nodes, self.far]
        self._revoke = None
        await self.renew_token()
        for node in self.nodes:
            task = asyncio.create_task(node.supervise(self.temporal_server.address))
            self._exits.push_async_callback(_cancel, task)

    def record(self, event):
        """For whoever has to explain a failure from the processes' logs."""
        with (self.folder / "timeline.log").open("a") as timeline:
            print(f"{datetime.now(UTC):%H:%M:%S.%f}", event, file=timeline)

    async def all_up(self):
        await eventually(lambda: all(node.is_up for node in self.nodes), PATIENCE)

    async def leader(self):
        def only_one():
            leading = [node for node in self.watchers if node.leads]
            return len(leading) == 1 and leading[0]

        return await eventually(only_one, PATIENCE)

    async def issue_token(self, namespace, account):
        """A token, and a function that revokes it."""
        place, name = self.cluster.at(namespace), unique("token")
        await place.create("Secret", name)
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}
        request = Request("issue a token", "POST", path, body={"spec": spec})
        issued = await self.cluster.admin.transport.call(request)
        return issued["status"]["token"], lambda: place.delete("Secret", name)

    async def renew_token(self):
        """The controller's own."""
        if self._revoke:
            await self._revoke()
        token, self._revoke = await self.issue_token("kubetempo", "kubetempo")
        for node in self.nodes:
            draft = node.kubeconfig.with_suffix(".new")
            draft.write_text(yaml.safe_dump(node.proxy.kubeconfig(token, "kubetempo")))
            draft.replace(node.kubeconfig)

    async def restart_temporal(self, *, wipe=False):
        self.temporal_server.process.popen.kill()
        await self._temporal_exit.aclose()
        if wipe:
            shutil.rmtree(self.folder / "temporal")
        await persist(self._start_temporal)

    async def restart_git(self):
        """With a new token."""
        await self._git_exit.aclose()
        started = local_git(self.folder / "git", port=self._git_port, token=secrets.token_hex())
        self.git = await self._git_exit.enter_async_context(started)

    async def _start_temporal(self):
        started = local_temporal(self.folder / "temporal", on_disk=True, port=self._temporal_port)
        self.temporal_server = await self._temporal_exit.enter_async_context(started)


async def persist(start):
    """What a killed server leaves behind may be in its successor's way for a moment."""
    for _ in range(20):
        with suppress(Problem):
            return await start()
        await asyncio.sleep(0.5)
    return await start()


async def _cancel(task):
    task.cancel()
    await asyncio.wait([task])


@asynccontextmanager
async def running_stack(folder):
    async with AsyncExitStack() as exits:
        stack = Stack(folder, exits)
        await stack.start()
        yield stack
