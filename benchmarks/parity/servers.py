"""The servers that results go to, and how to read all that each one holds."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import asyncpg
import nats
from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from benchmarks.buckets import open_bucket
from benchmarks.parity.scenario import Scenario, Server
from kubetempo.api.objects import Kind, Object, name_of, namespace_of
from kubetempo.kube.client import Client, Selection
from workers.local.cluster import local_cluster
from workers.local.git import git_environment, local_git
from workers.local.kafka import local_kafka
from workers.local.nats import local_nats
from workers.local.postgres import local_postgres
from workers.local.s3 import BUCKET, local_s3

Results = dict[str, Object]
"""Objects, rows, files and messages, each under a name that begins with its kind."""

_TOPIC = "inventory"
_SYSTEM = {"kube-node-lease", "kube-public", "kube-system", "kubetempo"}
_BUILT_IN = {"default", "kube-root-ca.crt", "kubernetes"}


@dataclass(frozen=True)
class Source:
    variables: dict[str, str]
    """For a scenario's scripts."""
    read: Callable[[], Awaitable[Results]]


async def read_objects(client: Client, kinds: Sequence[Kind], prefix: str = "") -> Results:
    found = {}
    for kind in kinds:
        async for obj in Selection(client, await client.discovery.resolve(kind)).items():
            namespace, name = namespace_of(obj), name_of(obj)
            if (namespace or name) not in _SYSTEM and name not in _BUILT_IN:
                found[f"{prefix}{kind.kind} {namespace}/{name}"] = obj
    return found


@asynccontextmanager
async def _remote(folder: Path, scenario: Scenario) -> AsyncIterator[Source]:
    async with local_cluster(folder) as cluster:
        built_in = [kind for kind in scenario.kinds if "." not in kind.group]
        read = partial(read_objects, cluster.admin, built_in, "Remote")
        yield Source({"REMOTE": str(cluster.kubeconfig)}, read)


@asynccontextmanager
async def _postgres(_folder: Path, _: Scenario) -> AsyncIterator[Source]:
    async def read() -> Results:
        found: Results = {}
        columns = """SELECT table_name, column_name, data_type, is_nullable, column_default
            FROM information_schema.columns WHERE table_schema = 'public'
            ORDER BY ordinal_position"""
        for table, *column in await pool.fetch(columns):
            found.setdefault(f"Table {table}", {"columns": []})["columns"].append(column)
        indexes = (
            "SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'"
        )
        for table, index, definition in await pool.fetch(indexes):
            found[f"Index {index}"] = {"definition": definition}
            for (text,) in await pool.fetch(f'SELECT to_jsonb(each)::text FROM "{table}" each'):
                row = json.loads(text, parse_float=str)  # 1.0 is not 1 to a reader of the text
                parts = ("inventory_namespace", "inventory_name", "target_name", "source_uid")
                found[f"Row {table}/{'/'.join(row[part] for part in parts)}"] = row
        return found

    async with (
        local_postgres() as server,
        asyncpg.create_pool(server.dsn, ssl=False, min_size=1) as pool,
    ):
        yield Source({"DSN": f"{server.dsn}?sslmode=disable"}, read)


@asynccontextmanager
async def _git(folder: Path, _: Scenario) -> AsyncIterator[Source]:
    async def git(*arguments: str) -> str:
        process = await asyncio.create_subprocess_exec(
            "git", *arguments, cwd=server.repository, env=git_environment(), stdout=-1
        )
        return (await process.communicate())[0].decode()

    async def read() -> Results:
        found: Results = {}
        for branch in (await git("branch", "--format=%(refname:short)")).split():
            commit = await git("log", "-1", "--format=%an <%ae>%n%cn <%ce>%n%B", branch)
            found[f"Commit {branch}"] = {"lines": commit.rstrip("\n").split("\n")}
            for entry in (await git("ls-tree", "-r", branch)).splitlines():
                mode, _, blob, path = entry.split(maxsplit=3)
                blobs[blob] = blobs.get(blob) or await git("cat-file", "blob", blob)
                found[f"File {branch}:{path}"] = {"mode": mode, "lines": blobs[blob].split("\n")}
        return found

    blobs: dict[str, str] = {}
    async with local_git(folder) as server:
        access = {"GIT_URL": server.url, "GIT_TOKEN": server.token}
        yield Source(access | {"GIT_REPOSITORY": str(server.repository)}, read)


@asynccontextmanager
async def _s3(folder: Path, _: Scenario) -> AsyncIterator[Source]:
    async def read() -> Results:
        found: Results = {}
        for entry in await store.list().collect_async():
            got = await store.get_async(entry["path"])
            headers = dict(got.attributes)
            text = bytes(await got.bytes_async()).decode()
            found[f"Object {entry['path']}"] = {"headers": headers, "text": text}
        return found

    async with local_s3(folder) as server:
        store = open_bucket(server, "reader")
        yield Source({"S3_URL": f"{server.url}/{BUCKET}", "S3_KEY": server.secret_key}, read)


@asynccontextmanager
async def _nats(folder: Path, _: Scenario) -> AsyncIterator[Source]:
    """The last message on each subject."""

    async def read() -> Results:
        found: Results = {}
        for stream in await client.jetstream().streams_info():
            name, subjects = stream.config.name or "", stream.config.subjects or []
            found[f"Stream {name}"] = {"subjects": subjects, "storage": stream.config.storage}
            for subject in subjects if stream.state.messages else ():
                last = await client.jetstream().get_last_msg(name, subject)
                found[f"Message nats/{subject}"] = _message(last.data or b"", last.headers or {})
        return found

    async with local_nats(folder) as server, await nats.connect(server.url) as client:
        yield Source({"NATS_URL": server.url}, read)


@asynccontextmanager
async def _kafka(folder: Path, _: Scenario) -> AsyncIterator[Source]:
    """The last message for each key."""
    found: Results = {}

    async def read() -> Results:
        for messages in (await consumer.getmany()).values():
            for each in messages:
                headers = {name: value.decode() for name, value in each.headers}
                found[f"Message kafka/{each.key.decode()}"] = _message(each.value, headers)
        return dict(found)

    async with local_kafka(folder, {}) as server:
        admin = AIOKafkaAdminClient(bootstrap_servers=server.open)
        await admin.start()
        await admin.create_topics([NewTopic(_TOPIC, 1, 1)])
        await admin.close()
        async with AIOKafkaConsumer(
            _TOPIC, bootstrap_servers=server.open, auto_offset_reset="earliest"
        ) as consumer:
            yield Source({"KAFKA_BROKER": server.open, "KAFKA_TOPIC": _TOPIC}, read)


def _message(body: bytes, headers: Object) -> Object:
    head, _, payload = body.decode().partition(',"payload":')
    return {"headers": headers, "head": json.loads(head + "}"), "payload": payload}


SERVERS: dict[Server, Callable[[Path, Scenario], AbstractAsyncContextManager[Source]]] = {
    "remote": _remote,
    "postgres": _postgres,
    "git": _git,
    "s3": _s3,
    "nats": _nats,
    "kafka": _kafka,
}
