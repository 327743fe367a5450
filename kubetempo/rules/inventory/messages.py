"""The messages that carry an inventory to Kafka or NATS: Kollect's shape, cut to a size."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from kubetempo.api.kollect.common import API_VERSION
from kubetempo.rules.inventory.payload import envelope, go_json, go_time
from kubetempo.rules.inventory.rows import Row, Snapshot

INVENTORY = "Kubetempo-Inventory"
EXPORT_ID = "Kubetempo-Export-Id"
MESSAGE_ID = "Kubetempo-Message-Id"

_LONGEST_TIME = datetime.max
_LONGEST_NUMBER = 10**9


class Message(NamedTuple):
    key: bytes
    headers: dict[str, str]
    body: bytes


class RowTooLarge(Exception):
    def __init__(self, row: Row) -> None:
        name = "/".join(filter(None, (row.namespace, row.name)))
        super().__init__(f"the row of {row.kind.kind} {name} has {len(row.json):,} bytes")


@dataclass(frozen=True)
class Publication:
    """One snapshot on its way to a broker."""

    cluster: str
    namespace: str
    name: str
    generation: int
    at: datetime
    rows: Snapshot
    occasion: str
    """Sets it apart from every other sending of the same rows, except a retry."""

    @property
    def key(self) -> bytes:
        return f"{self.cluster}/{self.namespace}".encode()

    def messages(self, limit: int, now: datetime) -> Iterator[Message]:
        """Each has at most `limit` bytes of key, headers and body, and is made when asked for.

        Neither the cuts nor the ids depend on the time, so a retry repeats them.
        """
        parts = list(_split(self.rows, limit - self._overhead()))
        identity = [self.cluster, self.namespace, self.name, self.generation, self.occasion]
        cuts = [part.count for part in parts]
        export_id = _digest([*identity, self.rows.checksum, cuts])
        for number, rows in enumerate(parts, 1):
            part = (number, len(parts)) if len(parts) > 1 else None
            payload = envelope(rows, self.generation, self.at, part)
            yield self._message(payload, now, export_id, _digest([export_id, number]))

    def _message(
        self, payload: Iterator[bytes], now: datetime, export_id: str, message_id: str
    ) -> Message:
        head = {
            "schemaVersion": API_VERSION,
            "timestamp": go_time(now),
            "cluster": self.cluster,
            "namespace": self.namespace,
            "name": self.name,
        }
        headers = {
            INVENTORY: f"{self.namespace}/{self.name}",
            EXPORT_ID: export_id,
            MESSAGE_ID: message_id,
        }
        body = b"".join([go_json(head).removesuffix(b"}"), b',"payload":', *payload, b"}"])
        return Message(self.key, headers, body)

    def _overhead(self) -> int:
        """The most that a message holds besides its rows."""
        nothing = Snapshot(count=_LONGEST_NUMBER)
        payload = envelope(nothing, self.generation, _LONGEST_TIME, (_LONGEST_NUMBER,) * 2)
        return size_of(self._message(payload, _LONGEST_TIME, _digest([]), _digest([])))


def size_of(message: Message) -> int:
    headers = sum(len(f"{name}: {value}\r\n".encode()) for name, value in message.headers.items())
    return len(message.key) + headers + len(message.body)


def _split(rows: Snapshot, room: int) -> Iterator[Snapshot]:
    """As few parts as keep the order, each with at most `room` bytes between its brackets."""
    if not rows.count or rows.size - 2 <= room:
        yield rows
        return
    part: list[Row] = []
    used = 0
    for row in rows:
        size = len(row.json)
        if used + len(part) + size > room:
            if size > room:
                raise RowTooLarge(row)
            yield Snapshot((tuple(part),), len(part), used)
            part, used = [], 0
        part.append(row)
        used += size
    yield Snapshot((tuple(part),), len(part), used)


def _digest(values: list[object]) -> str:
    return hashlib.sha256(go_json(values)).hexdigest()
