"""The admin server: /live, /ready and /metrics."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import structlog
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from workers.listening import listening

log = structlog.get_logger(__name__)


@asynccontextmanager
async def serve_admin(address: str, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    async def live(_: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(_: web.Request) -> web.Response:
        return (
            web.Response(text="ready\n")
            if is_ready()
            else web.Response(status=503, text="not ready\n")
        )

    app = web.Application()
    app.router.add_get("/live", live)
    app.router.add_get("/ready", ready)
    app.router.add_get("/metrics", make_aiohttp_handler())
    async with listening(app, address, "--admin-addr"):
        log.info("serving /live, /ready and /metrics", address=address)
        yield
