"""Many small jobs, a bounded number at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

LANES = 32

T = TypeVar("T")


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
