"""Clients that write nothing, so that real passes can be rehearsed.

A write goes into a journal, and later reads see it. Where the server can judge it, it is sent as
well, with `dryRun=All`. Nothing but `_read` and `_dry_run` talks to a server.
"""

import asyncio
import re
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import unquote

import orjson

from kubetempo.api.objects import Object, annotations_of, labels_of, name_of, namespace_of
from kubetempo.config import Egress
from kubetempo.contract import Key
from kubetempo.kube.client import Client
from kubetempo.kube.discovery import Resource
from kubetempo.kube.failures import ApiError
from kubetempo.kube.remote import Remotes
from kubetempo.kube.transport import JSON, Request, Transport
from kubetempo.rules import merging
from kubetempo.rules.conditions import timestamp
from kubetempo.rules.fields import is_managed_by
from kubetempo.rules.selectors import parse_selector, selects

KUBECTL = "kubectl"
"""The field manager of what a person applies."""

_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/[^/]+(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?(?P<status>/status)?"
)
_LACKS_RIGHT = re.compile(r"cannot \w+ resource|cannot set (blockOwnerDeletion|an ownerRef)")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Address(NamedTuple):
    """Of one object, or with an empty namespace or name of many."""

    server: str
    group: str
    plural: str
    namespace: str = ""
    name: str = ""

    def covers(self) -> Iterator["Address"]:
        """Every read that this object is a part of."""
        for namespace in {self.namespace, ""}:
            yield from (Address(*self[:3], namespace, name) for name in (self.name, ""))


@dataclass(frozen=True)
class Write:
    address: Address
    by: Key | None
    before: Object | None
    after: Object | None
    checked: bool = True
    """The server has judged it, or there was nothing to judge."""
    bookkeeping: bool = False
    """A status, a finalizer, or a new field manager."""


