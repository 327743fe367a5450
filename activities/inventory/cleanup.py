"""A deleted inventory takes its rows out of databases. Files and messages stay, as a record."""

import asyncio

from activities.inventory.exporting import Exporter
from activities.inventory.subject import Subject, waiting
from activities.sinks.base import transient
from kubetempo.api import marks
from kubetempo.api.kollect.inventory import Inventory
from kubetempo.contract import Outcome, SinkState, State, shortened
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.inventory import status
from kubetempo.rules.inventory.references import Reference
from kubetempo.rules.inventory.rows import Snapshot
from kubetempo.rules.inventory.schedule import Job

_SECONDS = 60
# With these there is no way to the table, and as when a ref is removed, the rows stay.
_OUT_OF_REACH = ("SinkNotFound", "ScopeSinkDenied", "SinkNamespaceDenied", "Unsupported")


async def clean_up(exporter: Exporter, subject: Subject[Inventory]) -> Outcome:
    inventory = subject.current
    done = Outcome(State.GONE, "Deleted", "the inventory is deleted", sinks={}, seen=subject.seen)
    if not inventory.has_finalizer:
        return done
    forced, catalogs = inventory.has_flag(marks.ABANDON), exporter.collector.catalogs
    way_out = subject.record.way_out(marks.ABANDON)
    if not catalogs.are_listed and not forced:
        cause = (catalogs.problem or waiting("sinks")).message
        return Outcome(State.DELETING, "Progressing", f"{cause}. {way_out}")
    databases = _databases(inventory)
    cleared = await asyncio.gather(*(_clear(exporter, subject, each, forced) for each in databases))
    failures = {str(each): why for each, why in zip(databases, cleared, strict=True) if why}
    causes = " | ".join(f"{name}: {why.message}" for name, why in failures.items())
    if not forced and (stuck := [p for p in failures.values() if p.reason not in _OUT_OF_REACH]):
        reason = "CleanupTerminal" if any(isinstance(p, Blocked) for p in stuck) else "Progressing"
        outcome = Outcome(State.FAILING, reason, shortened(f"rows remain in {causes}. {way_out}"))
        return await subject.report(outcome, inventory.observed, status.halted(outcome).conditions)
    await subject.record.let_go()
    exporter.connections.forget_inventory(inventory.key, set())
    if failures:
        done.message = shortened(f"{done.message}, but rows may remain in {causes}")
    done.counts = {"cleared": n} if (n := len(databases) - len(failures)) else {}
    return done


def _databases(inventory: Inventory) -> list[Reference]:
    """From the status, which knows where rows went even if the spec has been broken since."""
    observed = inventory.observed
    return [
        Reference(family, entry.namespace or inventory.sink_namespace, name, None, None)
        for entry in observed.sink_exports or ()
        for family, _, name in [entry.name.partition("/")]
        if family == "database" and (entry.started or observed.is_inherited)
    ]


async def _clear(
    exporter: Exporter, subject: Subject[Inventory], reference: Reference, forced: bool
) -> Problem | None:
    try:
        async with (
            asyncio.timeout(5 if forced else _SECONDS),
            exporter.lock(subject.current.key, str(reference)),
            exporter.route(subject.current, reference, subject.seen) as route,
        ):
            await route.send(Snapshot(), SinkState(), Job.NEW, _SECONDS)
    except TimeoutError:
        return transient("the database did not answer in time")
    except Exception as error:
        return as_problem(error)
    return None
