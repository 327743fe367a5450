"""Which files an inventory has in Git, and what each holds."""

import copy
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

import orjson

from kubetempo.api.kollect import sinks
from kubetempo.api.kollect.common import API_VERSION
from kubetempo.problems import Blocked
from kubetempo.rules.inventory.formats import FORMATS, as_yaml
from kubetempo.rules.inventory.payload import envelope, go_json, go_time
from kubetempo.rules.inventory.rows import Delta, Row, Snapshot
from kubetempo.rules.inventory.templates import DocumentPath, check_path, check_template, fill

RECORDS = ".kubetempo"
"""Under it, CLUSTER/NAMESPACE/INVENTORY/SINK lists the files that this writer may remove."""

_PER_ROW = "{cluster}/{sourceNamespace}/{kind}/{sourceName}{extension}"
_ROW_FIELDS = (
    *("cluster", "namespace", "name", "generation", "extension", "targetNamespace", "targetName"),
    *("sourceNamespace", "sourceName", "group", "kind", "uid"),
)
_SEPARATORS = re.compile(r"[/\\:]+|\.{2,}")
_EXPORTED_AT = re.compile(rb'exportedAt"?: ?"([0-9T:.-]+Z)"')
_MAX_FILE_NAME = 255
_MARK = 2**63  # a generation that no object has


class Inventory(NamedTuple):
    namespace: str
    name: str
    generation: int


class Layout:
    """What a sink's spec says about files."""

    def __init__(self, sink: str, spec: sinks.SnapshotSinkSpec) -> None:
        self.sink = sink
        self.cluster = spec.cluster.strip() or "default"
        self.format = spec.serialization.format or "yaml"
        if self.format not in FORMATS:
            raise Blocked("InvalidSink", "serialization.format: Git takes yaml, json or ndjson")
        self.automatic = spec.layout is None
        self.options = options = spec.layout or sinks.Layout()
        self.prune = spec.git.prune
        extension = f".{self.format}"
        self.document = DocumentPath("pathTemplate", spec.path_template, self.cluster, extension)
        self.index = None
        if options.mode == "split" if options.index.enabled is None else options.index.enabled:
            template = options.index.path_template
            self.index = DocumentPath(
                "layout.index.pathTemplate", template, self.cluster, extension
            )
        self.per_row = (options.path_template or "").strip() or _PER_ROW
        used = check_template("layout.pathTemplate", self.per_row, _ROW_FIELDS)
        if not used & {"sourceName", "name", "uid"}:
            raise Blocked("InvalidSink", "layout.pathTemplate needs {sourceName} or {uid}")

    def files(
        self, inventory: Inventory, rows: Snapshot, earlier: "Files | None" = None
    ) -> "Files":
        """With `earlier`, the work is as small as the change."""
        if earlier and earlier.inventory != inventory:
            earlier = None
        delta = rows.since(earlier.rows) if earlier else Delta([], list(rows))
        content = self._content(rows, delta, earlier)
        if earlier and earlier.content != content:
            return self.files(inventory, rows)
        _ = rows.checksum  # before the copy, so that both have it
        owner = (self.cluster, inventory.namespace, inventory.name, self.sink)
        record = _fitted("/".join([RECORDS, *map(_escaped, owner)]))
        summary = self.document if content is None else self.index
        summary_path = _placed(summary.render(*inventory)) if summary else None
        files = Files(self, inventory, copy.copy(rows), content, record, summary_path)
        if earlier:
            files.by_path, files.pages = earlier.by_path.copy(), earlier.pages
        moved = files.place(delta) if content is not None else set()
        if earlier:
            files.changed = moved
            if any((path in files) != (path in earlier) for path in moved):
                files.changed.add(record)
            if summary_path and any(delta):
                files.changed.add(summary_path)
        return files

    def _content(
        self, rows: Snapshot, delta: Delta, earlier: "Files | None"
    ) -> tuple[str, ...] | None:
        if not self.automatic:
            if self.options.mode == "document":
                return None
            if self.options.content != "manifest":
                return ("attributes",) if self.options.content == "attributes" else ()
        known = earlier.content[1] if earlier and earlier.content and rows.count else None
        if known and all(_embedding(row) == known for row in delta.added):
            return ("attributes", known)
        if common := _common_embedding(rows):
            return ("attributes", common)
        return None if self.automatic else ("attributes", "resource")


