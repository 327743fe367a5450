import asyncio
import re
import struct

import pytest
import trustme
from aiokafka import AIOKafkaProducer
from aiokafka.conn import create_conn
from aiokafka.errors import TopicAuthorizationFailedError
from aiokafka.protocol.admin import CreateAclsRequest, DescribeConfigsRequest

from kubetempo.problems import Blocked
from tests.support.brokers import (
    PASSWORD,
    Topic,
    assembled,
    dead_address,
    export,
    failure,
    frozen,
    items,
    make_sink,
    relay_to,
    rows,
    silence,
    tcp_server,
)
from tests.support.waiting import eventually

LOGIN = {"username": "exporter", "password": PASSWORD}
WRITE, READ = 4, 3


async def allow_only(topic, operation):
    host, port = topic.server.open.split(":")
    connection = await create_conn(host, int(port))
    await connection.send(CreateAclsRequest(2, topic.name, 3, "User:exporter", "*", operation, 3))
    await connection.close()
    login = {"sasl_plain_username": "exporter", "sasl_plain_password": PASSWORD}
    sasl = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "PLAIN"}
    user = await create_conn(host, int(topic.server.sasl.split(":")[1]), **sasl, **login)

    async def is_enforced():
        answer = await user.send(DescribeConfigsRequest([(2, topic.name, [])]))
        return answer.resources[0][0] == TopicAuthorizationFailedError.errno

    await eventually(is_enforced)
    await user.close()


async def test_a_consumer_reads_kollects_message(topic):
    sink, snapshot = make_sink(topic.spec(cluster="west")), rows(3, "<é😀\u2028>")
    await sink.probe()
    assert await topic.read() == []
    await sink.export(export(snapshot))
    await sink.export(export(rows(0)))
    full, empty = await topic.read()
    assert (full.key, full.headers["Kubetempo-Inventory"]) == (b"west/shop", "shop/apps")
    assert [full.body[key] for key in ("cluster", "namespace", "name")] == ["west", "shop", "apps"]
    assert (assembled([full]), assembled([empty])) == (items(snapshot), [])


async def test_inventories_keep_their_order_on_the_partition_of_their_key(kafka):
    topic = await Topic.create(kafka, partitions=5)
    sink = make_sink(topic.spec())

    async def grow(name):
        for count in range(5):
            await sink.export(export(rows(count), name=name))

    await asyncio.gather(*map(grow, "abc"))
    messages = await topic.read()
    for name in "abc":
        counts = [m.payload["itemCount"] for m in messages if m.body["name"] == name]
        assert counts == [0, 1, 2, 3, 4]
    async with AIOKafkaProducer(bootstrap_servers=kafka.open) as producer:
        usual = await producer.send_and_wait(topic.name, b"", key=b"/shop")
    assert {message.partition for message in messages} == {usual.partition}


async def test_only_a_retry_repeats_an_id(topic):
    sink = make_sink(topic.spec())
    await sink.export(export(rows(1), "first"))
    await make_sink(topic.spec()).export(export(rows(1), "first"))
    for count, sequence in [(2, "first"), (1, "first"), (1, "second")]:
        await sink.export(export(rows(count), sequence))
    first, retry, *others = [m.headers["Kubetempo-Message-Id"] for m in await topic.read()]
    assert first == retry
    assert len({first, *others}) == 4


@pytest.mark.parametrize(("limit", "parts"), [(100_000, 16), (None, 2), (3_000_000, 1)])
async def test_parts_fit_the_topics_own_limit(kafka, limit, parts):
    topic, snapshot = await Topic.create(kafka, limit=limit), rows(1300, "x" * 1000)
    await make_sink(topic.spec()).export(export(snapshot))
    messages = await topic.read()
    assert (len(messages), assembled(messages)) == (parts, items(snapshot))


async def test_the_right_to_write_is_enough_to_find_the_limit(kafka):
    topic, snapshot = await Topic.create(kafka, limit=100_000), rows(300, "x" * 1000)
    await allow_only(topic, WRITE)
    sink = make_sink(topic.spec(kafka.sasl), LOGIN)
    await sink.export(export(snapshot))
    assert "allow DescribeConfigs" in await failure(sink.export(export(rows(1, "x" * 200_000))))
    assert assembled(await topic.read()) == items(snapshot)


async def test_a_user_who_may_not_write_is_told(kafka):
    topic = await Topic.create(kafka, limit=100_000)
    await allow_only(topic, READ)
    said = await failure(make_sink(topic.spec(kafka.sasl), LOGIN).export(export(rows(1))))
    assert said == f"ExportTerminal: Kafka denies access to topic {topic.name}. Allow Write on it"


async def test_an_oversized_row_is_named_and_nothing_is_sent(topic):
    snapshot = rows(5).changed((), rows(1, "x" * 2**20))
    said = await failure(make_sink(topic.spec()).export(export(snapshot)))
    assert said.startswith("ExportTerminal: the row of Deployment shop/app-000000 has 1,048,")
    assert "raise max.message.bytes" in said
    assert await topic.read() == []


async def test_a_missing_topic_is_not_created_though_the_broker_would(kafka):
    topic = Topic(kafka, "absent", 1)
    sink = make_sink(topic.spec())
    for attempt in (sink.probe(), sink.export(export(rows(1)))):
        assert await failure(attempt) == "Progressing: Kafka has no topic absent. Create it"
    async with topic.admin() as admin:
        assert "absent" not in await admin.list_topics()


