"""Rows, and sorted sets of them that are cheap to change, to keep and to compare.

A snapshot is a sequence of immutable pages. The next one shares every page that has not changed,
so the difference between two costs as much as the change, however many rows there are.
"""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kubetempo.api.objects import Kind

_PAGE_ROWS = 256


class Row(NamedTuple):
    """One object as one target sees it. Rows compare in the order that payloads have."""

    target_namespace: str
    target_name: str
    namespace: str
    name: str
    uid: str
    kind: Kind
    json: bytes
    """The whole row, exactly as a payload has it."""


class Delta(NamedTuple):
    """A row that has changed is in both: as it was, and as it is. Both are sorted."""

    removed: list[Row]
    added: list[Row]


_Page = tuple[Row, ...]


@dataclass(frozen=True, eq=False)
class Snapshot:
    pages: tuple[_Page, ...] = ()
    count: int = 0
    row_bytes: int = 0

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Snapshot":
        return cls().changed((), rows)

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.pages)

    @property
    def size(self) -> int:
        """Of the JSON array of the rows."""
        return self.row_bytes + max(self.count - 1, 0) + 2

    def chunks(self) -> Iterator[bytes]:
        """That array, piece by piece."""
        yield b"["
        for position, page in enumerate(self.pages):
            if position:
                yield b","
            yield b",".join([row.json for row in page])
        yield b"]"

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of that array. It reads every row, so ask in a thread the first time."""
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def changed(self, removed: Iterable[Row], added: Iterable[Row]) -> "Snapshot":
        """`removed` are rows that this snapshot has, and `added` rows that it lacks."""
        firsts = [page[0] for page in self.pages[1:]]
        edits: defaultdict[int, Delta] = defaultdict(lambda: Delta([], []))
        count, row_bytes = self.count, self.row_bytes
        for row in removed:
            edits[bisect_right(firsts, row)].removed.append(row)
            count, row_bytes = count - 1, row_bytes - len(row.json)
        for row in added:
            edits[bisect_right(firsts, row)].added.append(row)
            count, row_bytes = count + 1, row_bytes + len(row.json)
        pages: list[_Page] = []
        for position, page in enumerate(self.pages or [()]):
            if edit := edits.get(position):
                gone = set(edit.removed)
                pages += _paginate(sorted([*(r for r in page if r not in gone), *edit.added]))
            elif page:
                pages.append(page)
        return Snapshot(tuple(pages), count, row_bytes) if edits else self

    def since(self, earlier: "Snapshot") -> Delta:
        """All who ask share one answer, and must not change it."""
        if earlier not in self._deltas:
            self._deltas[earlier] = self._compare(earlier)
        return self._deltas[earlier]

    @cached_property
    def _deltas(self) -> "WeakKeyDictionary[Snapshot, Delta]":
        return WeakKeyDictionary()

    def _compare(self, earlier: "Snapshot") -> Delta:
        shared = {*map(id, self.pages)} & {*map(id, earlier.pages)}
        old, new = (
            [row for page in snapshot.pages if id(page) not in shared for row in page]
            for snapshot in (earlier, self)
        )
        kept = {*old} & {*new} if old else ()
        return Delta([r for r in old if r not in kept], [r for r in new if r not in kept])


def _paginate(rows: list[Row]) -> list[_Page]:
    """A page is split only when it has doubled."""
    size = _PAGE_ROWS if len(rows) > 2 * _PAGE_ROWS else 2 * _PAGE_ROWS
    return [tuple(rows[start : start + size]) for start in range(0, len(rows), size)]
