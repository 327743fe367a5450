"""What a ShareKube has made, found by its labels in the locations that its status records."""

from collections.abc import Iterable

from activities import copies
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Object, is_terminating, name_of, tombstone, uid_of, version_of
from kubetempo.api.sharekube import Location
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Place, Selection
from kubetempo.problems import Problem
from kubetempo.rules.preview import is_made_by, owner_labels


class Stock:
    def __init__(self, view: PreviewView) -> None:
        self.found: dict[Location, dict[str, Object]] = {}
        """By name, for each location that could be listed."""
        self.failures: dict[Location, Problem] = {}
        self._view = view
        self._kept: set[tuple[Location, str]] = set()
        self._stuck: set[Location] = set()

    async def survey(self, locations: Iterable[Location], *, metadata_only: bool = False) -> None:
        async def visit(location: Location) -> None:
            try:
                self.found[location] = await self._list(location, metadata_only)
            except Problem as problem:
                self.failures[location] = problem

        await for_each(dict.fromkeys(locations), visit)

    def keep(self, location: Location, name: str) -> None:
        self._kept.add((location, name))

    async def prune(self) -> None:
        """Remove all that has not been kept."""
        tally, in_use = self._view.tally, {location for location, _ in self._kept}
        for location, problem in self.failures.items():
            if location in self._view.locations and location not in in_use:
                tally.refuse(f"{location.kind}/{location.namespace}", problem)
        unwanted = (
            (location, live)
            for location, objects in self.found.items()
            for name, live in objects.items()
            if (location, name) not in self._kept and not is_terminating(live)
        )
        await for_each(unwanted, lambda entry: self._discard(*entry))

    def unfinished(self) -> tuple[Location, ...]:
        """The recorded locations in which something of ours may be left."""
        in_use = self._stuck | self.failures.keys() | {location for location, _ in self._kept}
        return tuple(location for location in self._view.locations if location in in_use)

    async def remove(self, place: Place, live: Object) -> Object | None:
        lingering = await copies.remove(place, live)
        self.saw(place, version_of(lingering) if lingering else tombstone(uid_of(live)))
        self._view.tally.counts["deleted"] += 1
        return lingering

    def saw(self, place: Place, version: str) -> None:
        self._view.tally.saw(f"copy {place.resource.kind.kind}/{place.name}", version)

    async def _discard(self, location: Location, listed: Object) -> None:
        async def work(afresh: bool) -> None:
            place = await self._view.place(location, name_of(listed))
            live = await place.get() if afresh else listed
            if live and is_made_by(live, self._view.preview):
                await self.remove(place, live)

        subject = f"{location.kind}/{location.namespace}/{name_of(listed)}"
        if not await self._view.tally.attempt(subject, work):
            self._stuck.add(location)

    async def _list(self, location: Location, metadata_only: bool) -> dict[str, Object]:
        preview, client = self._view.preview, await self._view.client(location.kubeconfig_secret)
        labels = ",".join(f"{key}={value}" for key, value in owner_labels(preview).items())
        try:
            resource = await client.discovery.resolve(location.type)
            selection = Selection(client, resource, location.namespace, "", labels, metadata_only)
            return {
                name_of(obj): obj async for obj in selection.items() if is_made_by(obj, preview)
            }
        except Problem as problem:
            # A kind without a definition has no objects, if it is an API server that says so.
            if problem.reason == "UnknownKind" and await client.discovery.resources("v1"):
                return {}
            raise