@pytest.mark.parametrize(
    "secret",
    [
        {"username": "\ufeffexporter\r\n", "password": f"{PASSWORD}\n"},
        {"username": "exporter", "password": "old", "token": PASSWORD},
        LOGIN | {"mechanism": "scram-sha-512"},
        LOGIN | {"mechanism": "PLAIN"},
    ],
    ids=["password", "token", "sha-512", "plain"],
)
async def test_logging_in_over_tls_logs_nothing(kafka, topic, secret, logged):
    logged.clear()
    sink = make_sink(topic.spec(kafka.sasl_tls, tls={}), secret, kafka.authority)
    await sink.export(export(rows(2)))
    assert not logged.records
    assert assembled(await topic.read()) == items(rows(2))


async def test_each_mistake_in_logging_in_is_named(kafka, topic):
    async def said(broker, secret, authority=b"", **spec):
        return await failure(make_sink(topic.spec(broker, **spec), secret, authority).probe())

    wrong, stranger = LOGIN | {"password": f"{PASSWORD}!"}, trustme.CA().cert_pem.bytes()
    by_address = kafka.sasl_tls.replace("localhost", "127.0.0.1")
    assert (await said(kafka.sasl, wrong)).startswith("ExportTerminal: the Kafka broker")
    assert "refused the username, password" in await said(kafka.sasl, wrong)
    assert "set spec.tls or a secretRef" in await said(kafka.sasl, None)
    assert "set spec.tls or a secretRef" in await said(kafka.sasl_tls, LOGIN)
    assert "takes no login" in await said(kafka.open, LOGIN)
    assert "does not trust" in await said(kafka.sasl_tls, LOGIN, stranger, tls={})
    assert "mismatch" in await said(by_address, LOGIN, kafka.authority, tls={})
    await make_sink(topic.spec(by_address, tls={"insecureSkipVerify": True}), LOGIN).probe()


async def test_an_advertised_broker_is_checked_before_it_is_dialled(kafka, topic):
    spec = topic.spec(kafka.open.replace("127.0.0.1", "localhost"))
    said = await failure(make_sink(spec, allowedHosts=["localhost"]).export(export(rows(1))))
    assert said.startswith("AddressRefused: host 127.0.0.1 is not in egress.allowedHosts")
    assert await topic.read() == []


async def test_dead_and_hung_brokers_are_passed_over(kafka, topic, impatient):
    impatient("CONNECT_SECONDS")
    calls = []

    async def hang(reader, writer):
        calls.append(writer)
        await silence(reader, writer)

    async with tcp_server(hang) as hung:
        sink = make_sink(topic.spec(dead_address(), hung, kafka.open))
        await sink.export(export(rows(1)))
        await sink.export(export(rows(2)))
    assert (len(await topic.read()), len(calls)) == (2, 1)


async def test_a_frozen_broker_is_named_and_served_when_it_thaws(kafka, topic, impatient):
    sink = make_sink(topic.spec())
    impatient("CONNECT_SECONDS")
    with frozen(kafka.process):
        assert "did not answer in time" in await failure(sink.export(export(rows(1))))
    await sink.export(export(rows(2)))
    assert assembled(await topic.read()) == items(rows(2))


async def test_a_broker_cannot_make_us_read_without_end(topic):
    async def boast(reader, writer):
        writer.write(struct.pack(">i", 2**31 - 1))
        await silence(reader, writer)

    async with tcp_server(boast) as address:
        assert "another protocol" in await failure(make_sink(topic.spec(address)).probe())


async def test_a_broker_cannot_make_us_hash_without_end(kafka, topic):
    def inflate(data):  # the salt is shortened, so that the frame keeps its length
        return re.sub(rb".{8},i=4096", b",i=409600000000", data)

    async with tcp_server(relay_to(kafka.sasl, answers=inflate)) as address:
        assert "SCRAM iterations" in await failure(make_sink(topic.spec(address), LOGIN).probe())


@pytest.mark.parametrize(
    ("kafka_spec", "secret", "cause"),
    [
        ({"brokers": ["kafka://host:9092"]}, None, "HOST:PORT"),
        ({"brokers": [f"user:{PASSWORD}@host:9092"]}, None, "HOST:PORT"),
        ({"brokers": ["host:port"]}, None, "HOST:PORT"),
        ({"brokers": ["a," * 60 + "a"] * 2}, None, "at most 100 servers"),
        ({"brokers": [""]}, None, "HOST:PORT"),
        ({"topic": "two words"}, None, "spec.kafka.topic"),
        ({}, {"password": PASSWORD}, "needs the key username"),
        ({}, LOGIN | {"mechanism": "GSSAPI"}, "must be one of"),
        ({}, LOGIN | {"mechanism": "PLAIN"}, "needs spec.tls"),
    ],
)
def test_a_bad_spec_is_refused(kafka_spec, secret, cause):
    spec = {"type": "kafka", "kafka": {"brokers": [" a:1, [::1]:2 "], "topic": "t"} | kafka_spec}
    with pytest.raises(Blocked, match=cause) as raised:
        make_sink(spec, secret)
    assert PASSWORD not in raised.value.message
