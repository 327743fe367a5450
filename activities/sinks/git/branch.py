"""The remote branch, as seen from one workspace."""

import re

from activities.sinks.base import terminal
from activities.sinks.git.access import Access
from activities.sinks.git.objects import EMPTY_TREE
from activities.sinks.git.workspace import Workspace
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.inventory.remotes import Remote

_TIP = "refs/heads/tip"


class Branch:
    def __init__(self, workspace: Workspace, remote: Remote, access: Access) -> None:
        self.workspace, self._remote, self._access = workspace, remote, access
        self._tip: str | None = None

    async def probe(self) -> None:
        """Rehearse a push, since a server may let anybody read."""
        anything = f"{EMPTY_TREE}:refs/tags/kubetempo-probe"
        await self._dial("push", "--dry-run", self._remote.url, anything)

    async def fetch(self) -> str | None:
        """The tip, which the workspace then has. `None` if there is no such branch."""
        git, url, ref = self.workspace.ask, self._remote.url, self._remote.ref
        listing = await self._dial("ls-remote", "--heads", url, ref)
        found = re.search(rb"^(\w+)\t%b$" % re.escape(ref.encode()), listing, re.MULTILINE)
        if not found:
            return None
        if len(found[1]) != len(EMPTY_TREE):
            raise terminal("only SHA-1 repositories are supported")
        if found[1].decode() != self._tip:
            if self._tip:  # tells the server what we have
                await git("update-ref", _TIP, self._tip)
            await git("fetch", "--quiet", "--depth=1", "--no-tags", url, f"+{ref}:{_TIP}")
            self._tip = (await git("rev-parse", _TIP)).decode().strip()
        return self._tip

    async def push(self, commit: str, parent: str | None) -> None:
        """Succeeds only while the tip is the commit's parent, so it can never drop a commit."""
        ref = self._remote.ref
        lease = f"--force-with-lease={ref}:{parent or ''}"
        await self.workspace.ask("push", "--quiet", lease, self._remote.url, f"{commit}:{ref}")
        self._tip = commit

    async def _dial(self, *command: str) -> bytes:
        """Later commands take the route that has worked."""
        *first, last = await self._access.routes()
        for route in first:
            self.workspace.config = route
            try:
                return await self.workspace.ask(*command)
            except Blocked:
                raise
            except Problem:
                continue
        self.workspace.config = last
        return await self.workspace.ask(*command)
