"""Checks that an inventory's rows may go to a sink, and sends them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from activities.inventory.connections import Connection, Connections
from activities.inventory.subject import Subject
from activities.sinks.base import Export, transient
from kubetempo import metrics
from kubetempo.api import marks
from kubetempo.api.kollect.inventory import Inventory, KollectClusterInventory, KollectInventory
from kubetempo.api.kollect.sinks import FAMILIES, SinkResource
from kubetempo.collecting.collector import Collector
from kubetempo.collecting.table import Table
from kubetempo.context import Context
from kubetempo.contract import ExportRequest, Hint, Key, Outcome, SinkState, State
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.inventory import references as rules
from kubetempo.rules.inventory.payload import envelope_size
from kubetempo.rules.inventory.references import Reference
from kubetempo.rules.inventory.rows import Snapshot
from kubetempo.rules.inventory.schedule import (
    Job,
    after_success,
    fingerprint,
)
from kubetempo.rules.inventory.selection import check_reference

_EXPORT_SECONDS = 120
_SECONDS_PER_ROW = 0.005


@dataclass(frozen=True)
class Route:
    """From an inventory to a sink that may have its rows."""

    inventory: Inventory
    reference: Reference
    resource: SinkResource
    connection: Connection

    @property
    def version(self) -> str:
        return f"{self.inventory.metadata.uid[:8]}/{self.connection.version}"

    @property
    def held(self) -> Snapshot | None:
        return self.connection.holds.get(self.inventory.key)

    @property
    def is_new(self) -> bool:
        """This process has not sent anything along it yet."""
        return self.inventory.key not in self.connection.holds

    async def fingerprint(self, rows: Snapshot) -> str:
        roll_up = not self.inventory.NAMESPACED
        return await asyncio.to_thread(fingerprint, rows, self.reference.family, roll_up=roll_up)

    async def send(
        self, rows: Snapshot, state: SinkState, job: Job, seconds: float
    ) -> dict[str, int]:
        """Returns how many rows were written and deleted."""
        metadata, holds, key = self.inventory.metadata, self.connection.holds, self.inventory.key
        before, holds[key] = self.held, None
        export = Export(
            namespace=metadata.namespace or "cluster",
            name=metadata.name,
            generation=metadata.generation,
            at=datetime.now(UTC),
            rows=rows,
            previous=before if job is Job.CHANGE else None,
            sequence=f"{metadata.uid}/{state.exported_at}",
        )
        with metrics.EXPORT_SECONDS.labels(self.resource.spec.type).time():
            async with asyncio.timeout(seconds):
                sink = self.connection.sink
                await (sink.verify if job is Job.VERIFY else sink.export)(export)
        holds[key] = rows
        metrics.EXPORT_BYTES.labels(self.resource.spec.type).inc(rows.size)
        return _counts(before, rows)


class Exporter:
    def __init__(self, context: Context, collector: Collector, connections: Connections) -> None:
        self.context = context
        self.collector = collector
        self.connections = connections
        self._locks: WeakValueDictionary[tuple[Key, str], asyncio.Lock] = WeakValueDictionary()

    async def load(self, key: Key) -> Subject[Inventory] | None:
        model = KollectInventory if key.namespace else KollectClusterInventory
        return await Subject[Inventory].load(self.context.home, model, key)

    def lock(self, inventory: Key, sink: str) -> asyncio.Lock:
        """Held from before the inventory is read, so that no export can follow its clean-up."""
        return self._locks.setdefault((inventory, sink), asyncio.Lock())

    def claim_table(self, inventory: Inventory, *, latest: bool = False) -> Table | None:
        """Publish its rows if they are whole. While they are being listed, ask for a signal."""
        catalogs = self.collector.catalogs
        if problem := catalogs.problem:
            raise problem
        if isinstance(inventory, KollectClusterInventory) and (ref := inventory.spec.profile_ref):
            where = ref.namespace or inventory.sink_namespace
            check_reference(catalogs.scope(""), "ScopeNamespaceDenied", "its profile", where)
        if (table := self.collector.table(inventory)) is None:
            return None
        if problem := table.problem:
            raise problem
        if not table.publish(single_rows=latest or inventory.observed.is_inherited):
            table.awaited = True
            return None
        _protect_inheritance(inventory, table)
        return table

    def _find_sink(self, inventory: Inventory, reference: Reference) -> SinkResource:
        catalogs = self.collector.catalogs
        rules.check_scope(reference, catalogs.scope(inventory.metadata.namespace))
        if not (resource := catalogs.sinks[reference.family].get(*reference[1:3])):
            kind = FAMILIES[reference.family].KIND.kind
            message = f"there is no {kind} {reference.namespace}/{reference.name}. Check the name"
            raise Blocked("SinkNotFound", message)
        return resource

    @asynccontextmanager
    async def route(
        self,
        inventory: Inventory,
        reference: Reference,
        seen: list[Hint],
        *,
        verified: bool = False,
    ) -> AsyncIterator[Route]:
        """With `verified`, not to a sink that has failed its connection test."""
        resource = self._find_sink(inventory, reference)
        if verified and (test := resource.verification) and test.status == "False":
            raise Blocked("SinkUnreachable", test.message)
        async with self.connections.use(resource, seen) as connection:
            yield Route(inventory, reference, resource, connection)

    def check_size(self, route: Route, rows: Snapshot) -> None:
        inventory, highest = route.inventory, self.context.config.inventories.max_export_bytes
        own = route.reference.max_bytes or inventory.spec.max_export_bytes or highest
        longest_time = datetime.max.replace(tzinfo=UTC)
        if envelope_size(rows, inventory.metadata.generation, longest_time) > min(own, highest):
            whose = "maxExportBytes" if own < highest else "the controller's maxExportBytes"
            raise Blocked(
                "PayloadTooLarge",
                f"the payload is over {min(own, highest)} bytes. Collect fewer objects or "
                f"attributes, or raise {whose}",
            )

    async def run(self, request: ExportRequest) -> Outcome:
        """One export, of the rows as they are now. Everything is checked again."""
        state = replace(request.state, job="")
        async with self.lock(request.key, request.sink):
            with suppress(Blocked):  # the next pass reports it
                if ready := await self._wait_for_rows(request.key):
                    inventory, rows = ready
                    if reference := rules.references(inventory).get(request.sink):
                        async with self.route(inventory, reference, []) as route:
                            self.check_size(route, rows)
                            return await self._export(route, rows, state, Job(request.state.job))
        message = "things have changed since this was decided"
        return Outcome(State.WAITING, "Superseded", message, sinks={request.sink: state})

    async def _wait_for_rows(self, key: Key) -> tuple[Inventory, Snapshot] | None:
        """A list may have begun since the pass. Giving up then would lose a resync."""
        while (subject := await self.load(key)) and is_exporting(subject.current):
            if table := self.claim_table(subject.current):
                return subject.current, table.rows
            await asyncio.sleep(0.25)
        return None

    async def _export(self, route: Route, rows: Snapshot, state: SinkState, job: Job) -> Outcome:
        name, generation = str(route.reference), route.inventory.metadata.generation
        if job in (Job.CHANGE, Job.VERIFY) and (state.generation, state.version) != (
            generation,
            route.version,
        ):
            job = Job.NEW
        decided_at = state.decided_at or datetime.now(UTC)
        checksum = await route.fingerprint(rows)
        if job is Job.VERIFY and checksum != state.checksum:
            job = Job.NEW
        await asyncio.to_thread(lambda: rows.checksum)  # so that no sink does it on the event loop
        seconds = _EXPORT_SECONDS + rows.count * _SECONDS_PER_ROW
        try:
            counts = await route.send(rows, state, job, seconds)
        except Exception as error:
            late = transient(f"the export did not finish in {seconds:.0f} s")
            problem = late if isinstance(error, TimeoutError) else as_problem(error)
            return replace(Outcome.of(problem), sinks={name: note_failure(state, problem)})
        done = after_success(state, decided_at, generation, route.version, job, checksum)
        done = state if job is Job.VERIFY else done
        counts = {"unchanged": rows.count} if checksum == state.checksum else counts
        message = f"{name} has {rows.count} rows"
        return Outcome(State.READY, "Exported", message, counts, sinks={name: done})


def is_exporting(inventory: Inventory) -> bool:
    paused = inventory.spec.suspend or inventory.has_flag(marks.SUSPEND)
    return not paused and not inventory.metadata.deletion_timestamp


def note_failure(state: SinkState, problem: Problem) -> SinkState:
    passing = not isinstance(problem, Blocked)
    metrics.SINK_ERRORS.labels("transient" if passing else "terminal").inc()
    return state.failed(problem.message, datetime.now(UTC), passing=passing)


def _protect_inheritance(inventory: Inventory, table: Table) -> None:
    """Kollect read every namespace. Rows must not vanish because nobody has granted them yet."""
    had, has = inventory.observed.item_count or 0, table.rows.count
    for member in table.members if inventory.observed.is_inherited and has < had else ():
        if ungranted := sorted(name for name, reach in member.reaches.items() if not reach.granted):
            table.awaited = True
            raise Blocked(
                "NotGranted",
                f"Kollect exported {had} rows and {has} may be read, so nothing is exported. "
                f"{member.recipe.target} lacks grants for {', '.join(ungranted[:5])}: its status "
                "has the command. Or narrow it with includedNamespaces",
            )


def _counts(before: Snapshot | None, rows: Snapshot) -> dict[str, int]:
    if before is None:
        return {"written": rows.count}
    removed, added = rows.since(before)
    deleted = len({row[:5] for row in removed} - {row[:5] for row in added})
    return {action: n for action, n in (("written", len(added)), ("deleted", deleted)) if n}
