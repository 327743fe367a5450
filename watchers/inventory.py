"""Publishes rows, and signals the inventories, targets and sinks that a change concerns."""

import asyncio
from collections.abc import Collection as Keys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from kubetempo.api.base import CustomResource
from kubetempo.api.kollect.inventory import Inventory
from kubetempo.api.kollect.sinks import SinkResource
from kubetempo.api.objects import SECRET
from kubetempo.collecting.collection import Collection
from kubetempo.collecting.collector import Collector, TableId
from kubetempo.context import Context
from kubetempo.contract import Key, hint
from kubetempo.kube.catalog import Catalog
from kubetempo.kube.informer import Change, Scope
from kubetempo.kube.watches import log_feature
from kubetempo.rules.inventory.references import secrets_of, sink_addresses
from watchers.bursts import Bursts
from watchers.following import Following
from watchers.signals import Signals

_TARGET_STATUS_SECONDS = 5.0
_SINK_FAILURES = (("Degraded", "True"), ("ConnectionVerified", "False"))


@dataclass(frozen=True)
class Roll:
    """The objects of some kinds, which each need a workflow of one type."""

    catalogs: list[Catalog[Any]]

    @property
    def feature(self) -> str:
        return str(self.catalogs[0].model.FEATURE)

    def keys(self) -> Keys[Key] | None:
        live = all(catalog.informer.live for catalog in self.catalogs)
        return [o.key for each in self.catalogs for o in each if o.is_active] if live else None

    def due_for_resync(self) -> Iterable[Key]:
        return ()


