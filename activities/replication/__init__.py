"""The activities of a replication: one pass, over a few namespaces or over many."""

import time

from temporalio import activity

from activities.boundary import heartbeating, run_pass
from activities.events import announce
from activities.replication.replicas import ReplicaSet
from activities.replication.survey import Survey, TooWide
from kubetempo.api import marks
from kubetempo.api.objects import Object, annotations_of, uid_of, version_of
from kubetempo.context import Context
from kubetempo.contract import (
    HANDED_OVER,
    MAX_REFUSALS,
    FanOut,
    Outcome,
    PassRequest,
    State,
    hint,
    subjects,
)
from kubetempo.kube.client import Place
from kubetempo.problems import Problem
from kubetempo.rules.replication import is_source, missing_keys, replica_source

_EVENT_LIFE_SECONDS = 45 * 60  # an API server forgets Events after an hour


class ReplicationActivities:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._resources = {resource.qualified: resource for resource in context.replicated}

    @activity.defn
    async def replicate(self, request: PassRequest) -> Outcome:
        """A local activity. It hands a pass over to `fan_out` if that turns out to be wide."""
        return await run_pass(request.key, self._pass(request, narrow=True), self._context.echoes)

    @activity.defn
    async def fan_out(self, request: PassRequest) -> Outcome:
        async with heartbeating():
            work = self._pass(request, narrow=False)
            return await run_pass(request.key, work, self._context.echoes)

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
            outcome = await self._replicate(place, source, only, previous, narrow)
        except TooWide:
            return Outcome(State.READY, HANDED_OVER, "too many namespaces for a local activity")
        except Problem as problem:
            outcome = Outcome.of(problem)
        if source:
            outcome.seen.insert(0, hint("source", version_of(source)))
            await self._tell(place, source, outcome, previous, partial=only is not None)
        return outcome

    async def _replicate(
        self,
        place: Place,
        source: Object | None,
        only: set[str] | None,
        previous: Outcome | None,
        narrow: bool,
    ) -> Outcome:
        if source and annotations_of(source).get(marks.SUSPEND) == "true":
            return Outcome.suspended()
        replicas = ReplicaSet(self._context, place, source)
        survey = Survey(replicas, narrow)
        if only is not None and previous:
            standing = {name: r for name, r in previous.refusals.items() if name not in only}
            replicas.tally.refusals.update(standing)
            await survey.visit(only)
        else:
            await survey.visit_all()
        outcome = replicas.tally.outcome("Replicated", f"replicas of {place}")
        if source and is_source(source):
            if absent := missing_keys(source):
                names = ", ".join(absent[:5])
                outcome.message += f". {marks.REPLICATE_KEYS} names what it lacks: {names}"
            wide = survey.wide or bool(only is not None and previous and previous.fan_out.wide)
            outcome.fan_out = FanOut(version_of(source), wide)
        elif not outcome.failed:
            outcome.state, outcome.reason = State.GONE, "NotASource" if source else "Deleted"
        return outcome

    async def _tell(
        self,
        place: Place,
        source: Object,
        outcome: Outcome,
        previous: Outcome | None,
        partial: bool,
    ) -> None:
        """The source is never changed, so its owner learns how things are from Events."""
        told_at = previous.fan_out.told_at if previous else 0
        if outcome.failed:
            news = previous is None or _grievances(previous) != _grievances(outcome)
            due = news or time.time() - told_at > _EVENT_LIFE_SECONDS
        else:
            reshaped = not partial and outcome.counts.keys() & {"created", "deleted", "replaced"}
            recovered = previous and previous.state is not outcome.state
            due = bool(reshaped or recovered)
        if due:
            kind = place.resource.kind
            reference = {"apiVersion": kind.api_version, "kind": kind.kind, "name": place.name}
            await announce(
                place.client, place.namespace, reference | {"uid": uid_of(source)}, outcome
            )
        outcome.fan_out.told_at = int(time.time()) if due else told_at


def _few_namespaces(request: PassRequest, source: Object | None) -> set[str] | None:
    """The namespaces to look at, if the previous pass still speaks for all the others."""
    previous = request.previous
    if request.hints is None or not (source and previous) or len(previous.refusals) >= MAX_REFUSALS:
        return None
    if previous.fan_out.source_version != version_of(source):
        return None
    hinted = {subject.rpartition(" ")[2] for subject in subjects(request.hints) - {"source"}}
    return hinted | {name for name, refusal in previous.refusals.items() if refusal.retried}


def _grievances(outcome: Outcome) -> object:
    return {name: refusal.reason for name, refusal in outcome.refusals.items()} or outcome.message
