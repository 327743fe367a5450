"""Which resources a cluster serves, and under which paths."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from kubetempo.api.objects import Kind
from kubetempo.kube.failures import ApiError
from kubetempo.kube.transport import Request, Transport
from kubetempo.problems import Blocked, Problem

_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")
_MISS_SECONDS = 1.0  # how long "no such kind" is believed


@dataclass(frozen=True)
class Resource:
    kind: Kind
    plural: str
    namespaced: bool

    @property
    def qualified(self) -> str:
        """PLURAL[.GROUP], as kubectl takes it."""
        return f"{self.plural}.{self.kind.group}".removesuffix(".")

    def path(self, namespace: str = "", name: str | None = None) -> str:
        scope = f"/namespaces/{_segment(namespace)}" if namespace and self.namespaced else ""
        item = "" if name is None else f"/{_segment(name)}"
        return f"{_root(self.kind.api_version)}{scope}/{_segment(self.plural)}{item}"


class Discovery:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._served: dict[str, tuple[float, list[Resource]]] = {}
        self._asking: dict[str, asyncio.Task[list[Resource]]] = {}

    async def resolve(self, kind: Kind) -> Resource:
        resources = await self._remembered(kind.api_version, lambda r: r.kind == kind)
        for resource in resources:
            if resource.kind == kind:
                return resource
        wanted = kind.kind.strip().lower()
        meant = [r.kind.kind for r in resources if wanted in (r.kind.kind.lower(), r.plural)]
        fix = f"did you mean {meant[0]}?" if meant else "check the spelling, or install its CRD"
        raise Problem("UnknownKind", f"the cluster serves no kind {kind}: {fix}")

    async def find(self, api_version: str, plural: str) -> Resource | None:
        resources = await self._remembered(api_version, lambda r: r.plural == plural)
        return next((resource for resource in resources if resource.plural == plural), None)

    async def resources(self, api_version: str) -> list[Resource]:
        """Ask the server. Callers that arrive meanwhile share the answer."""
        if not (asking := self._asking.get(api_version)):
            asking = self._asking[api_version] = asyncio.create_task(self._ask(api_version))
            asking.add_done_callback(lambda task: self._finished(api_version, task))
        return await asyncio.shield(asking)

    def forget(self, api_version: str) -> None:
        self._served.pop(api_version, None)

    async def _remembered(
        self, api_version: str, wanted: Callable[[Resource], bool]
    ) -> list[Resource]:
        asked_at, resources = self._served.get(api_version, (-_MISS_SECONDS, []))
        if any(map(wanted, resources)) or time.monotonic() - asked_at < _MISS_SECONDS:
            return resources
        return await self.resources(api_version)

    def _finished(self, api_version: str, task: asyncio.Task[list[Resource]]) -> None:
        del self._asking[api_version]
        if not task.cancelled() and task.exception() is None:
            self._served[api_version] = (time.monotonic(), task.result())

    async def _ask(self, api_version: str) -> list[Resource]:
        request = Request(f"discover {api_version}", "GET", _root(api_version))
        try:
            listing = await self._transport.call(request)
        except ApiError as error:
            if error.code != 404:
                raise
            return []
        return [
            Resource(Kind(api_version, entry["kind"]), entry["name"], entry["namespaced"])
            for entry in listing.get("resources") or ()
            if "/" not in entry["name"]  # subresources repeat their parent's kind
        ]


def _root(api_version: str) -> str:
    if not _API_VERSION.fullmatch(api_version):
        raise Blocked("UnknownKind", f"{api_version!r} is not an apiVersion such as v1 or apps/v1")
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _segment(name: str) -> str:
    # The server decodes %2F before it routes, so quoting alone would open up subresources.
    if name in ("", ".", "..") or "/" in name or "%" in name or len(name) > 512:
        raise Blocked("InvalidName", f"{name[:80]!r} cannot be the name of an object or namespace")
    return quote(name, safe="")
