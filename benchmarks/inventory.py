"""From the change of an object to its row in Postgres and its commit in Git."""

import asyncio
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count

import orjson

from benchmarks.contenders import KUBETEMPO, in_turns
from benchmarks.inventory_shops import Shop, new_round, open_shops, time_until
from benchmarks.inventory_tenants import many_small
from benchmarks.peers import KOLLECT, Programs, given
from benchmarks.results import BARE, OURS, Figure, Row
from kubetempo.api.objects import CONFIG_MAP, Object, uid_of
from kubetempo.kube.client import Selection
from workers.local.git import git_environment

_SHARED_SIZE = 2_000  # about as many as Kollect takes
_OWN_SIZES = (10_000, 100_000)
_HOME = "shop"
_THINK_SECONDS = 0.25
_numbers = (turn * 7919 % _SHARED_SIZE for turn in count())

# Kollect cannot export to an empty repository.
_FIRST_COMMIT = """commit refs/heads/{}
committer Benchmark <benchmark@example.com> 0 +0000
data 0
M 644 inline README
data 0
"""
_NOTIFY = """
    CREATE OR REPLACE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN NOTIFY exported; RETURN NULL; END';
    CREATE OR REPLACE TRIGGER tell AFTER INSERT ON items EXECUTE FUNCTION tell()"""
_ROUND_OF = """
    SELECT payload->'attributes'->>'round' FROM items
    WHERE (inventory_namespace, inventory_name, target_name, source_uid) = ($1, 'all', 'items', $2)
"""


async def measure(programs: Programs) -> AsyncIterator[Row]:
    async with open_shops([KUBETEMPO]) as (ours,):
        async with open_shops(given(programs, KOLLECT)) as peers:
            async for row in _side_by_side([ours, *peers]):
                yield row
        async for row in _at_scale(ours):
            yield row
    async for row in many_small(programs):
        yield row


async def _side_by_side(shops: list[Shop]) -> AsyncIterator[Row]:
    size = _SHARED_SIZE
    for shop in shops:
        await shop.prepare(_HOME)
        await shop.add_database(_HOME)
        await shop.stock(_HOME, range(size))

    async def export_afresh(shop: Shop) -> float:
        async with shop.running():
            seconds = await _export(shop, size)
            await _clear(shop)
        return seconds

    first = await in_turns(shops, 3, export_afresh)
    first[BARE] = Figure([await _list_and_copy(shops[0]) for _ in range(3)])
    yield Row(f"Inventory of {size:,} rows, created to Postgres", first)
    async with AsyncExitStack() as stack:
        entrants = [await stack.enter_async_context(shop.running()) for shop in shops]
        for shop in shops:
            await _export(shop, size)
        yield await _to_postgres(shops, size)
        yield Row(f"Memory with {size:,} rows", {each.name: each.memory() for each in entrants})
        yield await _to_git(shops, size)
        for shop in shops:
            await _clear(shop)


async def _at_scale(shop: Shop) -> AsyncIterator[Row]:
    for before, size in zip((_SHARED_SIZE, *_OWN_SIZES), _OWN_SIZES, strict=False):
        await shop.stock(_HOME, range(before, size))
        async with shop.running() as entrant:
            first = Figure([await _export(shop, size)])
            if size == _OWN_SIZES[-1]:
                first = replace(first, note=str(entrant.memory()))
                figures = {OURS: first, BARE: Figure([await _list_and_copy(shop)])}
                yield Row(f"Inventory of {size:,} rows, created to Postgres", figures)
            yield await _to_postgres([shop], size)
            yield await _to_git([shop], size)
            await _clear(shop)


async def _export(shop: Shop, size: int) -> float:
    async def declare() -> None:
        await shop.add_target(_HOME)
        await shop.add_inventory(_HOME, databaseSinkRefs=["db"])

    async def is_done() -> bool:
        return await shop.rows() == size

    assert not await shop.rows()
    seconds = await time_until(declare(), is_done, every=max(0.01, size / 1e6))
    await shop.bench.settle()
    return seconds


