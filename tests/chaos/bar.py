"""Compares the cluster, its audit log and the sinks with the model."""

import asyncio
import base64
import time

from kubetempo.kube.client import Selection
from tests.chaos import model as m
from tests.chaos.model import Address
from tests.support.cluster import kind

_AUDITED = {f"{name.lower()}s": name for name in m.KINDS}


class Bar:
    def __init__(self, stack, model):
        self._stack = stack
        self._model = model
        self._audit_mark = stack.cluster.audit.mark()
        self._uids = {}  # of the copies at the last check
        self._births = {}  # of the previews, by uid
        self._journals = {stack.table: 0, stack.files: 0}  # how much of each has been judged
        self._newest = {}  # the highest value that each sink has had for each row

    async def check(self, patience):
        """Call this when every fault is over. Returns the seconds that convergence took."""
        began = time.monotonic()
        while True:
            objects = await self._objects()
            pending = [line async for line in self._differences(objects)]
            if not pending or time.monotonic() - began > patience:
                break
            self._stack.record(f"waiting for {len(pending)}, such as {pending[0]}")
            await asyncio.sleep(0.5)
        seconds = time.monotonic() - began
        failures = [
            *pending,
            *self._judge_objects(objects),
            *self._judge_requests(),
            *[line async for line in self._judge_deadlines()],
            *[line async for line in self._judge_exports()],
            *self._judge_logs(),
        ]
        assert not failures, "\n".join(dict.fromkeys(failures))
        self._model.checked()
        return seconds

    async def _list(self, kind_name):
        admin = self._stack.cluster.admin
        selection = Selection(admin, await admin.discovery.resolve(kind(kind_name)))
        return [obj async for obj in selection.items()]

    async def _objects(self):
        return {
            at: obj
            for kind_name in m.KINDS
            for obj in await self._list(kind_name)
            for at in [Address(kind_name, obj["metadata"]["namespace"], obj["metadata"]["name"])]
            if at.namespace in m.NAMESPACES and at.name != "kube-root-ca.crt"
        }

    async def _differences(self, objects):
        model, wanted = self._model, self._model.copies()
        found = {at: _value(obj) for at, obj in objects.items() if at not in model.owned}
        wanted |= {at: found[at] for at in m.ADOPTED if wanted[at] == m.ANYTHING and at in found}
        for at, difference in _compare(found, wanted):
            expired = model.previews.get(at.namespace) is False
            yield f"{'outlived its deadline' if expired else 'not converged'}: {at} {difference}"
        for sink in self._journals:
            rows = {row: v for row, v in model.rows().items() if row[0] in sink.namespaces}
            for row, difference in _compare(await sink.rows(), rows):
                yield f"not converged: {sink.name} row {row} {difference}"
        states = {
            "ResourceSync": dict.fromkeys(model.syncs, "Synced"),
            "ShareKube": {name: self._preview_reason(name) for name in model.previews},
            "KollectInventory": dict.fromkeys(model.inventories, "Exported"),
        }
        for kind_name, reasons in states.items():
            found = {obj["metadata"]["name"]: _reason(obj) for obj in await self._list(kind_name)}
            for name, difference in _compare(found, reasons):
                yield f"not converged: {kind_name} {name} {difference}"

    def _preview_reason(self, name):
        if not self._model.previews[name]:
            return "Expired"
        in_the_way = any(at.namespace == name for at in self._model.owned)
        return "TargetExists" if in_the_way else "AllResourcesCopied"

    def _judge_objects(self, objects):
        """Whoever did it. The garbage collector acts on the controller's owner references."""
        model = self._model
        for at, owned in model.owned.items():
            if at not in objects or objects[at]["metadata"]["resourceVersion"] != owned.version:
                yield f"foreign object touched: {at}"
        uids = {at: objects[at]["metadata"]["uid"] for at in model.copies() if at in objects}
        for at in self._uids.keys() - model.withdrawn - model.replaced:
            if uids.get(at) != self._uids[at]:
                yield f"wrong deletion: {at}"
        self._uids = uids

    def _judge_requests(self):
        """An attempt counts, even if it failed or changed nothing."""
        model, audit = self._model, self._stack.cluster.audit
        since, self._audit_mark = self._audit_mark, audit.mark()
        for request in audit.since(since):
            if not (request.writes and request.resource in _AUDITED and request.name):
                continue
            at = Address(_AUDITED[request.resource], request.namespace, request.name)
            if request.verb == "delete":
                if at not in model.withdrawn:
                    yield f"wrong deletion: {at}, by {request.user}"
            elif at in self._uids:
                if at not in model.changed:
                    yield f"unchanged copy rewritten: {at}"
            elif at not in model.changed and at.namespace not in m.PREVIEWS:
                # A preview finds out that a name is taken by trying to create the object.
                yield f"foreign object touched: {at}, by {request.user}"

    async def _judge_deadlines(self):
        for preview in await self._list("ShareKube"):
            born, metadata = preview.get("status", {}).get("creationTime"), preview["metadata"]
            if self._births.setdefault(metadata["uid"], born) != born:
                yield f"deadline moved: ShareKube {metadata['name']}"

    async def _judge_exports(self):
        for sink, judged in self._journals.items():
            changes = await sink.changes()
            self._journals[sink] = len(changes)
            for row, value in changes[judged:]:
                if value is None:
                    if row not in self._model.withdrawn:
                        yield f"wrong deletion: {sink.name} row {row}"
                elif value < (newest := self._newest.get((sink, row), 0)):
                    yield f"stale export: {sink.name} row {row} went from {newest} to {value}"
                else:
                    self._newest[sink, row] = value

    def _judge_logs(self):
        for log in self._stack.folder.glob("w*/*/kubetempo.log"):
            if "unexpected error" in log.read_text():
                yield f"unexpected error: see {log}"


def _compare(found, wanted):
    for key in sorted(found.keys() | wanted.keys()):
        if found.get(key) != wanted.get(key):
            yield key, f"is {found.get(key, 'absent')}, and should be {wanted.get(key, 'absent')}"


def _value(obj):
    if obj["metadata"].get("deletionTimestamp"):
        return "being deleted"
    text = (obj.get("data") or obj.get("spec") or {}).get("v", "")
    text = base64.b64decode(text).decode() if obj["kind"] == "Secret" else text
    return int(text) if text.isdecimal() else "empty"


def _reason(obj):
    if obj["metadata"].get("deletionTimestamp"):
        return "being deleted"
    status = obj.get("status", {})
    if status.get("observedGeneration") != obj["metadata"]["generation"]:
        return "not yet seen"
    return next((c["reason"] for c in status["conditions"] if c["type"] == "Ready"), "not ready")
