import asyncio

import pytest
from aiohttp import web

from kubetempo.problems import Blocked
from tests.support.brokers import PASSWORD, export, failure, items, make_sink, rows, tcp_server
from tests.support.proxy import http_server
from workers.local.processes import LOOPBACK, free_port

KEY = {"accessKeyID": "writer", "secretAccessKey": PASSWORD}


@pytest.fixture
def serve(stack):
    """For answers that SeaweedFS does not give. Returns the spec of a sink."""

    async def start(handler):
        port = free_port()
        await stack.enter_async_context(http_server(handler, port))
        return {"type": "s3", "endpoint": f"http://{LOOPBACK}:{port}/bucket"}

    return start


@pytest.mark.parametrize(("type_", "count"), [("s3", 3000), ("gcs", 1)])
async def test_a_client_reads_the_envelope(bucket, type_, count):
    sink = make_sink(bucket.spec(type=type_), bucket.secret)
    await sink.probe()
    assert await bucket.keys() == []
    for snapshot in (rows(3, "<é😀\u2028>"), rows(count, "x" * 3000), rows(0)):
        await sink.export(export(snapshot))
        stored = await bucket.read()
        assert (stored["items"], stored["checksum"]) == (items(snapshot), snapshot.checksum)
    assert await bucket.keys() == ["inventory/shop/apps.json"]
    stored = await bucket.store.get_async("inventory/shop/apps.json")
    assert stored.attributes["Content-Type"] == "application/json"


async def test_a_check_writes_only_if_the_object_has_other_rows(bucket):
    sink = make_sink(bucket.spec(), bucket.secret)
    for snapshot in (rows(20), rows(0)):
        await sink.verify(export(snapshot))
        stored = await bucket.read()
        assert stored["items"] == items(snapshot)
        await make_sink(bucket.spec(), bucket.secret).verify(export(snapshot))
        assert await bucket.read() == stored, "not even the time has changed"


async def test_a_check_that_cannot_read_writes_nothing(serve):
    methods, answers = [], [(403, "AccessDenied"), (503, "SlowDown")]

    async def handle(request):
        methods.append(request.method)
        status, code = answers.pop(0)
        return web.Response(status=status, text=f"<Code>{code}</Code>")

    sink = make_sink(await serve(handle), KEY)
    await sink.verify(export(rows(1)))
    assert "cannot read bucket" in await failure(sink.verify(export(rows(1))))
    assert methods == ["GET", "GET"]


async def test_the_template_names_the_object_whatever_its_characters(bucket):
    template = "{cluster}/a b+c=é&d/{namespace}/{name}-{generation}{extension}"
    secret = {
        "AWS_ACCESS_KEY_ID": "writer\n",
        "AWS_SECRET_ACCESS_KEY": f"{bucket.server.secret_key}\r\n",
    }
    sink = make_sink(bucket.spec(cluster="west", pathTemplate=template), secret)
    await asyncio.gather(*(sink.export(export(rows(1), name=name)) for name in "ab"))
    assert await bucket.keys() == [f"west/a b+c=é&d/shop/{name}-3.json" for name in "ab"]


async def test_tls(s3, bucket):
    spec = bucket.spec(s3.tls_url, tls={})
    await make_sink(spec, bucket.secret, s3.authority).export(export(rows(2)))
    assert (await bucket.read())["items"] == items(rows(2))
    assert "does not trust" in await failure(make_sink(spec, bucket.secret).probe())
    by_address = bucket.spec(s3.tls_url.replace("localhost", LOOPBACK), tls={})
    assert "mismatch" in await failure(make_sink(by_address, bucket.secret, s3.authority).probe())
    await make_sink(spec | {"tls": {"insecureSkipVerify": True}}, bucket.secret).probe()


@pytest.mark.parametrize(
    ("secret", "cause", "count"),
    [
        ({"accessKeyID": "nobody"}, "refused the access key (403 InvalidAccessKeyId)", 1),
        ({"secretAccessKey": PASSWORD}, "refused the access key (403 SignatureDoesNotMatch)", 1),
        # So large that the answer comes before the upload ends
        ({"accessKeyID": "reader"}, "key write to bucket inventories (403 AccessDenied)", 3000),
    ],
)
async def test_a_refusal_is_named(bucket, secret, cause, count, logged):
    sink = make_sink(bucket.spec(), bucket.secret | secret)
    said = await failure(sink.export(export(rows(count, "x" * 5000))))
    assert said.startswith("ExportTerminal")
    assert said.endswith(cause)
    assert not logged.records


