"""Shorthands for ShareKubes."""

import shlex
from datetime import datetime

from kubetempo.contract import Key
from tests.support.cluster import unique
from tests.support.waiting import eventually
from tests.support.workflows import Workflow

ALLOW_READ = "kubetempo.dev/allow-read"
ALLOW_PREVIEWS = "kubetempo.dev/allow-previews"
FINALIZER = "sharekube.dev/finalizer"


def entries(*texts):
    """Each is KIND/NAME or KIND/NAMESPACE/NAME."""
    keys = {2: ("kind", "name"), 3: ("kind", "namespace", "name")}
    return [dict(zip(keys[len(p)], p, strict=True)) for p in (text.split("/") for text in texts)]


def pod_template(container=None, **spec):
    containers = [{"name": "app", "image": "nginx", **(container or {})}]
    return {"metadata": {"labels": {"app": "shop"}}, "spec": {"containers": containers, **spec}}


def workload(container=None, **spec):
    """The spec of a Deployment or the like."""
    template = pod_template(container, **spec)
    return {"selector": {"matchLabels": {"app": "shop"}}, "template": template}


async def run_command_in(message, cluster):
    """Do as a refusal says."""
    command = message[message.index("kubectl ") :]
    await cluster.kubectl(*shlex.split(command, comments=True)[1:])


class Preview:
    def __init__(self, namespace, name, target, temporal):
        self.namespace = namespace
        self.name = name
        self.target = target
        self.workflow = Workflow(temporal, Key("sharekube", namespace.name, name))

    async def get(self):
        return await self.namespace.get("ShareKube", self.name)

    async def status(self):
        return (await self.get()).get("status", {})

    async def deadline(self):
        return datetime.fromisoformat((await self.status())["expirationTime"])

    async def condition(self, type_="Ready"):
        return next(c for c in (await self.status())["conditions"] if c["type"] == type_)

    async def reaches(self, phase, reason=None, timeout=45):
        """Wait for a phase that reflects the current spec, and return the Ready message."""

        async def check():
            obj = await self.get()
            status = obj.get("status", {})
            ready = next((c for c in status.get("conditions", ()) if c["type"] == "Ready"), {})
            assert status.get("observedGeneration") == obj["metadata"]["generation"], status
            assert (status.get("phase"), ready["reason"]) == (phase, reason or ready["reason"]), (
                ready
            )
            return ready["message"]

        return await eventually(check, timeout)

    async def edit(self, **spec):
        await self.namespace.patch("ShareKube", self.name, spec=spec)

    async def annotate(self, annotations):
        await self.namespace.annotate("ShareKube", self.name, annotations)

    async def expire(self):
        await self.edit(ttl="1s")
        await self.reaches("Expired")

    async def delete(self, wait=True):
        await self.namespace.delete("ShareKube", self.name)
        if wait:
            await self.namespace.lacks("ShareKube", self.name)


def preview_maker(temporal):
    async def make(namespace, *resources, target=None, name="demo", metadata=None, **spec):
        """By default the target is a new namespace of the same cluster."""
        target = target or namespace.cluster.at(unique("preview"))
        spec = {
            "targetNamespace": target.name,
            "ttl": "1h",
            "resources": entries(*resources),
        } | spec
        await namespace.create("ShareKube", name, metadata, spec=spec)
        return Preview(namespace, name, target, temporal)

    return make
