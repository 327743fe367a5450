"""One export to Kafka, NATS and S3, against a connected client that sends the finished bytes."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import nats
from aiokafka import AIOKafkaProducer

from activities.sinks.base import Export, Settings, Sink
from activities.sinks.kafka import KafkaSink
from activities.sinks.nats import NatsSink
from activities.sinks.s3 import S3Sink
from benchmarks.buckets import open_bucket
from benchmarks.peers import Programs
from benchmarks.results import Row, compared
from kubetempo.api.kollect.sinks import EventSinkSpec, SnapshotSinkSpec
from kubetempo.api.objects import Kind
from kubetempo.config import Egress
from kubetempo.rules.inventory.messages import Publication
from kubetempo.rules.inventory.payload import envelope, make_row
from kubetempo.rules.inventory.rows import Snapshot
from workers.local.kafka import local_kafka
from workers.local.nats import local_nats
from workers.local.s3 import BUCKET, local_s3

SIZES = (1_000, 100_000)
ROUNDS = 11
WARM_UP = 3


async def measure(_: Programs) -> AsyncIterator[Row]:
    snapshots = [_rows(count) for count in SIZES]
    with TemporaryDirectory(prefix="kubetempo-bench-") as folder:
        for sink in (_kafka, _nats, _s3):
            async for row in sink(Path(folder), snapshots):
                yield row


async def _kafka(folder: Path, snapshots: list[Snapshot]) -> AsyncIterator[Row]:
    async with local_kafka(folder / "kafka", {}) as server:
        spec = {"type": "kafka", "kafka": {"brokers": [server.open], "topic": "inventory"}}
        sink = KafkaSink(Settings("bench", EventSinkSpec.model_validate(spec), Egress()))
        async with AIOKafkaProducer(bootstrap_servers=server.open, acks="all") as producer:
            send = partial(producer.send_and_wait, "inventory")  # the first creates the topic
            for rows in snapshots:
                yield await _compare("Kafka", sink, rows, send, _messages(rows))


async def _nats(folder: Path, snapshots: list[Snapshot]) -> AsyncIterator[Row]:
    async with (
        local_nats(folder / "nats") as server,
        await nats.connect(server.url) as client,
    ):
        await client.jetstream().add_stream(name="kollect_events", subjects=["inventory"])
        spec = {"type": "nats", "nats": {"url": server.url, "subject": "inventory"}}
        sink = NatsSink(Settings("bench", EventSinkSpec.model_validate(spec), Egress()))
        send = partial(client.jetstream().publish, "inventory")
        for rows in snapshots:
            yield await _compare("NATS", sink, rows, send, _messages(rows))


async def _s3(folder: Path, snapshots: list[Snapshot]) -> AsyncIterator[Row]:
    async with local_s3(folder / "s3") as server:
        spec = SnapshotSinkSpec(type="s3", endpoint=f"{server.url}/{BUCKET}")
        secret = {"accessKeyID": b"writer", "secretAccessKey": server.secret_key.encode()}
        sink = S3Sink(Settings("bench", spec, Egress(), secret))
        store = open_bucket(server, "writer")
        send = partial(store.put_async, "bare.json", use_multipart=False)
        for rows in snapshots:
            body = b"".join(envelope(rows, 1, datetime.now(UTC)))
            yield await _compare("S3", sink, rows, send, [body])


async def _compare(
    name: str,
    sink: Sink,
    rows: Snapshot,
    send: Callable[[bytes], Awaitable[object]],
    bodies: list[bytes],
) -> Row:
    ours, bare = [], []
    for _ in range(WARM_UP + ROUNDS):
        started = time.perf_counter()
        for body in bodies:
            await send(body)
        between = time.perf_counter()
        await sink.export(Export("shop", "apps", 1, datetime.now(UTC), rows, None, uuid4().hex))
        bare.append(between - started)
        ours.append(time.perf_counter() - between)
    work = f"Export {rows.count:,} rows ({rows.size / 1e6:.1f} MB) to {name}"
    return compared(work, ours[WARM_UP:], bare[WARM_UP:])


def _rows(count: int) -> Snapshot:
    kind = Kind("apps/v1", "Deployment")
    return Snapshot.of(
        make_row(
            ("shop", "apps"),
            kind,
            f"team-{number % 100}",
            f"app-{number}",
            str(uuid4()),
            {"image": f"registry.example/shop/app-{number}:1.2.3", "replicas": 3},
        )
        for number in range(count)
    )


def _messages(rows: Snapshot) -> list[bytes]:
    now = datetime.now(UTC)
    publication = Publication("", "shop", "apps", 1, now, rows, "")
    return [message.body for message in publication.messages(2**20 - 128, now)]
