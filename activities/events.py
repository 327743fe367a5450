"""Kubernetes Events, which `kubectl describe` shows beside the user's object."""

from datetime import UTC, datetime

import structlog

from kubetempo.api.objects import EVENT, Object
from kubetempo.contract import Outcome
from kubetempo.kube.client import Client
from kubetempo.problems import Problem
from kubetempo.rules.conditions import timestamp

log = structlog.get_logger(__name__)


async def announce(home: Client, namespace: str, reference: Object, outcome: Outcome) -> None:
    """Record an Event. Failing to is no failure of the pass."""
    now = timestamp(datetime.now(UTC))
    event = {
        "metadata": {"generateName": "kubetempo-"},
        "involvedObject": reference | {"namespace": namespace or None},
        "type": "Warning" if outcome.failed else "Normal",
        "reason": outcome.reason,
        "message": outcome.message,
        "source": {"component": "kubetempo"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await home.create(await home.discovery.resolve(EVENT), namespace or "default", event)
    except Problem as problem:
        log.debug("no Event was recorded", cause=problem.message)
