"""The activities of inventories, targets, sinks and connection tests.

They run in the active watcher's process, whose collector has the rows.
"""

from collections.abc import Callable
from typing import Any

from activities.boundary import heartbeating, run_pass
from activities.inventory.connections import Connections
from activities.inventory.exporting import Exporter
from activities.inventory.passes import InventoryPass
from activities.inventory.probing import check_sink, run_test
from activities.inventory.targets import report_target
from kubetempo.collecting.collector import Collector
from kubetempo.context import Context
from kubetempo.contract import ExportRequest, InventoryRequest, Outcome, PassRequest
from kubetempo.problems import as_problem


class InventoryActivities:
    def __init__(self, context: Context, collector: Collector) -> None:
        self._context = context
        self._collector = collector
        self._connections = Connections(context)
        self._exporter = Exporter(context, collector, self._connections)

    @property
    def all(self) -> list[Callable[..., Any]]:
        return [self.review, self.export, self.report_target, self.check_sink, self.test_sink]

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def review(self, request: InventoryRequest) -> Outcome:
        """A local activity. It makes the quick exports, and leaves the others to `export`."""
        work = InventoryPass(self._exporter, request).run()
        return await run_pass(request.key, work, self._context.echoes)

    async def export(self, request: ExportRequest) -> Outcome:
        async with heartbeating():
            try:
                return await self._exporter.run(request)
            except Exception as error:
                return Outcome.of(as_problem(error))

    async def report_target(self, request: PassRequest) -> Outcome:
        work = report_target(self._context, self._collector, request.key)
        return await run_pass(request.key, work, self._context.echoes)

    async def check_sink(self, request: PassRequest) -> Outcome:
        work = check_sink(self._context, self._connections, request.key)
        return await run_pass(request.key, work, self._context.echoes)

    async def test_sink(self, request: PassRequest) -> Outcome:
        work = run_test(self._context, self._connections, request.key)
        return await run_pass(request.key, work, self._context.echoes)
