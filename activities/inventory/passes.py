"""One pass of an inventory: which sinks are due, the quick exports, and the status."""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from activities.inventory.cleanup import clean_up
from activities.inventory.exporting import Exporter, Route, is_exporting, note_failure
from activities.inventory.subject import Subject, gone, waiting
from kubetempo import metrics
from kubetempo.api.kollect.inventory import Inventory, KollectInventory, Shard
from kubetempo.api.kollect.sinks import SinkResource
from kubetempo.collecting.table import Table
from kubetempo.contract import InventoryRequest, Key, Outcome, Refusal, SinkState, State, shortened
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.inventory import references as rules
from kubetempo.rules.inventory import schedule, status, unsupported
from kubetempo.rules.inventory.references import Reference
from kubetempo.rules.inventory.rows import Snapshot
from kubetempo.rules.inventory.schedule import Job, Situation

_QUICK_SECONDS = 1.0  # the longest that one sink can hold up the others
_QUICK_ROWS = 500
_SHOWN_SHARDS = 100
_ERROR_LABELS = {"PayloadTooLarge": "payload_too_large", "ScopeSinkDenied": "forbidden"}


class InventoryPass:
    _subject: Subject[Inventory]

    def __init__(self, exporter: Exporter, request: InventoryRequest) -> None:
        self._exporter = exporter
        self._request = request
        self._now = datetime.now(UTC)
        self._states: dict[str, SinkState] = {}
        self._refusals: dict[str, Refusal] = {}
        self._counts: Counter[str] = Counter()
        self._written: list[str] = []
        self._repeats = False
        self._sent: set[str] = set()
        self._put_off: set[str] = set()  # quick exports that wait for their record in the status

    async def run(self) -> Outcome:
        exporter, request = self._exporter, self._request
        if not (subject := await exporter.load(request.key)):
            exporter.connections.forget_inventory(request.key, set())
            return gone(KollectInventory)
        self._subject = subject
        if subject.current.metadata.deletion_timestamp:
            return await clean_up(exporter, subject)
        await subject.record.hold()
        inventory = subject.current
        known = status.restore(inventory.observed) if request.sinks is None else request.sinks
        try:
            if not is_exporting(inventory):
                return await self._halt(Outcome(State.SUSPENDED, "Suspended", "it is suspended"))
            references = rules.references(inventory)
            table = exporter.claim_table(inventory, latest=request.resync)
        except Problem as problem:
            return await self._halt(Outcome.of(problem))
        if table is None:
            return waiting("a target's objects")
        rows = table.rows
        self._states = {name: replace(known.get(name) or SinkState()) for name in references}
        await asyncio.gather(*(self._serve(reference, rows) for reference in references.values()))
        used = {
            Key(SinkResource.FEATURE, each.namespace, each.name, each.family)
            for each in references.values()
        }
        exporter.connections.forget_inventory(request.key, used)
        outcome = await self._report(references, table, rows)
        if outcome.sinks and (due := self._put_off & _started(subject.current)):
            for name in due:
                self._states[name].job = ""
            await asyncio.gather(*(self._serve(references[name], rows) for name in due))
            outcome = await self._report(references, table, rows)
        return outcome

    async def _halt(self, outcome: Outcome) -> Outcome:
        conditions = status.halted(outcome).conditions
        return await self._subject.report(outcome, self._subject.current.observed, conditions)

    async def _serve(self, reference: Reference, rows: Snapshot) -> None:
        """Whatever stands in one sink's way stays that sink's own."""
        name, exporter, inventory = str(reference), self._exporter, self._subject.current
        try:
            async with exporter.route(
                inventory, reference, self._subject.seen, verified=True
            ) as route:
                exporter.check_size(route, rows)
                await self._schedule(route, rows)
        except Exception as error:
            problem = as_problem(error)
            retried = not isinstance(problem, Blocked)
            self._refusals[name] = Refusal(
                problem.reason, shortened(problem.message, 1000), retried
            )
            self._states[name].due_at = None
            metrics.SINK_ERRORS.labels(_ERROR_LABELS.get(problem.reason, "terminal")).inc()

    async def _schedule(self, route: Route, rows: Snapshot) -> None:
        name, inventory, request = str(route.reference), route.inventory, self._request
        if (state := self._states[name]).job:
            return  # a pass follows when it ends
        scope = self._exporter.collector.catalogs.scope(inventory.sink_namespace)
        interval = rules.interval(route.reference, route.resource, inventory, scope)
        situation = Situation(
            self._now,
            interval,
            inventory.metadata.generation,
            route.version,
            not await _has_rows(route, state, rows),
            request.resync,
            request.retry or route.is_new,  # a Secret may have changed during the failed export
        )
        job = schedule.decide(state, situation)
        if job is None and route.is_new and not state.failure:
            job = Job.VERIFY
        self._repeats |= job is Job.INTERVAL
        if job is None:
            metrics.EXPORTS_DEBOUNCED.labels(inventory.KIND.kind).inc()
        elif _is_quick(route, rows, job):
            if name in _started(inventory):
                job = await self._export_quickly(route, rows, job)
            else:
                self._put_off.add(name)
        state = self._states[name]
        if job:
            state.job, state.decided_at, state.started = job, self._now, True
        state.due_at = None if job else schedule.next_due(state, interval)

    async def _export_quickly(self, route: Route, rows: Snapshot, job: Job) -> Job | None:
        """Returns the job that is left, if it was not quick after all."""
        name = str(route.reference)
        state, generation = self._states[name], route.inventory.metadata.generation
        if (lock := self._exporter.lock(self._request.key, name)).locked():
            return job  # behind the export of a workflow that was terminated
        state.started = True
        try:
            async with lock:
                counts = await route.send(rows, state, job, _QUICK_SECONDS)
        except TimeoutError:
            return Job.RETRY
        except Exception as error:
            self._states[name] = note_failure(state, as_problem(error))
            return None
        checksum = await route.fingerprint(rows)  # only now, as it takes as long as there are rows
        self._states[name] = schedule.after_success(
            state, self._now, generation, route.version, job, checksum
        )
        self._sent.add(name)
        if checksum == state.checksum:
            self._counts["unchanged"] += rows.count
        else:
            self._counts.update(counts)
            self._written.append(name)
        return None

    async def _report(
        self, references: dict[str, Reference], table: Table, rows: Snapshot
    ) -> Outcome:
        inventory, states = self._subject.current, self._states
        for name, state in states.items() if self._repeats else ():
            state.debounced = not state.job and name not in self._sent
        outcome, conditions = status.summarise(inventory, states, self._refusals)
        scope = self._exporter.collector.catalogs.scope(inventory.metadata.namespace)
        ignored = unsupported.of_inventory(inventory, scope, self._exporter.context.config)
        conditions[unsupported.CONDITION] = unsupported.verdict(ignored)
        exports = status.sink_exports(inventory, references, states, self._refusals, self._now)
        times = (inventory.observed.last_export_time, *(e.last_export_time for e in exports))
        fields: dict[str, object] = {
            "item_count": rows.count or None,
            "last_export_time": max(filter(None, times), default=None),
            "sink_exports": exports or None,
            "exported_by": "kubetempo",
        }
        if not inventory.NAMESPACED:
            fields |= await _roll_up_fields(table, rows)
            conditions["ExportSucceeded"] = conditions["Ready"] if states else None
        outcome.counts, outcome.fields, outcome.sinks = dict(self._counts), self._written, states
        try:
            await self._subject.report(outcome, inventory.observed, conditions, **fields)
        except Problem as problem:
            outcome = replace(outcome, state=State.FAILING, reason=problem.reason)
            outcome.message = shortened(problem.message)
        stored = self._subject.current
        if stored is not inventory and not stored.observed.exported_by:
            fix = "kubetempo manifests | kubectl apply --server-side --force-conflicts -f -"
            message = f"its CRD is Kollect's, which drops fields of our status. Run: {fix}"
            return await self._halt(Outcome(State.FAILING, "OutdatedCRD", message))
        for name in states.keys() - _started(stored):
            states[name].job = ""
        return outcome


