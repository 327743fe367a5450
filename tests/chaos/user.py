"""Somebody who uses all four features at random, and tells the model of each change."""

import itertools
import secrets
from datetime import UTC, datetime

import yaml

from kubetempo.kube.failures import ApiError
from tests.chaos import model as m
from tests.chaos.model import Address, Owned
from tests.chaos.sinks import EXPORTER, TABLE
from tests.support import inventory, previews, replication, syncs
from tests.support.cluster import allow, b64
from workers.local.processes import LOOPBACK

_MEMBER = "member"
_ITEMS = [Address(kind, ns, f"item-{n}") for ns, kind in m.STOCKS.items() for n in range(6)]
_SOURCES = [*m.SHARED, *(sync.source for sync in m.SYNCS.values()), *m.PREVIEWED]
_PLACES = [  # where a user's object may be in a copy's way
    *(source._replace(namespace=ns) for source in m.SHARED[:4] for ns in m.TEAMS[:2]),
    *(source._replace(namespace=ns) for source in m.PREVIEWED for ns in m.PREVIEWS[:2]),
]


def content(kind, value):
    text = b64(str(value)) if kind == "Secret" else str(value)
    return {"spec" if kind == "Widget" else "data": {"v": text}}


class User:
    def __init__(self, stack, model):
        self.changes = 0
        self.missing_kinds = set()
        """Their CRDs are removed for now."""
        self._stack = stack
        self._model = model
        self._at = stack.cluster.at
        self._values = itertools.count(1)  # so a smaller value is an older one
        self._revoke = None

    async def move_in(self, random):
        for name in m.NAMESPACES:
            grant = {previews.ALLOW_PREVIEWS: m.HOME} if name in m.PREVIEWS else {}
            await self._stack.cluster.namespace(name=name, annotations=grant)
        await self._at("default").create("ServiceAccount", "tenant")
        verbs = "get list watch create patch delete"
        self.far_role = await self._at(m.FAR).grant(
            "system:serviceaccount:default:tenant",
            allow(verbs, "configmaps secrets"),
            allow(verbs, "widgets", "test.kubetempo.dev"),
        )
        await self.rotate_kubeconfig()
        await self.rotate_password()
        await self.store_git_token()
        for at in m.ADOPTED:
            await self._at(at.namespace).create(at.kind, at.name, **content(at.kind, 0))
        self._model.shares = {at: random.sample(m.TEAMS, 2) for at in m.SHARED}
        self._model.shares |= {m.SHARED[-2]: m.BY_LABEL, m.SHARED[-3]: m.TO_CROWD}
        await self.write_all(m.KINDS)
        for at in random.sample(_PLACES, 3):
            await self.write(at)
        await self.create_missing()
        for name in m.STOCKS:
            await self._define_inventory(self._at(name))
            await self._toggle_inventory(name)
        self._model.note()

    def habits(self, random):
        """Some kinds of change to some objects. The rest must stay as they are meanwhile."""

        def some(things, how_many):
            return random.sample(list(things), how_many)

        items = [at for at in _ITEMS if at.namespace != m.QUIET]
        shared, sync_names = some(m.SHARED, 3), some(m.SYNCS, 3)
        preview_names = some(m.PREVIEWS[:-2], 2)
        edited = [*shared, *(m.SYNCS[name].source for name in sync_names), *some(m.PREVIEWED, 1)]
        return [
            *((self.write, at) for at in [*edited, *some(items, 3)]),
            *((self._toggle, at) for at in [*shared[:1], *some(items, 3), *some(_PLACES, 2)]),
            *((self._retarget, at, some(m.TEAMS, random.randrange(4))) for at in shared * 2),
            (self._toggle_label, random.choice(m.TEAMS)),
            *((self._toggle_sync, name) for name in sync_names[:2]),
            *((self._toggle_preview, name, random.choice(["1h", "4s"])) for name in preview_names),
            (self._set_ttl, preview_names[0], "1s"),
            (self._set_ttl, preview_names[0], "1h"),
            *((self._edit_copy, at) for at in some(sorted(self._model.copies()), 2)),
            *((self._delete_copy, at) for at in some(sorted(self._model.copies()), 2)),
            *some([(self._toggle_inventory, "stock-1")], random.randrange(2)),
        ]

    async def do(self, change, *arguments):
        async with self._stack.steady:
            kinds = {each.kind for each in arguments if isinstance(each, Address)}
            if not kinds & self.missing_kinds:
                await change(*arguments)
                self._model.note()
                self._stack.record(" ".join([change.__name__, *map(str, arguments)]))
                self.changes += 1

    async def create_missing(self):
        for name in sorted(m.SYNCS.keys() - self._model.syncs):
            await self._toggle_sync(name)
        for name in sorted(m.PREVIEWS - self._model.previews.keys()):
            await self._toggle_preview(name)

    async def set_deadline(self, seconds):
        """One of the last two previews is to expire this soon, and the other lives again."""
        lasting, doomed = sorted(m.PREVIEWS[-2:], key=self._model.previews.get)
        status = (await self._at(m.HOME).get("ShareKube", doomed))["status"]
        age = datetime.now(UTC) - datetime.fromisoformat(status["creationTime"])
        await self._set_ttl(doomed, f"{age.total_seconds() + seconds:.0f}s")
        await self._set_ttl(lasting, "1h")

    async def write_all(self, kinds):
        for at in (*_SOURCES, *_ITEMS):
            if at.kind in kinds:
                await self.write(at)

    async def write(self, at, data=None):
        """Create or edit an object of the user's own."""
        value, metadata = next(self._values), {}
        if at.name.startswith("item-"):
            metadata["labels"] = inventory.LISTED
        body = {"stringData": data} if data else content(at.kind, value)
        if at in self._model.shares:
            metadata["annotations"] = _annotations(self._model.shares[at])
        if at in self._model.owned:
            await self._patch(at, value, metadata, **body)
        else:
            created = await self._at(at.namespace).create(at.kind, at.name, metadata, **body)
            self._own(at, value, created)

    async def remove(self, at):
        await self._check_untouched(at)
        await self._at(at.namespace).delete(at.kind, at.name)
        del self._model.owned[at]
        if at in _PLACES:  # a preview that the model has written off may have seconds left
            self._model.changed.add(at)
            self._model.withdrawn.add(at)

    async def rotate_kubeconfig(self):
        if self._revoke:
            await self._revoke()
        token, self._revoke = await self._stack.issue_token("default", "tenant")
        kubeconfig = yaml.safe_dump(self._stack.far.proxy.kubeconfig(token))
        await self.write(Address("Secret", m.HOME, "kubeconfig"), {"value": kubeconfig})

    async def rotate_password(self):
        await self._stack.table.set_password(password := secrets.token_hex())
        dsn = f"postgres://{EXPORTER}:{password}@{LOOPBACK}:{self._stack.postgres.port}/postgres"
        for name in m.STOCKS:
            await self.write(Address("Secret", name, "db"), {"dsn": dsn})

    async def store_git_token(self):
        for name in m.IN_GIT:
            await self.write(Address("Secret", name, "git"), {"token": self._stack.git.token})

    def _own(self, at, value, obj):
        metadata = obj["metadata"]
        self._model.owned[at] = Owned(value, metadata["uid"], metadata["resourceVersion"])

    async def _check_untouched(self, at):
        """Before a write that would wipe out the traces."""
        obj = await self._at(at.namespace).get(at.kind, at.name)
        version = obj and obj["metadata"]["resourceVersion"]
        assert version == self._model.owned[at].version, f"foreign object touched: {at}"

    async def _patch(self, at, value, metadata, **body):
        await self._check_untouched(at)
        namespace = self._at(at.namespace)
        self._own(at, value, await namespace.patch(at.kind, at.name, metadata=metadata, **body))

    async def _toggle(self, at):
        if at in self._model.owned:
            return await self.remove(at)
        if at not in _PLACES:
            return await self.write(at)
        await self._delete_copy(at)
        return await _goes_through(self.write(at))  # unless the copy is back already

    async def _retarget(self, at, namespaces):
        if at in self._model.owned and isinstance(self._model.shares[at], list):
            self._model.shares[at] = namespaces
            metadata = {"annotations": _annotations(namespaces)}
            await self._patch(at, self._model.owned[at].value, metadata)

    async def _toggle_label(self, name):
        self._model.labelled ^= {name}
        labels = {_MEMBER: "yes" if name in self._model.labelled else None}
        await self._at("").patch("Namespace", name, metadata={"labels": labels})

    async def _edit_copy(self, at):
        # Without an owner reference, this edit would wipe out every trace of an unconfirmed create.
        remade = at in self._model.withdrawn | self._model.replaced
        in_doubt = remade and at.namespace == m.FAR
        if at not in self._model.owned and not in_doubt:
            self._model.changed.add(at)
            edit = self._at(at.namespace).patch(at.kind, at.name, **content(at.kind, 0))
            await _goes_through(edit)

    async def _delete_copy(self, at):
        if at not in self._model.owned and at not in m.ADOPTED:
            self._model.changed.add(at)
            self._model.replaced.add(at)
            await _goes_through(self._at(at.namespace).delete(at.kind, at.name))

    async def _toggle_sync(self, name):
        source, target = m.SYNCS[name]
        way = ("kubeconfig", m.FAR) if target.namespace == m.FAR else ()
        spec = syncs.spec(
            syncs.end(source.name, source.kind), syncs.end(target.name, target.kind, *way)
        )
        if await self._flip("ResourceSync", m.HOME, name, name in self._model.syncs, spec):
            self._model.syncs ^= {name}

    async def _toggle_preview(self, name, ttl="1h"):
        resources = [{"kind": at.kind, "name": at.name} for at in m.PREVIEWED]
        spec = {"targetNamespace": name, "ttl": ttl, "sync": "Continuous", "resources": resources}
        exists = name in self._model.previews
        if await self._flip("ShareKube", m.HOME, name, exists, spec):
            if exists:
                del self._model.previews[name]
            else:
                self._model.previews[name] = True
                self._model.note()
                self._model.previews[name] = ttl == "1h"

    async def _set_ttl(self, name, ttl):
        if name in self._model.previews:
            await self._at(m.HOME).patch("ShareKube", name, spec={"ttl": ttl})
            self._model.previews[name] = ttl == "1h"

    async def _toggle_inventory(self, name):
        spec = {"exportMinInterval": "0s", "databaseSinkRefs": ["db"]}  # no timer repairs anything
        spec |= {"snapshotSinkRefs": ["git"]} if name in m.IN_GIT else {}
        if await self._flip("KollectInventory", name, name, name in self._model.inventories, spec):
            self._model.inventories ^= {name}

    async def _flip(self, kind, namespace, name, exists, spec):
        """Delete or create. A finalizer may still hold the previous object of the name."""
        if kind in self.missing_kinds:
            return False
        if exists:
            await self._at(namespace).delete(kind, name)
            return True
        return await _goes_through(self._at(namespace).create(kind, name, spec=spec))

    async def _define_inventory(self, namespace):
        kind = m.STOCKS[namespace.name]
        await inventory.profile(namespace, of=kind, v="spec.v" if kind == "Widget" else "data.v")
        await inventory.target(namespace)
        postgres = {"databaseRef": {"name": "db"}, "table": TABLE}
        spec = {"type": "postgres", "postgres": postgres}
        await namespace.create("KollectDatabaseSink", "db", spec=spec)
        if namespace.name in m.IN_GIT:
            path = "{namespace}/{uid}{extension}"
            layout = {"mode": "perResource", "content": "attributes", "pathTemplate": path}
            spec = {"type": "git", "endpoint": self._stack.git.url, "secretRef": {"name": "git"}}
            await namespace.create("KollectSnapshotSink", "git", spec=spec | {"layout": layout})


def _annotations(wanted):
    if wanted == m.BY_LABEL:
        return {replication.MATCHING: _MEMBER}
    return {replication.TO: "crowd-*" if wanted == m.TO_CROWD else ",".join(wanted)}


async def _goes_through(write):
    """Whether it did. The controller may have been quicker to create or delete the object."""
    try:
        await write
    except ApiError as error:
        if error.code not in (404, 409):
            raise
        return False
    return True
