"""A round of a busy cluster's life, in all four features. It checks that each change arrives."""

import asyncio
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import asyncpg
import yaml

from benchmarks.bench import Bench, until
from kubetempo.api import marks
from kubetempo.api.kollect.common import API_VERSION
from kubetempo.api.objects import CONFIG_MAP, NAMESPACE, SECRET, Kind, Object
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.api.sharekube import ShareKube
from kubetempo.kube.transport import Request
from workers.local.git import LocalGit, local_git
from workers.local.postgres import LocalPostgres, local_postgres

_BASE = "base"
"""Holds the objects that last: each round edits them, and rotates their credentials."""
_LISTED = {"listed": "yes"}
_ROUND_SECONDS = 180


class Churn:
    def __init__(
        self, bench: Bench, postgres: LocalPostgres, sql: "asyncpg.Connection[Any]", git: LocalGit
    ) -> None:
        self._bench, self._postgres, self._sql, self._git = bench, postgres, sql, git
        self._rounds = 0

    async def begin(self) -> None:
        kubectl = self._bench.cluster.kubectl
        await self._bench.namespaces([_BASE])
        await kubectl("-n", _BASE, "create", "serviceaccount", "far")
        rights = ["--clusterrole=cluster-admin", f"--serviceaccount={_BASE}:far"]
        await kubectl("create", "clusterrolebinding", "far", *rights)
        await self._sql.execute("CREATE ROLE rotated LOGIN SUPERUSER")
        await self._secret(_BASE, "git", token=self._git.token)
        git = {"type": "git", "endpoint": self._git.url, "secretRef": {"name": "git"}}
        await self._declare(_BASE, "KollectSnapshotSink", "git", **git)
        await self._furnish(_BASE, "lasting", snapshotSinkRefs=["git"])

    async def round(self) -> None:
        """A tenant comes, works and goes, under names that were never used before."""
        self._rounds += 1
        tenant, name = f"tenant-{self._rounds}", f"item-{self._rounds}"
        async with asyncio.timeout(_ROUND_SECONDS):
            await self._bench.namespaces([tenant])
            await self._credentials(tenant, self._postgres.dsn)
            await self._furnish(tenant, name)
            await self._edit(tenant, name, f"{_BASE},nowhere-{self._rounds}-*", _BASE)
            await self._rotate()
            await self._edit(_BASE, "lasting", "tenant-*", tenant)
            await self._preview(tenant, name)
            await self._edit(tenant, name, _BASE, _BASE)
            # Whoever deletes credentials along with their users has to clean up by hand.
            await self._remove(ResourceSync.KIND, tenant, f"{name}-far")
            await self._remove(Kind(API_VERSION, "KollectInventory"), tenant, name)
            for namespace in (tenant, f"preview-{name}"):
                await self._delete(NAMESPACE, "", namespace)
            await self._wait(NAMESPACE, "", f"tenant-{self._rounds - 3}", lambda obj: not obj)

    async def _furnish(self, namespace: str, name: str, **more_sinks: object) -> None:
        """Two syncs and an inventory of the ConfigMap `name`."""
        far = {"namespace": _BASE, "kubeConfig": {"secretRef": {"name": "keys", "key": "config"}}}
        for suffix, cluster in (("near", {}), ("far", {"cluster": far})):
            copy = f"{name}-{suffix}"
            mappings = [{"fromFieldPath": "data.v", "toFieldPath": "data.v"}]
            spec = {"source": _end(name), "target": _end(copy) | cluster, "mappings": mappings}
            await self._bench.put(ResourceSync.KIND, namespace, copy, spec=spec)
        attributes = [{"name": "v", "path": "$.data.v"}]
        gvk = {"version": "v1", "kind": "ConfigMap"}
        await self._declare(namespace, "KollectProfile", name, targetGVK=gvk, attributes=attributes)
        selection = {"includedNamespaces": [namespace], "labelSelector": {"matchLabels": _LISTED}}
        await self._declare(namespace, "KollectTarget", name, profileRef=name, **selection)
        block = {"databaseRef": {"name": "keys"}, "table": "items"}
        await self._declare(namespace, "KollectDatabaseSink", name, type="postgres", postgres=block)
        await self._declare(
            namespace, "KollectInventory", name, databaseSinkRefs=[name], **more_sinks
        )

    async def _edit(self, namespace: str, name: str, targets: str, replica_in: str) -> None:
        data = {"v": secrets.token_hex(8)}
        metadata = {"labels": _LISTED, "annotations": {marks.REPLICATE_TO: targets}}
        await self._bench.put(CONFIG_MAP, namespace, name, metadata, data=data)
        for copy in ((namespace, f"{name}-near"), (_BASE, f"{name}-far"), (replica_in, name)):
            await self._wait(CONFIG_MAP, *copy, lambda obj: obj.get("data") == data)

        async def is_exported() -> bool:
            query = "SELECT count(*) FROM items WHERE payload->'attributes'->>'v' = $1"
            with suppress(asyncpg.UndefinedTableError):
                return bool(await self._sql.fetchval(query, data["v"]))
            return False

        await until(is_exported)

    async def _preview(self, namespace: str, name: str) -> None:
        target, resources = f"preview-{name}", [{"kind": "ConfigMap", "name": name}]
        spec = {"targetNamespace": target, "ttl": "1h", "resources": resources}
        await self._bench.put(ShareKube.KIND, namespace, name, spec=spec)
        await self._wait(CONFIG_MAP, target, name, bool)
        await self._bench.put(ShareKube.KIND, namespace, name, spec=spec | {"ttl": "2s"})
        await self._wait(CONFIG_MAP, target, name, lambda obj: not obj)

    async def _rotate(self) -> None:
        password = secrets.token_hex(12)
        await self._sql.execute(f"ALTER ROLE rotated PASSWORD '{password}'")
        address = self._postgres.dsn.partition("@")[2]
        await self._credentials(_BASE, f"postgres://rotated:{password}@{address}")

    async def _credentials(self, namespace: str, dsn: str) -> None:
        path = f"/api/v1/namespaces/{_BASE}/serviceaccounts/far/token"
        issued = await self._bench.admin.transport.call(
            Request("create", "POST", path, body={"spec": {}})
        )
        kubeconfig = self._bench.cluster.kubeconfig_for(issued["status"]["token"])
        await self._secret(namespace, "keys", config=yaml.safe_dump(kubeconfig), dsn=dsn)

    async def _secret(self, namespace: str, name: str, **values: str) -> None:
        data = {key: b64encode(value.encode()).decode() for key, value in values.items()}
        await self._bench.put(SECRET, namespace, name, data=data)

    async def _declare(self, namespace: str, kind: str, name: str, **spec: object) -> None:
        await self._bench.put(Kind(API_VERSION, kind), namespace, name, spec=spec)

    async def _delete(self, kind: Kind, namespace: str, name: str) -> None:
        path = (await self._bench.admin.discovery.resolve(kind)).path(namespace, name)
        await self._bench.admin.transport.call(Request("delete", "DELETE", path))

    async def _remove(self, kind: Kind, namespace: str, name: str) -> None:
        await self._delete(kind, namespace, name)
        await self._wait(kind, namespace, name, lambda obj: not obj)

    async def _wait(
        self, kind: Kind, namespace: str, name: str, condition: Callable[[Object], bool]
    ) -> None:
        """`condition` sees an absent object as an empty one."""
        place = await self._bench.admin.place(kind, namespace, name)

        async def holds() -> bool:
            return condition(await place.get() or {})

        try:
            await until(holds)
        except asyncio.CancelledError as error:
            error.add_note(f"while waiting for {place}")
            raise


def _end(name: str) -> Object:
    return {"resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}}


@asynccontextmanager
async def churning(bench: Bench) -> AsyncIterator[Churn]:
    async with local_postgres() as postgres, local_git(bench.folder / "git") as git:
        sql = await asyncpg.connect(postgres.dsn)
        churn = Churn(bench, postgres, sql, git)
        await churn.begin()
        yield churn
        await sql.close()
