"""Makes the commit that brings an inventory's files up to date, on whichever tip the branch has."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from activities.sinks.base import terminal
from activities.sinks.git.folders import Folders
from activities.sinks.git.objects import FILE, FOLDER, SUBMODULE, Pack, object_id
from activities.sinks.git.records import Records
from activities.sinks.git.workspace import Workspace
from kubetempo.rules.inventory.layout import Files, exported_at


@dataclass(frozen=True)
class Written:
    """A commit of the workspace in which the files were exactly so, but for the disputed ones."""

    files: Files
    commit: str
    disputed: set[str]


class Draft:
    def __init__(
        self,
        workspace: Workspace,
        files: Files,
        earlier: Written | None,
        at: datetime,
        signature: str,
        message: str,
    ) -> None:
        self._workspace, self._files, self._earlier, self._at = workspace, files, earlier, at
        stamp = f"{signature} {int(at.timestamp())} +0000"
        self._text = f"author {stamp}\ncommitter {stamp}\n\n{message}"
        self._blobs: dict[str, bytes] = {}  # so that losing a race costs no second rendering
        self.disputed: set[str] = set()
        """Shared files that somebody else has rewritten, though our rows for them are the same."""

    async def commit_on(self, tip: str | None) -> str | None:
        """Returns `None` if the tip is right as it is."""
        files, records = self._files, Records(self._workspace, self._files.record)
        suspect, self.disputed = await self._suspects(tip), set()
        if tip and (suspect is None or files.record in suspect or suspect != files.changed):
            await records.find(tip)
        if suspect is None:
            suspect = {*files, files.record, *await records.ours()}
        if not suspect:
            return None
        claims = await records.claims(suspect)
        for path, record in claims.items():
            if records.is_foreign(record) and path in files:
                raise terminal(
                    f"{path!r} belongs to another cluster. Add {{cluster}} to the path template, "
                    f"or delete {record[:300]!r} from the branch if that cluster is gone"
                )
        folders = await asyncio.to_thread(Folders, suspect)
        if tip:
            await folders.read(self._workspace, tip)
            await self._spare_dated(folders, suspect)
        # A thread that is abandoned stops at its next write to the closed file.
        with self._workspace.scratch() as file:
            commit = await asyncio.to_thread(self._write, file, folders, suspect, claims, tip)
            if commit:
                await self._workspace.ask("index-pack", "--stdin", stdin=file)
        return commit

    async def _suspects(self, tip: str | None) -> set[str] | None:
        """The paths that we or others have changed since the earlier export, if that is known."""
        files, earlier = self._files, self._earlier
        if not (tip and earlier and files.changed is not None):
            return None
        if tip == earlier.commit:
            return files.changed | earlier.disputed
        command = "diff-tree", "-r", "-z", "--name-only", earlier.commit, tip
        with await self._workspace.run(*command, limit=256 << 20) as output:
            ours = (path for path in _names(output) if path in files or path == files.record)
            touched = await asyncio.to_thread(set, ours)
        return None if files.record in touched else files.changed | earlier.disputed | touched

    async def _spare_dated(self, folders: Folders, suspect: set[str]) -> None:
        """Leave a file alone that differs only in the time of its export."""
        files, path = self._files, self._files.dated
        if not path or path not in suspect:
            return
        mode, id_ = folders.get(path) or (None, b"")
        if mode != FILE:
            return
        then = exported_at(await self._workspace.ask("cat-file", "blob", id_.hex()), files.rows)
        if then and id_ == await asyncio.to_thread(
            lambda: object_id(b"blob", files.render(path, then))
        ):
            self._blobs[path] = id_

    def _write(
        self,
        file: IO[bytes],
        folders: Folders,
        suspect: set[str],
        claims: dict[str, str],
        tip: str | None,
    ) -> str | None:
        files, pack = self._files, Pack(file)
        wanted = sorted(path for path in suspect if path in files)
        for path in suspect.difference(wanted, claims):
            if _is_file(folders, path) and not files.keeps(path):
                folders.set(path, None)
        self._check_room(folders, wanted)
        for path in wanted:
            present = folders.get(path)
            if path not in self._blobs:
                content = files.render(path, self._at)
                self._blobs[path] = object_id(b"blob", content)
                if present != (FILE, self._blobs[path]):
                    pack.add(b"blob", content, self._blobs[path])
            if present == (FILE, self._blobs[path]):
                continue
            if not (present and path in claims and self._gives_way(path)):
                folders.set(path, (FILE, self._blobs[path]))
        if not (root := folders.write(pack)):
            return None
        parent = f"parent {tip}\n" if tip else ""
        commit = pack.add(b"commit", [f"tree {root.hex()}\n{parent}{self._text}".encode()])
        pack.finish()
        return commit.hex()

    def _gives_way(self, path: str) -> bool:
        """A shared file is put back once. Otherwise its writers would take turns for ever."""
        changed = self._files.changed
        if not self._earlier or changed is None or path in changed:
            return False
        self.disputed.add(path)
        return path in self._earlier.disputed

    def _check_room(self, folders: Folders, wanted: list[str]) -> None:
        """A file never replaces a folder, nor a folder a file: either could be somebody's work."""
        for path in Folders(wanted).paths:
            entry = folders.get(path)
            if path in self._files or (entry and entry[0] != FOLDER):
                raise terminal(f"{path!r} must be a folder, but is a file, link or submodule")
        for path in wanted:
            if folders.get(path) and not _is_file(folders, path):
                raise terminal(f"{path!r} must be a file, but is a folder or submodule")


def _is_file(folders: Folders, path: str) -> bool:
    entry = folders.get(path)
    return entry is not None and entry[0] not in (FOLDER, SUBMODULE)


def _names(output: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := output.read(1 << 20):
        *names, rest = (rest + chunk).split(b"\0")
        yield from (name.decode(errors="replace") for name in names)