@dataclass
class Files:
    """One export of one inventory. A file is rendered only when it is asked for."""

    layout: Layout
    inventory: Inventory
    rows: Snapshot
    """A copy, so that keeping these files does not keep the original alive."""
    content: tuple[str, ...] | None
    """The keys that lead from a row to what its file holds. `None` if rows have no files."""
    record: str
    summary: str | None
    """The path of the document, or of the index."""
    by_path: dict[str, Row] = field(default_factory=dict)
    changed: set[str] | None = None
    """The paths that differ from the earlier export's, or are gone. `None` without one."""
    pages: dict[int, tuple[object, bytes]] = field(default_factory=dict)
    """The YAML of each page of rows, by its id, which holding the page keeps unique."""
    _pieces: dict[object, list[str]] = field(default_factory=dict)

    def __contains__(self, path: str) -> bool:
        if path == self.record:
            return bool(self.summary or self.by_path)
        return path in self.by_path or path == self.summary

    def __iter__(self) -> Iterator[str]:
        yield from self.by_path
        yield from (path for path in (self.summary, self.record) if path and path in self)

    @property
    def document(self) -> str:
        return self.layout.document.render(*self.inventory)

    def keeps(self, path: str) -> bool:
        """Whether a file that is no longer written stays, as another generation's document."""
        if self.content is not None or self.layout.prune:
            return False
        marked = re.escape(self.layout.document.render(*self.inventory._replace(generation=_MARK)))
        pattern = marked.replace(str(_MARK), r"(\d{1,19})", 1).replace(str(_MARK), r"(?:\1)")
        return re.fullmatch(pattern, path) is not None

    def place(self, delta: Delta) -> set[str]:
        """Give each row its path. Returns the paths that are concerned."""
        concerned = {self._path(row) for row in delta.removed}
        for path in concerned:
            del self.by_path[path]
        for row in delta.added:
            path = self._path(row)
            if path in self:
                other = _named(self.by_path[path]) if path in self.by_path else "the index"
                raise Blocked(
                    "ExportTerminal",
                    f"{other} and {_named(row)} would share the file {path!r}. "
                    "Add {targetName} or {uid} to layout.pathTemplate",
                )
            self.by_path[path] = row
            concerned.add(path)
        return concerned

    def render(self, path: str, at: datetime) -> list[bytes]:
        """The content of a file, in pieces."""
        if row := self.by_path.get(path):
            try:
                return [FORMATS[self.layout.format](row.json, *self.content or ())]
            except KeyError:
                message = f"layout.content is manifest, but {_named(row)} does not embed its object"
                raise Blocked("ExportTerminal", f"{message}. Set the profile's export") from None
        if path == self.record:
            return ["".join(f"{p}\n" for p in sorted(self) if p != self.record).encode()]
        return self._document(at) if self.content is None else [self._index(at)]

    @property
    def dated(self) -> str | None:
        """The path of the file that holds the time of its export."""
        return self.summary if self.content is not None or self.layout.format == "json" else None

    def _document(self, at: datetime) -> list[bytes]:
        if self.layout.format == "json":
            return list(envelope(self.rows, self.inventory.generation, at))
        if self.layout.format == "ndjson":
            return [b"\n".join([row.json for row in page]) + b"\n" for page in self.rows.pages]
        self.pages = {
            id(page): self.pages.get(id(page))
            or (page, as_yaml(b"[%b]" % b",".join([row.json for row in page])))
            for page in self.rows.pages
        }
        return [text for _, text in self.pages.values()] or [b"[]\n"]

    def _index(self, at: datetime) -> bytes:
        index = {
            "schemaVersion": API_VERSION,
            "itemCount": self.rows.count,
            "checksum": self.rows.checksum,
            "exportedAt": go_time(at.replace(microsecond=0)),
            "cluster": self.layout.cluster,
            "paths": sorted(self.by_path, key=self.by_path.__getitem__),
        }
        return FORMATS[self.layout.format](go_json(index))

    def _path(self, row: Row) -> str:
        key = row.target_namespace, row.target_name, row.namespace, row.kind
        pieces = (self._pieces.get(key) or self._pieces.setdefault(key, self._fill(row))).copy()
        limit = self.layout.options.filename.max_segment_length
        for position in range(1, len(pieces), 2):
            pieces[position] = _cleaned(row.uid if pieces[position] == "uid" else row.name, limit)
        segments = filter(None, map(str.strip, "".join(pieces).split("/")))
        return _placed(check_path("layout.pathTemplate", "/".join(segments)))

    def _fill(self, row: Row) -> list[str]:
        """What the row's path shares with its neighbours', around each `sourceName` and `uid`."""
        layout, names = self.layout, self.layout.options.filename
        group = row.kind.api_version.rpartition("/")[0]
        texts = {
            "cluster": layout.cluster,
            "namespace": self.inventory.namespace,
            "name": self.inventory.name,
            "targetNamespace": row.target_namespace,
            "targetName": row.target_name,
            "sourceNamespace": row.namespace,
            "group": "" if names.group_in_path == "never" else group,
            "kind": row.kind.kind.lower() if names.lowercase_kind else row.kind.kind,
        }
        values = {key: _cleaned(text, names.max_segment_length) for key, text in texts.items()}
        values |= {"generation": str(self.inventory.generation), "extension": f".{layout.format}"}
        return [fill(piece, values) for piece in re.split(r"\{(sourceName|uid)\}", layout.per_row)]


