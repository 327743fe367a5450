"""Rehearses the passes of targets, sinks and inventories. No sink is contacted."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from activities.boundary import run_pass
from activities.inventory.connections import Connections
from activities.inventory.exporting import Exporter
from activities.inventory.passes import InventoryPass
from activities.inventory.probing import check_sink
from activities.inventory.targets import report_target
from activities.sinks.base import Export, Sink
from kubetempo.api.kollect.inventory import Inventory
from kubetempo.api.kollect.sinks import FAMILIES, SinkResource
from kubetempo.api.kollect.target import Target
from kubetempo.collecting.collection import Collection
from kubetempo.collecting.collector import Collector
from kubetempo.concurrency import for_each
from kubetempo.context import Context
from kubetempo.contract import InventoryRequest, Key, Refusal, State
from kubetempo.kube.dryrun import Address, Journal
from kubetempo.rules.inventory.references import references
from kubetempo.rules.inventory.schedule import Job
from workers.commands.output import counted
from workers.commands.plan.steps import Change, Step

_GROUP = "kollect.dev"


class _Unplugged(Sink):
    def __init__(self, *_: object) -> None: ...

    async def probe(self) -> None: ...

    async def export(self, export: Export) -> None: ...

    async def close(self) -> None: ...


class _NoConnections(Connections):
    def _make(self, resource: SinkResource, secrets: Any) -> Sink:
        super()._make(resource, secrets)  # checks the settings, and connects to nothing
        return _Unplugged()


class Inventories:
    def __init__(
        self, context: Context, journal: Journal, tasks: asyncio.TaskGroup, *, only_news: bool
    ) -> None:
        """With `only_news`, a target does not repeat the grants that its status asks for."""
        self.steps: dict[Key, Step] = {}
        self._context = context
        self._journal = journal
        self._collector = Collector(context, tasks)
        self._connections = _NoConnections(context)
        self._server = ""
        self._only_news = only_news

    async def rehearse(self) -> None:
        await self._collect()
        self._server = (await self._context.home.transport.access()).server.rstrip("/")
        catalogs = self._collector.catalogs
        await for_each([*catalogs.targets, *catalogs.cluster_targets], self._target)
        await for_each([sink for family in catalogs.sinks.values() for sink in family], self._sink)
        await for_each([*catalogs.inventories, *catalogs.cluster_inventories], self._inventory)

    async def _collect(self) -> None:
        collector, reviewed = self._collector, asyncio.Event()
        collector.on_review.append(reviewed.set)
        while await reviewed.wait():
            reviewed.clear()
            if problem := collector.catalogs.problem:
                raise problem
            whole = all(c.problem or c.is_complete for c in collector.collections.values())
            if whole and collector.catalogs.are_listed and self._is_settled():
                return

    def _is_settled(self) -> bool:
        """The last catalog may have been listed after the review that has just ended."""
        collector, catalogs = self._collector, self._collector.catalogs
        targets: list[Target] = [*catalogs.targets, *catalogs.cluster_targets]
        inventories: list[Inventory] = [*catalogs.inventories, *catalogs.cluster_inventories]
        active = (t for t in targets if not (t.spec.suspend or t.metadata.deletion_timestamp))
        return all(map(collector.collection, active)) and all(map(collector.table, inventories))

    async def _target(self, target: Target) -> None:
        key, collector = target.key, self._collector
        self._journal.acting.set(key)
        work = report_target(self._context, collector, key)
        step = self.steps[key] = Step.of(key, await run_pass(key, work, self._context.echoes))
        if collection := collector.collection(target):
            await self._note_reads(key, collection)
            everywhere = {key.namespace, *collection.reaches}
            step.rows = sorted(map("/".join, collection.addresses(everywhere)))
            step.left_out = dict(self._ungranted(collection))

    def _ungranted(self, collection: Collection) -> Iterator[tuple[str, Refusal]]:
        reported = collection.recipe.target.observed.ungranted_namespaces or ()
        for name, reach in sorted(collection.reaches.items()):
            if not reach.granted and not (self._only_news and name in reported):
                why = collection.recipe.read_refusal(self._collector.catalogs.namespaces[name])
                yield name, Refusal(why.reason, why.message)

    async def _sink(self, sink: SinkResource) -> None:
        key = sink.key
        self._journal.acting.set(key)
        work = check_sink(self._context, self._connections, key)
        outcome = await run_pass(key, work, self._context.echoes)
        if outcome.state is State.READY:
            outcome = replace(outcome, reason="NotTested", message="its settings are in order")
        self.steps[key] = Step.of(key, outcome)

    async def _inventory(self, inventory: Inventory) -> None:
        key, collector = inventory.key, self._collector
        self._journal.acting.set(key)
        exporter = Exporter(self._context, collector, self._connections)
        work = InventoryPass(exporter, InventoryRequest(key, sinks=None)).run()
        outcome = await run_pass(key, work, self._context.echoes)
        step = self.steps[key] = Step.of(key, outcome)
        if cleared := outcome.counts.get("cleared"):
            note = f"its rows leave {counted(cleared, 'database')}"
            step.changes.append(
                Change("clear", inventory.KIND.kind, key.namespace, key.name, note=note)
            )
        if not (table := collector.table(inventory)):
            return
        for member in table.members:
            await self._note_reads(key, member)
        for name, state in (outcome.sinks or {}).items():
            sink = references(inventory)[name]
            model = FAMILIES[sink.family]
            self._note_read(key, _GROUP, model.PLURAL, sink.namespace, sink.name)
            if state.job and state.job not in (Job.INTERVAL, Job.VERIFY):  # these change nothing
                note = f"{counted(table.rows.count, 'row')} ({state.job})"
                step.changes.append(Change("export", model.KIND.kind, *sink[1:3], note=note))

    async def _note_reads(self, key: Key, collection: Collection) -> None:
        """The collector has read these on the pass's behalf."""
        target, extractor = collection.recipe.target, collection.recipe.extractor
        self._note_read(key, _GROUP, target.PLURAL, target.metadata.namespace, target.metadata.name)
        self._note_read(key, _GROUP, "kollectprofiles", *target.profile)
        scopes = "kollectscopes" if target.NAMESPACED else "kollectclusterscopes"
        self._note_read(key, _GROUP, scopes, target.metadata.namespace)
        for name in collection.reaches:
            self._note_read(key, "", "namespaces", "", name)
        if extractor and not collection.problem:
            resource = await self._context.home.discovery.resolve(extractor.kind)
            for name in collection.reaches if resource.namespaced else [""]:
                self._note_read(key, resource.kind.group, resource.plural, name)

    def _note_read(self, key: Key, *address: str) -> None:
        self._journal.readers[Address(self._server, *address)].add(key)
