"""Reads and edits the folders of a commit that lie on the way to some paths, and no others."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import IO

from activities.sinks.base import terminal
from activities.sinks.git.objects import (
    FOLDER,
    Entry,
    Pack,
    Tree,
    batch_contents,
    format_tree,
    parse_tree,
)
from activities.sinks.git.workspace import Workspace

_MAX_TREE_BYTES = 32 << 20
_MAX_MEMORY = 128 << 20
_MEMORY_PER_FOLDER = 256


class Folders:
    def __init__(self, paths: Iterable[str]) -> None:
        self._trees: dict[str, Tree] = {"": {}}
        self._edited: set[str] = set()
        room = _MAX_MEMORY
        for path in paths:
            while (path := path.rpartition("/")[0]) not in self._trees:
                self._trees[path] = {}
                if (room := room - len(path) - _MEMORY_PER_FOLDER) < 0:
                    raise terminal("the inventory's files lie in too many folders")

    @property
    def paths(self) -> list[str]:
        return [path for path in self._trees if path]

    async def read(self, workspace: Workspace, commit: str) -> None:
        levels = defaultdict(list)
        for path in self.paths:
            levels[path.count("/")].append(path)
        names, room = {"": f"{commit}^{{tree}}"}, _MAX_TREE_BYTES
        for depth in range(len(levels) + 1):
            with await read_objects(workspace, names.values(), room) as output:
                await asyncio.to_thread(self._parse, names, output)
                room -= output.tell()
            entries = ((path, self.get(path)) for path in levels[depth])
            names = {path: e[1].hex() for path, e in entries if e and e[0] == FOLDER}
            if not names:
                break

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self._trees[folder].get(name.encode())

    def set(self, path: str, entry: Entry | None) -> None:
        folder, _, name = path.rpartition("/")
        self._edited.add(folder)
        if entry:
            self._trees[folder][name.encode()] = entry
        else:
            self._trees[folder].pop(name.encode(), None)

    def write(self, pack: Pack) -> bytes | None:
        """Returns the id of the new root, unless nothing was edited."""
        for path in sorted(self.paths, key=len, reverse=True):
            if path not in self._edited:
                continue
            if tree := self._trees[path]:
                self.set(path, (FOLDER, pack.add(b"tree", [format_tree(tree)])))
            elif (entry := self.get(path)) and entry[0] == FOLDER:  # or a file has taken its place
                self.set(path, None)
        return pack.add(b"tree", [format_tree(self._trees[""])]) if self._edited else None

    def _parse(self, paths: Iterable[str], output: IO[bytes]) -> None:
        self._trees.update(zip(paths, map(parse_tree, batch_contents(output)), strict=True))


async def read_objects(workspace: Workspace, names: Iterable[str], limit: int) -> IO[bytes]:
    if limit <= 0:
        raise terminal("the repository is too large")
    with workspace.scratch() as request:
        request.write("\n".join(names).encode())
        return await workspace.run("cat-file", "--batch", "--buffer", stdin=request, limit=limit)
