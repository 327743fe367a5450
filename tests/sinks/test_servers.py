"""What holds for Kafka, NATS and S3 alike."""

import asyncio
import gc
import logging
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from activities.sinks.network import resolve
from kubetempo.config import Egress
from kubetempo.problems import Blocked
from tests.support.brokers import (
    dead_address,
    export,
    failure,
    make_sink,
    relay_to,
    rows,
    silence,
    tcp_server,
)
from tests.support.commands import run
from tests.support.waiting import eventually
from workers.local.processes import free_port

KEY = {"accessKeyID": "writer", "secretAccessKey": "unused"}
TYPES = ["kafka", "nats", "s3"]


def sink_at(type_, address, authority=b"", **egress):
    spec = {"type": type_, "tls": {} if authority else None} | {
        "kafka": {"kafka": {"brokers": [address], "topic": "t"}},
        "nats": {"nats": {"url": address, "subject": "s"}},
        "s3": {"endpoint": f"http://{address}/bucket"},
    }[type_]
    return make_sink(spec, KEY if type_ == "s3" else None, authority, **egress)


@pytest.mark.parametrize("type_", TYPES)
async def test_a_dead_server_is_named(type_, logged):
    said = await failure(sink_at(type_, address := dead_address()).export(export(rows(1))))
    assert said.startswith("Progressing")
    assert said.endswith(f"{address} is unreachable (connection refused)")
    assert not logged.records


@pytest.mark.parametrize("type_", TYPES)
async def test_a_hung_server_is_named(type_, impatient):
    impatient()
    async with tcp_server(silence) as address:
        said = await failure(sink_at(type_, address).probe())
    assert said.endswith(f"{address} did not answer in time")


@pytest.mark.parametrize("type_", TYPES)
async def test_a_server_of_another_kind_is_not_quoted(type_):
    async def greet(reader, writer):
        writer.write(b"SSH-2.0-private banner\r\n\r\n")
        await silence(reader, writer)

    async with tcp_server(greet) as address:
        said = await failure(sink_at(type_, address).probe())
    assert "speaks another protocol" in said
    assert "banner" not in said


@pytest.mark.parametrize("type_", TYPES)
@pytest.mark.parametrize("egress", [{"allowLoopback": False}, {"allowedHosts": ["*.example"]}])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_refused_address_is_not_dialled(type_, egress, host):
    calls = []

    async def trap(reader, writer):
        calls.append(writer)

    async with tcp_server(trap) as address:
        sink = sink_at(type_, address.replace("127.0.0.1", host), **egress)
        assert (await failure(sink.export(export(rows(1))))).startswith("AddressRefused")
    assert not calls


@pytest.mark.parametrize("host", ["169.254.169.254", "::ffff:169.254.0.1", "2852039166", "fe80::1"])
async def test_the_address_check_refuses_link_local_in_any_spelling(host):
    assert "link-local" in await failure(resolve(host, 80, Egress()))


@pytest.mark.parametrize("type_", TYPES)
def test_a_bad_authority_is_refused(type_):
    with pytest.raises(Blocked, match="not valid PEM"):
        sink_at(type_, "host:1", b"not a certificate")


@pytest.fixture
def real(request):
    """The address of a real server, and a function from another address to a sink."""
    if request.param == "kafka":
        topic = request.getfixturevalue("topic")
        return topic.server.open, lambda address: make_sink(topic.spec(address))
    if request.param == "nats":
        stream = request.getfixturevalue("stream")
        return stream.server.url, lambda address: make_sink(stream.spec(address))
    bucket = request.getfixturevalue("bucket")
    return bucket.server.url, lambda at: make_sink(bucket.spec(f"http://{at}"), bucket.secret)


@pytest.mark.parametrize("real", TYPES, indirect=True)
@pytest.mark.parametrize("cancelled", [True, False], ids=["cancelled", "timed out"])
async def test_an_export_that_stalls_midway_leaves_nothing_behind(
    real, cancelled, impatient, logged
):
    server, sink_for = real
    stalled, port = asyncio.Event(), free_port()
    if not cancelled:
        impatient("ANSWER_SECONDS")

    async def stall(data):
        if b'"items"' in data:
            stalled.set()
            await asyncio.Future()
        return data

    def advertise(data):  # or Kafka would lead the client past the relay
        return data.replace(
            *(b"127.0.0.1" + p.to_bytes(4) for p in (int(server.split(":")[-1]), port))
        )

    async with tcp_server(relay_to(server, stall, advertise), port) as address:
        tasks, sink = asyncio.all_tasks(), sink_for(address)
        exporting = asyncio.create_task(sink.export(export(rows(2000, "x" * 10_000))))
        await stalled.wait()
        if cancelled:
            exporting.cancel()
            await asyncio.wait([exporting], timeout=10)
            assert exporting.cancelled()
        else:
            assert "did not answer in time" in await failure(exporting)
        await eventually(lambda: not connected_to(port))
    await eventually(lambda: asyncio.all_tasks() <= tasks)
    gc.collect()
    assert not [record for record in logged.records if record.levelno > logging.INFO]


def connected_to(port):
    """Whether this process holds a socket that leads there."""
    for entry in Path("/dev/fd").iterdir():
        with suppress(OSError):
            sock = socket.socket(fileno=int(entry.name))
            try:
                if sock.getpeername() == ("127.0.0.1", port):
                    return True
            finally:
                sock.detach()
    return False


async def test_a_client_library_is_imported_with_its_sink_and_no_sooner():
    script = """
import sys, workers.cli, workers.controller
from activities.sinks import sink_class
for type_ in ("postgres", "s3", "nats", "kafka"):
    sink_class(type_)
    print(type_, *sorted({"aiokafka", "nats", "obstore"} & sys.modules.keys()), end=";")
"""
    assert await run(sys.executable, "-c", script) == "postgres;s3;nats nats;kafka aiokafka nats;"