class InventoryWatcher:
    def __init__(self, context: Context, collector: Collector, signals: Signals) -> None:
        self._home = context.home
        self._collector = collector
        self._catalogs = catalogs = collector.catalogs
        self._signals = signals
        self._following = Following(context.watches, self._secret_changed)
        self._versions = count()
        self._bursts: dict[TableId, Bursts] = {}
        self._table_states: dict[TableId, object] = {}
        self._target_states: dict[Key, object] = {}
        self._target_figures: dict[Key, object] = {}
        self._recounts: set[Key] = set()
        self.rolls = [
            Roll([catalogs.inventories, catalogs.cluster_inventories]),
            Roll([catalogs.targets, catalogs.cluster_targets]),
            Roll([*catalogs.sinks.values()]),
            Roll([catalogs.tests]),
        ]
        for catalog in (catalog for roll in self.rolls for catalog in roll.catalogs):
            catalog.observers.append(self._object_changed)
        for catalog in catalogs.sinks.values():
            catalog.observers.append(self._sink_changed)
        catalogs.scopes.observers.append(self._scope_changed)
        catalogs.cluster_scopes.observers.append(self._scope_changed)
        catalogs.inventories.health_observers.append(partial(log_feature, "inventories"))
        collector.on_rows = self._rows_changed
        collector.on_collection = self._recount_soon
        collector.on_review.append(self._review)

    def _object_changed(
        self, change: Change, before: CustomResource | None, after: CustomResource | None
    ) -> None:
        if not (obj := after or before):
            return
        if change.initial:
            self._signals.send(obj.key, None, urgent=False)
        else:
            self._signals.send(obj.key, hint("object", change.version), urgent=True)
        if after is None:
            self._signals.forget(obj.key)

    def _sink_changed(
        self, change: Change, before: SinkResource | None, after: SinkResource | None
    ) -> None:
        if not (sink := after or before):
            return
        scopes = {
            f"secret {namespace}/{name}": Scope(self._home, SECRET, namespace, name)
            for namespace, name in (secrets_of(after) if after else ())
        }
        self._following.replace(sink.key, scopes)
        if change.initial or _bearing(before) == _bearing(after):
            return
        for key in self._users(sink.key):
            self._signals.send(key, hint(f"sink {sink.metadata.name}", change.version), urgent=True)
        for target in self._catalogs.targets.within(change.namespace).values():
            self._signals.send(target.key, hint("sinks", change.version), urgent=False)

    def _secret_changed(self, sink: Key, subject: str, version: str, news: bool) -> None:
        for key in (sink, *self._users(sink)):
            self._signals.send(key, hint(subject, version), urgent=news)

    def _scope_changed(self, change: Change, *_: object) -> None:
        concerned = (*self._inventories_in(change.namespace), *self._inventories_in(""))
        for inventory in () if change.initial else concerned:
            self._signals.send(inventory.key, hint("scope", change.version), urgent=True)

    def _inventories_in(self, namespace: str) -> Iterable[Inventory]:
        catalog = self._catalogs.inventories if namespace else self._catalogs.cluster_inventories
        return catalog.within(namespace).values()

    def _users(self, sink: Key) -> Iterator[Key]:
        for inventory in (*self._inventories_in(sink.namespace), *self._inventories_in("")):
            if (sink.resource, sink.namespace, sink.name) in sink_addresses(inventory):
                yield inventory.key

    def _rows_changed(self, id_: TableId) -> None:
        if id_ not in self._bursts:
            self._bursts[id_] = Bursts(partial(self._publish, id_))
        self._bursts[id_].changed()

    def _publish(self, id_: TableId) -> None:
        """Signal only if an export could now come out differently."""
        if not (table := self._collector.tables.get(id_)):
            return
        table.publish()
        problem = self._catalogs.problem or table.problem
        state = (table.revision, table.definition, problem and problem.message, len(table.members))
        settled = problem or table.is_complete
        if settled and (state != self._table_states.get(id_) or table.awaited):
            self._table_states[id_], table.awaited = state, False
            namespace, name = id_
            news = hint("rows", str(next(self._versions)))
            for inventory in self._inventories_in(namespace):
                if name in ("", inventory.metadata.name):
                    self._signals.send(inventory.key, news, urgent=True)

    def _review(self) -> None:
        tables, collections = self._collector.tables, self._collector.collections
        for id_ in (self._table_states.keys() | self._bursts.keys()) - tables.keys():
            self._table_states.pop(id_, None)
            self._bursts.pop(id_, None)
        for id_ in tables:
            if id_ not in self._bursts or not self._bursts[id_].is_waiting or tables[id_].awaited:
                self._publish(id_)
        for key in self._target_states.keys() - collections.keys():
            del self._target_states[key], self._target_figures[key]
        for key, collection in collections.items():
            problem = collection.any_problem
            state = (collection, problem and problem.message, bool(collection.failures))
            settled = problem or collection.is_complete
            if settled and (state != self._target_states.get(key) or collection.awaited):
                self._target_states[key] = state
                self._report(collection)
            elif key in self._target_states:
                self._recount_soon(collection)

    def _recount_soon(self, collection: Collection) -> None:
        """A target's figures can wait, and so cost one pass for many changes."""
        if (key := collection.recipe.target.key) not in self._recounts:
            self._recounts.add(key)
            asyncio.get_running_loop().call_later(_TARGET_STATUS_SECONDS, self._recount, key)

    def _recount(self, key: Key) -> None:
        self._recounts.remove(key)
        collection = self._collector.collections.get(key)
        reported = self._target_figures.get(key)
        if collection and reported and reported != _figures(collection):
            self._report(collection)
            self._collector.update_gauges()

    def _report(self, collection: Collection) -> None:
        key, collection.awaited = collection.recipe.target.key, False
        self._target_figures[key] = _figures(collection)
        self._signals.send(key, hint("rows", str(next(self._versions))), urgent=False)


def _bearing(sink: SinkResource | None) -> object:
    """What others go by. That a new sink has passed its check changes nothing for them."""
    if sink is None:
        return None
    metadata, conditions = sink.metadata, sink.observed.conditions or ()
    failures = [each for each in conditions if (each.type, each.status) in _SINK_FAILURES]
    return metadata.uid, metadata.generation, metadata.annotations, failures


def _figures(collection: Collection) -> object:
    reaches = hash(frozenset(collection.reaches.items()))
    return collection.count, len(collection.failures), reaches
