"""The verbs of the Kubernetes API, on plain dicts."""

import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Literal

from kubetempo.api.objects import Kind, Object, uid_of, version_of
from kubetempo.kube.discovery import Discovery, Resource
from kubetempo.kube.encoding import MAX_OBJECT_BYTES
from kubetempo.kube.failures import ApiError
from kubetempo.kube.transport import JSON, Request, Transport
from kubetempo.problems import Problem

WATCH_GRACE = 5.0
"""How long after its own timeout a server may take to end a watch."""

_METADATA = f"{JSON};as=PartialObjectMetadata%s;g=meta.k8s.io;v=v1,{JSON}"
_FIRST_PAGE_ITEMS = 128  # few, so that work on them starts early
_PAGE_ITEMS = 1024
_PAGE_BYTES = 2 * 1024 * 1024

Propagation = Literal["Background", "Foreground"]


class Client:
    def __init__(self, transport: Transport, namespace: str = "default") -> None:
        self.transport = transport
        self.discovery = Discovery(transport)
        self.namespace = namespace
        """The namespace of the kubeconfig's context."""

    async def place(self, kind: Kind, namespace: str, name: str) -> "Place":
        resource = await self.discovery.resolve(kind)
        return Place(self, resource, namespace if resource.namespaced else "", name)

    async def call(self, resource: Resource, request: Request) -> Object:
        try:
            return await self.transport.call(request)
        except ApiError as error:
            if error.code != 404 or error.about:
                raise
        # A 404 that names no object is about the path, and says nothing about the object.
        self.discovery.forget(resource.kind.api_version)
        raise Problem("UnknownKind", f"the cluster no longer serves {resource.kind}")

    async def create(self, resource: Resource, namespace: str, body: Object) -> Object:
        path = resource.path(namespace)
        return await self.call(
            resource, Request(f"create a {resource.kind.kind}", "POST", path, body=body)
        )


@dataclass(frozen=True)
class Place:
    """Where one object is, or would be."""

    client: Client = field(repr=False)
    resource: Resource
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.resource.kind.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"

    async def get(self) -> Object | None:
        """The object, or `None` if the server says for certain that there is none."""
        try:
            return await self._call(Request(f"read {self}", "GET", self._path))
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    async def apply(self, body: Object, manager: str) -> Object:
        query = {"fieldManager": manager, "force": "true"}
        content_type = "application/apply-patch+yaml"
        return await self._call(
            Request(f"write {self}", "PATCH", self._path, query, body, content_type)
        )

    async def check_create(self, body: Object) -> None:
        """Raise unless `body` could be created here if the place were free. Writes nothing."""
        path, query = self.resource.path(self.namespace), {"dryRun": "All"}
        try:
            await self._call(Request(f"replace {self}", "POST", path, query, body))
        except ApiError as error:
            if error.code != 409:  # the name is looked at last, after validation and admission
                raise

    async def merge(self, patch: Object, subresource: str = "") -> Object:
        """A JSON merge patch. With a `metadata.resourceVersion`, only that version is changed."""
        path = f"{self._path}/{subresource}".removesuffix("/")
        query = {"fieldManager": "kubetempo"}
        content_type = "application/merge-patch+json"
        return await self._call(
            Request(f"update {self}", "PATCH", path, query, patch, content_type)
        )

    async def delete(self, seen: Object, propagation: Propagation = "Background") -> Object | None:
        """Delete exactly the version that was seen. Returns it if finalizers keep it for now."""
        options = {
            "propagationPolicy": propagation,
            "preconditions": {"uid": uid_of(seen), "resourceVersion": version_of(seen)},
        }
        try:
            answer = await self._call(Request(f"delete {self}", "DELETE", self._path, body=options))
        except ApiError as error:
            if error.code == 404:
                return None
            raise
        metadata = answer.get("metadata", {})
        lingers = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds")
        return answer if lingers or self.resource.plural == "namespaces" else None

    @property
    def _path(self) -> str:
        return self.resource.path(self.namespace, self.name)

    async def _call(self, request: Request) -> Object:
        answer = await self.client.call(self.resource, request)
        if not isinstance(answer.get("metadata"), dict):
            raise Problem("ServerError", f"cannot {request.doing}: the answer is not an object")
        return answer


@dataclass(frozen=True)
class Selection:
    """The objects of one resource, in one namespace or all, with one name or any."""

    client: Client = field(repr=False)
    resource: Resource
    namespace: str = ""
    name: str = ""
    labels: str = ""
    metadata_only: bool = False
    fields: str = ""
    """A field selector, for what is not the name."""
    not_older_than: str = ""
    """A version. With one, a server lists from its cache, and need not read every object."""

    async def pages(self) -> AsyncIterator[Object]:
        """List in pages that shrink when objects are large, so that memory stays bounded."""
        limit, position = _FIRST_PAGE_ITEMS, ""
        while True:
            query = {"limit": str(limit), "continue": position}
            if self.not_older_than and not position:
                query["resourceVersion"] = self.not_older_than
                query["resourceVersionMatch"] = "NotOlderThan"
            request = self._request("list", query)
            request.max_bytes = _PAGE_BYTES if limit > 1 else MAX_OBJECT_BYTES
            try:
                page = await self.client.call(self.resource, request)
            except Problem as problem:
                if problem.reason != "ResponseTooLarge" or limit == 1:
                    raise
                limit = max(1, limit // 8)
                continue
            page["items"] = page.get("items") or []
            for item in page["items"]:  # those of built-in kinds come without their type
                item["apiVersion"], item["kind"] = self.resource.kind
            yield page
            if not (position := page["metadata"].get("continue", "")):
                return
            half_full = limit * _PAGE_BYTES // 2 // request.received
            limit = max(1, min(half_full, _PAGE_ITEMS))

    async def items(self) -> AsyncIterator[Object]:
        async for page in self.pages():
            for item in page["items"]:
                yield item

    def watch(
        self, version: str, seconds: int
    ) -> AbstractAsyncContextManager[AsyncIterator[Object]]:
        """Events after `version`, for `seconds`. Without a version they begin with what exists."""
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        request = self._request("watch", query | {"resourceVersion": version})
        return self.client.transport.stream(request, lifetime=seconds + WATCH_GRACE)

    def _request(self, verb: str, query: dict[str, str]) -> Request:
        name = re.sub(r"([\\,=])", r"\\\1", self.name)
        fields = ",".join(filter(None, (name and f"metadata.name={name}", self.fields)))
        query |= {"fieldSelector": fields, "labelSelector": self.labels}
        return Request(
            f"{verb} {self.resource.qualified}",
            "GET",
            self.resource.path(self.namespace),
            {key: value for key, value in query.items() if value},
            of_many=True,
            accept=_METADATA % ("List" if verb == "list" else "") if self.metadata_only else JSON,
        )
