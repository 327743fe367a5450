"""Wires a process together: the watcher, the worker or both."""

import asyncio
import gc
import hashlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import platformdirs
import structlog
from temporalio.client import Client as Temporal
from temporalio.worker import Worker

from activities.inventory import InventoryActivities
from activities.replication import ReplicationActivities
from activities.resourcesync import SyncActivities
from activities.sharekube import PreviewActivities
from kubetempo.client import temporal_settings
from kubetempo.collecting.collector import Collector
from kubetempo.config import Config
from kubetempo.context import Context
from kubetempo.contract import INVENTORY_QUEUE, TASK_QUEUE
from kubetempo.echoes import Echoes
from kubetempo.kube.client import Client
from kubetempo.kube.discovery import Resource
from kubetempo.kube.home import HomeOptions, connect_home
from kubetempo.kube.remote import Remotes
from kubetempo.kube.syncs import Syncs
from kubetempo.kube.transport import Request
from kubetempo.kube.watches import Watches
from kubetempo.problems import Problem
from watchers.inventory import InventoryWatcher
from watchers.replication import ReplicationWatcher
from watchers.resourcesync import SyncWatcher
from watchers.roster import Watcher, keep_roster
from watchers.sharekube import PreviewWatcher
from watchers.signals import Signals
from workers.admin import serve_admin
from workers.lease import Lease, label_own_pod
from workers.local.temporal import local_temporal
from workers.memory import keep_tidy, tune_allocator
from workers.preflight import check_rights, resolve_watches, warn_of_wildcards
from workers.readapi import serve_inventories
from workers.temporal import connect_temporal, new_worker
from workflows import inventory
from workflows.replication import ReplicationWorkflow
from workflows.resourcesync import ResourceSyncWorkflow
from workflows.sharekube import ShareKubeWorkflow

log = structlog.get_logger(__name__)

WORKFLOWS = (ResourceSyncWorkflow, ReplicationWorkflow, ShareKubeWorkflow)
_EXPORTS = 1000  # at once. Most of them wait for a network, and a hung sink must not use them up


@dataclass(kw_only=True)
class Controller:
    config: Config
    config_file: str
    home_options: HomeOptions
    temporal_address: str | None
    admin_address: str
    resync_period: timedelta
    fan_outs: int
    cached_workflows: int
    data_dir: Path | None
    lease_namespace: str | None
    json_log: bool
    watches: bool
    works: bool
    _ready: bool = False

    async def run(self) -> None:
        """Run until cancelled."""
        tune_allocator()
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(serve_admin(self.admin_address, lambda: self._ready))
            home = await stack.enter_async_context(connect_home(self.home_options))
            version = await home.transport.call(Request("reach the cluster", "GET", "/version"))
            server = (await home.transport.access()).server
            log.info("connected to Kubernetes", server=server, version=version.get("gitVersion"))
            replicated = await resolve_watches(home, self.config, self.config_file)
            await check_rights(home, replicated)
            await warn_of_wildcards(home, self.config, self.json_log)
            temporal = await stack.enter_async_context(self._temporal(server))
            gc.freeze()  # what imports left behind never dies, so spare the collector the walk
            if self.works:
                await self._serve(home, temporal, replicated)
            else:
                await label_own_pod(home, active=False)  # a crash may have left the label on
                self._ready = True  # a standby is as ready as it gets
                lease = Lease(home, self.lease_namespace or home.namespace)
                await lease.lead(lambda: self._serve(home, temporal, replicated))

    async def _serve(self, home: Client, temporal: Temporal, replicated: list[Resource]) -> None:
        async with AsyncExitStack() as stack:
            remotes = await stack.enter_async_context(aclosing(Remotes(self.config.egress)))
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            tasks.create_task(keep_tidy())
            # No await until all is wired: every listener must hear the first list.
            watches = Watches(tasks, int(self.config.watch_timeout.total_seconds()))
            context = Context(
                self.config, home, remotes, watches, Syncs(home, watches), Echoes(), replicated
            )
            workers = [self._copying_worker(context, temporal)] if self.works else []
            if self.watches:
                collector = Collector(context, tasks)
                self._watch(context, collector, temporal, tasks)
                exports = InventoryActivities(context, collector)
                stack.push_async_callback(exports.aclose)
                workers.append(
                    new_worker(
                        temporal,
                        inventory.WORKFLOWS,
                        exports.all,
                        INVENTORY_QUEUE,
                        _EXPORTS,
                        self.cached_workflows,
                    )
                )
                if read_api := self.config.inventories.read_api:
                    await stack.enter_async_context(serve_inventories(read_api, home, collector))
                    await label_own_pod(home, active=True)
            await self._work(workers)

    def _watch(
        self, context: Context, collector: Collector, temporal: Temporal, tasks: asyncio.TaskGroup
    ) -> None:
        signals = Signals(temporal, context.echoes, tasks)
        watchers: list[Watcher] = [
            SyncWatcher(context, signals, tasks),
            ReplicationWatcher(context, signals),
            PreviewWatcher(context, signals, tasks),
            *InventoryWatcher(context, collector, signals).rolls,
        ]
        for watcher in watchers:
            tasks.create_task(keep_roster(watcher, temporal, signals, self.resync_period))

    def _copying_worker(self, context: Context, temporal: Temporal) -> Worker:
        replication = ReplicationActivities(context)
        activities = [
            SyncActivities(context).sync,
            replication.replicate,
            replication.fan_out,
            PreviewActivities(context).preview,
        ]
        return new_worker(
            temporal, WORKFLOWS, activities, TASK_QUEUE, self.fan_outs, self.cached_workflows
        )

    async def _work(self, workers: list[Worker]) -> None:
        running = asyncio.gather(*(worker.run() for worker in workers))
        self._ready = True
        log.info("ready")
        try:
            await asyncio.shield(running)
        except RuntimeError as error:
            raise Problem("TemporalRefused", f"the worker cannot run: {error}") from None
        except asyncio.CancelledError:
            self._ready = False
            # Passes that are under way may finish. If Temporal is gone, nothing can be told to it.
            await asyncio.wait([asyncio.create_task(w.shutdown()) for w in workers], timeout=10)
            raise

    @asynccontextmanager
    async def _temporal(self, server: str) -> AsyncIterator[Temporal]:
        settings = temporal_settings(self.temporal_address)
        if settings.get("target_host"):
            yield await connect_temporal(settings)
            return
        if not (self.watches and self.works):
            raise Problem(
                "InvalidConfiguration",
                "a watcher and its workers need a Temporal to share. Pass --temporal-address or "
                "set TEMPORAL_ADDRESS; `kubetempo run` needs neither",
            )
        # One database per cluster, since workflow ids name no cluster.
        folder = hashlib.sha256(server.encode()).hexdigest()[:12]
        data_dir = self.data_dir or platformdirs.user_data_path("kubetempo") / folder
        async with local_temporal(data_dir, on_disk=True, usual_ports=True) as embedded:
            log.info(
                "started Temporal", address=embedded.address, ui=embedded.ui, data=str(data_dir)
            )
            async with embedded.process.supervised():
                yield await connect_temporal({"target_host": embedded.address})
