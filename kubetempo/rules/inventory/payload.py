"""Kollect's payload, byte for byte. It is JSON as Go writes it."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

import orjson

from kubetempo.api.kollect.common import API_VERSION
from kubetempo.api.objects import Kind, Object
from kubetempo.rules.inventory.rows import Row, Snapshot

_ESCAPED_BY_GO = re.compile(rb"[<>&]|\xe2\x80[\xa8\xa9]")
_NUL = re.compile(rb"(?<!\\)((?:\\\\)*+)\\u0000")


def go_json(value: Any) -> bytes:
    """Compact, with keys in their given order. Floats must have been through `go_float`."""
    encoded = orjson.dumps(value)
    if len(encoded.translate(None, b"<>&\xe2")) < len(encoded):  # far quicker than a search
        encoded = _ESCAPED_BY_GO.sub(_escape, encoded)
    return bytes(memoryview(encoded))  # orjson's buffer is larger than what it holds


def go_float(number: float) -> orjson.Fragment:
    if not math.isfinite(number):
        raise ValueError("JSON has no infinity or NaN")
    shortest = Decimal(repr(number)).normalize()
    return orjson.Fragment(
        format(shortest, "f" if not number or 1e-6 <= abs(number) < 1e21 else "e")
    )


def go_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}".rstrip("0").removesuffix(".") + "Z"


def without_nul(json: bytes) -> bytes:
    """With U+FFFD for each NUL, for those who cannot hold one."""
    return _NUL.sub(rb"\1\\ufffd", json) if b"\\u0000" in json else json


def make_row(
    target: tuple[str, str], kind: Kind, namespace: str, name: str, uid: str, attributes: Object
) -> Row:
    group, _, version = kind.api_version.rpartition("/")
    fields = {
        "targetNamespace": target[0],
        "targetName": target[1],
        "namespace": namespace,
        "name": name,
        "group": group,
        "version": version,
        "kind": kind.kind,
        "uid": uid,
        "attributes": orjson.Fragment(orjson.dumps(attributes, option=orjson.OPT_SORT_KEYS)),
    }
    if not group:
        del fields["group"]
    return Row(*target, namespace, name, uid, kind, go_json(fields))


def envelope(
    rows: Snapshot, generation: int, exported_at: datetime, part: tuple[int, int] | None = None
) -> Iterator[bytes]:
    """The payload, piece by piece. `part` is its number, from 1, and the number of parts."""
    yield _head(rows.checksum, rows.count, generation, exported_at, part)
    yield from rows.chunks()
    yield b"}"


def envelope_size(rows: Snapshot, generation: int, exported_at: datetime) -> int:
    return len(_head("0" * 64, rows.count, generation, exported_at, None)) + rows.size + 1


def _head(
    checksum: str, count: int, generation: int, at: datetime, part: tuple[int, int] | None
) -> bytes:
    head: Object = {"schemaVersion": API_VERSION, "checksum": checksum, "generation": generation}
    if part:
        head["partIndex"], head["partTotal"] = part
    head |= {"itemCount": count, "exportedAt": go_time(at)}
    return go_json(head).removesuffix(b"}") + b',"items":'


def _escape(match: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(match[0].decode())
