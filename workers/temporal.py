"""The connection to Temporal, and the worker on it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

import structlog
from temporalio.client import Client
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import DataConverter
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.worker import (
    FixedSizeSlotSupplier,
    ResourceBasedSlotConfig,
    ResourceBasedSlotSupplier,
    ResourceBasedTunerConfig,
    Worker,
    WorkerTuner,
)
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from kubetempo.contract import TASK_QUEUE
from kubetempo.problems import Problem

log = structlog.get_logger(__name__)

_CACHED_WORKFLOWS = 20_000  # a miss replays a history, so hold one for every object

# A few passes at a time keep each of them short. But passes that wait on a dead cluster must
# not shut out the rest, so more are let in at a steady rate while there is CPU to spare.
_PASS_SLOTS = ResourceBasedSlotConfig(
    minimum_slots=32, maximum_slots=2_000, ramp_throttle=timedelta(milliseconds=20)
)

# The SDK makes a converter for every workflow, and each would build its pydantic schemas anew.
_CONVERTER = DataConverter(payload_converter_class=cache(PydanticPayloadConverter))  # type: ignore[arg-type]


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
            return await Client.connect(**settings, data_converter=_CONVERTER, runtime=_runtime())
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
    long_activities: int = 2,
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
        tuner=WorkerTuner.create_composite(
            workflow_supplier=ResourceBasedSlotSupplier(
                _PASS_SLOTS, ResourceBasedTunerConfig(target_memory_usage=1, target_cpu_usage=1)
            ),
            local_activity_supplier=FixedSizeSlotSupplier(2_000),
            activity_supplier=FixedSizeSlotSupplier(long_activities),
            nexus_supplier=FixedSizeSlotSupplier(1),
        ),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        max_heartbeat_throttle_interval=timedelta(seconds=2),
        graceful_shutdown_timeout=timedelta(seconds=5),
    )


@cache
def _runtime() -> Runtime:
    """Sends what the SDK's Rust core logs through our handler, so that JSON logs stay JSON."""
    forwarding = LogForwardingConfig(logger=logging.getLogger("temporalio.core"))
    config = LoggingConfig(filter=LoggingConfig.default.filter, forwarding=forwarding)
    return Runtime(telemetry=TelemetryConfig(logging=config))
