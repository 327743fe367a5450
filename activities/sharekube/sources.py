"""Reads a preview's sources, each under the grant that it needs."""

import asyncio

from activities.sharekube.view import PreviewView
from kubetempo.api.objects import Object, version_of
from kubetempo.problems import Blocked
from kubetempo.rules import grants
from kubetempo.rules.preview import Entry, check_access


class Sources:
    def __init__(self, view: PreviewView) -> None:
        self._view = view
        self._namespaces: dict[str, asyncio.Task[Object]] = {}

    async def read(self, entry: Entry) -> Object | None:
        """`None` only for an optional source that does not exist."""
        view, config = self._view, self._view.context.config
        spec, own = view.preview.spec, view.preview.metadata.namespace
        check_access(view.preview, "Source", entry.namespace)
        grants.check_kind(own, entry.kind, True, config)
        if entry.namespace == spec.target_namespace and not spec.target_cluster:
            raise Blocked("SourceIsTarget", "it is in the target namespace. Choose another target")
        place = await view.context.home.place(entry.kind, entry.namespace, entry.name)
        if source := await place.get():
            view.tally.saw(entry.source_subject, version_of(source))
        if entry.namespace != own:
            namespace = await self._namespace(entry.namespace)
            grants.check_read(own, namespace, place.resource.qualified, entry.name, source, config)
        if source is None and not entry.optional:
            raise Blocked(
                "SourceNotFound", "it does not exist, and is copied once it does. Check its name"
            )
        return source

    async def _namespace(self, name: str) -> Object:
        if name not in self._namespaces:
            self._namespaces[name] = asyncio.create_task(self._view.read_namespace(name))
        return await self._namespaces[name]
