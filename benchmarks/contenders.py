"""Those that do the same work side by side, each on a control plane of its own."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

import psutil

from benchmarks.bench import Bench, fresh_bench
from benchmarks.results import OURS, Figure
from workers.local.processes import Process

_THINK_SECONDS = 0.03  # lets servers finish their bookkeeping, so that each round finds them idle


@dataclass(frozen=True)
class Contender:
    name: str
    stage: Callable[[], AbstractAsyncContextManager[Bench]]
    """Starts the servers that it needs, and installs its definitions and rights."""
    start: Callable[[Bench], AbstractAsyncContextManager[Process]]


@dataclass(frozen=True)
class Entrant:
    """A contender at work."""

    name: str
    bench: Bench
    process: Process

    @property
    def processes(self) -> list[Process]:
        """Its Temporal counts too, since a peer needs none."""
        return [self.process, *filter(None, [self.bench.temporal])]

    def memory(self) -> Figure:
        return in_all([*map(_resident, self.processes)], "MiB")


class _Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=_Named)


@asynccontextmanager
async def _run_kubetempo(bench: Bench) -> AsyncIterator[Process]:
    async with bench.controller() as controller:
        yield controller.process


KUBETEMPO = Contender(OURS, fresh_bench, _run_kubetempo)


@asynccontextmanager
async def entering(contenders: Iterable[Contender]) -> AsyncIterator[list[Entrant]]:
    async with AsyncExitStack() as stack:
        entrants = []
        for contender in contenders:
            bench = await stack.enter_async_context(contender.stage())
            process = await stack.enter_async_context(contender.start(bench))
            entrants.append(Entrant(contender.name, bench, process))
        yield entrants


async def in_turns(
    entrants: Sequence[N],
    rounds: int,
    work: Callable[[N], Awaitable[float]],
    rest: Callable[[N], Awaitable[None]] | None = None,
) -> dict[str, Figure]:
    """Turn by turn, so that all meet the same machine. A slow one stops after a minute's work."""
    times: dict[str, list[float]] = {entrant.name: [] for entrant in entrants}
    for _ in range(rounds):
        for entrant in entrants:
            if sum(times[entrant.name]) < 60:
                times[entrant.name].append(await work(entrant))
                await (rest(entrant) if rest else asyncio.sleep(_THINK_SECONDS))
    return {name: Figure(series) for name, series in times.items()}


def in_all(uses: list[float], unit: str) -> Figure:
    """The sum of what an entrant's `processes` use."""
    note = "".join(f"of which Temporal {Figure([use], '')}" for use in uses[1:])
    return Figure([sum(uses)], unit, note)


def _resident(process: Process) -> float:
    return psutil.Process(process.popen.pid).memory_info().rss / 2**20
