"""From the change of an object to its row in Postgres and its commit in Git."""

import asyncio
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Any

import asyncpg
import orjson

from benchmarks.bench import Bench, fresh_bench, quiet, until
from benchmarks.peers import Programs
from benchmarks.results import Row, alone, compared
from kubetempo.api.kollect.common import API_VERSION
from kubetempo.api.objects import CONFIG_MAP, SECRET, Kind, Object
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Selection
from workers.local.controller import LocalController
from workers.local.git import LocalGit, local_git
from workers.local.postgres import local_postgres

SIZES = (1_000, 10_000, 100_000)
_HOME = "shop"
_LABELS = {"listed": "yes", "team": "checkout", "tier": "backend"}
_PATHS = {
    "image": "$.data.image",
    "round": "$.data.round",
    "labels": "$.metadata.labels",
    "created": "$.metadata.creationTimestamp",
}
_THINK_SECONDS = 0.25
_rounds = count()

_NOTIFY = """
    CREATE OR REPLACE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN NOTIFY exported; RETURN NULL; END';
    CREATE TRIGGER tell AFTER INSERT ON items EXECUTE FUNCTION tell()"""
_REWRITE = """
    INSERT INTO bare SELECT * FROM staged
    ON CONFLICT (inventory_namespace, inventory_name, target_name, source_uid)
    DO UPDATE SET payload = excluded.payload, exported_at = excluded.exported_at"""


@dataclass(frozen=True)
class _Shop:
    bench: Bench
    sql: "asyncpg.Connection[Any]"
    git: LocalGit

    async def declare(self, kind: str, name: str, **spec: object) -> None:
        await self.bench.put(Kind(API_VERSION, kind), _HOME, name, spec=spec)

    async def remove(self, kind: str, name: str) -> None:
        await self.bench.cluster.kubectl("-n", _HOME, "delete", kind, name)

    async def edit(self, number: int, round_: str = "") -> None:
        data = {"image": f"example.com/shop/service-{number}:1.0", "round": round_}
        await self.bench.put(CONFIG_MAP, _HOME, f"item-{number}", {"labels": _LABELS}, data=data)

    async def export(self, **refs: list[str]) -> float:
        """Seconds until a new inventory is ready."""
        place = await self.bench.admin.place(Kind(API_VERSION, "KollectInventory"), _HOME, "all")
        began = time.perf_counter()
        await self.declare("KollectInventory", "all", exportMinInterval="0s", **refs)
        async with asyncio.timeout(600):
            while not (await place.get() or {}).get("status", {}).get("lastExportTime"):
                await asyncio.sleep(0.02)
        return time.perf_counter() - began

    async def time_changes(
        self, size: int, rounds: int, exported: Callable[[], Awaitable[None]]
    ) -> list[float]:
        times = []
        for turn in range(rounds):
            await asyncio.sleep(_THINK_SECONDS)
            round_, began = str(next(_rounds)), time.perf_counter()
            async with asyncio.timeout(120):
                await asyncio.gather(exported(), self.edit(turn * 7919 % size, round_))
            times.append(time.perf_counter() - began)
        return times


async def measure(_: Programs) -> AsyncIterator[Row]:
    async with fresh_bench() as bench:
        async for row in _grow(bench):
            yield row


async def _grow(bench: Bench) -> AsyncIterator[Row]:
    await bench.namespaces([_HOME])
    async with local_postgres() as postgres, local_git(bench.folder / "git") as git:
        shop = _Shop(bench, await asyncpg.connect(postgres.dsn), git)
        await _declare_sinks(shop, postgres.dsn)
        changes: dict[int, list[float]] = {}
        for before, size in zip((0, *SIZES), SIZES, strict=False):
            await for_each(range(before, size), shop.edit)
            async with bench.controller() as controller:
                await quiet(controller)
                async for row in _to_postgres(shop, controller, size, changes):
                    yield row
                for layout in ("document", "perResource"):
                    yield await _to_git(shop, size, layout)
                await shop.remove("ktgt", "items")
        work = f"Change to its row in Postgres, at {SIZES[-1]:,} rows against {SIZES[0]:,}"
        yield compared(work, changes[SIZES[-1]], changes[SIZES[0]])
        await shop.sql.close()


async def _declare_sinks(shop: _Shop, dsn: str) -> None:
    secret = {"dsn": dsn, "token": shop.git.token}
    data = {key: b64encode(value.encode()).decode() for key, value in secret.items()}
    await shop.bench.put(SECRET, _HOME, "sinks", data=data)
    block = {"databaseRef": {"name": "sinks"}, "table": "items"}
    await shop.declare("KollectDatabaseSink", "db", type="postgres", postgres=block)
    attributes = [{"name": name, "path": path} for name, path in _PATHS.items()]
    gvk = {"version": "v1", "kind": "ConfigMap"}
    await shop.declare("KollectProfile", "items", targetGVK=gvk, attributes=attributes)


