"""Git's objects and packs. See gitformat-pack(5).

They are written here because `git fast-import` takes quadratic time over a large folder, and an
index costs as much as the whole branch for every change.
"""

import hashlib
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import IO

FILE, FOLDER, SUBMODULE = b"100644", b"40000", b"160000"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

_TYPE_CODES = {b"commit": 1, b"tree": 2, b"blob": 3}
_ENTRY = re.compile(rb"0*([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)
_SMALL = 1024


Entry = tuple[bytes, bytes]
"""A mode and an id."""
Tree = dict[bytes, Entry]


def parse_tree(content: bytes) -> Tree:
    return {name: (mode, id_) for mode, name, id_ in _ENTRY.findall(content)}


def format_tree(tree: Tree) -> bytes:
    names = sorted(tree, key=lambda name: name + b"/" if tree[name][0] == FOLDER else name)
    return b"".join([b"%b %b\0%b" % (tree[name][0], name, tree[name][1]) for name in names])


def object_id(type_: bytes, pieces: Sequence[bytes]) -> bytes:
    digest = hashlib.sha1(b"%b %d\0" % (type_, sum(map(len, pieces))), usedforsecurity=False)
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def batch_contents(output: IO[bytes]) -> Iterator[bytes]:
    """The objects in the output of `git cat-file --batch`."""
    while header := output.readline():
        yield output.read(int(header.split()[2]))
        output.read(1)


class Pack:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self._ids: set[bytes] = set()
        file.write(bytes(12))

    def add(self, type_: bytes, pieces: Sequence[bytes], id_: bytes = b"") -> bytes:
        id_ = id_ or object_id(type_, pieces)
        if id_ in self._ids:
            return id_
        self._ids.add(id_)
        size = sum(map(len, pieces))
        header, rest = bytearray([_TYPE_CODES[type_] << 4 | size & 15]), size >> 4
        while rest:
            header[-1] |= 128
            header.append(rest & 127)
            rest >>= 7
        # Setting up zlib's usual tables takes longer than compressing a small file.
        deflate = (
            zlib.compressobj(1, wbits=10, memLevel=3) if size < _SMALL else zlib.compressobj(1)
        )
        self.file.writelines([header, *map(deflate.compress, pieces), deflate.flush()])
        return id_

    def finish(self) -> None:
        self.file.seek(0)
        self.file.write(struct.pack(">4sII", b"PACK", 2, len(self._ids)))
        self.file.seek(0)
        digest = hashlib.sha1(usedforsecurity=False)
        while chunk := self.file.read(1 << 20):
            digest.update(chunk)
        self.file.write(digest.digest())
        self.file.flush()