@dataclass
class Journal:
    """What one rehearsal has read and written, in all clusters."""

    writes: list[Write] = field(default_factory=list)
    readers: defaultdict[Address, set[Key]] = field(default_factory=lambda: defaultdict(set))
    acting: ContextVar[Key | None] = field(default_factory=lambda: ContextVar("key", default=None))
    """Whose pass is running."""
    objects: defaultdict[tuple[str, ...], dict[Address, Object | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """As they would now be, by resource."""

    def readers_of(self, address: Address) -> set[Key]:
        return {key for read in address.covers() for key in self.readers.get(read, ())}


class DryTransport(Transport):
    def __init__(self, real: Transport, journal: Journal, *, own_rights: bool = True) -> None:
        """Without `own_rights` the user's rights are not the controller's, and refuse nothing."""
        super().__init__(real._session, real.access, real.cluster)
        self._real = real
        self._journal = journal
        self._own_rights = own_rights
        self._assumed: dict[tuple[str, str], Resource] = {}
        self._stored: dict[Address, bytes] = {}  # what the server had, as far as it has been read

    def assume(self, resource: Resource) -> None:
        """Act as though the CRD of a resource that is not served were installed."""
        self._assumed[resource.kind.group, resource.plural] = resource

    async def call(self, request: Request) -> Object:
        if not (match := _PATH.fullmatch(request.path)):
            return await self._discover(request)
        parts = (unquote(match[part] or "") for part in ("group", "plural", "namespace", "name"))
        address = Address((await self.access()).server.rstrip("/"), *parts)
        if request.method == "GET":
            return await (self._list if request.of_many else self._get)(address, request)
        assert request.body is not None
        if request.method == "POST":
            return await self._post(address, request, request.body)
        if request.content_type.startswith("application/apply"):
            return await self._apply(address, request, request.body)
        before = await self._get(address, request)
        if request.method == "DELETE":
            self._record(Write(address, None, before, None))
            return before
        routine = bool(match["status"]) or "finalizers" in request.body.get("metadata", ())
        after = merging.merged(before, request.body)
        return self._record(Write(address, None, before, after, bookkeeping=routine))

    @asynccontextmanager
    async def stream(
        self, request: Request, lifetime: float
    ) -> AsyncIterator[AsyncIterator[Object]]:
        """A rehearsal is of one moment, so its watches stay silent."""

        async def silence() -> AsyncIterator[Object]:
            yield await asyncio.Future()

        yield silence()

    async def _read(self, request: Request) -> Object:
        sent = replace(request, method="GET", body=None)
        answer = await self._real.call(sent)
        request.received = sent.received
        return answer

    async def _dry_run(self, request: Request) -> Object | None:
        """`None` if the user may not ask. A DELETE would ignore the query, and never comes here."""
        assert request.method in ("POST", "PATCH")
        try:
            return await self._real.call(replace(request, query={**request.query, "dryRun": "All"}))
        except ApiError as error:
            if error.code == 403 and not self._own_rights and _LACKS_RIGHT.search(error.message):
                return None
            raise

    async def _discover(self, request: Request) -> Object:
        assumed = [r for r in self._assumed.values() if r.path() == f"{request.path}/{r.plural}"]
        try:
            listing = await self._read(request)
        except ApiError as error:
            if error.code != 404 or not assumed:
                raise
            listing = {}
        more = [
            {"name": r.plural, "kind": r.kind.kind, "namespaced": r.namespaced} for r in assumed
        ]
        return listing | {"resources": [*listing.get("resources", ()), *more]}

    async def _get(self, address: Address, request: Request) -> Object:
        if obj := await self._current(address, request):
            return obj
        details = {"kind": address.plural, "name": address.name}
        raise ApiError(request.doing, 404, {"message": "it does not exist", "details": details})

    async def _current(self, address: Address, request: Request) -> Object | None:
        self._note_read(address)
        planned = self._journal.objects[address[:3]]
        if address not in planned and address not in self._stored and not self._is_assumed(address):
            try:
                found = await self._read(Request(request.doing, "GET", request.path))
            except ApiError as error:
                if error.code != 404 or not error.about:
                    raise
                found = None
            self._stored[address] = _frozen(found)
        content = _frozen(planned[address]) if address in planned else self._stored.get(address)
        copy: Object | None = orjson.loads(content or b"null")  # the caller may change it
        return copy

    async def _list(self, address: Address, request: Request) -> Object:
        named = request.query.get("fieldSelector", "").removeprefix("metadata.name=")
        address = address._replace(name=re.sub(r"\\(.)", r"\1", named))
        self._note_read(address)
        page = {"metadata": {}} if self._is_assumed(address) else await self._read(request)
        planned, items = self._journal.objects[address[:3]], []
        for item in page.get("items") or ():
            at = Address(*address[:3], namespace_of(item), name_of(item))
            if address.name and request.accept == JSON:
                self._stored[at] = _frozen(item | _type_of(page))
            if at not in planned:
                items.append(item)
        if not page["metadata"].get("continue"):
            selector = parse_selector(request.query.get("labelSelector", ""))
            items += [
                orjson.loads(orjson.dumps(obj))
                for at, obj in planned.items()
                if obj and address in at.covers() and selects(selector, labels_of(obj))
            ]
        return page | {"items": items}

    async def _post(self, address: Address, request: Request, body: Object) -> Object:
        if address.plural == "events":
            return body
        if address.plural.endswith("reviews") or request.query.get("dryRun"):  # only a question
            return (await self._ask(address, request)) or body
        address = address._replace(name=name_of(body))
        self._refuse_if_planned(address, request)
        judged = await self._ask(address, request)
        assert address.plural == "namespaces"  # every copy is made with an apply
        after = judged or {"apiVersion": "v1", "kind": "Namespace"} | _newborn(body)
        return self._record(Write(address, None, None, after, checked=judged is not None))

    async def _apply(self, address: Address, request: Request, body: Object) -> Object:
        metadata, manager = body["metadata"], request.query["fieldManager"]
        if "resourceVersion" in metadata and "uid" not in metadata:  # only if it is absent
            self._refuse_if_planned(address, request)
            before = None
        else:
            before = await self._current(address, request)
        is_planned = address in self._journal.objects[address[:3]]
        judged = None if is_planned else await self._ask(address, request)
        after = judged or _outcome(before, body, manager)
        if before and manager == KUBECTL:
            after = _without_dropped(after, before, body)
        if before and not merging.differences(before, after) and manager != KUBECTL:
            if is_managed_by(before, manager):
                return before
            return self._record(Write(address, None, before, after, bookkeeping=True))
        checked = judged is not None or (is_planned and not before)  # a replacement is tried first
        return self._record(Write(address, None, before, after, checked))

    async def _ask(self, address: Address, request: Request) -> Object | None:
        """The server's own result, if it can give one."""
        if self._is_assumed(address):
            return None
        home = Address(address.server, "", "namespaces", "", address.namespace)
        try:
            return await self._dry_run(request)
        except ApiError as error:
            self._stored.pop(address, None)  # after a conflict the pass reads again
            if error.code != 404 or not self._journal.objects[home[:3]].get(home):
                raise
        await self._validate_elsewhere(address, request)
        return None

    async def _validate_elsewhere(self, address: Address, request: Request) -> None:
        """Its namespace is yet to be made. What is invalid there is invalid in any other."""
        assert request.body
        path = request.path.replace(f"/namespaces/{address.namespace}/", "/namespaces/default/", 1)
        metadata = request.body["metadata"] | {"namespace": "default"}
        body = request.body | {"metadata": metadata | {"resourceVersion": "1"}}
        try:
            await self._dry_run(replace(request, path=path, body=body))
        except ApiError as error:
            if error.reason == "Rejected" and request.method == "PATCH":
                raise

    def _refuse_if_planned(self, address: Address, request: Request) -> None:
        if self._journal.objects[address[:3]].get(address):
            raise ApiError(request.doing, 409, {"message": "it exists already"})

    def _is_assumed(self, address: Address) -> bool:
        return (address.group, address.plural) in self._assumed

    def _note_read(self, address: Address) -> None:
        if key := self._journal.acting.get():
            self._journal.readers[address].add(key)

    def _record(self, write: Write) -> Object:
        journal, after = self._journal, write.after
        changed = write.bookkeeping or not (write.before and after)
        if changed or merging.differences(write.before, after):
            if after:
                version = {"resourceVersion": f"planned-{len(journal.writes)}"}
                after = after | {"metadata": after["metadata"] | version}
            journal.objects[write.address[:3]][write.address] = after
        journal.writes.append(replace(write, by=journal.acting.get(), after=after))
        return after or {}


class DryRemotes(Remotes):
    def __init__(self, egress: Egress, journal: Journal) -> None:
        super().__init__(egress)
        self._journal = journal
        self._dry: dict[Client, Client] = {}

    def client(self, secret: Object, key: str) -> Client:
        if (real := super().client(secret, key)) not in self._dry:
            self._dry[real] = Client(DryTransport(real.transport, self._journal), real.namespace)
        return self._dry[real]


def _frozen(obj: Object | None) -> bytes:
    return bytes(memoryview(orjson.dumps(obj)))  # orjson's buffer is larger than what it holds


def _type_of(page: Object) -> Object:
    return {"apiVersion": page["apiVersion"], "kind": page["kind"].removesuffix("List")}


def _newborn(obj: Object) -> Object:
    now = timestamp(datetime.now(UTC))
    identity = {"uid": str(uuid.uuid4()), "creationTimestamp": now, "generation": 1}
    return obj | {"metadata": obj["metadata"] | identity}


def _outcome(before: Object | None, body: Object, manager: str) -> Object:
    after = merging.applied(before or {}, body, manager)
    if before is None:
        return _newborn(after)
    if before.get("spec") != after.get("spec"):
        after["metadata"]["generation"] = before["metadata"].get("generation", 0) + 1
    return after


def _without_dropped(after: Object, before: Object, body: Object) -> Object:
    """`kubectl apply` removes what its previous manifest had, which the server does not know."""
    with suppress(KeyError, ValueError):
        previous = orjson.loads(annotations_of(before)[_LAST_APPLIED])
        if isinstance(previous, dict):
            return merging.pruned(after, merging.field_set(previous), body)
    return after
