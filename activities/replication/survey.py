"""Finds the namespaces that a pass must look at, and what is in each."""

import asyncio
from collections.abc import Collection

from activities.replication.replicas import ReplicaSet, Site
from kubetempo.api.objects import NAMESPACE, Object, is_terminating, name_of, namespace_of
from kubetempo.concurrency import fan_out, for_each
from kubetempo.kube.client import Place, Selection

FEW = 32
"""Up to this many namespaces are read one by one, and served by a local activity."""


class TooWide(Exception):
    """The pass is too long for a local activity. Nothing has been written."""


class Survey:
    def __init__(self, replicas: ReplicaSet, narrow: bool) -> None:
        self.wide = False
        self._replicas = replicas
        self._narrow = narrow
        self._home = replicas.source.client

    async def visit(self, names: Collection[str]) -> None:
        """Settle these namespaces, at a cost that does not depend on how many others there are."""
        namespaces, _ = await asyncio.gather(self._read_namespaces(names), self._replicas.prepare())
        await for_each((Site(name, namespaces.get(name)) for name in names), self._replicas.settle)

    async def visit_all(self, not_older_than: str) -> None:
        """Settle every target, and every namespace that holds an object of the source's name."""
        source, targets = self._replicas.source, self._replicas.targets
        pages = Selection(
            self._home, source.resource, name=source.name, not_older_than=not_older_than
        ).pages()
        namespaces, page, _ = await asyncio.gather(
            self._find_namespaces(), anext(pages), self._replicas.prepare()
        )
        unserved = {n for n in (*targets.names, *namespaces) if targets.holds(n, namespaces.get(n))}
        ours = sum(map(self._replicas.is_ours, page["items"]))
        self.wide = max(len(unserved), ours) > FEW or bool(page["metadata"].get("continue"))
        if self.wide and self._narrow:
            raise TooWide
        async with fan_out(self._replicas.settle) as submit:
            while page:
                for live in page["items"]:
                    name = namespace_of(live)
                    unserved.discard(name)
                    await submit(Site(name, namespaces.get(name), live, is_read=True))
                page = await anext(pages, {})
            # Only now that the list is complete is it known where there is nothing.
            for name in sorted(unserved):
                await submit(Site(name, namespaces.get(name), None, is_read=True))

    async def finds_a_replica(self) -> bool:
        source = self._replicas.source
        named = Selection(self._home, source.resource, name=source.name, metadata_only=True)
        async for live in named.items():
            if self._replicas.is_ours(live) and not is_terminating(live):
                return True
        return False

    async def _find_namespaces(self) -> dict[str, Object]:
        targets = self._replicas.targets
        if not targets.is_open and len(targets.names) <= FEW:
            return await self._read_namespaces(targets.names)
        resource = await self._home.discovery.resolve(NAMESPACE)
        listed = Selection(self._home, resource, metadata_only=True).items()
        return {name_of(namespace): namespace async for namespace in listed}

    async def _read_namespaces(self, names: Collection[str]) -> dict[str, Object]:
        resource = await self._home.discovery.resolve(NAMESPACE)
        found = await asyncio.gather(*(Place(self._home, resource, "", n).get() for n in names))
        return {name_of(namespace): namespace for namespace in found if namespace}
