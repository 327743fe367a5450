"""What a ShareKube has made, found by its labels in the locations that its status records."""

from collections.abc import Awaitable, Callable, Iterable

from activities import copies
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Object, is_terminating, name_of, tombstone, uid_of, version_of
from kubetempo.api.sharekube import Location
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Place, Selection
from kubetempo.problems import Problem
from kubetempo.rules.preview import copy_subject, is_made_by, owner_labels


class Stock:
    def __init__(self, view: PreviewView) -> None:
        self.found: dict[Location, dict[str, Object]] = {}
        """Metadata by name, for each location that could be listed."""
        self._view = view
        self._failures: dict[Location, Problem] = {}
        self._kept: set[tuple[Location, str]] = set()
        self._stuck: set[Location] = set()

    async def survey(self, locations: Iterable[Location]) -> None:
        async def visit(location: Location) -> None:
            try:
                objects = await list_labelled(self._view, location, metadata_only=True)
                ours = (obj for obj in objects if is_made_by(obj, self._view.preview))
                self.found[location] = {name_of(obj): obj for obj in ours}
            except Problem as problem:
                self._failures[location] = problem

        await for_each(set(locations) - self.found.keys() - self._failures.keys(), visit)

    async def open(self, locations: Iterable[Location]) -> None:
        """Before any write there, record that clean-up has to look in these locations."""
        view, wanted = self._view, list(locations)
        await self.survey(wanted)
        view.add_locations(location for location in wanted if location in self.found)
        await view.save()
        await view.record.hold()

    def check(self, location: Location) -> None:
        """Nothing is written where it could not be found again."""
        if problem := self._failures.get(location):
            raise problem

    async def attempt(
        self, location: Location, subject: str, work: Callable[[bool], Awaitable[None]]
    ) -> bool:
        """As `Tally.attempt`, but once a cluster is silent, the rest do not wait for it in turn."""

        async def guarded(afresh: bool) -> None:
            self.check(location)
            try:
                await work(afresh)
            except Problem as problem:
                if problem.reason == "ClusterUnreachable":
                    self._failures[location] = problem
                raise

        return await self._view.tally.attempt(subject, guarded)

    def keep(self, location: Location, name: str) -> None:
        self._kept.add((location, name))

    async def prune(self) -> None:
        """Remove all that has not been kept."""
        tally, in_use = self._view.tally, {location for location, _ in self._kept}
        for location, problem in self._failures.items():
            if location in self._view.locations and location not in in_use:
                tally.refuse(f"{location.kind}/{location.namespace}", problem)
        everything = [(at, live) for at, objects in self.found.items() for live in objects.values()]
        # By uid, since two kubeconfigs may lead to one cluster.
        kept = {uid_of(live) for at, live in everything if (at, name_of(live)) in self._kept}
        unwanted = (
            (at, live)
            for at, live in everything
            if uid_of(live) not in kept and not is_terminating(live)
        )
        await for_each(unwanted, lambda entry: self._discard(*entry))

    def unfinished(self) -> tuple[Location, ...]:
        """The recorded locations in which something of ours may be left."""
        in_use = self._stuck | self._failures.keys() | {location for location, _ in self._kept}
        return tuple(location for location in self._view.locations if location in in_use)

    async def remove(self, place: Place, live: Object) -> Object | None:
        lingering = await copies.remove(place, live)
        version = version_of(lingering) if lingering else tombstone(uid_of(live))
        self._view.tally.saw(copy_subject(place.resource.kind, place.name), version)
        self._view.tally.counts["deleted"] += 1
        return lingering

    async def _discard(self, location: Location, listed: Object) -> None:
        async def work(afresh: bool) -> None:
            place = await self._view.place(location, name_of(listed))
            live = await place.get() if afresh else listed
            if live and uid_of(live) == uid_of(listed) and is_made_by(live, self._view.preview):
                await self.remove(place, live)

        subject = f"{location.kind}/{location.namespace}/{name_of(listed)}"
        if not await self.attempt(location, subject, work):
            self._stuck.add(location)


async def list_labelled(view: PreviewView, at: Location, *, metadata_only: bool) -> list[Object]:
    """The objects that have the preview's owner labels, whoever made them."""
    client = await view.client(at.kubeconfig_secret)
    labels = ",".join(f"{key}={value}" for key, value in owner_labels(view.preview).items())
    try:
        resource = await client.discovery.resolve(at.type)
        selection = Selection(client, resource, at.namespace, "", labels, metadata_only)
        return [obj async for obj in selection.items()]
    except Problem as problem:
        # A kind without a definition has no objects, if it is an API server that says so.
        if problem.reason == "UnknownKind" and await client.discovery.resources("v1"):
            return []
        raise
