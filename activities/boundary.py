"""The edge of every activity. Only an `Outcome` crosses it: an exception could carry content."""

from collections.abc import Awaitable
from dataclasses import replace

import structlog

from kubetempo.contract import MAX_HINTS, Key, Outcome
from kubetempo.echoes import Echoes
from kubetempo.metrics import PASS_SECONDS, PASSES
from kubetempo.problems import Problem, unexpected

log = structlog.get_logger(__name__)


async def run_pass(key: Key, work: Awaitable[Outcome], echoes: Echoes) -> Outcome:
    with echoes.during_pass(key) as seen, PASS_SECONDS.labels(key.feature).time():
        try:
            outcome = await work
        except Exception as error:
            outcome = Outcome.of(error if isinstance(error, Problem) else unexpected(error))
        seen.update(outcome.seen)
    PASSES.labels(key.feature, outcome.state).inc()
    emit = log.warning if outcome.failed else log.info if outcome.wrote else log.debug
    emit(outcome.message, workflow=key.workflow_id, reason=outcome.reason, **outcome.counts)
    return replace(outcome, seen=outcome.seen[:MAX_HINTS])