async def _has_rows(route: Route, state: SinkState, rows: Snapshot) -> bool:
    if route.is_new:  # after a restart there is only the checksum to go by
        return bool(state.checksum) and await route.fingerprint(rows) == state.checksum
    return route.held is not None and not any(rows.since(route.held))


def _is_quick(route: Route, rows: Snapshot, job: Job) -> bool:
    if not route.connection.sink.WRITES_FEW_ROWS_QUICKLY:
        return False
    if job is Job.CHANGE and route.held is not None:
        return max(map(len, rows.since(route.held))) <= _QUICK_ROWS
    return job in (Job.NEW, Job.INTERVAL, Job.REFRESH) and rows.count <= _QUICK_ROWS


def _started(inventory: Inventory) -> set[str]:
    """The sinks that a clean-up would know of."""
    return {entry.name for entry in inventory.observed.sink_exports or () if entry.started}


async def _roll_up_fields(table: Table, rows: Snapshot) -> dict[str, object]:
    members = table.members
    shards = await asyncio.to_thread(schedule.shards, rows)
    shown = tuple(
        Shard(
            namespace=namespace,
            item_count=shard.count,
            target_count=sum(namespace in member.reaches for member in members),
            checksum=shard.checksum,
        )
        for namespace, shard in list(shards.items())[:_SHOWN_SHARDS]
    )
    return {
        "target_count": len(members),
        "namespace_shard_count": len(shards),
        "namespace_shards": shown or None,
    }
