"""Keeps a collection for each target and a table for each inventory."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable

from kubetempo import metrics
from kubetempo.api.base import CustomResource
from kubetempo.api.kollect.inventory import Inventory, KollectClusterInventory
from kubetempo.api.kollect.target import Target
from kubetempo.api.objects import labels_of
from kubetempo.collecting.accounts import Account
from kubetempo.collecting.catalogs import Catalogs
from kubetempo.collecting.collection import Address, Collection
from kubetempo.collecting.table import Table
from kubetempo.context import Context
from kubetempo.contract import Key
from kubetempo.kube.informer import Change
from kubetempo.problems import Blocked
from kubetempo.rules.inventory.recipe import Recipe
from kubetempo.rules.selectors import read_selector, selects

TableId = tuple[str, str]
"""A namespace and no name, or the name of a cluster inventory and no namespace."""


class Collector:
    def __init__(self, context: Context, tasks: asyncio.TaskGroup) -> None:
        self.catalogs = catalogs = Catalogs(context.home, context.watches)
        self.collections: dict[Key, Collection] = {}
        self.tables: dict[TableId, Table] = {}
        self.on_rows: Callable[[TableId], None] = lambda _: None
        """A table has something to publish."""
        self.on_collection: Callable[[Collection], None] = lambda _: None
        self.on_review: list[Callable[[], None]] = []
        """Anything but single rows may have changed."""
        self._context = context
        self._tasks = tasks
        self._running: dict[Key, tuple[object, asyncio.Task[None]]] = {}
        self._accounts: defaultdict[str, Account] = defaultdict(Account)
        self._roll_ups: list[TableId] = []
        self._unsettled = asyncio.Event()
        for catalog in catalogs.shaping_rows:
            catalog.observers.append(self._definition_changed)
        catalogs.namespace_observers.append(self._namespace_changed)
        catalogs.health_observers.append(self._unsettled.set)
        metrics.COLLECTED_ITEMS.set_function(lambda: sum(self._rows_by_profile().values()))
        metrics.INVENTORY_ITEMS.set_function(
            lambda: sum(t.rows.count for t in self.tables.values())
        )
        tasks.create_task(self._run())

    def table(self, inventory: Inventory) -> Table | None:
        """`None` until the watch has caught up with the inventory."""
        table = self.tables.get(table_id(inventory))
        current = table and (inventory.NAMESPACED or table.definition == _definition(inventory))
        return table if current else None

    def collection(self, target: Target) -> Collection | None:
        """Likewise."""
        found = self.collections.get(target.key)
        return found if found and _definition(found.recipe.target) == _definition(target) else None

    def row_changed(self, collection: Collection, address: Address) -> None:
        if own := collection.recipe.target.metadata.namespace:
            concerned = [(own, "")]
        else:
            concerned = [(address[0], ""), *self._roll_ups]
        for id_ in concerned:
            if table := self.tables.get(id_):
                table.touch(address)
                self.on_rows(id_)
        self.on_collection(collection)

    def state_changed(self, _: Collection) -> None:
        self._unsettled.set()

    def account(self, namespace: str) -> Account:
        return self._accounts[namespace]

    def update_gauges(self) -> None:
        metrics.COLLECTED_OBJECTS.clear()
        for labels, count in self._rows_by_profile().items():
            metrics.COLLECTED_OBJECTS.labels(*labels).set(count)

    def _definition_changed(
        self, _: Change, before: CustomResource | None, after: CustomResource | None
    ) -> None:
        if before is None or _definition(before) != _definition(after):
            self._unsettled.set()

    def _namespace_changed(self, name: str) -> None:
        if name not in self.catalogs.namespaces:
            self._accounts.pop(name, None)
        for collection in self.collections.values():
            collection.namespace_changed(name)
        if self._roll_ups:
            self._unsettled.set()

    async def _run(self) -> None:
        while await self._unsettled.wait():
            self._unsettled.clear()
            if self.catalogs.are_listed:
                self._settle_collections()
                self._settle_tables()
                self.update_gauges()
            for observer in self.on_review:
                observer()
            await asyncio.sleep(0.01)  # a review looks at everything, so let changes gather

    def _settle_collections(self) -> None:
        catalogs, context = self.catalogs, self._context
        everyone: list[Target] = [*catalogs.targets, *catalogs.cluster_targets]
        targets = {
            t.key: t for t in everyone if not (t.spec.suspend or t.metadata.deletion_timestamp)
        }
        outdated = self._running.keys() - targets.keys()
        for key in outdated:
            del self.collections[key]
            self._running.pop(key)[1].cancel()
        for key, target in targets.items():
            parts = (target, catalogs.profiles.get(*target.profile), catalogs.scope(key.namespace))
            version = tuple(map(_definition, parts))
            if (running := self._running.get(key)) and running[0] == version:
                continue
            old = self.collections.get(key)
            had_rows = old.had_rows if old else bool(target.observed.collected_count)
            new = Collection(Recipe(*parts, context.config), catalogs.namespaces, self, had_rows)
            self.collections[key] = new
            task = self._tasks.create_task(new.run(context.home, context.watches))
            self._running[key] = (version, task)
            if running:
                running[1].cancel()  # after the new one has started, which keeps the watch open

    def _settle_tables(self) -> None:
        catalogs = self.catalogs
        by_namespace: defaultdict[str, list[Collection]] = defaultdict(list)
        for key in sorted(self.collections, key=lambda key: key.name):
            by_namespace[key.namespace].append(self.collections[key])
        inventories: list[Inventory] = [*catalogs.inventories, *catalogs.cluster_inventories]
        wanted = {table_id(inventory): inventory for inventory in inventories}
        self.tables = {id_: self.tables.get(id_) or Table() for id_ in wanted}
        self._roll_ups = [id_ for id_ in wanted if not id_[0]]
        unreadable = catalogs.targets.unreadable | catalogs.cluster_targets.unreadable
        for (namespace, name), inventory in wanted.items():
            table = self.tables[namespace, name]
            causes = (cause for (where, _), cause in unreadable.items() if where in (namespace, ""))
            table.fault = next((Blocked("TargetDegraded", cause) for cause in causes), None)
            if isinstance(inventory, KollectClusterInventory):
                self._define_roll_up(table, inventory, by_namespace[""])
            else:
                table.namespaces = frozenset([namespace])
                table.candidates = by_namespace[namespace] + by_namespace[""]

    def _define_roll_up(
        self, table: Table, inventory: KollectClusterInventory, collections: list[Collection]
    ) -> None:
        spec, table.definition = inventory.spec, _definition(inventory)
        try:
            namespaces, targets = map(
                read_selector, (spec.namespace_selector, spec.target_selector)
            )
        except ValueError as error:
            table.fault = Blocked("InvalidInventory", f"a selector is not valid: {error}")
            return
        if missing := set(spec.target_refs) - self.catalogs.cluster_targets.within("").keys():
            message = f"there is no KollectClusterTarget {min(missing)}. Correct spec.targetRefs"
            table.fault = Blocked("NoTargets", message)
        known = self.catalogs.namespaces
        listed = known.keys() & spec.namespaces if spec.namespaces else known
        table.namespaces = frozenset(n for n in listed if selects(namespaces, labels_of(known[n])))
        table.one_row_per_object = spec.dedupe == "byResourceUID"
        table.candidates = [
            collection
            for collection in collections
            if (target := collection.recipe.target.metadata).name in spec.target_refs
            or (not spec.target_refs and selects(targets, target.labels))
        ]

    def _rows_by_profile(self) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        for collection in self.collections.values():
            if profile := collection.recipe.profile:
                gvk = profile.spec.target_gvk
                labels = (profile.metadata.name, f"{gvk.group}/{gvk.version}/{gvk.kind}")
                counts[labels] += collection.count
        return counts


def table_id(inventory: Inventory) -> TableId:
    namespace = inventory.metadata.namespace
    return (namespace, "") if namespace else ("", inventory.metadata.name)


def _definition(obj: CustomResource | None) -> object:
    """All about an object that shapes rows. Its status does not."""
    if obj is None:
        return None
    metadata = obj.metadata
    marks = {k: v for k, v in metadata.annotations.items() if k.startswith("kollect.dev/")}
    return (metadata.uid, metadata.generation, metadata.labels, marks)
