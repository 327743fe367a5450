"""A user's hands on a real cluster."""

import asyncio
import base64
import secrets
from contextlib import asynccontextmanager

import orjson
import yaml

from kubetempo.api.objects import Kind, kind_of
from kubetempo.kube.transport import Request
from kubetempo.problems import Problem
from tests.support.waiting import eventually
from workers.local.audit import AuditLog
from workers.local.cluster import local_cluster

RBAC = "rbac.authorization.k8s.io/v1"
API_VERSIONS = {
    "ClusterRole": RBAC,
    "ClusterRoleBinding": RBAC,
    "Role": RBAC,
    "RoleBinding": RBAC,
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "ReplicaSet": "apps/v1",
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "ShareKube": "sharekube.dev/v1alpha1",
    "Lease": "coordination.k8s.io/v1",
    "ResourceSync": "sinker.influxdata.io/v1alpha1",
    "SinkerContainer": "sinker.influxdata.io/v1alpha1",
    "Widget": "test.kubetempo.dev/v1",
    "Gadget": "test.kubetempo.dev/v1",
    "Straggler": "inventory.kubetempo.dev/v1",
    "Latecomer": "late.kubetempo.dev/v1",
}


def kind(name):
    usual = "kollect.dev/v1alpha1" if name.startswith("Kollect") else "v1"
    return Kind(API_VERSIONS.get(name, usual), name)


def b64(text):
    return base64.b64encode(text.encode() if isinstance(text, str) else text).decode()


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"


def crd(name, scope="Namespaced"):
    group, plural = kind(name).group, f"{name.lower()}s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": anything, "status": anything}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": API_VERSIONS["CustomResourceDefinition"],
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": name, "plural": plural},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


class Cluster:
    def __init__(self, local, audit):
        self.local = local
        self.audit = audit
        self.admin = local.admin
        self.kubectl = local.kubectl

    def at(self, namespace):
        return Namespace(self, namespace)

    async def namespace(self, prefix="t", *, name=None, **metadata):
        name = name or unique(prefix)
        await self.at("").create("Namespace", name, metadata=metadata)
        return self.at(name)

    async def namespaces(self, how_many, prefix="t"):
        return [await self.namespace(prefix) for _ in range(how_many)]

    async def install(self, definition):
        await self.kubectl("apply", "-f", "-", stdin=yaml.safe_dump(definition))
        name = definition["metadata"]["name"]
        await self.kubectl("wait", "--for=condition=Established", f"crd/{name}")


class Namespace:
    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name

    def __str__(self):
        return self.name

    async def place(self, kind_name, name):
        return await self.cluster.admin.place(kind(kind_name), self.name, name)

    async def create(self, kind_name, name, metadata=None, **content):
        """A plain POST, so that no test depends on the way that kubetempo writes."""
        place = await self.place(kind_name, name)
        body = {"apiVersion": place.resource.kind.api_version, "kind": kind_name, **content}
        body["metadata"] = {"name": name, **(metadata or {})}
        request = Request(
            "create", "POST", place.resource.path(self.name), {"fieldManager": "user"}
        )
        request.body = body
        return await self.cluster.admin.transport.call(request)

    async def apply(self, obj, manager):
        place = await self.cluster.admin.place(kind_of(obj), self.name, obj["metadata"]["name"])
        return await place.apply(obj, manager)

    async def get(self, kind_name, name):
        return await (await self.place(kind_name, name)).get()

    async def patch(self, kind_name, name, **patch):
        return await (await self.place(kind_name, name)).merge(patch)

    async def annotate(self, kind_name, name, annotations):
        return await self.patch(kind_name, name, metadata={"annotations": annotations})

    async def delete(self, kind_name, name, propagation="Background"):
        path = (await self.place(kind_name, name)).resource.path(self.name, name)
        request = Request("delete", "DELETE", path, body={"propagationPolicy": propagation})
        await self.cluster.admin.transport.call(request)

    async def has(self, kind_name, name, timeout=45, **content):
        """Wait until the object exists with exactly these top-level fields, and return it."""

        async def check():
            obj = await self.get(kind_name, name)
            assert obj, f"no {kind_name} {self.name}/{name}"
            assert {key: obj.get(key) for key in content} == content
            return obj

        return await eventually(check, timeout)

    async def lacks(self, kind_name, name, timeout=45):
        async def check():
            assert await self.get(kind_name, name) is None
            return True

        await eventually(check, timeout)

    async def events(self, about):
        listing = await self.cluster.kubectl("-n", self.name, "get", "events", "-o", "json")
        return [e for e in orjson.loads(listing)["items"] if e["involvedObject"]["name"] == about]

    async def account(self, *rules, name=None):
        """The token of a new service account that has these rules in this namespace."""
        name = name or unique("account")
        await self.create("ServiceAccount", name)
        await self.grant(f"system:serviceaccount:{self.name}:{name}", *rules)
        return (await self.cluster.kubectl("-n", self.name, "create", "token", name)).strip()

    async def grant(self, user, *rules):
        """Bind the rules here, or cluster-wide if this is no namespace. Returns the role's name."""
        role, name = "Role" if self.name else "ClusterRole", unique("grant")
        await self.create(role, name, rules=list(rules))
        reference = {"kind": role, "name": name}
        subjects = [{"kind": "User", "name": user}]
        await self.create(f"{role}Binding", name, roleRef=reference, subjects=subjects)
        return name

    async def refuse_new_config_maps(self):
        """With the ResourceQuota `none`."""
        hard = {"configmaps": "0"}
        await self.create("ResourceQuota", "none", spec={"hard": hard})
        quota = await self.place("ResourceQuota", "none")
        await quota.merge({"status": {"hard": hard, "used": {"configmaps": "1"}}}, "status")

        async def refuses():
            try:
                await (await self.place("ConfigMap", "x")).check_create({"metadata": {"name": "x"}})
            except Problem:
                return True

        await eventually(refuses)

    async def kubeconfig_secret(self, name, kubeconfig, **metadata):
        text = kubeconfig if isinstance(kubeconfig, str | bytes) else yaml.safe_dump(kubeconfig)
        return await self.create("Secret", name, metadata, data={"value": b64(text)})


def allow(verbs, resources, group="", **more):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), **more}


@asynccontextmanager
async def running_cluster(folder, *flags):
    audit = AuditLog(folder.with_suffix(".audit"))
    async with local_cluster(folder, [*audit.flags(), *flags]) as local:
        cluster = Cluster(local, audit)
        await asyncio.gather(
            cluster.install(crd("Widget")), cluster.install(crd("Gadget", "Cluster"))
        )
        yield cluster