async def _clear(shop: Shop) -> None:
    await shop.remove("kollectinventories")
    await shop.remove("kollecttargets")
    await shop.sql.execute("TRUNCATE items")


async def _to_postgres(shops: list[Shop], size: int) -> Row:
    for shop in shops:
        await shop.sql.execute(_NOTIFY)
        await shop.sql.execute("ANALYZE items")  # as Postgres itself would within a minute
    times = await in_turns(shops, 21, _change_row, _think)
    return Row(f"Change to its row in Postgres, among {size:,}", times)


async def _change_row(shop: Shop) -> float:
    round_, committed = new_round(), asyncio.Event()

    def listener(*_: object) -> None:
        committed.set()

    async def is_done() -> bool:
        await committed.wait()
        committed.clear()
        return bool(await shop.sql.fetchval(_ROUND_OF, _HOME, uid_of(await editing)) == round_)

    await shop.sql.add_listener("exported", listener)
    editing = asyncio.create_task(shop.edit(_HOME, next(_numbers), round_))
    seconds = await time_until(editing, is_done, every=0)
    await shop.sql.remove_listener("exported", listener)
    return seconds


async def _to_git(shops: list[Shop], size: int) -> Row:
    """In the default layout, which is one file."""
    branch = f"rows-{size}"
    for shop in shops:
        await shop.remove("kollectinventories")
        await _git(shop, "fast-import", "--quiet", stdin=_FIRST_COMMIT.format(branch))
        has_moved = partial(_has_moved, shop, branch, _head(shop, branch))
        spec = {"endpoint": shop.git.url, "secretRef": {"name": "sinks"}, "git": {"branch": branch}}
        await shop.declare(_HOME, "KollectSnapshotSink", branch, type="git", **spec)
        declared = shop.add_inventory(_HOME, snapshotSinkRefs=[branch])
        await time_until(declared, has_moved, every=0.05)
        await shop.bench.settle()
    times = await in_turns(shops, 11, partial(_change_commit, branch), _think)
    return Row(f"Change to its commit in Git, among {size:,}", times)


async def _change_commit(branch: str, shop: Shop) -> float:
    round_, has_moved = new_round(), partial(_has_moved, shop, branch, _head(shop, branch))
    seconds = await time_until(shop.edit(_HOME, next(_numbers), round_), has_moved, every=0.002)
    await _git(shop, "grep", "--quiet", round_, branch)
    return seconds


async def _git(shop: Shop, *arguments: str, stdin: str = "") -> None:
    process = await asyncio.create_subprocess_exec(
        "git", *arguments, cwd=shop.git.repository, env=git_environment(), stdin=subprocess.PIPE
    )
    await process.communicate(stdin.encode())
    assert process.returncode == 0, f"git {arguments[0]} fails in the repository of {shop.name}"


def _head(shop: Shop, branch: str) -> str:
    return (shop.git.repository / "refs/heads" / branch).read_text()


async def _has_moved(shop: Shop, branch: str, before: str) -> bool:
    return _head(shop, branch) != before


async def _think(_: Shop) -> None:
    """Or the next edit would count as part of a burst."""
    await asyncio.sleep(_THINK_SECONDS)


async def _list_and_copy(shop: Shop) -> float:
    """The least that a first export takes: list, pick the values, and COPY into an empty table."""
    await shop.sql.execute("CREATE TABLE bare (LIKE items INCLUDING ALL)")
    resource = await shop.bench.admin.discovery.resolve(CONFIG_MAP)
    began, now = time.perf_counter(), datetime.now(UTC)
    records: list[tuple[object, ...]] = []
    async for obj in Selection(shop.bench.admin, resource, _HOME).items():
        if "image" in obj["data"]:
            row = orjson.dumps(_bare_row(obj)).decode()
            records.append((_HOME, "all", "items", uid_of(obj), "", _HOME, row, now))
    await shop.sql.copy_records_to_table("bare", records=records)
    seconds = time.perf_counter() - began
    await shop.sql.execute("DROP TABLE bare")
    return seconds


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
