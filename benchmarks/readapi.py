"""Requests to the read API. A hundred targets for the same objects make the large inventory."""

import time
from collections.abc import AsyncIterator

import aiohttp

from benchmarks.bench import Bench, fresh_bench, payload, until
from benchmarks.peers import Programs
from benchmarks.results import Row, alone
from kubetempo.api.kollect.common import API_VERSION
from kubetempo.api.objects import CONFIG_MAP, Kind, Object
from kubetempo.concurrency import for_each
from workers.local.controller import install, local_controller
from workers.local.processes import LOOPBACK, free_port

_HOME = "shop"
_OBJECTS = 1000


async def measure(_: Programs) -> AsyncIterator[Row]:
    async with fresh_bench() as bench:
        async for row in _serve(bench):
            yield row


async def _serve(bench: Bench) -> AsyncIterator[Row]:
    async def declare(kind: str, name: str, **spec: object) -> None:
        await bench.put(Kind(API_VERSION, kind), _HOME, name, spec=spec)

    address = f"{LOOPBACK}:{free_port()}"
    settings = {"inventories": {"readApi": {"address": address}}}
    await install(bench.cluster, settings)
    await bench.namespaces([_HOME])
    labels, data = {"listed": "yes"}, payload("", 100)
    await for_each(
        range(_OBJECTS),
        lambda n: bench.put(CONFIG_MAP, _HOME, f"c{n}", {"labels": labels}, data=data),
    )
    gvk, attributes = {"version": "v1", "kind": "ConfigMap"}, [{"name": "v", "path": "data.value"}]
    await declare("KollectProfile", "p", targetGVK=gvk, attributes=attributes)
    await declare("KollectInventory", "all", httpEndpoint={"enabled": True})
    arguments = ("run", f"--temporal-address={bench.temporal_address}")
    headers = {"Authorization": f"Bearer {bench.cluster.admin_token}"}
    for targets in (1, 100):
        for n in range(targets):
            await declare(
                "KollectTarget", f"t{n}", profileRef="p", labelSelector={"matchLabels": labels}
            )
        async with (
            local_controller(bench.folder / "controller", bench.kubeconfig, settings, *arguments),
            aiohttp.ClientSession(f"http://{address}", headers=headers) as session,
        ):
            async for row in _requests(session, targets * _OBJECTS):
                yield row


async def _requests(session: aiohttp.ClientSession, rows: int) -> AsyncIterator[Row]:
    async def get(query: str) -> Object:
        async with session.get(f"/v1alpha1/inventory/{_HOME}/all?{query}") as response:
            page: Object = await response.json() if response.ok else {}
            return page

    async def is_whole() -> bool:
        return bool((await get("limit=1")).get("pagination", {}).get("total") == rows)

    await until(is_whole)
    for work, query in (
        ("last page of 500", f"offset={rows - 500}"),
        ("filter by name", "name=c7"),
    ):
        times = []
        for _ in range(30):
            began = time.perf_counter()
            assert (await get(query))["items"]
            times.append(time.perf_counter() - began)
        yield alone(f"Read API: {work}, at {rows:,} rows", times)
