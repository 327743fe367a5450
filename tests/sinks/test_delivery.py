"""From a cluster, through the real controller, to Kafka, NATS and S3."""

import asyncio
from base64 import b64encode

from tests.support.brokers import PASSWORD, Stream, assembled, relay_to, tcp_server
from tests.support.cluster import b64
from tests.support.inventory import Reconciled, collect, export, item
from tests.support.waiting import eventually
from workers.local.processes import LOOPBACK, free_port


async def create_sink(ns, spec, secret=None, name=None):
    name = name or spec["type"]
    kind = "KollectSnapshotSink" if spec["type"] == "s3" else "KollectEventSink"
    if secret:
        await ns.create("Secret", name, data={key: b64(value) for key, value in secret.items()})
        spec |= {"secretRef": {"name": name}}
    await ns.create(kind, name, spec=spec)
    return Reconciled(ns, kind, name)


def trusting(server):
    return {"caBundle": b64encode(server.authority).decode()}


def latest(events):
    async def read():
        messages = await events.read()
        return assembled(messages[-1:]) if messages else None

    return read


def stored(bucket, ns):
    async def read():
        return (await bucket.read(f"inventory/{ns}/inventory.json") or {}).get("items")

    return read


async def hold(readers, timeout=20, **values):
    async def check():
        for read in readers:
            rows = await read()
            assert rows is not None
            assert {row["name"]: row["attributes"]["v"] for row in rows} == values
        return True

    await eventually(check, timeout)


async def test_each_sink_follows_the_cluster(ns, temporal, controller, topic, stream, bucket):
    kafka, s3 = topic.server, bucket.server
    login = {"username": "exporter", "password": PASSWORD}
    sinks = [
        await create_sink(ns, topic.spec(kafka.sasl_tls, tls=trusting(kafka)), login),
        await create_sink(ns, stream.spec()),
        await create_sink(ns, bucket.spec(s3.tls_url, tls=trusting(s3)), bucket.secret),
    ]
    for sink in sinks:
        await sink.reaches("ConnectionVerified", "ConnectionOK")
    await item(ns, "a", "<é😀>")
    await collect(ns)
    inventory = await export(ns, temporal, eventSinkRefs=["kafka", "nats"], snapshotSinkRefs=["s3"])
    readers = [latest(topic), latest(stream), stored(bucket, ns)]
    await hold(readers, a="<é😀>")
    for value in ("other", "<é😀>"):
        await item(ns, "a", value)
        await hold(readers, a=value)
    await ns.delete("ConfigMap", "a")
    await hold(readers)
    await inventory.reaches("Ready", "Exported")

    for events in (topic, stream):
        messages = await events.read()
        assert [message.payload["itemCount"] for message in messages] == [1, 1, 1, 0]
        assert {message.headers["Kubetempo-Inventory"] for message in messages} == {
            f"{ns}/inventory"
        }
    await inventory.delete()
    assert len(await stream.read()) == 4, "a deletion sends nothing"
    log = controller.process.log.read_text()
    assert PASSWORD not in log
    assert s3.secret_key not in log


async def test_a_sink_that_is_down_hung_or_refusing_delays_no_other(
    ns, temporal, topic, stream, bucket, stack
):
    kafka_port, thawed = free_port(), asyncio.Event()

    async def when_thawed(data):
        if b'"items"' in data:
            await thawed.wait()
        return data

    slow = await stack.enter_async_context(tcp_server(relay_to(stream.server.url, when_thawed)))
    healthy = await stack.enter_async_context(Stream.on(stream.server))
    await create_sink(ns, topic.spec(f"{LOOPBACK}:{kafka_port}"))
    await create_sink(ns, stream.spec(slow))
    await create_sink(ns, bucket.spec(), bucket.secret | {"secretAccessKey": "outdated"})
    await create_sink(ns, healthy.spec(), name="healthy")
    await collect(ns)
    await item(ns, "a", "1")
    inventory = await export(
        ns, temporal, eventSinkRefs=["kafka", "nats", "healthy"], snapshotSinkRefs=["s3"]
    )
    for value in "123":
        await item(ns, "a", value)
        await hold([latest(healthy)], a=value)

    async def is_explained():
        said = str((await inventory.status()).get("sinkExports"))
        return "connection refused" in said and "refused the access key" in said

    await eventually(is_explained)
    assert [await topic.read(), await stream.read(), await bucket.keys()] == [[], [], []]

    thawed.set()
    await stack.enter_async_context(tcp_server(relay_to(topic.server.open), kafka_port))
    await ns.patch("Secret", "s3", data={"secretAccessKey": b64(bucket.server.secret_key)})
    await hold([latest(topic), latest(stream), stored(bucket, ns)], timeout=60, a="3")
    assert len(await topic.read()) == 1, "what it missed is not replayed"
    await inventory.reaches("Ready", "Exported")
