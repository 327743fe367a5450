"""A contender's cluster and sinks, with the manifests that all contenders get alike."""

import asyncio
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import asyncpg

from benchmarks.bench import Bench
from benchmarks.contenders import Contender, Entrant
from benchmarks.results import OURS
from kubetempo.api.kollect.common import API_VERSION
from kubetempo.api.objects import CONFIG_MAP, SECRET, Kind, Object
from kubetempo.concurrency import for_each
from workers.local.git import USER, LocalGit, local_git
from workers.local.postgres import local_postgres

_LABELS = {"listed": "yes", "team": "checkout", "tier": "backend"}
_PATHS = {
    "image": "$.data.image",
    "round": "$.data.round",
    "labels": "$.metadata.labels",
    "created": "$.metadata.creationTimestamp",
}
_PATIENCE = 300
# Kollect keeps a connection for each sink, so with the default of 100 it would never finish.
_ROOMY = {"postgresql.auto.conf": b"max_connections = 1000"}
_rounds = count()


@dataclass(frozen=True)
class Shop:
    contender: Contender
    bench: Bench
    dsn: str
    sql: "asyncpg.Connection[Any]"
    git: LocalGit

    @property
    def name(self) -> str:
        return self.contender.name

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Entrant]:
        async with self.contender.start(self.bench) as process:
            await self.bench.settle()
            yield Entrant(self.name, self.bench, process)

    async def declare(self, namespace: str, kind: str, name: str, **spec: object) -> None:
        await self.bench.put(Kind(API_VERSION, kind), namespace, name, spec=spec)

    async def remove(self, kinds: str) -> None:
        await self.bench.cluster.kubectl("delete", kinds, "--all", "--all-namespaces")

    async def prepare(self, namespace: str) -> None:
        """The namespace, with a profile and the credentials of the sinks."""
        await self.bench.namespaces([namespace])
        secret = {"dsn": self.dsn, "username": USER, "token": self.git.token}
        data = {key: b64encode(value.encode()).decode() for key, value in secret.items()}
        await self.bench.put(SECRET, namespace, "sinks", data=data)
        attributes = [{"name": name, "path": path} for name, path in _PATHS.items()]
        gvk = {"version": "v1", "kind": "ConfigMap"}
        await self.declare(
            namespace, "KollectProfile", "items", targetGVK=gvk, attributes=attributes
        )

    async def stock(self, namespace: str, numbers: Iterable[int]) -> None:
        admin = self.bench.admin
        resource = await admin.discovery.resolve(CONFIG_MAP)

        async def create(number: int) -> None:
            metadata = {"name": f"item-{number}", "labels": _LABELS}
            await admin.create(resource, namespace, {"metadata": metadata, "data": _data(number)})

        await for_each(numbers, create)

    async def edit(self, namespace: str, number: int, round_: str) -> Object:
        name, data = f"item-{number}", _data(number, round_)
        return await self.bench.put(CONFIG_MAP, namespace, name, data=data)

    async def add_database(self, namespace: str) -> None:
        block = {"databaseRef": {"name": "sinks"}, "table": "items"}
        await self.declare(namespace, "KollectDatabaseSink", "db", type="postgres", postgres=block)

    async def add_target(self, namespace: str) -> None:
        selection = {
            "labelSelector": {"matchLabels": {"listed": "yes"}},
            "includedNamespaces": [namespace],
        }
        await self.declare(namespace, "KollectTarget", "items", profileRef="items", **selection)

    async def add_inventory(self, namespace: str, **refs: list[str]) -> None:
        """With no interval, there is no periodic export for a change to run into."""
        await self.declare(namespace, "KollectInventory", "all", exportMinInterval="0s", **refs)

    async def rows(self, round_: str | None = None) -> int:
        """How many the table has: in all, or from one round of edits."""
        query = "SELECT count(*) FROM items"
        query += " WHERE $1::text IS NULL OR payload->'attributes'->>'round' = $1"
        try:
            return int(await self.sql.fetchval(query, round_))
        except asyncpg.UndefinedTableError:
            return 0


@asynccontextmanager
async def open_shops(contenders: Iterable[Contender]) -> AsyncIterator[list[Shop]]:
    """Each has a Postgres and a Git server of its own."""
    async with AsyncExitStack() as stack:
        shops = []
        for contender in contenders:
            bench = await stack.enter_async_context(contender.stage())
            settings = {} if contender.name == OURS else _ROOMY
            postgres = await stack.enter_async_context(local_postgres(settings))
            git = await stack.enter_async_context(local_git(bench.folder / "git"))
            sql = await asyncpg.connect(postgres.dsn)
            stack.push_async_callback(sql.close)
            shops.append(Shop(contender, bench, postgres.dsn, sql, git))
        yield shops


def new_round() -> str:
    return f"round-{next(_rounds)}-"


async def time_until(
    change: Awaitable[object], is_done: Callable[[], Awaitable[bool]], every: float
) -> float:
    """Seconds from the start of `change` until `is_done`, which is asked `every` so many."""
    began = time.perf_counter()
    async with asyncio.timeout(_PATIENCE), asyncio.TaskGroup() as tasks:
        tasks.create_task(asyncio.wait_for(change, None))
        while not await is_done():
            await asyncio.sleep(every)
        return time.perf_counter() - began


def _data(number: int, round_: str = "") -> Object:
    return {"image": f"example.com/shop/service-{number}:1.0", "round": round_}
