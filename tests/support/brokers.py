"""Sinks for Kafka, NATS and S3, other clients to read what they wrote, and faults in between."""

import asyncio
import hashlib
import inspect
import json
import os
import signal
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

import nats
import obstore
import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from nats.js.errors import NotFoundError

from activities.sinks import sink_class
from activities.sinks.base import Export, Settings
from kubetempo.api.kollect.sinks import EventSinkSpec, SnapshotSinkSpec
from kubetempo.api.objects import Kind
from kubetempo.config import Egress
from kubetempo.problems import Problem
from kubetempo.rules.inventory.payload import make_row
from kubetempo.rules.inventory.rows import Snapshot
from tests.support.cluster import unique
from tests.support.waiting import eventually
from workers.local.processes import LOOPBACK, free_port
from workers.local.s3 import BUCKET

PASSWORD = "hush-0f3a9c"


@asynccontextmanager
async def available(server):
    """Skips the test if the server cannot be had, unless all are required."""
    async with AsyncExitStack() as stack:
        try:
            started = await stack.enter_async_context(server)
        except Problem as problem:
            optional = not os.environ.get("KUBETEMPO_REQUIRE_SERVERS")
            if optional and problem.reason in ("ProgramMissing", "FetchFailed"):
                pytest.skip(problem.message)
            raise
        yield started


def make_sink(spec, secret=None, authority=b"", **egress):
    model = EventSinkSpec if spec["type"] in ("kafka", "nats") else SnapshotSinkSpec
    data = {key: value.encode() for key, value in (secret or {}).items()}
    settings = Settings(
        "sink", model.model_validate(spec), Egress.model_validate(egress), data, authority
    )
    return sink_class(spec["type"])(settings)


def rows(count, value="v"):
    kind = Kind("apps/v1", "Deployment")
    return Snapshot.of(
        make_row(("shop", "apps"), kind, "shop", f"app-{n:06}", f"u-{n}", {"value": value})
        for n in range(count)
    )


def export(snapshot, sequence=None, name="apps"):
    return Export("shop", name, 3, datetime.now(UTC), snapshot, None, sequence or unique("pass"))


def items(snapshot):
    return [json.loads(row.json) for row in snapshot]


async def failure(attempt):
    with pytest.raises(Problem) as raised:
        await attempt
    assert PASSWORD not in raised.value.message
    return f"{raised.value.reason}: {raised.value.message}"


class Received(NamedTuple):
    headers: dict
    raw: bytes
    key: bytes = b""
    partition: int = 0

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def payload(self):
        return self.body["payload"]


def assembled(messages):
    """The rows of the parts of one export, checked as a careful consumer would."""
    assert len({message.headers["Kubetempo-Export-Id"] for message in messages}) == 1
    found = []
    for number, message in enumerate(messages, 1):
        payload = message.payload
        assert (payload.get("partIndex", 1), payload.get("partTotal", 1)) == (number, len(messages))
        array = message.raw.partition(b',"items":')[2].removesuffix(b"}}")
        assert payload["checksum"] == hashlib.sha256(array).hexdigest()
        assert payload["itemCount"] == len(payload["items"])
        found += payload["items"]
    return found


class Topic:
    def __init__(self, server, name, partitions):
        self.server = server
        self.name = name
        self._partitions = [TopicPartition(name, number) for number in range(partitions)]

    @classmethod
    async def create(cls, server, partitions=1, limit=None, name=None):
        topic = cls(server, name or unique("topic"), partitions)
        configs = {"max.message.bytes": str(limit)} if limit else {}
        async with topic.admin() as admin:
            await admin.create_topics([NewTopic(topic.name, partitions, 1, topic_configs=configs)])

            async def is_known():
                return topic.name in await admin.list_topics()

            await eventually(is_known)
        assert await topic.read() == []  # it waits for the leaders
        return topic

    @asynccontextmanager
    async def admin(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.server.open)
        await admin.start()
        try:
            yield admin
        finally:
            await admin.close()

    def spec(self, *brokers, **spec):
        kafka = {"brokers": list(brokers or [self.server.open]), "topic": self.name}
        return {"type": "kafka", "kafka": kafka, **spec}

    async def read(self):
        records = []
        options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 10, "retry_backoff_ms": 10}
        async with AIOKafkaConsumer(bootstrap_servers=self.server.open, **options) as consumer:
            consumer.assign(self._partitions)
            total = sum((await consumer.end_offsets(self._partitions)).values())
            while len(records) < total:
                records.append(await consumer.getone())
        return [
            Received({k: v.decode() for k, v in r.headers}, r.value, r.key, r.partition)
            for r in records
        ]


