"""The activities of a replication: one pass, over a few namespaces or over many."""

import time
from collections.abc import Callable

from activities.boundary import heartbeating, run_pass
from activities.events import announce
from activities.replication.replicas import ReplicaSet
from activities.replication.survey import Survey, TooWide
from activities.tally import Tally, some_of
from kubetempo.api import marks
from kubetempo.api.objects import Object, annotations_of, uid_of, version_of
from kubetempo.context import Context
from kubetempo.contract import (
    FULL_PASS_SUBJECTS,
    HANDED_OVER,
    MAX_REFUSALS,
    FanOut,
    Outcome,
    PassRequest,
    State,
    hint,
    newest,
    shortened,
    subjects,
    version_in,
)
from kubetempo.kube.client import Place
from kubetempo.problems import Problem
from kubetempo.rules.replication import is_source, missing_keys, replica_source

_EVENT_LIFE_SECONDS = 45 * 60  # an API server forgets Events after an hour


class ReplicationActivities:
    def __init__(self, context: Context, new_tally: Callable[[], Tally] = Tally) -> None:
        self._context = context
        self._new_tally = new_tally
        self._resources = {resource.qualified: resource for resource in context.replicated}

    async def replicate(self, request: PassRequest) -> Outcome:
        """A local activity. It hands a pass over to `fan_out` if that turns out to be wide."""
        return await run_pass(request.key, self._pass(request, narrow=True), self._context.echoes)

    async def fan_out(self, request: PassRequest) -> Outcome:
        async with heartbeating():
            return await self.at_any_width(request)

    async def at_any_width(self, request: PassRequest) -> Outcome:
        return await run_pass(request.key, self._pass(request, narrow=False), self._context.echoes)

    async def _pass(self, request: PassRequest, narrow: bool) -> Outcome:
        key, previous = request.key, request.previous
        if not (resource := self._resources.get(key.resource)):
            message = f"{key.resource} is not under `watches` any more; the replicas stay"
            return Outcome(State.GONE, "NotConfigured", message)
        place = Place(self._context.home, resource, key.namespace, key.name)
        source = await place.get()
        if source and replica_source(source):
            source = None  # another source's replica has taken its place
        only = _few_namespaces(request, source)
        try:
            outcome = await self._replicate(place, source, only, request, narrow)
        except TooWide:
            return Outcome(State.READY, HANDED_OVER, "too many namespaces for a local activity")
        except Problem as problem:
            outcome = Outcome.of(problem)
        if source:
            outcome.seen.insert(0, hint("source", version_of(source)))
            await _tell(place, source, outcome, previous, partial=only is not None)
        return outcome

    async def _replicate(
        self,
        place: Place,
        source: Object | None,
        only: set[str] | None,
        request: PassRequest,
        narrow: bool,
    ) -> Outcome:
        previous = request.previous
        suspended = source and annotations_of(source).get(marks.SUSPEND) == "true"
        if source and suspended and is_source(source):
            return Outcome.suspended()
        replicas = ReplicaSet(self._context, place, source, self._new_tally())
        survey = Survey(replicas, narrow)
        known = FanOut()  # about the namespaces that this pass does not look at
        if suspended:
            if await survey.finds_a_replica():
                return Outcome.suspended()
        elif only is not None and previous:
            known = previous.fan_out
            standing = {name: r for name, r in previous.refusals.items() if name not in only}
            replicas.tally.refusals.update(standing)
            await survey.visit(only)
        else:
            await survey.visit_all(_recent_enough(request, source))
        outcome = replicas.tally.outcome("Replicated", f"replicas of {place}")
        if source and is_source(source):
            versions = [version_of(source), *map(version_in, outcome.seen)]
            outcome.fan_out = FanOut(
                source_version=version_of(source),
                newest_version=newest(
                    versions if only is None else [*versions, known.newest_version]
                ),
                wide=known.wide or survey.wide,
                more_refusals=known.more_refusals or len(replicas.tally.refusals) > MAX_REFUSALS,
                missing_keys=_describe_missing_keys(source),
            )
            unlisted = "The last full pass refused more" if known.more_refusals else ""
            sentences = (outcome.message, unlisted, outcome.fan_out.missing_keys)
            outcome.message = shortened(". ".join(filter(None, sentences)))
        elif not outcome.failed:
            outcome.state, outcome.reason = State.GONE, "NotASource" if source else "Deleted"
        return outcome


def _few_namespaces(request: PassRequest, source: Object | None) -> set[str] | None:
    """The namespaces to look at, if the previous pass still speaks for all the others."""
    previous = request.previous
    if request.hints is None or not (source and previous):
        return None
    changed = subjects(request.hints)
    if changed & FULL_PASS_SUBJECTS or previous.fan_out.source_version != version_of(source):
        return None
    few = {subject.rpartition(" ")[2] for subject in changed - {"source"}}
    few |= {name for name, refusal in previous.refusals.items() if refusal.retried}
    # Retried refusals are listed first. So while a listed one is left standing, those that had
    # no room wait for a watch as well, and the outcome cannot pass for a success.
    return None if previous.fan_out.more_refusals and previous.refusals.keys() <= few else few


def _recent_enough(request: PassRequest, source: Object | None) -> str:
    """The version that a cached list of the replicas must have. Empty if a cache will not do.

    What such a list misses, a hint has yet to report, and no write rests on it unconditionally.
    """
    previous, changed = request.previous, subjects(request.hints or ())
    if not (source and is_source(source) and changed == {"source"}):
        return ""
    if not previous or previous.state is not State.READY:
        return ""
    return newest([version_of(source), previous.fan_out.newest_version])


async def _tell(
    place: Place, source: Object, outcome: Outcome, previous: Outcome | None, partial: bool
) -> None:
    """The source is never changed, so its owner learns how things are from Events."""
    uid, now = uid_of(source), outcome.fan_out
    told = previous.fan_out if previous and previous.fan_out.source_uid == uid else FanOut()
    if not (is_source(source) or told.source_uid):
        return  # anyone can forge a replica that points at this object
    if outcome.failed:
        news = previous is None or _grievances(previous) != _grievances(outcome)
        due = news or time.time() - told.told_at > _EVENT_LIFE_SECONDS
    else:
        reshaped = not partial and outcome.counts.keys() & {"created", "deleted", "replaced"}
        recovered = previous and previous.state is not outcome.state
        due = bool(reshaped or recovered)
    now.source_uid, now.told_at = uid, int(time.time()) if due else told.told_at

    events = [outcome] if due else []
    if now.missing_keys and now.missing_keys != told.missing_keys:
        events.append(Outcome(State.BLOCKED, "MissingKeys", now.missing_keys))
    kind = place.resource.kind
    reference = {"apiVersion": kind.api_version, "kind": kind.kind, "name": place.name, "uid": uid}
    for event in events:
        await announce(place.client, place.namespace, reference, event)


def _describe_missing_keys(source: Object) -> str:
    names = some_of(missing_keys(source))
    return names and f"{marks.REPLICATE_KEYS} names what the source lacks: {names}"


def _grievances(outcome: Outcome) -> object:
    return {name: refusal.reason for name, refusal in outcome.refusals.items()} or outcome.message