async def _to_postgres(
    shop: _Shop, controller: LocalController, size: int, changes: dict[int, list[float]]
) -> AsyncIterator[Row]:
    sql, began = shop.sql, time.perf_counter()
    selector = {"matchLabels": {"listed": "yes"}}
    await shop.declare("KollectTarget", "items", profileRef="items", labelSelector=selector)
    await shop.export(databaseSinkRefs=["db"])
    ours = time.perf_counter() - began
    assert await sql.fetchval("SELECT count(*) FROM items") == size
    await quiet(controller)
    bare, records = await _list_and_copy(shop)
    work = f"First export of {size:,} rows to Postgres"
    yield compared(work, [ours], [bare])
    yield alone(f"Peak memory with {size:,} rows", [controller.peak_memory()], "MiB")

    exports: asyncio.Queue[None] = asyncio.Queue()

    def listener(*_: object) -> None:
        exports.put_nowait(None)

    await sql.execute(_NOTIFY)
    await sql.add_listener("exported", listener)
    changes[size] = await shop.time_changes(size, 30, exports.get)
    changed = "SELECT count(*) FROM items WHERE payload->'attributes'->>'round' = $1"
    assert await sql.fetchval(changed, str(next(_rounds) - 1)) == 1
    rewrites = [await _rewrite(shop, records) for _ in range(5)]
    yield compared(f"Change to its row in Postgres, at {size:,} rows", changes[size], rewrites)

    if size == SIZES[1]:
        round_, began = str(next(_rounds)), time.perf_counter()
        await for_each(range(1000), lambda number: shop.edit(number, round_))
        took = time.perf_counter() - began

        async def all_arrived() -> bool:
            return bool(await sql.fetchval(changed, round_) == 1000)

        await until(all_arrived)
        yield alone(f"1,000 changes in {took:.1f} s", [exports.qsize()], "exports")
    await sql.remove_listener("exported", listener)
    await shop.remove("kinv", "all")
    await sql.execute("DROP TABLE items, bare")


async def _list_and_copy(shop: _Shop) -> tuple[float, list[tuple[object, ...]]]:
    """The least that a first export takes: list, pick the values, and COPY into an empty table."""
    await shop.sql.execute("CREATE TABLE bare (LIKE items INCLUDING ALL)")
    resource = await shop.bench.admin.discovery.resolve(CONFIG_MAP)
    began, now = time.perf_counter(), datetime.now(UTC)
    records: list[tuple[object, ...]] = []
    async for obj in Selection(shop.bench.admin, resource, _HOME).items():
        if "image" in obj["data"]:
            row = orjson.dumps(_bare_row(obj)).decode()
            records.append((_HOME, "all", "items", obj["metadata"]["uid"], "", _HOME, row, now))
    await shop.sql.copy_records_to_table("bare", records=records)
    return time.perf_counter() - began, records


def _bare_row(obj: Object) -> Object:
    metadata = obj["metadata"]
    values = {"labels": metadata["labels"], "created": metadata["creationTimestamp"]}
    return {
        "targetNamespace": _HOME,
        "targetName": "items",
        "namespace": _HOME,
        "name": metadata["name"],
        "version": "v1",
        "kind": "ConfigMap",
        "uid": metadata["uid"],
        "attributes": obj["data"] | values,
    }


async def _rewrite(shop: _Shop, records: list[tuple[object, ...]]) -> float:
    began = time.perf_counter()
    async with shop.sql.transaction():
        await shop.sql.execute("CREATE TEMPORARY TABLE staged (LIKE bare) ON COMMIT DROP")
        await shop.sql.copy_records_to_table("staged", records=records)
        await shop.sql.execute(_REWRITE)
    return time.perf_counter() - began


async def _to_git(shop: _Shop, size: int, layout: str) -> Row:
    branch = f"{layout}-{size}"
    head = shop.git.repository / "refs/heads" / branch

    async def pushed() -> None:
        before = head.read_text()
        while head.read_text() == before:
            await asyncio.sleep(0.002)

    spec = {"endpoint": shop.git.url, "secretRef": {"name": "sinks"}, "layout": {"mode": layout}}
    await shop.declare("KollectSnapshotSink", "git", type="git", git={"branch": branch}, **spec)
    first = await shop.export(snapshotSinkRefs=["git"])
    changes = await shop.time_changes(size, 7, pushed)
    await shop.remove("kinv", "all")
    work = f"Change to its commit in Git, at {size:,} rows, {layout}"
    return alone(work, changes, note=f"first export {first:.1f} s")
