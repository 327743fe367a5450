"""Shorthands for ResourceSyncs."""

from kubetempo.contract import Key
from tests.support.cluster import kind
from tests.support.waiting import eventually
from tests.support.workflows import Workflow

FINALIZER = "sinker.influxdata.io/target"
FORCE_DELETE = {"sinker.influxdata.io/force-delete": "true"}
KEEP_TARGET = {"sinker.influxdata.io/disable-target-deletion": "true"}


def end(name, kind_name="ConfigMap", secret=None, namespace=None, secret_namespace=None):
    result = {
        "resourceRef": {"apiVersion": kind(kind_name).api_version, "kind": kind_name, "name": name}
    }
    if secret:
        ref = {
            "name": secret,
            "key": "value",
            "namespace": secret_namespace and str(secret_namespace),
        }
        result["cluster"] = {
            "kubeConfig": {"secretRef": ref},
            "namespace": namespace and str(namespace),
        }
    return result


def spec(source, target, *mappings):
    """An end may be the name of a local ConfigMap, and a mapping a pair of paths."""
    source, target = (end(e) if isinstance(e, str) else e for e in (source, target))
    names = ("fromFieldPath", "toFieldPath")
    mapped = [
        {k: v for k, v in zip(names, pair, strict=True) if v is not None} for pair in mappings
    ]
    return {"source": source, "target": target, "mappings": mapped}


class Sync:
    def __init__(self, namespace, name, temporal):
        self.namespace = namespace
        self.name = name
        self.workflow = Workflow(temporal, Key("resourcesync", namespace.name, name))

    async def get(self):
        return await self.namespace.get("ResourceSync", self.name)

    async def condition(self, type_="Ready"):
        conditions = (await self.get()).get("status", {}).get("conditions", [])
        return next((c for c in conditions if c["type"] == type_), {})

    async def reaches(self, reason, timeout=45):
        """Wait for a reason on the Ready condition, and return its message."""

        async def check():
            ready = await self.condition()
            assert ready.get("reason") == reason, ready
            return ready["message"]

        return await eventually(check, timeout)

    async def annotate(self, annotations):
        await self.namespace.annotate("ResourceSync", self.name, annotations)

    async def delete(self, propagation="Background", wait=True):
        await self.namespace.delete("ResourceSync", self.name, propagation)
        if wait:
            await self.namespace.lacks("ResourceSync", self.name)


def sync_maker(temporal):
    async def make(namespace, source, target, *mappings, name="sync", **metadata):
        await namespace.create("ResourceSync", name, metadata, spec=spec(source, target, *mappings))
        return Sync(namespace, name, temporal)

    return make
