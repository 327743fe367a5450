"""Rehearses the passes of syncs, replications and previews, until nothing more would change."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from activities.replication import ReplicationActivities
from activities.resourcesync import SyncActivities
from activities.sharekube import PreviewActivities
from activities.tally import Tally
from kubetempo.api import marks
from kubetempo.api.objects import SECRET, kind_of, name_of, namespace_of
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.api.sharekube import ShareKube
from kubetempo.concurrency import for_each
from kubetempo.context import Context
from kubetempo.contract import Key, PassRequest
from kubetempo.kube.client import Selection
from kubetempo.kube.discovery import Resource
from kubetempo.kube.dryrun import Address, Journal, Write
from kubetempo.rules.merging import differences
from kubetempo.rules.paths import format_keys
from workers.commands import names
from workers.commands.plan.steps import HIDDEN, Change, Field, Step

MAX_ROUNDS = 50
_SECRET_FIELDS = ("data", "stringData")


class Copies:
    def __init__(self, context: Context, journal: Journal) -> None:
        self.steps: dict[Key, Step] = {}
        self._context = context
        self._journal = journal
        self._began: dict[Key, int] = {}  # how long the journal was

    async def rehearse(self) -> bool:
        """A write to what another pass has read repeats that pass. Returns whether that ended."""
        due = await self._everything()
        for _ in range(MAX_ROUNDS):
            start = len(self._journal.writes)
            await for_each(sorted(due, key=lambda key: key.workflow_id), self._make_pass)
            if not (due := set(self._woken(start))):
                break
        await self._collect_changes()
        return not due

    async def _everything(self) -> set[Key]:
        home, informer = self._context.home, self._context.syncs.informer

        async def replications(resource: Resource) -> set[Key | None]:
            listed = Selection(home, resource, metadata_only=True).items()
            return {names.replication_of(resource, obj) async for obj in listed}

        async def previews() -> set[Key | None]:
            listed = Selection(home, names.resource_of(ShareKube), metadata_only=True).items()
            return {names.key_of(ShareKube, namespace_of(o), name_of(o)) async for o in listed}

        found = await asyncio.gather(previews(), *map(replications, self._context.replicated))
        while not informer.listed:
            if informer.problem:
                raise informer.problem
            await asyncio.sleep(0.005)
        return {*self._context.syncs.graph.syncs, *(key for keys in found for key in keys if key)}

    async def _make_pass(self, key: Key) -> None:
        context, request, tally = self._context, PassRequest(key), Tally()
        self._journal.acting.set(key)
        self._began[key] = len(self._journal.writes)
        if key.feature == ResourceSync.FEATURE:
            outcome = await SyncActivities(context).sync(request)
        elif key.feature == ShareKube.FEATURE:
            outcome = await PreviewActivities(context, lambda: tally).preview(request)
        else:
            outcome = await ReplicationActivities(context, lambda: tally).at_any_width(request)
        self.steps[key] = Step.of(key, outcome, tally.refusals)

    def _woken(self, start: int) -> Iterator[Key]:
        replicated = {(r.kind.group, r.plural): r for r in self._context.replicated}
        for position, write in enumerate(self._journal.writes[start:], start):
            for key in self._journal.readers_of(write.address) - {write.by}:
                if self._began[key] <= position:
                    yield key
            if write.after and (resource := replicated.get(write.address[1:3])):
                new = names.replication_of(resource, write.after)
                if new and new not in self._began:
                    yield new

    async def _collect_changes(self) -> None:
        """The net effect on each object counts for the pass that wrote it last."""
        home = (await self._context.home.transport.access()).server.rstrip("/")
        secret = _fed_by_secrets([*self._context.syncs.graph.syncs.values(), *self._former_syncs()])
        by_object: defaultdict[Address, list[Write]] = defaultdict(list)
        for write in self._journal.writes:
            if write.by and not write.bookkeeping:
                by_object[write.address].append(write)
        for _, writes in sorted(by_object.items(), key=lambda e: (bool(e[0].namespace), e[0])):
            if (change := _net_change(writes, secret, home)) and (key := writes[-1].by):
                self.steps[key].changes.append(change)

    def _former_syncs(self) -> Iterator[ResourceSync]:
        """Those that a file replaces. What they have copied is still there."""
        for write in self._journal.writes:
            if not write.by and write.before and kind_of(write.before) == ResourceSync.KIND:
                yield ResourceSync.model_validate(write.before)


def _fed_by_secrets(syncs: Iterable[ResourceSync]) -> set[tuple[str, str]]:
    """The kinds and names that syncs carry a Secret's values into. Other copies keep both."""
    feeds: defaultdict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for sync in syncs:
        source, target = sync.spec.source.resource_ref, sync.spec.target.resource_ref
        feeds[source.kind, source.name].add((target.kind, target.name))
    found = [source for source in feeds if source[0] == SECRET.kind]
    for each in found:
        found.extend(feeds.pop(each, ()))
    return set(found)


def _holds_secret(node: object) -> bool:
    """Whether a Secret is wrapped in it, as in a SinkerContainer. A reference to one is not."""
    if isinstance(node, dict):
        is_one = node.get("kind") == SECRET.kind and not node.keys().isdisjoint(_SECRET_FIELDS)
        return is_one or any(map(_holds_secret, node.values()))
    return isinstance(node, list) and any(map(_holds_secret, node))


def _net_change(writes: list[Write], secret: set[tuple[str, str]], home: str) -> Change | None:
    address, before, after = writes[0].address, writes[0].before, writes[-1].after
    changed = differences(before, after) if after else []
    replaced = any(write.after is None for write in writes)
    if not (obj := after or before) or (before and after and not changed):
        return None
    action: Literal["create", "update", "replace", "delete"] = (
        "delete" if not after else "create" if not before else "replace" if replaced else "update"
    )
    kind = kind_of(obj).kind
    contents = [each | {"metadata": None} for each in (before, after) if each]
    hidden = kind == SECRET.kind or (kind, address.name) in secret or _holds_secret(contents)

    def shown(value: object) -> object:
        return HIDDEN if hidden and value is not None else value

    # Our own marks would be noise, and one of them is a digest of the content.
    theirs = [each for each in changed if each.path[-1] not in marks.OWNERSHIP]
    if not before:
        theirs = [each for each in theirs if each.path != ("metadata", "ownerReferences")]
    return Change(
        action,
        kind,
        address.namespace,
        address.name,
        [Field(format_keys(path), shown(old), shown(new)) for path, old, new in theirs],
        cluster="" if address.server == home else address.server,
        note="only the marks that say whose it is" if action == "update" and not theirs else "",
        checked=all(write.checked for write in writes),
    )
