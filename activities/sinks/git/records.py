"""Reads the records in which each writer of a branch lists its own files."""

import asyncio
import io
from collections.abc import Iterator, Set
from typing import IO

from activities.sinks.base import terminal
from activities.sinks.git.folders import read_objects
from activities.sinks.git.objects import batch_contents
from activities.sinks.git.workspace import Workspace
from kubetempo.rules.inventory.layout import RECORDS

_MAX_LISTING_BYTES = 16 << 20
_MAX_RECORD_BYTES = 64 << 20
_MAX_PATHS = 1_000_000
_LARGEST_RECORDS = 8
"""Other writers' records may together be as large as so many of the largest."""


class Records:
    def __init__(self, workspace: Workspace, own: str) -> None:
        self._workspace, self._own = workspace, own
        self._ids: dict[str, str] = {}

    async def find(self, commit: str) -> None:
        command = "ls-tree", "-r", "--long", commit, "--", f"{RECORDS}/"
        with await self._workspace.run(*command, limit=_MAX_LISTING_BYTES) as listing:
            self._ids = await asyncio.to_thread(dict, self._listed(listing))

    async def ours(self) -> set[str]:
        if self._own not in self._ids:
            return set()
        with await self._workspace.run("cat-file", "blob", self._ids[self._own]) as record:
            return await asyncio.to_thread(_removable, record)

    async def claims(self, paths: Set[str]) -> dict[str, str]:
        """Those of the paths that another writer lists, each with its record."""
        # Those of other clusters come last, and so prevail.
        others = sorted(self._ids.keys() - {self._own}, key=self.is_foreign)
        if not (others and paths):
            return {}

        def search(output: IO[bytes]) -> dict[str, str]:
            found: dict[str, str] = {}
            room = _LARGEST_RECORDS * _MAX_PATHS
            for record, content in zip(others, batch_contents(output), strict=True):
                found |= {path: record for path in _paths(content, room) if path in paths}
                room -= content.count(b"\n")
            return found

        ids = map(self._ids.__getitem__, others)
        with await read_objects(
            self._workspace, ids, _LARGEST_RECORDS * _MAX_RECORD_BYTES
        ) as output:
            return await asyncio.to_thread(search, output)

    def is_foreign(self, record: str) -> bool:
        """Whether it is another cluster's."""
        return record.split("/")[1] != self._own.split("/")[1]

    def _listed(self, listing: IO[bytes]) -> Iterator[tuple[str, str]]:
        for line in listing:
            _, type_, id_, size, path = line.decode().rstrip("\n").split(maxsplit=4)
            if type_ == "blob" and path.count("/") == self._own.count("/"):
                if int(size) > _MAX_RECORD_BYTES:
                    raise terminal(f"a file in {RECORDS} is too large")
                yield path, id_


def _removable(record: IO[bytes]) -> set[str]:
    paths = _paths(record.read(), _MAX_PATHS)
    return {path for path in paths if not path.startswith(("/", f"{RECORDS}/"))}


def _paths(record: bytes, limit: int) -> Iterator[str]:
    if record.count(b"\n") > limit:  # empty lines pack into nothing, and take as long as any
        raise terminal(f"the files in {RECORDS} list too many paths")
    return (line.rstrip(b"\r\n").decode(errors="replace") for line in io.BytesIO(record))
