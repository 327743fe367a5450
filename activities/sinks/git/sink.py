"""The sink: fetch the tip, commit on it, push, and again if another writer was quicker."""

import asyncio
import random
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from weakref import WeakKeyDictionary

from activities.sinks.base import Export, Settings, Sink, transient
from activities.sinks.git.access import Access
from activities.sinks.git.branch import Branch
from activities.sinks.git.draft import Draft, Written
from activities.sinks.git.workspace import Workspace
from kubetempo.api.kollect.sinks import SnapshotSinkSpec
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.inventory import commits
from kubetempo.rules.inventory.layout import Inventory, Layout
from kubetempo.rules.inventory.remotes import parse_remote
from kubetempo.rules.inventory.rows import Snapshot

_MAX_RACES = 30
_MAX_FAILURES = 3
_MAX_PAUSE_SECONDS = 3


class GitSink(Sink):
    def __init__(self, settings: Settings) -> None:
        spec = settings.spec
        assert isinstance(spec, SnapshotSinkSpec)
        self._git = spec.git
        self._remote = parse_remote(spec.endpoint, spec.git.branch)
        self._access = Access(settings, self._remote, spec.git.auth.type)
        self._layout = Layout(settings.name, spec)
        self._signature = commits.signature(spec.git)
        commits.check_message(spec.git)
        self._turn = asyncio.Lock()
        self._branch: Branch | None = None
        # Weak, so that an inventory is forgotten here when nobody else has its rows.
        self._written = WeakKeyDictionary[Snapshot, dict[tuple[str, str], Written]]()

    async def probe(self) -> None:
        with _local_failures():
            async with aclosing(Workspace()) as workspace:  # its own, so as to wait for no export
                await workspace.prepare(self._access.files)
                await Branch(workspace, self._remote, self._access).probe()

    async def export(self, export: Export) -> None:
        async with self._turn:
            try:
                with _local_failures():
                    await self._export(export)
            except BaseException as error:
                # One inventory's refusal, or an outage, is no reason for all to start afresh.
                if not isinstance(error, Problem) or self._is_spent:
                    await self.close()
                raise

    async def verify(self, export: Export) -> None:
        await self.export(export)  # it commits only what differs

    async def close(self) -> None:
        branch, self._branch = self._branch, None
        self._written.clear()
        if branch:
            await branch.workspace.aclose()

    @property
    def _is_spent(self) -> bool:
        return self._branch is not None and self._branch.workspace.is_spent

    async def _export(self, export: Export) -> None:
        if self._is_spent:
            await self.close()
        if not self._branch:
            self._branch = Branch(Workspace(), self._remote, self._access)
            await self._branch.workspace.prepare(self._access.files)
        tip = await self._branch.fetch()
        # Even a full export may start from an earlier one: commits show every edit made since.
        key = export.namespace, export.name
        known = self._written.get(export.previous or export.rows, {})
        earlier = known.get(key)
        inventory = Inventory(*key, export.generation)
        files = await asyncio.to_thread(
            self._layout.files, inventory, export.rows, earlier.files if earlier else None
        )
        message = commits.message(self._git, files, export.at)
        draft = Draft(self._branch.workspace, files, earlier, export.at, self._signature, message)
        commit = await _land(draft, self._branch, tip)
        known.pop(key, None)
        if commit:
            self._written.setdefault(export.rows, {})[key] = Written(files, commit, draft.disputed)


async def _land(draft: Draft, branch: Branch, tip: str | None) -> str | None:
    """Returns the tip that holds the files."""
    failures = 0
    for race in range(_MAX_RACES):
        if not (commit := await draft.commit_on(tip)):
            return tip
        started = time.monotonic()
        try:
            await branch.push(commit, tip)
        except Blocked:
            raise
        except Problem:
            pause = (time.monotonic() - started) * 2 ** (race + 1)
            await asyncio.sleep(random.uniform(0, min(pause, _MAX_PAUSE_SECONDS)))
            # Servers word a lost race in many ways. A tip that has moved says it for sure.
            parent, tip = tip, await branch.fetch()
            failures += tip == parent
            if failures == _MAX_FAILURES:
                raise
        else:
            return commit
    raise transient(f"other writers were quicker to push {_MAX_RACES} times in a row")


@contextmanager
def _local_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise transient(f"the controller cannot run git: {error.strerror}") from None
