"""Brings a preview's copies in line with its list of resources."""

import asyncio
from collections import defaultdict

from activities import copies
from activities.sharekube.permissions import Permissions
from activities.sharekube.stock import Stock
from activities.sharekube.target import prepare_target, read_namespace
from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Kind, Object, is_terminating, version_of
from kubetempo.api.sharekube import MAX_RESOURCES, Following, Needs, Phase
from kubetempo.concurrency import for_each
from kubetempo.kube.previews import Shareable
from kubetempo.problems import Blocked, Problem
from kubetempo.rules import dependencies, grants
from kubetempo.rules import preview as rules
from kubetempo.rules.holders import check_takeover
from kubetempo.rules.paths import SourcePath, removal_path
from kubetempo.rules.preview import Entry


class Copier:
    def __init__(self, view: PreviewView, permissions: Permissions) -> None:
        self._view = view
        self._permissions = permissions
        self._preview = view.preview
        self._stock = Stock(view)
        self._known_locations = view.locations
        self._entries: dict[tuple[Kind, str], Entry] = {}  # by where they land
        self._unresolved: set[str] = set()
        self._removals: defaultdict[Kind, list[SourcePath]] = defaultdict(list)
        self._namespaces: dict[str, asyncio.Task[Object]] = {}
        self._needs = {needs.workload: needs for needs in view.status.dependencies or ()}
        self._copied: set[Entry] = set()

    async def run(self) -> None:
        view = self._view
        self._shareable = await Shareable.discover(view.context.home, view.context.config)
        self._read_spec()
        await prepare_target(view)
        await self._record_locations()
        listed = list(self._entries.values())
        await for_each(listed, self._settle)
        needs = self._add_dependencies(listed)
        await for_each(list(self._entries.values())[len(listed) :], self._settle)
        copied = [entry for entry in self._entries.values() if entry in self._copied]
        roles = await self._permissions.settle(view, self._stock, self._shareable, copied)
        self._keep_unresolved()
        await self._stock.prune()
        view.update(
            copied_resources=tuple(map(str, copied)) or None,
            dynamic_permissions=roles or None,
            dependencies=needs or None,
            locations=self._stock.unfinished(),
        )

    def _read_spec(self) -> None:
        spec = self._preview.spec
        if len(spec.resources) > MAX_RESOURCES:
            raise Blocked("TooManyResources", f"a preview has at most {MAX_RESOURCES} resources")
        for position, rule in enumerate(spec.transformation_rules):
            # A rule may be there to hide something, so a broken one stops all copying.
            try:
                paths = [removal_path(text) for text in rule.remove_fields]
                if not (resources := self._shareable.named(rule.kind)):
                    raise self._shareable.unknown(rule.kind)
            except (ValueError, Problem) as error:
                message = f"spec.transformationRules[{position}]: {error}"
                raise Blocked("InvalidTransformation", message) from None
            for resource in resources:
                self._removals[resource.kind] += paths
        for listed in spec.resources:
            try:
                entry = self._shareable.entry(listed, self._preview)
            except Problem as problem:
                namespace = listed.namespace or self._preview.metadata.namespace
                self._view.tally.refuse(f"{listed.kind}/{namespace}/{listed.name}", problem)
                self._unresolved.add(listed.name)
                continue
            if (first := self._entries.setdefault((entry.kind, entry.name), entry)) != entry:
                message = f"its copy would have the same name as that of {first}. List only one"
                self._view.tally.refuse(str(entry), Blocked("DuplicateName", message))

    async def _record_locations(self) -> None:
        """Find what is there, and before any write record where clean-up will have to look."""
        view, kinds = self._view, [entry.kind for entry in self._entries.values()]
        if self._preview.spec.include_dependencies:
            kinds += [r.kind for r in self._shareable.served if r.kind in dependencies.KINDS]
        wanted = [*map(self._preview.location, dict.fromkeys(kinds))]
        wanted += self._permissions.locations(self._preview)
        await self._stock.survey([*view.locations, *wanted])
        view.update(
            locations=tuple(
                dict.fromkeys([*view.locations, *(w for w in wanted if w in self._stock.found)])
            )
        )
        if view.status.phase in (None, Phase.EXPIRED):
            view.update(phase=Phase.PROCESSING)
        await view.save()
        await view.record.hold()

    def _add_dependencies(self, workloads: list[Entry]) -> tuple[Needs, ...]:
        if not self._preview.spec.include_dependencies:
            return ()
        needs = tuple(self._needs[str(entry)] for entry in workloads if str(entry) in self._needs)
        for entry in rules.needed_entries(needs):
            if not self._shareable.named(entry.kind.kind):
                self._view.tally.refuse(str(entry), self._shareable.unknown(entry.kind.kind))
            else:
                self._entries.setdefault((entry.kind, entry.name), entry)
        return needs

    def _keep_unresolved(self) -> None:
        """An entry whose kind has become unknown may have a copy. A refusal deletes nothing."""
        for location, objects in self._stock.found.items():
            if location == self._preview.location(location.type):
                for name in self._unresolved & objects.keys():
                    self._stock.keep(location, name)

    async def _settle(self, entry: Entry) -> None:
        self._stock.keep(self._preview.location(entry.kind), entry.name)
        await self._view.tally.attempt(str(entry), lambda afresh: self._copy(entry, afresh))

    async def _copy(self, entry: Entry, afresh: bool) -> None:
        preview, stock, location = self._preview, self._stock, self._preview.location(entry.kind)
        if location in stock.failures:
            raise stock.failures[location]
        place = await self._view.place(location, entry.name)
        live = stock.found[location].get(entry.name)
        # In a new location the place is most likely free, and a create finds out if it is not.
        if afresh or (live is None and location in self._known_locations):
            live = await place.get()
        if live:
            stock.saw(place, version_of(live))
        ours = live is not None and rules.is_made_by(live, preview)
        if live and ours and not rules.is_copy_of(live, entry):
            live = await stock.remove(place, live)
        if live and ours and not is_terminating(live):
            self._copied.add(entry)
            if await self._may_stand(entry, live):
                self._view.tally.counts["unchanged"] += 1
                return
        if not (source := await self._read_source(entry)):
            return
        if live and not ours:
            check_takeover(live, str(place), overwrite=False)
        cleaning = self._view.context.config.cleaning
        content = rules.build_copy(source, entry, preview, self._removals[entry.kind], cleaning)
        written = await copies.write(place, content, live, rules.manager_of(preview), ours=True)
        stock.saw(place, version_of(written.obj))
        self._view.tally.wrote(written)
        self._copied.add(entry)
        self._note_needs(entry, source)

    async def _may_stand(self, entry: Entry, live: Object) -> bool:
        """People edit their previews, so by default a copy is made once and then left alone."""
        spec = self._preview.spec
        if spec.sync is Following.CONTINUOUS or rules.awaits_refresh(live, self._preview):
            return False
        unexplored = spec.include_dependencies and str(entry) not in self._needs
        if unexplored and entry.kind not in dependencies.KINDS:
            # From the source: whoever edits the copy must not choose what else is copied.
            self._note_needs(entry, await self._read_source(entry) or {})
        return True

    def _note_needs(self, entry: Entry, source: Object) -> None:
        if self._preview.spec.include_dependencies and entry.kind not in dependencies.KINDS:
            self._needs[str(entry)] = rules.needs_of(entry, source)

    async def _read_source(self, entry: Entry) -> Object | None:
        """`None` only for an optional source that does not exist."""
        view, own = self._view, self._preview.metadata.namespace
        context = view.context
        rules.check_access(self._preview, "Source", entry.namespace)
        grants.check_kind(own, entry.kind, True, context.config)
        if (
            entry.namespace == self._preview.spec.target_namespace
            and not self._preview.spec.target_cluster
        ):
            raise Blocked("SourceIsTarget", "it is in the target namespace itself")
        place = await context.home.place(entry.kind, entry.namespace, entry.name)
        if source := await place.get():
            view.tally.saw(f"source {entry}", version_of(source))
        if entry.namespace != own:
            if entry.namespace not in self._namespaces:
                self._namespaces[entry.namespace] = asyncio.create_task(
                    read_namespace(view, entry.namespace)
                )
            namespace = await self._namespaces[entry.namespace]
            grants.check_read(
                own, namespace, place.resource.qualified, entry.name, source, context.config
            )
        if source is None and not entry.optional:
            raise Blocked(
                "SourceNotFound", "it does not exist, and is copied once it does. Check its name"
            )
        return source
