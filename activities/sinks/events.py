"""What the Kafka and NATS sinks share: an export becomes messages, sent one after the other."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from cachetools import LRUCache

from activities.sinks.base import Export, terminal
from kubetempo.rules.inventory.messages import Message, Publication, RowTooLarge

MAX_MESSAGE_BYTES = 16 * 2**20
"""However much a broker takes, this bounds the memory of an export."""


class Publications:
    """Gives every attempt at an export the same ids, for as long as its rows stay the same."""

    def __init__(self, cluster: str, destination: str) -> None:
        self._cluster = cluster.strip()
        self._destination = destination  # NATS deduplicates across the subjects of a stream
        self._attempts: LRUCache[tuple[str, str], tuple[str, str, int]] = LRUCache(maxsize=10_000)

    async def of(self, export: Export) -> Publication:
        checksum = await asyncio.to_thread(lambda: export.rows.checksum)
        inventory = export.namespace, export.name
        sequence, before, changes = self._attempts.get(inventory, ("", checksum, 0))
        # Attempts that go from A to B and back may all have arrived, so the last is no duplicate.
        changes = changes + (checksum != before) if sequence == export.sequence else 0
        self._attempts[inventory] = export.sequence, checksum, changes
        occasion = f"{self._destination} {export.sequence} {changes}"
        return Publication(
            self._cluster, *inventory, export.generation, export.at, export.rows, occasion
        )


async def publish(
    publication: Publication, limit: int, setting: str, send: Callable[[Message], Awaitable[None]]
) -> None:
    """Send each message when the one before is acknowledged. `setting` raises the `limit`."""
    advice = f", or raise {setting}" if limit < MAX_MESSAGE_BYTES else ""
    limit = min(limit, MAX_MESSAGE_BYTES)
    messages = publication.messages(limit, datetime.now(UTC))
    try:
        while message := await asyncio.to_thread(next, messages, None):
            await send(message)
    except RowTooLarge as error:
        raise terminal(
            f"{error}, and with its envelope exceeds the {limit:,} that a message may have. "
            f"Collect less of that object{advice}"
        ) from None
