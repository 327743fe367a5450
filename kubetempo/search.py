"""Keeps the search attributes registered, where Temporal lets us. Nothing depends on them."""

import asyncio
import time
from datetime import timedelta
from functools import cache

import structlog
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from kubetempo.contract import SEARCH_ATTRIBUTES

log = structlog.get_logger(__name__)

_RPC_TIMEOUT = timedelta(seconds=2)
_YES_SECONDS = 0.1  # a stale yes fails workflow tasks, so it serves only a burst
NO_SECONDS = 2.0
# A query needs no operator's rights, and only a Keyword has STARTS_WITH. This one finds nothing.
_PROBE = " AND ".join(
    ["WorkflowId = '-'", *(f"{name} STARTS_WITH '-'" for name in SEARCH_ATTRIBUTES)]
)


class Search:
    def __init__(self, temporal: Client) -> None:
        self._temporal = temporal
        self._lock = asyncio.Lock()
        self._registered: bool | None = None
        self._fresh_until = 0.0

    async def can_be_indexed(self) -> bool:
        """Whether the attributes exist. If Temporal does not say, its last answer stands."""
        async with self._lock:
            if time.monotonic() > self._fresh_until:
                try:
                    self._registered = await self._probe() or await self._register()
                    lasts = _YES_SECONDS if self._registered else NO_SECONDS
                except RPCError:
                    lasts = NO_SECONDS
                self._fresh_until = time.monotonic() + lasts
        return bool(self._registered)

    async def _probe(self) -> bool:
        try:
            await self._temporal.count_workflows(_PROBE, rpc_timeout=_RPC_TIMEOUT)
        except RPCError as error:
            if error.status is RPCStatusCode.INVALID_ARGUMENT:
                return False
            raise
        return True

    async def _register(self) -> bool:
        """One by one, so that after a removal each gets the column that it had before."""
        for name in SEARCH_ATTRIBUTES:
            request = AddSearchAttributesRequest(
                namespace=self._temporal.namespace,
                search_attributes={name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD},
            )
            try:
                await self._temporal.operator_service.add_search_attributes(
                    request, timeout=_RPC_TIMEOUT
                )
            except RPCError as error:
                if error.status is RPCStatusCode.ALREADY_EXISTS:
                    continue
                if self._registered is not False:
                    log.info(
                        "the Temporal UI cannot filter by namespace or state until the Keyword "
                        f"search attributes {' and '.join(SEARCH_ATTRIBUTES)} are registered",
                        cause=error.message,
                    )
                return False
        return await self._probe()


@cache
def search_of(temporal: Client) -> Search:
    """The one that a process's rosters and workers share."""
    return Search(temporal)
