"""The messages that carry an inventory to Kafka or NATS: Kollect's shape, cut to a size."""

import hashlib
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, islice, pairwise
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
        cuts = _cuts(self.rows, limit - self._overhead())
        identity = [self.cluster, self.namespace, self.name, self.generation, self.occasion]
        export_id = _digest([*identity, self.rows.checksum, cuts])
        remaining, total = iter(self.rows), len(cuts) - 1
        for number, (start, end) in enumerate(pairwise(cuts), 1):
            if total == 1:
                payload = envelope(self.rows, self.generation, self.at)
            else:
                joined = b",".join([row.json for row in islice(remaining, end - start)])
                part = _Part(count=end - start, joined=joined)
                payload = envelope(part, self.generation, self.at, (number, total))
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


@dataclass(frozen=True, eq=False)
class _Part(Snapshot):
    """Rows that are joined once, for both the checksum and the body."""

    joined: bytes = b""

    def chunks(self) -> Iterator[bytes]:
        yield from (b"[", self.joined, b"]")


def _cuts(rows: Snapshot, room: int) -> list[int]:
    """Where parts begin and end: as few as can be, each with at most `room` bytes of rows."""
    if not rows.count or rows.size - 2 <= room:
        return [0, rows.count]
    offsets = array("q", accumulate((len(row.json) + 1 for row in rows), initial=0))
    cuts = [0]
    while (start := cuts[-1]) < rows.count:
        cuts.append(bisect_right(offsets, offsets[start] + room + 1, lo=start + 1) - 1)
        if cuts[-1] == start:
            raise RowTooLarge(next(islice(rows, start, None)))
    return cuts


def _digest(values: list[object]) -> str:
    return hashlib.sha256(go_json(values)).hexdigest()