def exported_at(head: bytes, rows: Snapshot) -> datetime | None:
    """The time that an envelope or an index gives in its first bytes, if it is of these rows."""
    found = _EXPORTED_AT.search(head) if rows.checksum.encode() in head else None
    try:
        return datetime.fromisoformat(found[1].decode()) if found else None
    except ValueError:
        return None


def _common_embedding(rows: Iterable[Row]) -> str | None:
    embeddings = map(_embedding, rows)
    first = next(embeddings, None)
    return first if first and all(other == first for other in embeddings) else None


def _embedding(row: Row) -> str | None:
    """The attribute that holds the row's own object, if exactly one does."""
    found = [
        key
        for key, value in orjson.loads(row.json)["attributes"].items()
        if isinstance(value, dict)
        and value.get("apiVersion")
        and str(value.get("kind")).lower() == row.kind.kind.lower()
    ]
    return found[0] if len(found) == 1 else None


def _cleaned(text: str, max_bytes: int) -> str:
    text = text.strip()
    if not text.isprintable():
        text = "".join(character if character.isprintable() else "-" for character in text)
    return _cut(_SEPARATORS.sub("-", text).strip(".-"), max_bytes).strip(".-")


def _placed(path: str) -> str:
    if path.partition("/")[0].lower() == RECORDS:
        raise Blocked("InvalidSink", f"a path template leads into {RECORDS}, which is reserved")
    return _fitted(path)


def _fitted(path: str) -> str:
    """Git takes names of any length, but nobody could check the branch out."""
    if len(path.encode()) <= _MAX_FILE_NAME:
        return path
    return "/".join(
        name
        if len(name.encode()) <= _MAX_FILE_NAME
        else f"{_cut(name, 200)}-{hashlib.sha256(name.encode()).hexdigest()[:12]}-{name[-8:]}"
        for name in path.split("/")
    )


def _cut(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")


def _escaped(name: str) -> str:
    """As one harmless segment of a path, and a different one for each name."""
    return re.sub(r"^\.|\.$|~", lambda match: f"%{ord(match[0]):X}", quote(name, safe=""))


def _named(row: Row) -> str:
    return f"{row.kind.kind} {f'{row.namespace}/{row.name}'.lstrip('/')!r} of {row.target_name}"
