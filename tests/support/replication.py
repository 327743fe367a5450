"""Shorthands for replication."""

from kubetempo.contract import Key
from tests.support.waiting import eventually
from tests.support.workflows import Workflow

TO = "replicator.kuoss.github.io/replicate-to"
MATCHING = "kubetempo.dev/replicate-to-matching"
KEYS = "kubetempo.dev/keys"
MANAGED = "replicator.kuoss.github.io/managed"
SOURCE = "replicator.kuoss.github.io/source-namespace"
HASH = "replicator.kuoss.github.io/source-hash"
ALLOW = "kubetempo.dev/allow-replicas"

PLURALS = {"Widget": "widgets.test.kubetempo.dev"}


def listed(*entries):
    return ",".join(map(str, entries))


class Source:
    def __init__(self, namespace, kind, name, temporal):
        self.namespace, self.kind, self.name = namespace, kind, name
        resource = PLURALS.get(kind, f"{kind.lower()}s")
        self.workflow = Workflow(temporal, Key("replication", namespace.name, name, resource))

    async def annotate(self, annotations):
        await self.namespace.annotate(self.kind, self.name, annotations)

    async def patch(self, **patch):
        await self.namespace.patch(self.kind, self.name, **patch)

    async def delete(self):
        await self.namespace.delete(self.kind, self.name)

    async def reports(self, reason):
        """Wait for an Event with this reason on the source, and return its message."""

        async def check():
            events = await self.namespace.events(self.name)
            return next((e["message"] for e in events if e["reason"] == reason), None)

        return await eventually(check)


def source_maker(temporal):
    async def make(
        namespace,
        *targets,
        kind="ConfigMap",
        name="shared",
        annotations=None,
        metadata=None,
        **content,
    ):
        annotations = ({TO: listed(*targets)} if targets else {}) | (annotations or {})
        content = content or {"data": {"k": "1"}}
        await namespace.create(
            kind, name, (metadata or {}) | {"annotations": annotations}, **content
        )
        return Source(namespace, kind, name, temporal)

    return make
