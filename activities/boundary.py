"""The edge of every activity. Only an `Outcome` crosses it: an exception could carry content."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import replace

import structlog

from kubetempo.contract import HANDED_OVER, MAX_HINTS, Key, Outcome
from kubetempo.echoes import Echoes
from kubetempo.metrics import PASS_SECONDS, PASSES
from kubetempo.problems import as_problem

log = structlog.get_logger(__name__)


@asynccontextmanager
async def heartbeating() -> AsyncIterator[None]:
    """Tells Temporal that the worker lives. Every request inside has its own deadline."""
    from temporalio import activity  # `plan` runs the passes without the SDK, which loads slowly

    async def beat() -> None:
        while True:
            await asyncio.sleep(1)
            activity.heartbeat()

    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()


async def run_pass(key: Key, work: Awaitable[Outcome], echoes: Echoes) -> Outcome:
    with echoes.during_pass(key) as seen, PASS_SECONDS.labels(key.feature).time():
        try:
            outcome = await work
        except Exception as error:
            outcome = Outcome.of(as_problem(error))
        seen.update(outcome.seen)
    if outcome.reason != HANDED_OVER:
        PASSES.labels(key.feature, outcome.state).inc()
    emit = log.warning if outcome.failed else log.info if outcome.wrote else log.debug
    emit(outcome.message, workflow=key.workflow_id, reason=outcome.reason, **outcome.counts)
    return replace(outcome, seen=outcome.seen[:MAX_HINTS])