async def test_a_missing_bucket_is_named(s3, bucket):
    sink = make_sink({"type": "s3", "endpoint": f"{s3.url}/absent"}, bucket.secret)
    for attempt in (sink.probe, lambda: sink.export(export(rows(1)))):
        said = await failure(attempt())
        assert said == f"Progressing: the object store {s3.url} has no bucket absent. Create it"


async def test_the_environment_is_ignored(bucket, monkeypatch):
    calls = []

    async def trap(reader, writer):
        calls.append(writer)

    async with tcp_server(trap) as address:
        with monkeypatch.context() as patch:
            for name in (
                "http_proxy",
                "ALL_PROXY",
                "AWS_ENDPOINT_URL",
                "AWS_EC2_METADATA_SERVICE_ENDPOINT",
            ):
                patch.setenv(name, f"http://{address}")
            patch.setenv("no_proxy", "")
            patch.setenv("AWS_ACCESS_KEY_ID", "writer")
            patch.setenv("AWS_SECRET_ACCESS_KEY", bucket.server.secret_key)
            with pytest.raises(Blocked, match="never lends its own cloud identity"):
                make_sink(bucket.spec())
            await make_sink(bucket.spec(), bucket.secret).export(export(rows(1)))
    assert (calls, len(await bucket.keys())) == ([], 1)


@pytest.mark.parametrize(
    "hint",
    [
        {"status": 301, "headers": {"x-amz-bucket-region": "eu-west-1"}},
        {"status": 400, "text": "<Error><Region>eu-west-1</Region></Error>"},
    ],
)
async def test_the_region_is_learnt_once_and_before_the_upload(serve, hint):
    seen = []

    async def handle(request):
        region = request.headers["Authorization"].split("/")[2]
        seen.append((request.method, region))
        assert request.headers["x-amz-security-token"] == "token"
        if region != "eu-west-1":
            return web.Response(**hint)
        await request.read()
        return web.Response(status=403 if request.method == "GET" else 200, headers={"ETag": "1"})

    sink = make_sink(await serve(handle), KEY | {"sessionToken": "token"})
    await sink.export(export(rows(1)))
    await sink.export(export(rows(2)))
    assert seen == [("GET", "us-east-1"), ("GET", "eu-west-1"), *[("PUT", "eu-west-1")] * 2]


async def test_a_redirect_is_not_followed(serve):
    paths = []

    async def handle(request):
        paths.append(request.path)
        return web.Response(status=307, headers={"Location": "/elsewhere"})

    sink = make_sink(await serve(handle), KEY)
    assert "redirects (307)" in await failure(sink.export(export(rows(1))))
    assert paths == ["/bucket", "/bucket/inventory/shop/apps.json"]


@pytest.mark.parametrize(
    ("status", "text", "cause"),
    [
        (200, "<html>Welcome</html>", "not as S3 does"),
        (503, f"<Code>SlowDown</Code><Message>{PASSWORD}</Message>", "answered 503 SlowDown"),
        (403, "<Code>RequestTimeTooSkewed</Code>", "answered 403 RequestTimeTooSkewed"),
        (500, "x" * 2**20, "answered 500"),
    ],
    ids=["web page", "busy", "clock", "long"],
)
async def test_other_answers_are_retried_and_not_quoted(serve, status, text, cause):
    async def handle(request):
        return web.Response(status=status, text=text)

    sink = make_sink(await serve(handle), KEY)
    for said in (await failure(sink.probe()), await failure(sink.export(export(rows(1))))):
        assert said.startswith("Progressing")
        assert cause in said


@pytest.mark.parametrize(
    ("spec", "secret", "cause"),
    [
        ({"pathTemplate": "../{namespace}/{name}"}, {}, "relative path"),
        ({"cluster": "c" * 254}, {}, "spec.cluster"),
        ({}, {"region": "evil.example/"}, "key region"),
        ({}, {"accessKeyID": "a\r\nHost: b"}, "must be ASCII"),
    ],
)
def test_a_bad_spec_is_refused(spec, secret, cause):
    with pytest.raises(Blocked, match=cause):
        make_sink({"type": "s3", "endpoint": "s3://bucket"} | spec, KEY | secret)
