"""Many small jobs, a bounded number at a time."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

LANES = 32
_TURN_SECONDS = 0.005

T = TypeVar("T")


class Pace:
    """Lets other tasks run in the middle of a long stretch of computing."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    async def keep(self) -> None:
        if time.monotonic() - self._since > _TURN_SECONDS:
            await asyncio.sleep(0)
            self._since = time.monotonic()


async def one_ahead(items: AsyncIterator[T]) -> AsyncGenerator[T, None]:
    """Fetch the next item while the caller works on this one."""
    coming = asyncio.ensure_future(anext(items, None))
    try:
        while (item := await coming) is not None:
            coming = asyncio.ensure_future(anext(items, None))
            yield item
    finally:
        coming.cancel()


@asynccontextmanager
async def fan_out(
    work: Callable[[T], Awaitable[object]], lanes: int = LANES
) -> AsyncIterator[Callable[[T], Awaitable[None]]]:
    """Gives a function that queues an item. The block ends when all are done, even if it failed.

    Queueing waits while the backlog is long, so a producer never runs far ahead.
    """
    running, backlog = asyncio.Semaphore(lanes), asyncio.Semaphore(lanes * 4)
    failure = None

    async def run(item: T) -> None:
        async with running:
            await work(item)
        backlog.release()

    async def submit(item: T) -> None:
        await backlog.acquire()
        tasks.create_task(run(item))

    async with asyncio.TaskGroup() as tasks:
        try:
            yield submit
        except Exception as error:
            failure = error  # raised below, so that it comes out as itself and cancels no write
    if failure:
        raise failure


async def for_each(
    items: Iterable[T], work: Callable[[T], Awaitable[object]], lanes: int = LANES
) -> None:
    async with fan_out(work, lanes) as submit:
        for item in items:
            await submit(item)
