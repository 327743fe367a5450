"""A cluster and a Temporal on which a test starts, stops and breaks its own controllers."""

from contextlib import AsyncExitStack

import yaml

from kubetempo import manifests
from kubetempo.api.objects import is_terminating, name_of, namespace_of
from kubetempo.kube.client import Selection
from kubetempo.rules.replication import is_source, replica_source
from tests.support.cluster import kind, unique
from tests.support.previews import preview_maker
from tests.support.replication import source_maker
from tests.support.syncs import sync_maker
from workers.local.controller import local_controller
from workers.local.processes import free_port
from workers.local.temporal import local_temporal
from workers.temporal import connect_temporal

CONTROLLER = "system:serviceaccount:kubetempo:kubetempo"


class Lab:
    def __init__(self, cluster, kubeconfig, folder, stack):
        self.cluster = cluster
        self.kubeconfig = kubeconfig
        self.folder = folder
        self.stack = stack
        self._port = free_port()
        self._temporal_stack = AsyncExitStack()
        stack.push_async_callback(self.stop_temporal)

    async def start_temporal(self):
        """With an empty database, on the same port every time."""
        started = local_temporal(self.folder / "temporal", port=self._port)
        self.temporal_server = await self._temporal_stack.enter_async_context(started)
        self.temporal = await connect_temporal({"target_host": self.temporal_server.address})
        self.sync = sync_maker(self.temporal)
        self.source = source_maker(self.temporal)
        self.share = preview_maker(self.temporal)

    async def stop_temporal(self):
        await self._temporal_stack.aclose()

    async def start(
        self, command="run", *arguments, settings=None, kubeconfig=None, embedded=False
    ):
        if not embedded:
            arguments = (f"--temporal-address={self.temporal_server.address}", *arguments)
        folder, kubeconfig = self.folder / unique(command), kubeconfig or self.kubeconfig
        started = local_controller(folder, kubeconfig, settings or {}, command, *arguments)
        controller = await self.stack.enter_async_context(started)
        self.stack.callback(controller.process.popen.kill)  # sooner than a clean stop
        return controller

    def through(self, proxy):
        """A kubeconfig that reaches the cluster by way of `proxy`."""
        (path := self.folder / "through-proxy").write_text(yaml.safe_dump(proxy.kubeconfig()))
        return path

    async def clear(self):
        """Leave nothing for the next test's controller to work on."""
        admin = self.cluster.admin
        for name in ("ConfigMap", "Secret"):
            resource = await admin.discovery.resolve(kind(name))
            async for obj in Selection(admin, resource, metadata_only=True).items():
                if is_source(obj) or replica_source(obj):
                    await self.cluster.at(namespace_of(obj)).delete(name, name_of(obj))
        for definition in manifests.crds():
            name = definition["spec"]["names"]["kind"]
            async for obj in Selection(admin, await admin.discovery.resolve(kind(name))).items():
                namespace = self.cluster.at(namespace_of(obj))
                await namespace.patch(name, name_of(obj), metadata={"finalizers": None})
                if not is_terminating(obj):
                    await namespace.delete(name, name_of(obj))
