"""The Python client: the state and the history of workflows, and resyncs.

Whatever goes wrong is a `Problem` whose reason is `TemporalNotFound`, `TemporalUnreachable`,
`TemporalRefused`, `InvalidConfiguration`, `NoWorker` or `NotFound`.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from functools import cache
from urllib.parse import quote

from temporalio.client import Client as Temporal
from temporalio.client import (
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from kubetempo.contract import INVENTORY_QUEUE, TASK_QUEUE, Outcome, Pass, Status
from kubetempo.problems import Problem
from kubetempo.running import local_temporals

_CONNECT_SECONDS = 5
_CALL_SECONDS = 15.0  # a workflow whose worker has died takes some seconds to move to another
_LIST_SECONDS = 120.0


class Client:
    def __init__(self, temporal: Temporal, ui: str | None = None) -> None:
        """`temporal` needs Temporal's `pydantic_data_converter`. `ui` is the address of its UI."""
        self.temporal = temporal
        self.ui = ui

    @classmethod
    async def connect(
        cls, address: str | None = None, *, cluster: str | None = None, ui: str | None = None
    ) -> "Client":
        """To `address`, or else by Temporal's own settings, or else to an embedded Temporal.

        `cluster` is the URL of an API server, and picks the embedded one that serves it.
        """
        settings = temporal_settings(address)
        if not settings.get("target_host"):
            settings = {"target_host": _find_embedded(cluster)}
        host = settings["target_host"]
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                temporal = await Temporal.connect(
                    **settings, data_converter=pydantic_data_converter, runtime=_quiet_runtime()
                )
        except ValueError as error:
            raise Problem("InvalidConfiguration", f"Temporal's address {host}: {error}") from None
        except (RuntimeError, TimeoutError):
            raise _unreachable(host) from None
        known = (note.ui for note in local_temporals() if note.address == host)
        return cls(temporal, ui or next(known, None))

    async def workflows(self, feature: str | None = None, *, ended: bool = False) -> list[str]:
        """The ids of the running workflows, or with `ended` of all that Temporal remembers."""
        terms = [
            f"TaskQueue IN ('{TASK_QUEUE}', '{INVENTORY_QUEUE}')",
            "ExecutionStatus != 'ContinuedAsNew'" if ended else "ExecutionStatus = 'Running'",
            *([f"WorkflowType = {feature!r}"] if feature else []),
        ]
        async with self._explained("", _LIST_SECONDS, needs_worker=False):
            runs = self.temporal.list_workflows(" AND ".join(terms))
            return sorted({run.id async for run in runs})

    async def status(self, workflow_id: str, timeout: float = _CALL_SECONDS) -> Status:
        """The latest pass, and the copies that are refused now."""
        async with self._explained(workflow_id, timeout):
            handle = self.temporal.get_workflow_handle(workflow_id)
            status: Status = await handle.query("status", result_type=Status)
            return status

    async def history(self, workflow_id: str, since: datetime | None = None) -> list[Pass]:
        """The last 50 passes that changed something or failed, oldest first."""
        passes = (await self.status(workflow_id)).passes
        return [each for each in passes if since is None or each.time >= since]

    async def resync(self, workflow_id: str) -> None:
        """Ask for a full pass. Temporal keeps the request until a worker takes it."""
        async with self._explained(workflow_id, _CALL_SECONDS, needs_worker=False):
            await self.temporal.get_workflow_handle(workflow_id).signal("resync")

    async def resync_and_wait(self, workflow_id: str, timeout: float = 120) -> Outcome:
        """The outcome of a full pass that began after the call."""
        async with self._explained(workflow_id, timeout):
            handle = self.temporal.get_workflow_handle(workflow_id)
            outcome: Outcome = await handle.execute_update("resync_and_wait", result_type=Outcome)
            return outcome

    def link(self, workflow_id: str) -> str | None:
        """The workflow's page in the UI, if the UI's address is known."""
        path = f"namespaces/{self.temporal.namespace}/workflows/{quote(workflow_id, safe='')}"
        return f"{self.ui.rstrip('/')}/{path}" if self.ui else None

    @asynccontextmanager
    async def _explained(
        self, workflow_id: str, timeout: float, *, needs_worker: bool = True
    ) -> AsyncIterator[None]:
        host = self.temporal.service_client.config.target_host
        message = f"{workflow_id} did not answer in {timeout:g} s. Is kubetempo running?"
        silence = Problem("NoWorker", message) if needs_worker else _unreachable(host)
        try:
            async with asyncio.timeout(timeout) as deadline:
                yield
        except TimeoutError:
            raise silence from None
        except WorkflowUpdateRPCTimeoutOrCancelledError:  # how an update reports a cancellation
            if (task := asyncio.current_task()) and task.cancelling() and not deadline.expired():
                raise asyncio.CancelledError from None
            raise silence from None
        except (WorkflowQueryFailedError, WorkflowUpdateFailedError) as error:
            raise Problem("TemporalRefused", f"{workflow_id}: {error}") from None
        except RPCError as error:
            match error.status:
                case RPCStatusCode.NOT_FOUND if workflow_id and "Namespace" not in error.message:
                    message = f"no workflow {workflow_id} is running. See `kubetempo status -A`"
                    raise Problem("NotFound", message) from None
                case RPCStatusCode.UNAVAILABLE:
                    raise _unreachable(host) from None
                case RPCStatusCode.DEADLINE_EXCEEDED | RPCStatusCode.FAILED_PRECONDITION:
                    raise silence from None
            raise Problem("TemporalRefused", f"Temporal at {host}: {error.message}") from None


def temporal_settings(address: str | None) -> ClientConnectConfig:
    """Temporal's own profiles and TEMPORAL_* variables. Without `target_host`, none is set up."""
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise Problem("InvalidConfiguration", f"Temporal's client settings: {error}") from None
    if address:
        settings["target_host"] = address
    if key := settings.get("api_key"):
        settings["api_key"] = key.strip()  # a Secret made from a file ends in a newline
    return settings


def _find_embedded(cluster: str | None) -> str:
    addresses = sorted(note.address for note in local_temporals(cluster))
    if len(addresses) == 1:
        return addresses[0]
    serving = f" for the cluster at {cluster}" if cluster else ""
    cause = (
        f"several Temporals run here{serving}: {', '.join(addresses)}. Name one"
        if addresses
        else f"no Temporal runs here{serving}. Start `kubetempo run`, or name one"
    )
    raise Problem("TemporalNotFound", f"{cause} with --temporal-address or TEMPORAL_ADDRESS")


def _unreachable(host: str) -> Problem:
    fix = "Check that it is running, and the address and the TEMPORAL_* settings"
    return Problem("TemporalUnreachable", f"cannot reach Temporal at {host}. {fix}")


@cache
def _quiet_runtime() -> Runtime:
    """The SDK's core would print each failure, which the caller gets as a `Problem` anyway."""
    return Runtime(telemetry=TelemetryConfig(logging=None))
