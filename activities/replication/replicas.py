"""Decides and does what one namespace needs: a replica written, removed, let go or refused."""

import asyncio
from dataclasses import dataclass, replace

from activities import copies
from activities.tally import Tally
from kubetempo.api import marks
from kubetempo.api.objects import (
    Object,
    annotations_of,
    is_terminating,
    tombstone,
    uid_of,
    version_of,
)
from kubetempo.context import Context
from kubetempo.kube.client import Place
from kubetempo.problems import Blocked, Problem
from kubetempo.rules import admission, grants
from kubetempo.rules.holders import check_takeover
from kubetempo.rules.replication import (
    Targets,
    build_replica,
    is_source,
    parse_targets,
    replica_source,
)

_UNMARKED = {
    "labels": {marks.REPLICA: None},
    "annotations": dict.fromkeys(
        (marks.REPLICATE_TO, marks.REPLICATE_TO_MATCHING, marks.REPLICA_SOURCE, marks.REPLICA_HASH)
    ),
}


@dataclass(slots=True)
class Site:
    """A namespace, which may not exist, and what it holds under the source's name."""

    name: str
    namespace: Object | None
    live: Object | None = None
    is_read: bool = False


class ReplicaSet:
    def __init__(self, context: Context, place: Place, source: Object | None, tally: Tally) -> None:
        self.source = place
        self.tally = tally
        self.targets = Targets()
        self._config = config = context.config
        self._retain = source is None and config.policy.cascade_deletion == "Retain"
        self._content: Object | None = None  # without a source there is nothing to serve
        self._policed = False
        self._policy_unread = ""
        if source and is_source(source):
            grants.check_kind(place.namespace, place.resource.kind, True, config)
            self.targets = parse_targets(source, config.previews.namespaces)
            self._content = build_replica(source, config.cleaning)

    def is_ours(self, live: Object) -> bool:
        return replica_source(live) == self.source.namespace

    async def prepare(self) -> None:
        """Find out whether the admission policy has vouched for the source's annotations."""
        home, resource, namespace = self.source.client, self.source.resource, self.source.namespace
        if self._content is None or grants.is_trusted(namespace, self._config):
            return
        try:
            places = [
                await home.place(k, "", admission.NAME)
                for k in (admission.POLICY, admission.BINDING)
            ]
            policy, binding = await asyncio.gather(*(place.get() for place in places))
        except Problem as problem:
            if problem.reason == "Forbidden":
                self._policy_unread = problem.message
            elif problem.reason != "UnknownKind":
                raise
            return
        self._policed = admission.polices(
            policy, binding, resource.kind.group, resource.plural, namespace
        )

    async def settle(self, site: Site) -> None:
        place = replace(self.source, namespace=site.name)

        async def work(afresh: bool) -> None:
            live = site.live if site.is_read and not afresh else await place.get()
            if live:
                self._saw(place, version_of(live))
            if self._content and self.targets.holds(site.name, site.namespace):
                await self._serve(site, place, self._content, live)
            elif live and self.is_ours(live) and not is_terminating(live):
                await self._withdraw(place, live)

        await self.tally.attempt(site.name, work)

    async def _serve(self, site: Site, place: Place, content: Object, live: Object | None) -> None:
        if site.namespace is None:
            raise Blocked(
                "NamespaceNotFound", "the namespace does not exist, and is served once it does"
            )
        if is_terminating(site.namespace):
            if site.name in self.targets.names:
                raise Blocked("NamespaceTerminating", "the namespace is being deleted")
            return
        if self._policy_unread and marks.ALLOW_REPLICAS not in annotations_of(site.namespace):
            fix = "`kubetempo manifests --rbac` prints the rights that the controller needs"
            raise Problem("Forbidden", f"{self._policy_unread}; {fix}")
        grants.check_replica(self.source.namespace, site.namespace, self._policed, self._config)
        ours = live is not None and self.is_ours(live)
        if live and not ours:
            check_takeover(live, str(place), self._config.policy.existing_target == "Overwrite")
        written = await copies.write(place, content, live, marks.REPLICA_MANAGER, ours=ours)
        if live and written.action == "replaced":
            self._saw(place, tombstone(uid_of(live)))
        self._saw(place, version_of(written.obj))
        self.tally.wrote(written)

    async def _withdraw(self, place: Place, live: Object) -> None:
        if self._retain:
            self._saw(place, version_of(await copies.unmark(place, live, _UNMARKED)))
            self.tally.counts["retained"] += 1
        else:
            lingering = await copies.remove(place, live)
            self._saw(place, version_of(lingering) if lingering else tombstone(uid_of(live)))
            self.tally.counts["deleted"] += 1

    def _saw(self, place: Place, version: str) -> None:
        self.tally.saw(f"replica in {place.namespace}", version)
