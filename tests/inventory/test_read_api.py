"""The HTTP read API, read with curl and aiohttp as real service accounts."""

import hashlib
import ssl

import aiohttp
import orjson
import trustme

from tests.conftest import SETTINGS
from tests.support.cluster import allow
from tests.support.commands import run
from tests.support.inventory import collect, export, item
from tests.support.waiting import eventually
from workers.local.controller import install
from workers.local.processes import LOOPBACK, free_port

ENABLED = {"httpEndpoint": {"enabled": True}}


def may(verbs, resources="kollectinventories", **more):
    return allow(verbs, resources, "kollect.dev", **more)


class Reader:
    def __init__(self, session, token):
        self.session, self.headers = session, {"Authorization": f"Bearer {token}"} if token else {}

    async def code(self, path):
        async with self.session.get(path, headers=self.headers) as response:
            return response.status

    async def get(self, path):
        async with self.session.get(path, headers=self.headers, raise_for_status=True) as response:
            return await response.json()

    async def names(self, path):
        return [row["name"] for row in (await self.get(path))["items"]]


async def test_the_read_api(lab, far, table):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca_file := lab.folder / "ca.pem")
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(lab.folder / "tls")
    api = {"address": f"{LOOPBACK}:{port}", "certificateFile": str(lab.folder / "tls")}
    await install(lab.cluster.local, SETTINGS | {"inventories": {"readApi": api}})
    lab.stack.push_async_callback(install, lab.cluster.local, SETTINGS)
    await lab.start(settings={"inventories": {"readApi": api}})

    other, closed = await lab.cluster.namespaces(2)
    await table(far)
    for namespace, names, spec in (
        (far, "abcde", ENABLED | {"databaseSinkRefs": ["db"]}),
        (other, "x", ENABLED),
        (closed, "y", {}),
    ):
        for name in names:
            await item(namespace, name, "<1>")
        await collect(namespace)
        inventory = await export(namespace, lab.temporal, **spec)
        await inventory.reaches("Ready", "Exported" if namespace is far else "NoExport")

    url = f"https://{LOOPBACK}:{port}"
    tls = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ca_file))
    async with aiohttp.ClientSession(url, connector=tls) as session:
        token = await far.account(may("get list", "kollectinventories kollecttargets"))
        tenant, admin = Reader(session, token), Reader(session, lab.cluster.local.admin_token)
        named = Reader(session, await far.account(may("get", resourceNames=["inventory"])))
        await check_rights(session, tenant, named, admin, far, other, closed)
        await check_pages(tenant, far)
        await check_statuses(tenant, far)
        await check_the_stream(tenant, far, other)

    path = f"{url}/v1alpha1/inventory/{far}/inventory"
    credentials = ["--cacert", ca_file, "-H", f"Authorization: Bearer {token}"]
    body = await run("curl", "-sS", "--fail", "--noproxy", "*", *credentials, path)
    items = body[body.index('"items":') + 8 : body.index(',"updatedAt"')]
    assert orjson.loads(body)["checksum"] == hashlib.sha256(items.encode()).hexdigest()
    assert r"\u003c1\u003e" in items


async def check_rights(session, tenant, named, admin, own, other, closed):
    for token in (None, "forged"):
        assert await Reader(session, token).code(f"/inventory?namespace={own}") == 401
    for path in (
        "/inventory",
        "/inventory?inventory=inventory",
        f"/inventory?namespace={other}",
        f"/inventory/watch?namespace={other}",
        f"/v1alpha1/inventory/{other}/inventory?namespace={own}",
        f"/v1alpha1/status/targets?namespace={other}",
        "/v1alpha1/status/inventories",
    ):
        assert await tenant.code(path) == 403, path
    assert await tenant.names(f"/inventory?namespace={own}&namespace={other}") == list("abcde")
    assert await named.names(f"/v1alpha1/inventory/{own}/inventory") == list("abcde")
    assert await named.code(f"/v1alpha1/inventory?namespace={own}") == 403

    assert await admin.names("/v1alpha1/inventory") == list("abcdex")
    assert await admin.names(f"/inventory?namespace={closed}") == []
    assert await admin.code(f"/v1alpha1/inventory/{closed}/inventory") == 404


async def check_pages(reader, own):
    path = f"/v1alpha1/inventory?namespace={own}"
    assert await reader.names(f"{path}&limit=2&offset=1") == ["b", "c"]
    assert await reader.names(f"{path}&name=d&kind=ConfigMap&version=v1&target=things") == ["d"]
    assert "pagination" not in await reader.get(f"{path}&group=apps")
    for wrong in ("limit=-1", "offset=x", "continue=x"):
        assert await reader.code(f"{path}&{wrong}") == 400

    pagination = (await reader.get(f"{path}&limit=2"))["pagination"]
    assert (pagination["total"], pagination["hasMore"]) == (5, True)
    await own.delete("ConfigMap", "a")

    async def is_gone():
        return "a" not in await reader.names(path)

    await eventually(is_gone)
    assert await reader.names(f"{path}&limit=2&continue={pagination['continue']}") == ["c", "d"]


async def check_statuses(reader, own):
    (sink,) = (await reader.get(f"/v1alpha1/inventory/{own}/inventory"))["exportStatus"]
    assert (sink["sinkName"], sink["status"]) == ("db", "ok")
    (inventory,) = (await reader.get(f"/v1alpha1/status/inventories?namespace={own}"))["items"]
    assert inventory.keys() >= {"generation", "conditions", "itemCount", "lastExportTime"}
    assert await reader.names(f"/v1alpha1/status/targets?namespace={own}") == ["things"]


async def check_the_stream(reader, own, other):
    path = f"/v1alpha1/inventory/watch?namespace={own}"
    async with reader.session.get(path, headers=reader.headers) as response:

        async def next_names():
            event, data = (await response.content.readuntil(b"\n\n")).strip().split(b"\n")
            assert event == b"event: inventory"
            return [row["name"] for row in orjson.loads(data.removeprefix(b"data: "))["items"]]

        assert await next_names() == list("bcde")
        await item(other, "z", "1")
        await item(own, "f", "1")
        assert await next_names() == list("bcdef")
