import asyncio
import json
import ssl

import pytest

from kubetempo.problems import Blocked
from tests.support.brokers import (
    PASSWORD,
    Stream,
    assembled,
    available,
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
from tests.support.cluster import unique
from workers.local.certificates import certify_localhost
from workers.local.nats import local_nats


@pytest.fixture
def start(stack, tmp_path):
    """Starts a server with other settings."""
    return lambda **settings: stack.enter_async_context(
        available(local_nats(tmp_path / unique("nats"), **settings))
    )


def spec(url, **more):
    return {"type": "nats", "nats": {"url": url, "subject": "inventory.events"}, **more}


async def test_a_subscriber_reads_kollects_message(stream):
    sink, snapshot = make_sink(stream.spec(cluster="west")), rows(3, "<é😀\u2028>")
    await sink.probe()
    assert not await stream.info()
    await sink.export(export(snapshot))
    await sink.export(export(rows(0)))
    subscription = await stream.jetstream.subscribe(stream.subject)
    assert json.loads((await subscription.next_msg(5)).data)["payload"]["items"] == items(snapshot)
    full, empty = await stream.read()
    assert [*full.headers] == ["Kubetempo-Inventory", "Kubetempo-Export-Id", "Nats-Msg-Id"]
    assert [full.body[key] for key in ("cluster", "namespace", "name")] == ["west", "shop", "apps"]
    assert assembled([empty]) == []


@pytest.mark.parametrize(("given", "name"), [(None, "kollect_events"), ("a.b", "a_b")])
async def test_the_url_and_the_stream_have_kollects_defaults(stream, given, name):
    block = {"subject": stream.subject, "stream": given}
    sink = make_sink({"type": "nats", "endpoint": f"127.0.0.1:{stream.server.port}", "nats": block})
    await sink.export(export(rows(1)))
    stream.name = name
    assert len(await stream.read()) == 1


@pytest.mark.parametrize(
    ("attempts", "stored"),
    [
        ([(1, "a"), (1, "a")], [1]),
        ([(1, "a"), (1, "b")], [1, 1]),
        ([(1, "a"), (2, "b"), (1, "c")], [1, 2, 1]),
        ([(1, "a"), (2, "a"), (2, "a"), (1, "a")], [1, 2, 1]),
    ],
    ids=["retry", "re-export", "there and back", "rows change between retries"],
)
async def test_only_a_retry_is_deduplicated(stream, attempts, stored):
    sink = make_sink(stream.spec())
    for count, sequence in attempts:
        await sink.export(export(rows(count), sequence))
    assert [message.payload["itemCount"] for message in await stream.read()] == stored


async def test_a_retry_after_a_restart_completes_a_broken_export(stream):
    await stream.jetstream.add_stream(
        name=stream.name, subjects=[stream.subject], max_msg_size=9000
    )
    snapshot = rows(300)

    def cut(data):
        return b"" if b'"partIndex":3' in data else data

    async with tcp_server(relay_to(stream.server.url, requests=cut)) as address:
        assert "broke off" in await failure(
            make_sink(stream.spec(address)).export(export(snapshot, "a"))
        )
    assert len(await stream.read()) == 2
    await make_sink(stream.spec()).export(export(snapshot, "a"))
    assert assembled(await stream.read()) == items(snapshot)


@pytest.mark.parametrize(("limit", "parts"), [(100_000, 16), (2**20, 2), (3_000_000, 1)])
async def test_parts_fit_the_servers_own_limit(start, limit, parts):
    snapshot = rows(1300, "x" * 1000)
    async with Stream.on(await start(max_payload=limit)) as stream:
        await make_sink(stream.spec()).export(export(snapshot))
        messages = await stream.read()
    assert (len(messages), assembled(messages)) == (parts, items(snapshot))


async def test_an_oversized_row_is_named(stream):
    said = await failure(make_sink(stream.spec()).export(export(rows(1, "x" * 2**20))))
    assert said.startswith("ExportTerminal: the row of Deployment shop/app-000000")
    assert said.endswith("raise max_payload of the NATS server")


async def test_sinks_share_a_stream_that_we_made_and_keep_its_settings(stream):
    await make_sink(stream.spec()).export(export(rows(1), "a"))
    await stream.jetstream.update_stream((await stream.info()).config, max_msgs=99)
    subjects = [f"{stream.name}.{number}" for number in range(4)]
    sinks = [make_sink(stream.spec(subject=subject)) for subject in subjects]
    await asyncio.gather(*(sink.export(export(rows(1), "a")) for sink in sinks))
    info = await stream.info()
    assert sorted(info.config.subjects) == [*subjects, stream.subject]
    assert (info.state.messages, info.config.max_msgs) == (5, 99)


async def test_a_deleted_stream_is_made_again(stream):
    sink = make_sink(stream.spec())
    await asyncio.gather(*(sink.export(export(rows(1), name=name)) for name in "abcd"))
    await stream.jetstream.delete_stream(stream.name)
    await sink.export(export(rows(2)))
    assert assembled(await stream.read()) == items(rows(2))


@pytest.mark.parametrize(
    ("pattern", "covers"),
    [("events", True), ("*", True), (">", True), ("other", False), ("events.>", False)],
)
async def test_a_foreign_stream_is_used_but_never_changed(stream, pattern, covers):
    subjects = [f"{stream.name}.{pattern}", unique("orders")]
    before = await stream.jetstream.add_stream(name=stream.name, subjects=subjects, max_age=600)
    sink = make_sink(stream.spec())
    if covers:
        await sink.export(export(rows(1)))
    else:
        assert "not for kubetempo to change" in await failure(sink.probe())
        assert "not for kubetempo to change" in await failure(sink.export(export(rows(1))))
    after = await stream.info()
    assert (after.config, after.state.messages) == (before.config, int(covers))


async def test_a_subject_of_another_stream_is_left_to_it(stream):
    other = await stream.jetstream.add_stream(name=unique("other"), subjects=[f"{stream.name}.*"])
    said = await failure(make_sink(stream.spec()).export(export(rows(1))))
    assert f"belongs to NATS stream {other.config.name}" in said


async def test_provisioning_can_be_left_to_others(stream):
    sink = make_sink(stream.spec(provisioning={"mode": "existing"}))
    assert "has no stream" in await failure(sink.export(export(rows(1))))
    assert not await stream.info()


async def test_a_full_stream_says_so(stream):
    await stream.jetstream.add_stream(
        name=stream.name, subjects=[stream.subject], max_msgs=1, discard="new"
    )
    sink = make_sink(stream.spec())
    await sink.export(export(rows(1)))
    assert "maximum messages exceeded" in await failure(sink.export(export(rows(2))))


async def test_a_server_without_jetstream_says_so(start):
    assert "has no JetStream" in await failure(
        make_sink(spec((await start(jetstream=False)).url)).probe()
    )


@pytest.mark.parametrize(
    ("authorization", "secret", "in_url"),
    [
        ({"token": PASSWORD}, {"token": f"{PASSWORD}\n", "username": "unused"}, PASSWORD),
        (
            {"user": "u", "password": PASSWORD},
            {"username": "u", "password": PASSWORD},
            f"u:{PASSWORD}",
        ),
    ],
    ids=["token", "password"],
)
async def test_logging_in_logs_nothing(start, authorization, secret, in_url, logged):
    server = await start(authorization=authorization)
    await make_sink(spec(server.url), secret).export(export(rows(1)))
    await make_sink(spec(server.url.replace("//", f"//{in_url}@"))).probe()
    for wrong in (None, dict.fromkeys(secret, f"{PASSWORD}!")):
        said = await failure(make_sink(spec(server.url), wrong).probe())
        assert said.startswith("ExportTerminal")
        assert "refused the credentials" in said
    assert not logged.records


@pytest.mark.parametrize(
    ("permissions", "cause"),
    [
        ({"publish": {"deny": ["inventory.*"]}}, "publish to inventory.events"),
        ({"publish": {"allow": ["inventory.*"]}}, "publish to $JS.API.STREAM.INFO.kollect_events"),
        ({"subscribe": {"allow": ["nothing"]}}, "subscribe to _INBOX.>"),
    ],
)
async def test_a_missing_permission_is_named(start, permissions, cause):
    user = {"user": "u", "password": PASSWORD, "permissions": permissions}
    server = await start(authorization={"users": [user]})
    sink = make_sink(spec(server.url), {"username": "u", "password": PASSWORD})
    assert (await failure(sink.export(export(rows(1))))).endswith(f"denies this user to {cause}")


async def test_tls(start, nats, tmp_path):
    authority = certify_localhost(pem := tmp_path / "server.pem")
    server = await start(tls={"cert_file": str(pem), "key_file": str(pem)})
    url, trust = (
        f"tls://localhost:{server.port}",
        ssl.create_default_context(cadata=authority.decode()),
    )
    async with Stream.on(server, url, tls=trust) as stream:
        await make_sink(stream.spec(url, tls={}), None, authority).export(export(rows(2)))
        assert assembled(await stream.read()) == items(rows(2))
    assert "does not trust" in await failure(make_sink(spec(url)).probe())
    assert "does not trust" in await failure(make_sink(spec(server.url)).probe())
    assert "mismatch" in await failure(make_sink(spec(server.url, tls={}), None, authority).probe())
    assert "offers no TLS" in await failure(make_sink(spec(nats.url, tls={})).probe())
    await make_sink(spec(url, tls={"insecureSkipVerify": True})).probe()


async def test_any_of_several_servers_will_do(stream):
    await make_sink(stream.spec(f"{dead_address()}, {stream.server.url}")).export(export(rows(1)))
    assert len(await stream.read()) == 1


async def test_a_server_that_is_only_gossiped_about_is_never_dialled(stream):
    calls = []

    async def trap(reader, writer):
        calls.append(writer)

    async with tcp_server(trap) as gossiped:

        def gossip(data):
            return data.replace(b"INFO {", b'INFO {"connect_urls":["%s"],' % gossiped.encode())

        def cut(data):
            return b"" if b"PUB" in data else data

        async with tcp_server(relay_to(stream.server.url, cut, gossip)) as address:
            sink = make_sink(stream.spec(address))
            for _ in range(3):
                assert "broke off" in await failure(sink.export(export(rows(1))))
    assert not calls


async def test_gossip_is_not_kept(stream):
    def gossip(data):
        return data.replace(b"INFO {", b'INFO {"connect_urls":["other.invalid:1"],')

    async with (
        tcp_server(relay_to(stream.server.url, answers=gossip)) as address,
        make_sink(stream.spec(address))._connected() as connection,
    ):
        assert connection._client.discovered_servers == []


async def test_a_frozen_server_is_named_and_served_when_it_thaws(stream, impatient):
    sink = make_sink(stream.spec())
    impatient("CONNECT_SECONDS")
    with frozen(stream.server.process):
        assert "did not answer in time" in await failure(sink.export(export(rows(1))))
    await sink.export(export(rows(2)))
    assert assembled(await stream.read()) == items(rows(2))


@pytest.mark.parametrize(
    "answer",
    [b"MSG a 1 2000000000\r\n" + bytes(2**22), b"INFO " + b"x" * 2**18, b"INFO" + b" " * 20_000],
    ids=["long message", "long line", "padded line"],
)
async def test_a_server_cannot_make_us_read_or_parse_without_end(answer):
    async def boast(reader, writer):
        writer.write(b'INFO {"headers":true}\r\nPONG\r\n' + answer)
        await silence(reader, writer)

    async with tcp_server(boast) as address:
        assert "another protocol" in await failure(make_sink(spec(address)).probe())


@pytest.mark.parametrize(
    ("block", "secret", "cause"),
    [
        ({"url": ""}, None, "spec.nats.url"),
        ({"url": "a," * 100 + "a"}, None, "at most 100 servers"),
        ({"url": "a\x1b[2J"}, None, "spec.nats.url"),
        ({"url": "wss://host"}, None, "spec.nats.url"),
        ({"url": f"nats://u:{PASSWORD}/x@host"}, None, "spec.nats.url"),
        ({"subject": "inventory.*"}, None, "spec.nats.subject"),
        ({"subject": "a 1\r\nPUB b"}, None, "spec.nats.subject"),
        ({"subject": "$JS.API.STREAM.DELETE.orders"}, None, "spec.nats.subject"),
        ({"stream": "a b"}, None, "spec.nats.stream"),
        ({}, {"nkey": PASSWORD}, "needs the key token"),
    ],
)
def test_a_bad_spec_is_refused(block, secret, cause):
    with pytest.raises(Blocked, match=cause) as raised:
        make_sink({"type": "nats", "nats": {"url": "host", "subject": "s"} | block}, secret)
    assert PASSWORD not in raised.value.message
