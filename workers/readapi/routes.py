"""Kollect's routes, for the inventories that have `httpEndpoint.enabled`."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import orjson
from aiohttp import web

from kubetempo.api.kollect.common import API_VERSION
from kubetempo.api.kollect.inventory import KollectInventory, SinkExport
from kubetempo.api.kollect.target import KollectTarget
from kubetempo.api.objects import Object
from kubetempo.collecting.collector import Collector
from kubetempo.kube.client import Client
from kubetempo.rules.inventory.paging import Query, page_of, parse_query
from kubetempo.rules.inventory.payload import go_json, go_time
from kubetempo.rules.inventory.rows import Snapshot
from workers.readapi.guard import Guard

_MAX_STREAMS = 32  # of each user
_WRITE_SECONDS = 30
_STREAM_SECONDS = 0.25  # between two events, at least
_KEEP_ALIVE_SECONDS = 15
_EXPORT_STATES = {"Exported": "ok", "Debounced": "debounced", "Progressing": "unknown"}
_PRIVATE = {"Cache-Control": "no-store"}

_Snapshots = dict[str, Snapshot | None]
"""By namespace, in order. `None` where the rows are not all collected."""


class _Ask(NamedTuple):
    """An empty namespace or inventory means all."""

    user: str
    namespace: str
    inventory: str
    query: Query


class Routes:
    def __init__(self, home: Client, collector: Collector) -> None:
        self._guard = Guard(home)
        self._collector = collector
        self._catalogs = collector.catalogs
        self._streams = Counter[str]()

    def table(self) -> list[web.RouteDef]:
        return [
            *(web.get(f"{root}/inventory", self._rows) for root in ("", "/v1alpha1")),
            *(web.get(f"{root}/inventory/watch", self._stream) for root in ("", "/v1alpha1")),
            web.get("/v1alpha1/inventory/{namespace}/{inventory}", self._rows),
            web.get("/v1alpha1/status/{what:inventories|targets}", self._statuses),
        ]

    async def _rows(self, request: web.Request) -> web.Response:
        ask = await self._admit(request)
        return _json(await self._summary(ask, self._snapshots(ask)))

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        ask = await self._admit(request)
        snapshots, caller = self._snapshots(ask), Counter([ask.user])
        if self._streams[ask.user] >= _MAX_STREAMS:
            raise web.HTTPTooManyRequests(text=f"this user has {_MAX_STREAMS} streams already\n")
        response = web.StreamResponse(headers=_PRIVATE | {"Content-Type": "text/event-stream"})
        self._streams += caller
        try:
            with suppress(web.HTTPException, OSError):  # the right or the caller is gone
                await response.prepare(request)
                await self._send_events(request, response, ask, snapshots)
        finally:
            self._streams -= caller
        return response

    async def _send_events(
        self, request: web.Request, response: web.StreamResponse, ask: _Ask, snapshots: _Snapshots
    ) -> None:
        sent, wrote_at = None, 0.0
        while True:
            if snapshots != sent or time.monotonic() - wrote_at > _KEEP_ALIVE_SECONDS:
                event = b":\n\n"
                if snapshots != sent:
                    event = b"event: inventory\ndata: %b\n\n" % await self._summary(ask, snapshots)
                await asyncio.wait_for(response.write(event), _WRITE_SECONDS)
                sent, wrote_at = snapshots, time.monotonic()
            await asyncio.sleep(_STREAM_SECONDS)
            snapshots = self._snapshots(await self._admit(request))

    async def _statuses(self, request: web.Request) -> web.Response:
        namespace, catalogs = request.query.get("namespace", "").strip(), self._catalogs
        of_targets = request.match_info["what"] == "targets"
        model = KollectTarget if of_targets else KollectInventory
        await self._guard.check(request, model.PLURAL, namespace, "")
        served = self._served(namespace, "")
        objects: list[KollectTarget] | list[KollectInventory] = served
        if of_targets:
            namespaces = {inventory.metadata.namespace for inventory in served}
            objects = [t for each in namespaces for t in catalogs.targets.within(each).values()]
        items = sorted(map(_status, objects), key=lambda item: (item["namespace"], item["name"]))
        return _json(go_json({"schemaVersion": API_VERSION, "items": items}))

    async def _admit(self, request: web.Request) -> _Ask:
        given = {**request.query, **request.match_info}
        namespace, name = (given.get(key, "").strip() for key in ("namespace", "inventory"))
        user = await self._guard.check(request, KollectInventory.PLURAL, namespace, name)
        try:
            return _Ask(user, namespace, name, parse_query(given))
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None

    def _served(self, namespace: str, name: str) -> list[KollectInventory]:
        if not self._catalogs.are_listed:
            raise _not_yet()
        catalog = self._catalogs.inventories
        among = catalog.within(namespace).values() if namespace else catalog
        return [i for i in among if i.spec.http_endpoint.enabled and name in ("", i.metadata.name)]

    def _snapshots(self, ask: _Ask) -> _Snapshots:
        served = self._served(ask.namespace, ask.inventory)
        if ask.inventory and not served:
            raise web.HTTPNotFound(text="no such inventory has spec.httpEndpoint.enabled\n")
        tables = {each.metadata.namespace: self._collector.table(each) for each in served}
        snapshots = {
            namespace: table.rows if table and table.is_published and not table.problem else None
            for namespace, table in sorted(tables.items())
        }
        if ask.namespace and None in snapshots.values():
            raise _not_yet()
        return snapshots

    async def _summary(self, ask: _Ask, snapshots: _Snapshots) -> bytes:
        whole = [rows for rows in snapshots.values() if rows]
        page, pagination = await asyncio.to_thread(page_of, whole, ask.query)
        named = self._catalogs.inventories.get(ask.namespace, ask.inventory)
        exports = (named.observed.sink_exports if named else None) or ()
        summary = {
            "schemaVersion": API_VERSION,
            "itemCount": page.count,
            "checksum": page.checksum,
            "namespace": ask.namespace or None,
            "inventory": ask.inventory or None,
            "items": orjson.Fragment(b"".join(page.chunks())),
            "updatedAt": go_time(datetime.now(UTC)),
            "pagination": pagination,
            "exportStatus": [_export_status(entry, ask.namespace) for entry in exports] or None,
            "incompleteNamespaces": [name for name, rows in snapshots.items() if not rows] or None,
        }
        return orjson.dumps({key: value for key, value in summary.items() if value is not None})


def _status(obj: KollectTarget | KollectInventory) -> Object:
    metadata, status = obj.metadata, obj.observed.to_object()
    shown = ("observedGeneration", "conditions", "itemCount", "lastExportTime")
    identity = {"name": metadata.name, "namespace": metadata.namespace}
    return (
        identity
        | {"generation": metadata.generation}
        | {k: status[k] for k in shown if k in status}
    )


def _export_status(entry: SinkExport, namespace: str) -> Object:
    synced = entry.conditions[0] if entry.conditions else None
    fields = {
        "sinkName": entry.name.partition("/")[2],
        "sinkNamespace": namespace,
        "status": _EXPORT_STATES.get(synced.reason, "degraded") if synced else "unknown",
        "lastExportTime": entry.last_export_time,
        "message": synced and synced.message,
    }
    return {key: value for key, value in fields.items() if value}


def _json(body: bytes) -> web.Response:
    return web.Response(body=body, content_type="application/json", headers=_PRIVATE)


def _not_yet() -> web.HTTPServiceUnavailable:
    text = "the rows are not all collected; the inventory's status says why\n"
    return web.HTTPServiceUnavailable(text=text, headers={"Retry-After": "1"})
