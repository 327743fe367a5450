"""Brings a preview's copies in line with its list of resources."""

from functools import partial

from activities.sharekube.permissions import Permissions
from activities.sharekube.sources import Sources
from activities.sharekube.stock import Stock
from activities.sharekube.target import prepare_target
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Kind, Object, is_terminating, version_of
from kubetempo.api.sharekube import MAX_RESOURCES, Needs, Phase, SyncMode
from kubetempo.concurrency import for_each
from kubetempo.kube.previews import Shareable
from kubetempo.problems import Blocked, Problem
from kubetempo.rules import dependencies
from kubetempo.rules import preview as rules
from kubetempo.rules.preview import Entry


class Copier:
    def __init__(self, view: PreviewView, shareable: Shareable, changed: set[str] | None) -> None:
        """`changed` names the only sources and copies that may differ, if that is known."""
        self._view = view
        self._shareable = shareable
        self._changed = changed
        self._preview = view.preview
        self._removals = shareable.removals(view.preview)
        self._stock = Stock(view)
        self._sources = Sources(view)
        self._known_locations = view.locations
        self._entries: dict[tuple[Kind, str], Entry] = {}  # by where they land
        self._unresolved: set[str] = set()
        self._needs: dict[str, Needs] = {}
        self._earlier_needs = {needs.workload: needs for needs in view.status.dependencies or ()}
        self._explored: dict[Entry, Object] = {}
        self._copied: set[Entry] = set()

    async def run(self, permissions: Permissions) -> None:
        view, stock, entries = self._view, self._stock, self._entries.values()
        self._read_list()
        await self._prepare_target()
        await stock.survey([*view.locations, *map(view.location, self._kinds())])
        if self._preview.spec.include_dependencies:
            await self._add_dependencies()
        if view.status.phase in (None, Phase.EXPIRED):
            view.update(phase=Phase.PROCESSING)
        await stock.open(map(view.location, self._kinds()))
        # A Pod is refused without its ServiceAccount, and would crash without its settings.
        await for_each((e for e in entries if e.kind in dependencies.KINDS), self._settle)
        await for_each((e for e in entries if e.kind not in dependencies.KINDS), self._settle)
        copied = [entry for entry in entries if entry in self._copied]
        roles = await permissions.settle(view, stock, self._shareable, copied)
        self._freeze_refused()
        await stock.prune()
        view.update(
            copied_resources=tuple(map(str, copied)) or None,
            dynamic_permissions=roles or None,
            dependencies=tuple(self._needs[workload] for workload in sorted(self._needs)) or None,
            locations=stock.unfinished(),
        )

    async def _prepare_target(self) -> None:
        """If it needs a grant, find out which sources do too, so that `plan` lists all at once."""
        view = self._view

        async def try_source(entry: Entry, _afresh: bool) -> None:
            await self._sources.read(entry)

        try:
            await prepare_target(view)
        except Blocked as problem:
            if problem.reason == "NotGranted":
                view.tally.refuse("", problem)
                own = self._preview.metadata.namespace
                foreign = (entry for entry in self._entries.values() if entry.namespace != own)
                await for_each(
                    foreign, lambda e: view.tally.attempt(str(e), partial(try_source, e))
                )
            raise

    def _kinds(self) -> list[Kind]:
        return list(dict.fromkeys(kind for kind, _ in self._entries))

    def _read_list(self) -> None:
        for listed in self._preview.spec.resources:
            try:
                self._add(self._shareable.entry(listed, self._preview))
            except Problem as problem:
                namespace = listed.namespace or self._preview.metadata.namespace
                self._view.tally.refuse(f"{listed.kind}/{namespace}/{listed.name}", problem)
                self._unresolved.add(listed.name)

    def _add(self, entry: Entry) -> None:
        first = self._entries.setdefault((entry.kind, entry.name), entry)
        if first.namespace != entry.namespace:
            message = f"its copy would have the same name as that of {first}. List only one"
            self._view.tally.refuse(str(entry), Blocked("DuplicateName", message))

    async def _add_dependencies(self) -> None:
        tally, listed = self._view.tally, dict(self._entries)
        workloads = [entry for entry in listed.values() if entry.kind not in dependencies.KINDS]
        await for_each(workloads, lambda e: tally.attempt(str(e), partial(self._explore, e)))
        for entry in rules.needed_entries([self._needs[name] for name in sorted(self._needs)]):
            if not self._shareable.named(entry.kind.kind):
                tally.refuse(str(entry), self._shareable.unknown(entry.kind.kind))
            elif (entry.kind, entry.name) not in listed:  # a listed one stands in for it
                self._add(entry)
        if len(self._entries) > MAX_RESOURCES:
            limit = f"a preview has at most {MAX_RESOURCES} objects, dependencies included"
            raise Blocked("TooManyResources", f"{limit}. Split it in two")

    async def _explore(self, workload: Entry, _afresh: bool) -> None:
        """From the source: whoever edits the copy must not choose what else is copied."""
        if earlier := self._earlier_needs.get(str(workload)):
            self._needs[str(workload)] = earlier
            if self._may_stand(workload):
                return
        if content := await self._content(workload):
            self._explored[workload] = content
            self._needs[str(workload)] = rules.needs_of(workload, content)

    async def _content(self, entry: Entry) -> Object | None:
        source, cleaning = await self._sources.read(entry), self._view.context.config.cleaning
        return source and rules.build_copy(source, entry, self._preview, self._removals, cleaning)

    def _freeze_refused(self) -> None:
        """A refusal deletes nothing: no copy whose kind has become unknown, nor what one needs."""
        view, stock = self._view, self._stock
        for location, objects in stock.found.items():
            if location == view.location(location.type):
                for name in self._unresolved & objects.keys():
                    stock.keep(location, name)
        for workload, needs in self._earlier_needs.items():
            if workload in view.tally.refusals or workload.rpartition("/")[2] in self._unresolved:
                self._needs[workload] = needs
                for entry in rules.needed_entries([needs]):
                    stock.keep(view.location(entry.kind), entry.name)

    def _existing_copy(self, entry: Entry) -> Object | None:
        """The metadata of the entry's copy, if the survey found one."""
        found = self._stock.found.get(self._view.location(entry.kind), {}).get(entry.name)
        usable = found and rules.is_copy_of(found, entry) and not is_terminating(found)
        return found if usable else None

    def _may_stand(self, entry: Entry) -> bool:
        """People edit their previews, so by default a copy is made once and then left alone."""
        copy = self._existing_copy(entry)
        if not copy or rules.awaits_refresh(copy, self._preview):
            return False
        return self._preview.spec.sync is SyncMode.ONCE or (
            self._changed is not None
            and self._changed.isdisjoint((entry.source_subject, entry.copy_subject))
        )

    async def _settle(self, entry: Entry) -> None:
        tally, location = self._view.tally, self._view.location(entry.kind)
        self._stock.keep(location, entry.name)
        if copy := self._existing_copy(entry):
            self._copied.add(entry)
        if copy and self._may_stand(entry):
            tally.counts["unchanged"] += 1
            if self._preview.spec.sync is SyncMode.ONCE:  # else its drift is yet to be looked at
                tally.saw(entry.copy_subject, version_of(copy))
        elif str(entry) not in tally.refusals:
            await self._stock.attempt(location, str(entry), partial(self._copy, entry))

    async def _copy(self, entry: Entry, afresh: bool) -> None:
        view, preview = self._view, self._preview
        if not (content := self._explored.pop(entry, None) or await self._content(entry)):
            return
        location = view.location(entry.kind)
        place = await view.place(location, entry.name)
        # In a new location the place is most likely free, and a create finds out if it is not.
        live = await place.get() if afresh or location in self._known_locations else None
        if live:
            view.tally.saw(entry.copy_subject, version_of(live))
            rules.check_ours(live, str(place), preview)
            if not rules.is_copy_of(live, entry):
                live = await self._stock.remove(place, live)
        written = await view.write(place, content, live)
        view.tally.saw(entry.copy_subject, version_of(written.obj))
        self._copied.add(entry)
