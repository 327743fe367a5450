"""The connection to Temporal, and the worker on it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from datetime import timedelta
from functools import cache
from typing import Any, get_type_hints

import structlog
from pydantic import TypeAdapter
from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.common import RawValue
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    BinaryNullPayloadConverter,
    BinaryPlainPayloadConverter,
    CompositePayloadConverter,
    DataConverter,
    JSONProtoPayloadConverter,
)
from temporalio.envconfig import ClientConnectConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import GrpcCompression
from temporalio.worker import (
    FixedSizeSlotSupplier,
    ResourceBasedSlotConfig,
    ResourceBasedSlotSupplier,
    ResourceBasedTunerConfig,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerTuner,
)

from kubetempo.contract import TASK_QUEUE, Status
from kubetempo.problems import Problem
from kubetempo.search import Search, search_of
from workers.options import CACHED_WORKFLOWS

log = structlog.get_logger(__name__)

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class _BriefJSON(PydanticJSONPlainPayloadConverter):
    """Leaves out defaults, which would bury the rest in the UI. Scripts get a `Status` in full."""

    def to_payload(self, value: Any) -> Payload | None:
        if not is_dataclass(value) or isinstance(value, Status):
            return super().to_payload(value)
        data = _adapter(type(value)).dump_json(value, exclude_defaults=True)
        return Payload(metadata={"encoding": self.encoding.encode()}, data=data)


@cache  # the SDK asks for every workflow, and each would build its pydantic schemas anew
def _payload_converter() -> CompositePayloadConverter:
    return CompositePayloadConverter(
        BinaryNullPayloadConverter(),
        BinaryPlainPayloadConverter(),
        JSONProtoPayloadConverter(),
        _BriefJSON(),
    )


CONVERTER = DataConverter(payload_converter_class=_payload_converter)  # type: ignore[arg-type]


async def connect_temporal(settings: ClientConnectConfig) -> Client:
    """Connect, however long Temporal takes to come up."""
    while True:
        try:
            return await Client.connect(
                **settings,
                data_converter=CONVERTER,
                runtime=_runtime(),
                grpc_compression=GrpcCompression.NONE,  # gzip takes 370 KiB for each small message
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
    long_activities: int = 2,
    cached_workflows: int = CACHED_WORKFLOWS,
) -> Worker:
    return Worker(
        temporal,
        task_queue=task_queue,
        build_id="kubetempo",  # by default the SDK reads every loaded module to make one up
        workflows=workflows,
        activities=[_by_caption(activities, search_of(temporal))],
        # A sandbox would import the code again for every workflow. Tests replay it in one.
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_cached_workflows=cached_workflows,
        tuner=WorkerTuner.create_composite(
            workflow_supplier=_pass_slots(cached_workflows),
            local_activity_supplier=FixedSizeSlotSupplier(2_000),
            activity_supplier=FixedSizeSlotSupplier(long_activities),
            nexus_supplier=FixedSizeSlotSupplier(1),
        ),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        max_heartbeat_throttle_interval=timedelta(seconds=2),
        graceful_shutdown_timeout=timedelta(seconds=5),
    )


def _pass_slots(cached_workflows: int) -> ResourceBasedSlotSupplier:
    """A few passes at a time keep each of them short.

    But passes that wait on a dead cluster must not shut out the rest, so more are let in at a
    steady rate while there is CPU to spare.
    """
    slots = ResourceBasedSlotConfig(
        minimum_slots=32,
        maximum_slots=cached_workflows // 2,  # a cache full of them would evict one in mid-pass
        ramp_throttle=timedelta(milliseconds=20),
    )
    limits = ResourceBasedTunerConfig(target_memory_usage=1, target_cpu_usage=1)
    return ResourceBasedSlotSupplier(slots, limits)


def _by_caption(activities: Sequence[Callable[..., Any]], search: Search) -> Callable[..., Any]:
    """Serves plain functions as activities, under their names or what `captioned` makes of them."""
    functions = {each.__name__: each for each in activities} | {"state": search.can_be_indexed}
    parameters = {name: list(get_type_hints(f).values())[:-1] for name, f in functions.items()}

    @activity.defn(dynamic=True)
    async def call(arguments: Sequence[RawValue]) -> Any:
        name, payloads = (
            activity.info().activity_type.partition(":")[0],
            [a.payload for a in arguments],
        )
        return await functions[name](
            *_payload_converter().from_payloads(payloads, parameters[name])
        )

    return call


@cache
def _runtime() -> Runtime:
    """Sends what the SDK's Rust core logs through our handler, so that JSON logs stay JSON."""
    forwarding = LogForwardingConfig(logger=logging.getLogger("temporalio.core"))
    config = LoggingConfig(filter=LoggingConfig.default.filter, forwarding=forwarding)
    return Runtime(telemetry=TelemetryConfig(logging=config))
