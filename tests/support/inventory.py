"""Shorthands for inventories.

await collect(ns)                       # every ConfigMap that has the label `listed`
await item(ns, "a", "1")
await ns.create("KollectEventSink", "bus", spec={...})
inventory = await export(ns, temporal, eventSinkRefs=["bus"])
await inventory.reaches("Ready", "Exported")
"""

import orjson

from kubetempo.contract import Key
from tests.support.cluster import b64, kind, unique
from tests.support.waiting import eventually
from tests.support.workflows import Workflow

LISTED = {"listed": "yes"}
ALLOW_READ = "kubetempo.dev/allow-read"


def gvk(kind_name):
    group, _, version = kind(kind_name).api_version.rpartition("/")
    return {"group": group, "version": version, "kind": kind_name}


class Reconciled:
    """An object that has conditions."""

    def __init__(self, namespace, kind_name, name):
        self.namespace, self.kind, self.name = namespace, kind_name, name

    async def get(self):
        return await self.namespace.get(self.kind, self.name)

    async def status(self):
        return (await self.get()).get("status", {})

    async def condition(self, type_):
        conditions = (await self.status()).get("conditions", [])
        return next((c for c in conditions if c["type"] == type_), {})

    async def reaches(self, type_, reason, timeout=45):
        """Wait for a reason on a condition of the current generation, and return its message."""

        async def check():
            obj = await self.get()
            conditions = obj.get("status", {}).get("conditions", [])
            found = [c for c in conditions if (c["type"], c["reason"]) == (type_, reason)]
            assert found, conditions
            assert found[0]["observedGeneration"] == obj["metadata"]["generation"]
            return found[0]["message"]

        return await eventually(check, timeout)

    async def shows(self, timeout=45, **fields):
        async def check():
            status = await self.status()
            assert {key: status.get(key) for key in fields} == fields
            return status

        return await eventually(check, timeout)

    async def edit(self, **spec):
        await self.namespace.patch(self.kind, self.name, spec=spec)

    async def annotate(self, annotations):
        await self.namespace.annotate(self.kind, self.name, annotations)

    async def delete(self, wait=True):
        await self.namespace.delete(self.kind, self.name)
        if wait:
            await self.namespace.lacks(self.kind, self.name)


class Inventory(Reconciled):
    def __init__(self, namespace, name, temporal):
        kind_name = "KollectInventory" if namespace.name else "KollectClusterInventory"
        super().__init__(namespace, kind_name, name)
        self.workflow = Workflow(temporal, Key("inventory", namespace.name, name))

    async def sink(self, name):
        """The entry of status.sinkExports, with the reason of its condition."""
        entries = (await self.status()).get("sinkExports", [])
        entry = next((entry for entry in entries if entry["name"] == name), None)
        return entry | {"reason": entry["conditions"][0]["reason"]} if entry else {}

    async def exports(self):
        """How many exports the workflow has recorded."""
        return sum(len(entry.fields) for entry in (await self.workflow.status()).passes)


async def item(namespace, name, value, **metadata):
    """Create or change a ConfigMap that `collect` collects."""
    metadata = {"name": name, "labels": LISTED} | metadata
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"v": value}}
    return await namespace.apply(body, "user")


async def profile(namespace, name="things", of="ConfigMap", metadata=None, export=None, **paths):
    """Each of `paths` is a path, or the rest of an attribute."""
    attributes = [
        {"name": key, **({"path": path} if isinstance(path, str) else path)}
        for key, path in (paths or {"v": "$.data.v"}).items()
    ]
    spec = {"targetGVK": gvk(of), "attributes": attributes} | ({"export": export} if export else {})
    await namespace.create("KollectProfile", name, metadata, spec=spec)
    return Reconciled(namespace, "KollectProfile", name)


async def target(namespace, name="things", **spec):
    """By default for the objects of its own namespace that have the label `listed`."""
    usual = {
        "profileRef": name,
        "includedNamespaces": [namespace.name],
        "labelSelector": {"matchLabels": LISTED},
    }
    spec = {key: value for key, value in (usual | spec).items() if value is not None}
    await namespace.create("KollectTarget", name, spec=spec)
    return Reconciled(namespace, "KollectTarget", name)


async def collect(namespace, **spec):
    """A profile and a target, which give rows with the attribute `v`."""
    await profile(namespace)
    made = await target(namespace, **spec)
    await made.reaches("Ready", "Collecting")
    return made


async def export(namespace, temporal, name="inventory", **spec):
    """Only changes are exported, unless `exportMinInterval` is given."""
    inventory = Inventory(namespace, name, temporal)
    await namespace.create(inventory.kind, name, spec={"exportMinInterval": "0s"} | spec)
    return inventory


class Table(Reconciled):
    """A KollectDatabaseSink, and its table as a portal reads it."""

    def __init__(self, namespace, name, table, pool):
        super().__init__(namespace, "KollectDatabaseSink", name)
        self.table, self.pool = table, pool
        self.quoted = '"' + table.replace('"', '""') + '"'

    async def records(self):
        if not await self.pool.fetchval("SELECT to_regclass($1)::text", self.quoted):
            return []
        records = await self.pool.fetch(f"SELECT * FROM {self.quoted} ORDER BY payload->>'name'")
        return [dict(record) | {"payload": orjson.loads(record["payload"])} for record in records]

    async def attributes(self):
        return {r["payload"]["name"]: r["payload"]["attributes"] for r in await self.records()}

    async def holds(self, timeout=45, **values):
        """Wait until the rows are exactly these objects, with these values of `v`."""

        async def check():
            payloads = [record["payload"] for record in await self.records()]
            assert [(p["name"], p["attributes"].get("v")) for p in payloads] == sorted(
                values.items()
            )
            return True

        await eventually(check, timeout)


def table_maker(server, pool):
    async def make(namespace, name="db", *, table=None, dsn=None, database_ref=None, **spec):
        table = table or unique("items")
        if not database_ref:
            await namespace.create("Secret", name, data={"dsn": b64(dsn or server.dsn)})
        block = {"databaseRef": database_ref or {"name": name}, "table": table}
        await namespace.create(
            "KollectDatabaseSink", name, spec={"type": "postgres", "postgres": block} | spec
        )
        return Table(namespace, name, table, pool)

    return make
