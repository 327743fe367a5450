"""Reads the records in which each writer of a branch lists its own files."""

import asyncio
import io
from collections.abc import Iterator, Set
from itertools import islice
from typing import IO

from activities.sinks.base import terminal
from activities.sinks.git.folders import read_objects
from activities.sinks.git.objects import batch_contents
from activities.sinks.git.workspace import Workspace
from kubetempo.rules.inventory.layout import RECORDS

_MAX_LISTING_BYTES = 16 << 20
_MAX_RECORD_BYTES = 64 << 20
_MAX_PATHS = 1_000_000


class Records:
    def __init__(self, workspace: Workspace, own: str) -> None:
        self._workspace, self._own = workspace, own
        self._ids: dict[str, str] = {}

    async def find(self, commit: str) -> None:
        command = "ls-tree", "-r", "--long", commit, "--", f"{RECORDS}/"
        with await self._workspace.run(*command, limit=_MAX_LISTING_BYTES) as listing:
            for line in listing:
                _, type_, id_, size, path = line.decode().rstrip("\n").split(maxsplit=4)
                if type_ == "blob" and path.count("/") == self._own.count("/"):
                    if int(size) > _MAX_RECORD_BYTES:
                        raise terminal(f"a file in {RECORDS} is too large")
                    self._ids[path] = id_

    async def ours(self) -> set[str]:
        if self._own not in self._ids:
            return set()
        with await self._workspace.run("cat-file", "blob", self._ids[self._own]) as record:
            paths = (p for p in _paths(record) if not p.startswith(("/", f"{RECORDS}/")))
            return await asyncio.to_thread(set, islice(paths, _MAX_PATHS))

    async def claims(self, paths: Set[str]) -> dict[str, str]:
        """Those of the paths that another writer lists, each with its record."""
        # Those of other clusters come last, and so prevail.
        others = sorted(self._ids.keys() - {self._own}, key=self.is_foreign)
        if not (others and paths):
            return {}

        def search(output: IO[bytes]) -> dict[str, str]:
            return {
                path: record
                for record, content in zip(others, batch_contents(output), strict=True)
                for path in _paths(io.BytesIO(content))
                if path in paths
            }

        ids = map(self._ids.__getitem__, others)
        with await read_objects(self._workspace, ids, 8 * _MAX_RECORD_BYTES) as output:
            return await asyncio.to_thread(search, output)

    def is_foreign(self, record: str) -> bool:
        """Whether it is another cluster's."""
        return record.split("/")[1] != self._own.split("/")[1]


def _paths(record: IO[bytes]) -> Iterator[str]:
    return (line.rstrip(b"\r\n").decode(errors="replace") for line in record)
