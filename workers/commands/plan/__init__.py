"""`kubetempo plan`: the controller's own passes, made with clients that write nothing."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from kubetempo.api.base import CustomResource
from kubetempo.api.kollect.inventory import KollectInventory
from kubetempo.api.kollect.profile import KollectProfile
from kubetempo.api.kollect.scope import KollectClusterScope, KollectScope
from kubetempo.api.resourcesync import SinkerContainer
from kubetempo.config import find_config
from kubetempo.context import Context
from kubetempo.contract import Key
from kubetempo.echoes import Echoes
from kubetempo.kube.client import Client, Selection
from kubetempo.kube.discovery import Resource
from kubetempo.kube.dryrun import DryRemotes, DryTransport, Journal
from kubetempo.kube.syncs import Syncs
from kubetempo.kube.watches import Watches
from workers.commands import names
from workers.commands.output import counted, print_data
from workers.commands.plan import files, grants, report
from workers.commands.plan.copies import MAX_ROUNDS, Copies
from workers.commands.plan.files import Manifest
from workers.commands.plan.steps import Plan, Step
from workers.commands.session import Session
from workers.logs import configure_logging
from workers.options import Exit, LogFormat, Output
from workers.preflight import resolve_watches

_WITHOUT_WORKFLOWS: tuple[type[CustomResource], ...] = (
    SinkerContainer,
    KollectProfile,
    KollectScope,
    KollectClusterScope,
)
_OURS = [names.resource_of(model) for model in (*names.MODELS, *_WITHOUT_WORKFLOWS)]
_INSTALL = "`kubetempo manifests | kubectl apply --server-side -f -`"


async def show(session: Session, paths: list[Path], exit_code: bool) -> Exit:
    configure_logging("error", LogFormat.PLAIN)
    plan = await _make_plan(session, files.read(paths) if paths else [])
    if session.output is Output.TEXT:
        report.print_plan(plan)
    else:
        print_data(report.as_data(plan), session.output)
    if any(step.refusals for step in plan.steps):
        return Exit.TROUBLE
    return Exit.CHANGES if exit_code and any(step.changes for step in plan.steps) else Exit.OK


async def _make_plan(session: Session, given: list[Manifest]) -> Plan:
    config, journal, plan = session.config(), Journal(), Plan()
    home, assumed = await _dry_home(session, journal, given)
    await files.apply(home, given, await session.own_namespace())
    config_file = str(find_config(session.config_file) or "(none)")
    replicated = await resolve_watches(home, config, config_file)
    only_affected = bool(given) and not session.all_namespaces
    async with aclosing(DryRemotes(config.egress, journal)) as remotes, _background() as tasks:
        watches = Watches(tasks, int(config.watch_timeout.total_seconds()))
        context = Context(
            config, home, remotes, watches, Syncs(home, watches), Echoes(), replicated
        )
        copies = Copies(context, journal)
        if not await copies.rehearse():
            plan.notes.append(f"copies of copies were followed for only {MAX_ROUNDS} steps")
        steps = copies.steps
        if await _has_inventories(home):
            from workers.commands.plan.inventories import Inventories  # CEL is slow to load

            inventories = Inventories(context, journal, tasks, only_news=only_affected)
            await inventories.rehearse()
            steps |= inventories.steps
    if only_affected:
        steps = {key: steps[key] for key in _affected(journal) & steps.keys()}
    elif session.namespace and not session.all_namespaces:
        steps = {key: step for key, step in steps.items() if _concerns(step, session.namespace)}
    plan.steps = sorted(steps.values(), key=lambda step: step.key.workflow_id)
    plan.grants = await grants.needed(home, plan.causes())
    plan.notes += _notes(plan, journal, assumed)
    return plan


async def _dry_home(
    session: Session, journal: Journal, given: list[Manifest]
) -> tuple[Client, list[Resource]]:
    """A client that writes nothing, and those of our CRDs that it only takes to be installed."""
    real, impersonates = await session.home(), bool(session.home_options.as_user)
    transport = DryTransport(real.transport, journal, own_rights=impersonates)
    wanted = [*_OURS, *files.defined_resources(given)]
    found = await asyncio.gather(
        *(real.discovery.find(r.kind.api_version, r.plural) for r in wanted)
    )
    absent = [resource for resource, served in zip(wanted, found, strict=True) if not served]
    for resource in absent:
        transport.assume(resource)
    return Client(transport, real.namespace), [each for each in _OURS if each in absent]


def _notes(plan: Plan, journal: Journal, assumed: list[Resource]) -> Iterator[str]:
    used = {write.address[1:3] for write in journal.writes}
    if lacking := [r.kind.kind for r in assumed if (r.kind.group, r.plural) in used]:
        yield f"the cluster has no CRD for {', '.join(lacking)}. Run {_INSTALL}"
    if any("no admission policy" in why.message for why in plan.causes()):
        yield (
            f"with the admission policy of {_INSTALL}, replicas need no grants. "
            "To plan for that: `kubetempo manifests | kubetempo plan -A -f -`"
        )
    if unchecked := sum(not change.checked for step in plan.steps for change in step.changes):
        yield (
            f"the API server could not try {counted(unchecked, 'change')} in place, for want of "
            "a right or of something that is itself only planned, and may yet refuse"
        )


async def _has_inventories(home: Client) -> bool:
    group = KollectInventory.KIND.group
    resources = (names.resource_of(model) for model in names.MODELS if model.KIND.group == group)
    lists = (names.list_all(Selection(home, each, metadata_only=True)) for each in resources)
    return any(await asyncio.gather(*lists))


def _affected(journal: Journal) -> set[Key]:
    """Who reads an object of the files, or what one of those writes, and so on."""
    written = defaultdict(set)
    for write in journal.writes:
        if not write.bookkeeping:
            written[write.by].add(write.address)
    keys: set[Key] = set()
    pending = list(written.pop(None, ()))
    while pending:
        for key in journal.readers_of(pending.pop()):
            keys.add(key)
            pending.extend(written.pop(key, ()))
    return keys


def _concerns(step: Step, namespace: str) -> bool:
    places = {step.key.namespace, *step.refusals, *(change.namespace for change in step.changes)}
    return namespace in places


class _Finished(Exception):
    pass


@asynccontextmanager
async def _background() -> AsyncIterator[asyncio.TaskGroup]:
    """For tasks that would run for ever, and end with the block."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
            raise _Finished
    except* _Finished:
        pass