class Stream:
    """A name and a subject. The stream itself is made by a sink, or by the test."""

    def __init__(self, server, client):
        self.server = server
        self.jetstream = client.jetstream()
        self.name = unique("stream")
        self.subject = f"{self.name}.events"

    @classmethod
    @asynccontextmanager
    async def on(cls, server, url=None, **options):
        async with await nats.connect(url or server.url, **options) as client:
            yield cls(server, client)

    def spec(self, url=None, subject=None, **spec):
        block = {"subject": subject or self.subject, "stream": self.name}
        return {"type": "nats", "nats": {"url": url or self.server.url, **block}, **spec}

    async def info(self):
        with suppress(NotFoundError):
            return await self.jetstream.stream_info(self.name)

    async def read(self):
        count = info.state.messages if (info := await self.info()) else 0
        stored = [await self.jetstream.get_msg(self.name, n + 1) for n in range(count)]
        return [Received(message.headers, message.data) for message in stored]


class Bucket:
    """A prefix of its own in the server's bucket."""

    def __init__(self, server):
        self.server = server
        self.prefix = unique("prefix")
        self.secret = {"accessKeyID": "writer", "secretAccessKey": server.secret_key}
        self.store = obstore.store.S3Store(
            BUCKET,
            prefix=self.prefix,
            endpoint=server.url,
            region="us-east-1",
            access_key_id="reader",
            secret_access_key=server.secret_key,
            client_options={"allow_http": True},
        )

    def spec(self, url=None, **spec):
        return {
            "type": "s3",
            "endpoint": f"{url or self.server.url}/{BUCKET}/{self.prefix}",
            **spec,
        }

    async def keys(self):
        return [entry["path"] for entry in await self.store.list().collect_async()]

    async def read(self, key="inventory/shop/apps.json"):
        with suppress(FileNotFoundError):
            return json.loads(bytes(await (await self.store.get_async(key)).bytes_async()))


@contextmanager
def frozen(process):
    """The server's sockets stay open, and it answers nothing."""
    process.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.popen.send_signal(signal.SIGCONT)


@asynccontextmanager
async def tcp_server(serve, port=None):
    """Gives its HOST:PORT. `serve` gets the reader and the writer of each connection."""
    tasks = set()

    async def handle(reader, writer):
        tasks.add(asyncio.current_task())
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await serve(reader, writer)
        writer.close()

    port = port or free_port()
    server = await asyncio.start_server(handle, LOOPBACK, port)
    try:
        yield f"{LOOPBACK}:{port}"
    finally:
        server.close()
        for task in tasks:
            task.cancel()


async def silence(reader, _):
    await reader.read()


def relay_to(address, requests=bytes, answers=bytes):
    """For `tcp_server`. The functions edit or delay the data, or cut the line by giving none."""
    host, _, port = address.rpartition("/")[2].partition(":")

    async def pump(reader, writer, edit):
        with closing(writer), suppress(OSError):
            while data := await reader.read(2**16):
                data = edit(data)
                if not (data := await data if inspect.isawaitable(data) else data):
                    return
                writer.write(data)
                await writer.drain()

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(host, int(port))
        await asyncio.gather(pump(reader, far_writer, requests), pump(far_reader, writer, answers))

    return serve


def dead_address():
    return f"{LOOPBACK}:{free_port()}"
