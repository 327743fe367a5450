"""A target's status: what its collection holds, and what it may not read."""

from collections.abc import Iterable
from datetime import UTC, datetime

from activities.inventory.subject import Subject, gone, waiting
from kubetempo.api.kollect.target import KollectClusterTarget, KollectTarget, Target
from kubetempo.collecting.catalogs import Catalogs
from kubetempo.collecting.collection import Collection
from kubetempo.collecting.collector import Collector
from kubetempo.context import Context
from kubetempo.contract import Key, Outcome, State, shortened
from kubetempo.rules.conditions import Verdict, timestamp
from kubetempo.rules.inventory import unsupported

_SHOWN_NAMESPACES = 100


async def report_target(context: Context, collector: Collector, key: Key) -> Outcome:
    model = KollectTarget if key.namespace else KollectClusterTarget
    subject = await Subject[Target].load(context.home, model, key)
    if subject and subject.current.has_finalizer:
        await subject.record.let_go()  # Kollect's. Rows leave with the target and need none
    if subject is None or subject.current.metadata.deletion_timestamp:
        return gone(model)
    target, catalogs = subject.current, collector.catalogs
    conditions = {"SinkReachable": _sinks(catalogs, key.namespace)} if key.namespace else {}
    if target.spec.suspend:
        outcome = Outcome(State.SUSPENDED, "Suspended", "it is suspended, and has no rows")
        fields = _count(target, 0)
    elif not (collection := collector.collection(target)):
        return waiting("profiles and scopes")
    elif collection.any_problem or collection.is_complete:
        outcome, fields = _describe(target, collection)
        conditions |= _notes(collection, catalogs)
    else:
        collection.awaited = True
        return waiting("its objects")
    ready = Verdict(outcome.state is State.READY, outcome.reason, outcome.message)
    degraded = None if ready.holds else ready._replace(holds=True)
    verdicts = {"Ready": ready, "Synced": ready, "Degraded": degraded} | conditions
    return await subject.report(outcome, target.observed, verdicts, **fields)


def _describe(target: Target, collection: Collection) -> tuple[Outcome, dict[str, object]]:
    reaches, extractor = collection.reaches, collection.recipe.extractor
    error = collection.first_failure
    fields: dict[str, object] = {
        "matched_namespaces": _shown(reaches),
        "effective_namespaces": _shown(n for n, r in reaches.items() if r.in_scope and r.granted),
        "ungranted_namespaces": _shown(n for n, r in reaches.items() if not r.granted),
        "active_resource_rules": len(target.spec.resource_rules) or None,
        "extraction_failures": len(collection.failures) or None,
        "last_extraction_error": error,
    }
    if problem := collection.any_problem:
        # The count stays, since it tells a later process that there are rows to lose.
        fields |= {} if collection.had_rows else _count(target, 0)
        return Outcome(State.BLOCKED, problem.reason, shortened(problem.message)), fields
    fields |= _count(target, collection.count)
    if error:
        message = f"some objects have no row. {error}. Correct the path, or make it optional"
        return Outcome(State.BLOCKED, "ExtractionFailed", shortened(message)), fields
    assert extractor
    hidden = ", without the data" if extractor.hides_data else ""
    return Outcome(State.READY, "Collecting", f"collecting {extractor.kind}{hidden}"), fields


def _count(target: Target, count: int) -> dict[str, object]:
    if count == target.observed.collected_count:
        return {}
    return {"collected_count": count, "collected_count_updated_at": timestamp(datetime.now(UTC))}


def _notes(collection: Collection, catalogs: Catalogs) -> dict[str, Verdict | None]:
    recipe, granted = collection.recipe, None
    if names := sorted(name for name, reach in collection.reaches.items() if not reach.granted):
        refusal = recipe.read_refusal(catalogs.namespaces[names[0]])
        message = f"it matches namespaces that it may not read, such as {', '.join(names[:5])}"
        granted = Verdict(False, refusal.reason, f"{message}: {refusal.message}")
    ignored = unsupported.verdict(unsupported.of_profile(recipe.profile))
    return {"Granted": granted, unsupported.CONDITION: ignored}


def _sinks(catalogs: Catalogs, namespace: str) -> Verdict | None:
    sinks = [s for catalog in catalogs.sinks.values() for s in catalog.within(namespace).values()]
    failing = [sink for sink in sinks if sink.observed.condition("Degraded")]
    if failing:
        return Verdict(False, "SinkUnreachable", f"see {min(map(str, failing))}")
    if sinks:
        return Verdict(True, "SinksReachable", "no sink in this namespace has failed its check")
    return Verdict(True, "NoSinksInNamespace", "there is no sink in this namespace")


def _shown(names: Iterable[str]) -> tuple[str, ...] | None:
    return tuple(sorted(names)[:_SHOWN_NAMESPACES]) or None
