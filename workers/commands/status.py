"""`kubetempo status`: what the cluster records, and over it what the workflows know."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from kubetempo.api import marks
from kubetempo.api.objects import Object
from kubetempo.concurrency import for_each
from kubetempo.contract import Key, State
from kubetempo.kube.client import Client, Place
from kubetempo.kube.discovery import Resource
from kubetempo.problems import Problem
from workers.commands import names
from workers.commands.output import BOLD, ago, clock, print_data, print_table, say, span, warn
from workers.commands.overview import Entry, Overview
from workers.commands.parts import UNKNOWN, Part, parts_of
from workers.commands.session import Session, within
from workers.options import Exit, Output

if TYPE_CHECKING:
    from kubetempo.client import Client as Workflows

_MOST_QUERIES = 100  # each costs Temporal and the worker some milliseconds
_PATIENCE_SECONDS = 5
_WITHOUT_TEMPORAL = "showing what the cluster has recorded, which may be old"


async def show_all(session: Session) -> Exit:
    home, namespace = await session.home(), await session.scope()
    workflows, absence = await _reach_temporal(session)
    overview = Overview(home, namespace)
    await overview.read(names.MODELS, await _replicated(session, workflows))
    entries = overview.entries
    await _ask(workflows, _worth_asking(entries), absence)
    if unread := ", ".join(sorted(overview.unread)):
        warn(f"left out, since you may not list them {within(namespace)}: {unread}")
    if session.output is not Output.TEXT:
        print_data({"items": [_as_data(entry) for entry in entries]}, session.output)
    elif entries:
        header = ("ID", "STATE", "REASON", "CHANGED", "LEFT", "MESSAGE")
        rows = (
            (e.key.workflow_id, e.state, e.reason, ago(e.changed_at), _time_left(e), e.message)
            for e in entries
        )
        print_table(header, rows, fit=True)
    else:
        warn(f"there is no sync, replication, preview or inventory {within(namespace)}")
    return _exit(entries)


async def show_one(session: Session, words: list[str]) -> Exit:
    home, keys = await session.home(), await names.resolve(session, words)
    entries = [await _find(home, key) for key in keys]
    workflows, absence = await _reach_temporal(session)
    await _ask(workflows, entries, absence)
    items = []
    for position, entry in enumerate(entries):
        parts = await parts_of(entry, home, session.config())
        link = workflows.link(entry.key.workflow_id) if workflows else None
        items.append(_as_data(entry) | {"targets": list(map(_part_as_data, parts)), "ui": link})
        if session.output is Output.TEXT:
            if position:
                say()
            _describe(entry, parts, link)
        _mention_if_left_out(entry, parts, session.namespace)
    if session.output is not Output.TEXT:
        print_data({"items": items}, session.output)
    return _exit(entries)


async def known_ids(session: Session) -> list[str]:
    overview = Overview(await session.home(), await session.scope())
    await overview.read(names.MODELS, await _replicated(session, None))
    return [entry.key.workflow_id for entry in overview.entries]


async def _reach_temporal(session: Session) -> "tuple[Workflows | None, Problem | None]":
    try:
        return await session.workflows(), None
    except Problem as problem:
        return None, problem


async def _replicated(session: Session, workflows: "Workflows | None") -> set[Resource]:
    """Those of the configuration, and those that a controller with another one is working on."""
    home, watches = await session.home(), session.config().watches
    found = {
        await home.discovery.find(w.api_version, name) for w in watches for name in w.resources
    }
    with suppress(Problem):
        ids = await workflows.workflows(names.REPLICATION) if workflows else ()
        for word in {key.resource for key in map(names.parse_id, ids) if key}:
            found.add(await names.find_resource(home, word))
    return set({resource.qualified: resource for resource in found if resource}.values())


def _worth_asking(entries: list[Entry]) -> list[Entry]:
    """Among many, those about which the cluster says least."""
    if len(entries) <= _MOST_QUERIES:
        return entries
    return [e for e in entries if e.is_troubled or e.state == "Unknown"][:_MOST_QUERIES]


async def _ask(
    workflows: "Workflows | None", entries: list[Entry], absence: Problem | None
) -> None:
    problems = [absence] if absence else []

    async def ask(entry: Entry) -> None:
        try:
            if workflows and not problems:
                entry.learn(await workflows.status(entry.key.workflow_id, _PATIENCE_SECONDS))
        except Problem as problem:
            if problem.reason != "NotFound":  # it is about to be started
                problems.append(problem)

    await for_each(entries, ask)
    if problems:
        warn(f"{_WITHOUT_TEMPORAL}: {problems[0].message}")


async def _find(home: Client, key: Key) -> Entry:
    models = [m for m in names.MODELS if names.key_of(m, key.namespace, key.name) == key]
    models = [model for model in models if bool(key.namespace) == model.NAMESPACED]
    is_replication = key.feature == names.REPLICATION
    resources = [await names.find_resource(home, key.resource)] if is_replication else []
    # A long id ends in a hash, and has lost a part of the name.
    overview = Overview(home, key.namespace, "" if "~" in key.name else key.name)
    await overview.read(models, resources)
    for entry in overview.entries:
        if entry.key.workflow_id == key.workflow_id:
            return entry
    if not (resources := resources or [names.resource_of(model) for model in models]):
        raise Problem("NotFound", f"{key.workflow_id} is not the id of a workflow")
    place = Place(home, resources[0], key.namespace, key.name)
    if not is_replication:
        raise Problem("NotFound", f"{place} does not exist. See `kubetempo status -A`")
    standing = "is neither a source nor a copy" if await place.get() else "does not exist"
    raise Problem("NotFound", f"{place} {standing}, and no sync, replication or preview names it")


def _describe(entry: Entry, parts: list[Part], link: str | None) -> None:
    last, expires_at = entry.status and entry.status.last, entry.expires_at
    by_target = entry.status and entry.status.refusals  # each is told in the table
    facts = {
        "State": f"{entry.state} ({entry.reason})",
        "Cause" if entry.is_troubled else "Message": None if by_target else entry.message,
        "Next": {
            State.BLOCKED: "it goes on by itself as soon as the cause is mended",
            State.FAILING: "it is retried at least once a minute",
        }.get(last.state)
        if last
        else None,
        "Changed": entry.changed_at and f"{clock(entry.changed_at)} ({ago(entry.changed_at)})",
        "Checked": last and f"{clock(last.time)} ({last.trigger})",
        "Expires": expires_at and f"{clock(expires_at)} ({_time_left(entry) or 'nothing'} left)",
        "UI": link,
    }
    say(entry.key.workflow_id, BOLD)
    for label, text in facts.items():
        if text:
            say(f"  {label + ':':<9}{text}")
    if parts:
        say()
        rows = ((p.name, p.state, p.reason, ago(p.changed_at), p.message) for p in parts)
        print_table(("TARGET", "STATE", "REASON", "CHANGED", "MESSAGE"), rows)


def _mention_if_left_out(entry: Entry, parts: list[Part], namespace: str | None) -> None:
    """The commonest reason for a missing copy is that nobody has asked for it."""
    served = {entry.key.namespace, *(part.name for part in parts)}
    known = all(part.state != UNKNOWN for part in parts)
    if entry.key.feature == names.REPLICATION and known and namespace and namespace not in served:
        warn(
            f"{entry.key.workflow_id} does not go to namespace {namespace}. To get a copy there, "
            f"it must exist, and the source's annotation {marks.REPLICATE_TO} must name it and "
            "not exclude it"
        )


def _time_left(entry: Entry) -> str:
    now = datetime.now(UTC)
    return span(entry.expires_at - now) if entry.expires_at and entry.expires_at > now else ""


def _as_data(entry: Entry) -> Object:
    return {
        "id": entry.key.workflow_id,
        "kind": entry.resource.kind.kind,
        "namespace": entry.key.namespace,
        "name": entry.key.name,
        "state": entry.state,
        "reason": entry.reason,
        "message": entry.message,
        "changedAt": entry.changed_at,
        "expiresAt": entry.expires_at,
    }


def _part_as_data(part: Part) -> Object:
    facts = {"name": part.name, "state": part.state, "reason": part.reason, "message": part.message}
    return facts | {"changedAt": part.changed_at}


def _exit(entries: list[Entry]) -> Exit:
    return Exit.TROUBLE if any(entry.is_troubled for entry in entries) else Exit.OK
