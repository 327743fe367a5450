"""What the benchmarks of syncs share: making them, and timing an edit."""

from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import count

from benchmarks.bench import ROUND, Bench, Observer, payload
from benchmarks.contenders import Entrant
from benchmarks.results import BARE
from kubetempo.api.objects import CONFIG_MAP, Object
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.concurrency import for_each

NAMESPACE = "syncs"
SOURCE = "source"
"""The label of sources, by which the baseline finds them."""

_rounds = count()


@dataclass(frozen=True)
class Syncer:
    """A contender that copies each source NAME to NAME-copy."""

    name: str
    home: Bench
    sources: Bench
    copies: Observer

    async def add(self, names: list[str], **clusters: Object) -> float:
        """Seconds from the first new sync to the last copy. `clusters` has the far ends by role."""

        def end(role: str, name: str) -> Object:
            reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": name}
            return {"resourceRef": reference} | (
                {"cluster": clusters[role]} if role in clusters else {}
            )

        def declare(name: str) -> Awaitable[object]:
            spec = {"source": end("source", name), "target": end("target", f"{name}-copy")}
            return self.home.put(ResourceSync.KIND, NAMESPACE, name, spec=spec)

        if self.name == BARE:
            return await self.edit(names)
        round_ = _next_round(1000)
        await self._write(names, round_)
        return await self.copies.time(for_each(names, declare), round_, _copies(names))

    async def edit(self, names: list[str], size: int = 1000) -> float:
        round_ = _next_round(size)
        return await self.copies.time(self._write(names, round_), round_, _copies(names))

    async def _write(self, names: list[str], round_: str) -> None:
        metadata, data = {"labels": {ROUND: round_, SOURCE: ""}}, content(round_)
        await for_each(
            names, lambda name: self.sources.put(CONFIG_MAP, NAMESPACE, name, metadata, data=data)
        )


@asynccontextmanager
async def syncing(
    entrants: Iterable[Entrant], *, source: Bench | None = None, target: Bench | None = None
) -> AsyncIterator[list[Syncer]]:
    """An end that is not given is in the entrant's own cluster."""
    async with AsyncExitStack() as stack:
        syncers = []
        for entrant in entrants:
            home = entrant.bench
            await home.namespaces([NAMESPACE])
            copies = await stack.enter_async_context((target or home).observer(NAMESPACE))
            syncers.append(Syncer(entrant.name, home, source or home, copies))
        yield syncers


async def settle(syncer: Syncer) -> None:
    await syncer.home.settle()


def content(round_: str) -> Object:
    """A round's name says how large its data is."""
    return payload(round_, int(round_.partition("-")[0]))


def _next_round(size: int) -> str:
    return f"{size}-{next(_rounds)}"


def _copies(names: list[str]) -> Iterable[tuple[str, str]]:
    return ((NAMESPACE, f"{name}-copy") for name in names)
