"""Inventories as messages in a Kafka topic. Each export has connections of its own."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast
from urllib.parse import urlsplit

from aiokafka import errors
from aiokafka.partitioner import DefaultPartitioner
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.admin import DescribeConfigsRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.produce import ProduceRequest

from activities.sinks import servers
from activities.sinks.base import Export, Settings, Sink, invalid, terminal, transient
from activities.sinks.events import MAX_MESSAGE_BYTES, Publications, publish
from activities.sinks.kafka_connection import Connection, Login
from activities.sinks.servers import HOST, Dialler, Server, listed, tls_of
from kubetempo.api.kollect.sinks import EventSinkSpec, Kafka
from kubetempo.rules.inventory.messages import Message

_TOPIC = re.compile(r"(?!\.\.?$)[\w.-]{1,249}", re.ASCII)
_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN")
_LIMIT = "max.message.bytes"
_DEFAULT_LIMIT = 1_048_588
_BATCH_OVERHEAD = 128
_TOPIC_RESOURCE = 2
_ALL_REPLICAS = -1


class _Partition(NamedTuple):
    number: int
    leader: Connection


class _TooLarge(Exception):
    pass


class KafkaSink(Sink):
    def __init__(self, settings: Settings) -> None:
        spec = cast(Kafka, cast(EventSinkSpec, settings.spec).kafka)
        self._topic = spec.topic.strip()
        if not _TOPIC.fullmatch(self._topic):
            raise invalid("spec.kafka.topic must be 1 to 249 letters, digits, '.', '_' or '-'")
        brokers = [_parse_broker(text) for text in listed(",".join(spec.brokers))]
        self._egress = settings.egress
        self._bootstrap = Dialler(brokers, settings.egress)
        self._login = _login(settings)
        self._tls = lru_cache(partial(tls_of, settings)) if settings.spec.tls else None
        if self._tls:
            self._tls(brokers[0].host)  # a bad certificate is found now
        self._publications = Publications(settings.spec.cluster, self._topic)

    async def probe(self) -> None:
        async with self._partition(b""):
            pass

    async def export(self, export: Export) -> None:
        publication = await self._publications.of(export)
        async with self._partition(publication.key) as partition:
            known = await self._limit(partition.leader)
            limit = (known or _DEFAULT_LIMIT) - _BATCH_OVERHEAD
            send = partial(self._send, partition)
            setting = f"{_LIMIT} of topic {self._topic}"
            setting += "" if known else " and allow DescribeConfigs on it"
            while limit > _BATCH_OVERHEAD:
                try:
                    return await publish(publication, limit, setting, send)
                except _TooLarge:
                    limit //= 2
        raise terminal(f"Kafka refuses even the smallest message. Raise {setting}")

    async def close(self) -> None:
        """Nothing is kept open."""

    @asynccontextmanager
    async def _partition(self, key: bytes) -> AsyncIterator[_Partition]:
        """The one that Kafka's own producer picks for the key."""
        with ExitStack() as connections:
            connect = partial(self._connect, connections)
            broker = await self._bootstrap.dial(connect)
            request = MetadataRequest([self._topic], allow_auto_topic_creation=False)
            number, leader = self._locate(key, await broker.ask(request))
            if leader != broker.server:
                broker = await Dialler([leader], self._egress).dial(connect)
            yield _Partition(number, broker)

    async def _connect(self, connections: ExitStack, server: Server, address: str) -> Connection:
        tls = await asyncio.to_thread(self._tls, server.host) if self._tls else None
        connection = Connection(server, address, tls, self._login)
        connections.callback(connection.close)
        await connection.open()
        return connection

    def _locate(self, key: bytes, metadata: Any) -> tuple[int, Server]:
        ((code, *_, partitions),) = metadata.topics
        self._check(code)
        leaders = {number: leader for _, number, leader, *_ in partitions}
        number = DefaultPartitioner()(key, sorted(leaders), [])
        for node, host, port, *_ in metadata.brokers:
            if node == leaders[number]:
                if not (HOST.fullmatch(host) and 0 < port < 2**16):
                    raise transient(f"Kafka advertises no valid address for broker {node}")
                return number, Server(host.lower(), port)
        raise transient(f"partition {number} of Kafka topic {self._topic} has no leader")

    async def _limit(self, broker: Connection) -> int | None:
        """`None` without the right to read it. Refusals then tell how much is too much."""
        request = DescribeConfigsRequest([(_TOPIC_RESOURCE, self._topic, [_LIMIT])])
        for *_, entries in (await broker.ask(request)).resources:
            for name, value, *_ in entries:
                if name == _LIMIT:
                    return min(int(value), MAX_MESSAGE_BYTES + _BATCH_OVERHEAD)
        return None

    async def _send(self, partition: _Partition, message: Message) -> None:
        batch = await asyncio.to_thread(_as_batch, message)
        patience = int(servers.ANSWER_SECONDS * 800)  # in ms, so that the broker gives up first
        topics = [(self._topic, [(partition.number, batch)])]
        answer = await partition.leader.ask(ProduceRequest(None, _ALL_REPLICAS, patience, topics))
        ((_, ((_, code, *_),)),) = answer.topics
        self._check(code)

    def _check(self, code: int) -> None:
        match errors.for_code(code):
            case errors.NoError:
                return
            case errors.MessageSizeTooLargeError | errors.RecordListTooLargeError:
                raise _TooLarge
            case errors.UnknownTopicOrPartitionError:
                raise transient(f"Kafka has no topic {self._topic}. Create it")
            case errors.TopicAuthorizationFailedError:
                raise terminal(f"Kafka denies access to topic {self._topic}. Allow Write on it")
            case error:
                raise transient(f"Kafka answered {error.message} for topic {self._topic}")


def _as_batch(message: Message) -> bytes:
    builder = BatchBuilder(MAX_MESSAGE_BYTES, compression_type=0)
    builder.append(
        timestamp=int(time.time() * 1000),
        key=message.key,
        value=message.body,
        headers=[(name, value.encode()) for name, value in message.headers.items()],
    )
    return bytes(builder._build())


def _parse_broker(text: str) -> Server:
    with suppress(ValueError):
        url = urlsplit(f"//{text}")
        if url.netloc == text and "@" not in text and HOST.fullmatch(url.hostname or ""):
            return Server(str(url.hostname), url.port or 9092)
    raise invalid("each of spec.kafka.brokers must be HOST:PORT, with no scheme and no credentials")


def _login(settings: Settings) -> Login | None:
    if not settings.secret:
        return None
    username, password = settings.credential("username"), settings.credential("token", "password")
    mechanism = settings.credential("mechanism").upper() or _MECHANISMS[0]
    if not (username and password):
        raise invalid("the Secret needs the key username, and password or token")
    if mechanism not in _MECHANISMS:
        raise invalid(f"the Secret's key mechanism must be one of {', '.join(_MECHANISMS)}")
    if mechanism == "PLAIN" and not settings.spec.tls:
        raise invalid("the mechanism PLAIN sends the password as it is, so it needs spec.tls")
    return Login(mechanism, username, password)
