"""The connection to Temporal, and the worker on it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

import structlog
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from kubetempo.contract import TASK_QUEUE
from kubetempo.problems import Problem

log = structlog.get_logger(__name__)

_CACHED_WORKFLOWS = 20_000  # a miss replays a history, so hold one for every object
_SLOTS = 2_000  # passes that wait on a dead cluster must leave room for all others


def temporal_settings(address: str | None) -> ClientConnectConfig:
    """Temporal's own profiles and TEMPORAL_* variables. Without `target_host`, none is set up."""
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise Problem("InvalidConfiguration", f"Temporal's client settings: {error}") from None
    if address:
        settings["target_host"] = address
    return settings


async def connect_temporal(settings: ClientConnectConfig) -> Client:
    """Connect, however long Temporal takes to come up."""
    while True:
        try:
            return await Client.connect(
                **settings, data_converter=pydantic_data_converter, runtime=_runtime()
            )
        except ValueError as error:
            raise Problem("InvalidConfiguration", f"Temporal's address: {error}") from None
        except RuntimeError as error:
            log.warning("waiting for Temporal", address=settings["target_host"], cause=str(error))
            await asyncio.sleep(2)


def new_worker(
    temporal: Client,
    workflows: Sequence[type],
    activities: Sequence[Callable[..., Any]],
    task_queue: str = TASK_QUEUE,
) -> Worker:
    # Without this the sandbox would import these again for every workflow that it loads.
    shared = SandboxRestrictions.default.with_passthrough_modules("kubetempo", "workflows")
    return Worker(
        temporal,
        task_queue=task_queue,
        workflows=workflows,
        activities=activities,
        workflow_runner=SandboxedWorkflowRunner(restrictions=shared),
        max_cached_workflows=_CACHED_WORKFLOWS,
        max_concurrent_workflow_tasks=_SLOTS,
        max_concurrent_local_activities=_SLOTS,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        graceful_shutdown_timeout=timedelta(seconds=5),
    )


@cache
def _runtime() -> Runtime:
    """Sends what the SDK's Rust core logs through our handler, so that JSON logs stay JSON."""
    forwarding = LogForwardingConfig(logger=logging.getLogger("temporalio.core"))
    config = LoggingConfig(filter=LoggingConfig.default.filter, forwarding=forwarding)
    return Runtime(telemetry=TelemetryConfig(logging=config))
